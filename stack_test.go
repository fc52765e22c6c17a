//go:build unix

package skillcenter_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
)

const maxWait = 90 * time.Second

// stack is a running compose project, seen from the host.
type stack struct {
	t       *testing.T
	command []string // runs compose on the project
	env     map[string]string
	urls    []string
	brokers []string
}

func openStack(t *testing.T) *stack {
	s := &stack{t: t, command: strings.Fields(os.Getenv("SC_TEST_COMPOSE")), env: map[string]string{}}
	if len(s.command) == 0 {
		t.Skip("needs a Docker engine and the compose file's containers: run .ci/compose-test")
	}
	s.waitHealthy()
	s.readEnv()
	s.urls = strings.Split(s.env["SC_ADDR"], ",")
	if want := []string{"http://127.0.0.1:8125", "http://127.0.0.1:8225", "http://127.0.0.1:8325"}; !slices.Equal(s.urls, want) {
		t.Fatalf("env gives the addresses %v, want %v", s.urls, want)
	}
	eventually(t, "env to name the three published brokers", func() bool {
		s.brokers = slices.Sorted(strings.SplitSeq(s.env["SC_MQTT_URLS"], ","))
		if slices.Equal(s.brokers, []string{"mqtt://127.0.0.1:1883", "mqtt://127.0.0.1:1884", "mqtt://127.0.0.1:1885"}) {
			return true
		}
		s.readEnv()
		return false
	})
	return s
}

func (s *stack) readEnv() {
	exports := s.compose("exec", "-T", "sc1", "skillcenter", "env")
	for line := range strings.Lines(s.run("sh", "-c", `eval "$1" && env`, "sh", exports)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		s.env[name] = value
	}
}

func (s *stack) run(argv ...string) string {
	s.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(s.t.Context(), argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", argv[0], err, &stderr)
	}
	return string(out)
}

func (s *stack) compose(args ...string) string {
	s.t.Helper()
	return s.run(slices.Concat(s.command, args)...)
}

// waitHealthy also refuses a container that its restart policy had to bring back.
func (s *stack) waitHealthy() {
	s.t.Helper()
	inspect := append([]string{"docker", "inspect", "--format", "{{.State.Health.Status}}/{{.RestartCount}}"},
		strings.Fields(s.compose("ps", "--quiet"))...)
	eventually(s.t, "three healthy containers that never crashed", func() bool {
		return s.run(inspect...) == strings.Repeat("healthy/0\n", 3)
	})
}

// client starts at one replica, and fails over to the others.
func (s *stack) client(first int) *client.Client {
	c := must(client.New(client.Config{
		Addrs:    slices.Concat(s.urls[first:], s.urls[:first]),
		Brokers:  slices.Concat(s.brokers[first:], s.brokers[:first]),
		AppToken: s.env["SC_APP_TOKEN"], AdminToken: s.env["SC_ADMIN_TOKEN"],
	}))(s.t)
	s.t.Cleanup(c.Close)
	return c
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(maxWait); !holds(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", maxWait, what)
		}
	}
}
