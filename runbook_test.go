//go:build unix

package skillcenter_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// standIns take the place of sudo, and of systemd, whose work the test does when it is asked on stdout.
const standIns = `set -eu
sudo() { shift 2; "$@"; }
systemctl() { echo "systemctl $1"; read -r; }
`

type site struct {
	*testbed.Cluster
	t      *testing.T
	binary string
}

func (s site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// follow runs a block of the runbook as if on a replica's own machine.
func (s site) follow(block string, r *testbed.Replica) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), maxWait)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", standIns+block)
	shell.Env = []string{"PATH=" + filepath.Dir(s.binary) + ":" + os.Getenv("PATH"), "data=" + r.DataDir, "self=" + r.URL(), "SC_ADDR=" + strings.Join(s.Client().Addrs(), ",")}
	shell.Stderr = s.t.Output()
	asked, done := must(shell.StdoutPipe())(s.t), must(shell.StdinPipe())(s.t)
	s.check(shell.Start())
	for lines := bufio.NewScanner(asked); lines.Scan(); {
		verb, found := strings.CutPrefix(lines.Text(), "systemctl ")
		if !found {
			continue
		}
		if verb != "start" && r.Running() {
			s.check(r.Stop(ctx))
		}
		if verb != "stop" {
			s.check(r.Start())
		}
		fmt.Fprintln(done)
	}
	if err := shell.Wait(); err != nil {
		s.t.Fatalf("on %s: %v\n%s", r.ID, err, block)
	}
}

// wantWhole writes a key, and requires three voters that have it and every earlier one.
func (s site) wantWhole(keys ...string) {
	s.t.Helper()
	s.check(testbed.Poll(s.t.Context(), "three voters", func(ctx context.Context) error {
		view, err := s.Client().Cluster(ctx, client.Strong())
		if voters := slices.DeleteFunc(view.Replicas, func(r protocol.Replica) bool { return !r.Voter }); err == nil && len(voters) != 3 {
			return fmt.Errorf("the voters are %+v", voters)
		}
		return err
	}))
	newest := protocol.ConfigKey{Scope: protocol.GlobalScope, Key: keys[len(keys)-1]}
	must(s.Client().SetConfig(s.t.Context(), protocol.SetConfigRequest{ConfigKey: newest, Value: protocol.JSON("1")}))(s.t)
	for _, r := range s.Replicas {
		for _, key := range keys {
			must(r.Client().ConfigEntry(s.t.Context(), protocol.GlobalScope, key, client.Strong()))(s.t)
		}
	}
}

func TestRunbooksWorkAsWritten(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("the runbooks need bash")
	}
	s := site{t: t, binary: must(server())(t)}
	s.Cluster = must(testbed.Start(t.Context(), testbed.Config{Binary: s.binary, Dir: t.TempDir(), Replicas: 3, Flags: []string{"--election-timeout=1s"}}))(t)
	defer func() { s.check(s.Close()) }()
	blocks := runbook(t, "# On ")
	if len(blocks) != 5 {
		t.Fatalf("the page has %d blocks, and this test knows 5", len(blocks))
	}
	s.check(s.WaitReady(t.Context()))
	s.wantWhole("first")

	for _, r := range s.Replicas {
		s.follow(blocks[0], r)
	}
	s.wantWhole("first", "restarted")

	damaged := s.Replicas[0]
	damaged.Kill()
	s.check(os.Truncate(filepath.Join(damaged.DataDir, "raft.db"), 3*int64(os.Getpagesize())))
	must(damaged.ExpectExit(t.Context(), regexp.MustCompile("raft.db is damaged"), damaged.Start))(t)
	s.follow(blocks[1], damaged)
	s.wantWhole("first", "restarted", "replaced")

	survivor := s.Replicas[2]
	for _, r := range s.Others(survivor) {
		r.Kill()
		s.check(os.Truncate(filepath.Join(r.DataDir, "raft.db"), 0))
		s.follow(blocks[2], r)
	}
	s.follow(blocks[3], survivor)
	for _, r := range s.Others(survivor) {
		s.follow(blocks[4], r)
	}
	s.wantWhole("first", "restarted", "replaced", "recovered")
	for _, crash := range s.Crashes() {
		t.Error(crash)
	}
}
