package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// asCommand makes the test binary run as skillcenter itself.
const asCommand = "RUN_AS_SKILLCENTER=1"

func TestMain(m *testing.M) {
	if name, _, _ := strings.Cut(asCommand, "="); os.Getenv(name) != "" {
		main()
	}
	os.Exit(m.Run())
}

type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

// shell is a working directory and an environment, with nothing inherited.
type shell struct {
	t   *testing.T
	dir string
	env []string
	// launcher, if set, is a command that runs the program.
	launcher []string
}

func newShell(t *testing.T) shell {
	dir := t.TempDir()
	return shell{t: t, dir: dir, env: []string{asCommand, "TMPDIR=" + dir, "GORACE=atexit_sleep_ms=0"}}
}

func (s shell) with(env ...string) shell {
	s.env = append(s.env[:len(s.env):len(s.env)], env...)
	return s
}

// onFreePorts keeps serve off the default ports.
func (s shell) onFreePorts() shell {
	return s.with("SC_HTTP=127.0.0.1:0", "SC_MQTT=127.0.0.1:0", "SC_RAFT=127.0.0.1:0", "SC_GOSSIP=127.0.0.1:0")
}

func (s shell) at(c *replicatest.Cluster) shell {
	return s.with("SC_ADDR="+strings.Join(c.URLs(), ","), "SC_ADMIN_TOKEN="+c.Credentials.AdminToken,
		"SC_APP_TOKEN="+c.Credentials.AppToken, "SC_ACTIVATION_CODE="+c.Credentials.ActivationCode)
}

func (s shell) write(name, text string) {
	s.t.Helper()
	must(s.t, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o700))
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

func (s shell) start(args ...string) *process {
	s.t.Helper()
	self, err := os.Executable()
	must(s.t, err)
	ctx, kill := context.WithTimeout(s.t.Context(), 2*time.Minute)
	args = slices.Concat(s.launcher, []string{self}, args)
	p := &process{t: s.t, cmd: exec.CommandContext(ctx, args[0], args[1:]...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.dir, s.env, &p.stdout, &p.stderr
	s.t.Cleanup(kill)
	must(s.t, p.cmd.Start())
	go func() { _ = p.cmd.Wait(); close(p.exited) }()
	s.t.Cleanup(func() { <-p.exited })
	return p
}

// exits waits for the process, and checks its exit code and that its output holds each text.
func (p *process) exits(code int, texts ...string) *process {
	p.t.Helper()
	<-p.exited
	stream := map[bool]*output{true: &p.stdout, false: &p.stderr}[code == 0]
	ok := p.cmd.ProcessState.ExitCode() == code
	for _, text := range texts {
		ok = ok && strings.Contains(stream.String(), text)
	}
	if !ok {
		p.t.Fatalf("%q: want exit code %d and %q, got %s\nstdout: %s\nstderr: %s", p.cmd.Args[1:], code, texts, p.cmd.ProcessState, &p.stdout, &p.stderr)
	}
	return p
}

// prints waits for a pattern on stdout, and returns its last group.
func (p *process) prints(pattern string) string {
	p.t.Helper()
	var match []string
	replicatest.Eventually(p.t, pattern, func() bool {
		exited := false
		select {
		case <-p.exited:
			exited = true
		default:
		}
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.stdout.String()); match == nil && exited {
			p.t.Fatalf("%q ended without %s\nstdout: %s\nstderr: %s", p.cmd.Args[1:], pattern, &p.stdout, &p.stderr)
		}
		return match != nil
	})
	return match[len(match)-1]
}

func (p *process) terminate() *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	return p.exits(0)
}

func (s shell) eventuallySucceeds(args ...string) {
	s.t.Helper()
	replicatest.Eventually(s.t, strings.Join(args, " "), func() bool {
		p := s.start(args...)
		<-p.exited
		return p.cmd.ProcessState.Success()
	})
}

func decoded[T any](p *process) (value T) {
	p.t.Helper()
	must(p.t, protocol.Unmarshal([]byte(p.exits(0).stdout.String()), &value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
