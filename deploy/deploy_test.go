//go:build unix

package deploy_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

const installedAt = "/usr/local/bin/skillcenter"

var (
	variableName = regexp.MustCompile(`\bSC_[A-Z_]+`)
	flagInHelp   = regexp.MustCompile(`(?m)^ +--([a-z-]+)`)
	execStart    = regexp.MustCompile(`(?m)^ExecStart=` + installedAt + ` (.*)$`)
	assignment   = regexp.MustCompile(`\b(SC_[A-Z_]+)=(\S*)`)
)

// launch is how a file starts the program.
type launch struct {
	args []string
	env  map[string]string
}

// program is the built binary, and what its help says that it reads.
type program struct {
	path           string
	flagOf         map[string]string // by variable
	otherVariables []string
}

func build(t *testing.T) program {
	t.Helper()
	path, err := testbed.Build(t.Context(), t.TempDir())
	must(t, err)
	p := program{path: path, flagOf: map[string]string{}}
	for _, command := range []string{"serve", "env"} {
		help, err := exec.CommandContext(t.Context(), path, command, "--help").Output()
		must(t, err)
		p.otherVariables = append(p.otherVariables, variableName.FindAllString(string(help), -1)...)
		if command == "serve" {
			for _, flag := range flagInHelp.FindAllStringSubmatch(string(help), -1) {
				p.flagOf["SC_"+strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_"))] = "--" + flag[1]
			}
		}
	}
	return p
}

// accepts has the program parse a launch, with each variable as its flag. --help keeps it from starting.
func (p program) accepts(t *testing.T, l launch) error {
	if len(l.args) == 0 || l.args[0] != "serve" || len(l.env) == 0 {
		return fmt.Errorf("want serve and some variables, found %+v", l)
	}
	args := slices.Clone(l.args)
	for name, value := range l.env {
		switch flag := p.flagOf[name]; {
		case flag != "" && value != "":
			args = append(args, flag+"="+value)
		case flag == "" && strings.HasPrefix(name, "SC_") && !slices.Contains(p.otherVariables, name):
			return fmt.Errorf("nothing reads %s", name)
		}
	}
	if out, err := exec.CommandContext(t.Context(), p.path, append(args, "--help")...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func TestDeployments(t *testing.T) {
	t.Parallel()
	p := build(t)
	t.Run("use only settings that exist", func(t *testing.T) {
		launches := composeLaunches(t)
		launches["skillcenter.service"] = unitLaunch(t)
		launches["kubernetes.yaml"] = kubernetesLaunch(t)
		launches["Dockerfile"] = launch{[]string{"serve"}, assignments(read(t, "../Dockerfile"))}
		launches["install.md"] = launch{[]string{"serve"}, assignments(read(t, "../docs/install.md"))}
		for name, l := range launches {
			if err := p.accepts(t, l); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
	t.Run("are refused with a wrong setting", func(t *testing.T) {
		for want, l := range map[string]launch{
			"--datadir":          {[]string{"serve", "--datadir=d"}, map[string]string{"SC_ID": "a"}},
			"SC_DATADIR":         {[]string{"serve"}, map[string]string{"SC_DATADIR": "d"}},
			"--bootstrap-expect": {[]string{"serve"}, map[string]string{"SC_BOOTSTRAP_EXPECT": "three"}},
		} {
			if err := p.accepts(t, l); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: want an error about %s, got %v", l, want, err)
			}
		}
	})
	t.Run("have a unit that systemd understands", func(t *testing.T) {
		if _, err := exec.LookPath("systemd-analyze"); err != nil {
			t.Skip("needs systemd-analyze")
		}
		unit := filepath.Join(t.TempDir(), "skillcenter.service")
		must(t, os.WriteFile(unit, []byte(strings.ReplaceAll(read(t, "skillcenter.service"), installedAt, p.path)), 0o644))
		// A setting that systemd would ignore earns only a warning, which names the unit.
		out, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", unit).CombinedOutput()
		if err != nil || strings.Contains(string(out), "skillcenter.service") {
			t.Errorf("systemd-analyze verify: %v\n%s", err, out)
		}
	})
}

func assignments(text string) map[string]string {
	env := map[string]string{}
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		env[match[1]] = match[2]
	}
	return env
}

func unitLaunch(t *testing.T) launch {
	text := read(t, "skillcenter.service")
	command := execStart.FindStringSubmatch(text)
	if command == nil {
		t.Fatalf("the unit does not start %s", installedAt)
	}
	return launch{strings.Fields(command[1]), assignments(text)}
}

func kubernetesLaunch(t *testing.T) launch {
	l := launch{env: map[string]string{}}
	for decoder := yaml.NewDecoder(strings.NewReader(read(t, "kubernetes.yaml"))); ; {
		var object struct {
			Spec struct {
				Template struct {
					Spec struct {
						Containers []struct {
							Args []string
							Env  []struct{ Name, Value string }
						}
					}
				}
			}
		}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return l
		}
		must(t, err)
		for _, container := range object.Spec.Template.Spec.Containers {
			l.args = container.Args
			for _, v := range container.Env {
				l.env[v.Name] = v.Value
			}
		}
	}
}

func composeLaunches(t *testing.T) map[string]launch {
	var file struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
	}
	must(t, yaml.Unmarshal([]byte(read(t, "../docker-compose.yml")), &file))
	if len(file.Services) == 0 {
		t.Fatal("the compose file has no services")
	}
	launches := map[string]launch{}
	for name, service := range file.Services {
		launches["docker-compose.yml, "+name] = launch{service.Command, service.Environment}
	}
	return launches
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
