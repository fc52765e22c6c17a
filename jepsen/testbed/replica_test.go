//go:build unix

package testbed

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// startScript runs a shell script as the only replica, to get exits that the server does not make.
// The shell takes its first argument, "serve", for a file in the working directory.
func startScript(t *testing.T, script string, env ...string) (*Cluster, *Replica) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("serve", []byte(script), 0o600))
	c, err := Start(t.Context(), Config{Binary: "/bin/sh", Dir: "run", Replicas: 1, Env: env})
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c, c.Replicas[0]
}

func waitForLog(t *testing.T, r *Replica, want string) (log string) {
	t.Helper()
	must(t, Poll(t.Context(), "the log", func(context.Context) (err error) {
		if log, err = r.LogTail(1000); err == nil && !strings.Contains(log, want) {
			err = fmt.Errorf("%q lacks %q", log, want)
		}
		return err
	}))
	return log
}

func TestAnExitThatNobodyAskedForIsACrash(t *testing.T) {
	c, r := startScript(t, "exit 0")
	<-r.process.Load().ended
	r.Kill()
	if crashes := c.Crashes(); len(crashes) != 1 || crashes[0].ReplicaID != r.ID || crashes[0].Status != "exit status 0" {
		t.Errorf("the crashes are %v, want the one exit", crashes)
	}
}

func TestStopWantsStatusZero(t *testing.T) {
	for status, wantCrashes := range map[int]int{0: 0, 3: 1} {
		c, r := startScript(t, fmt.Sprintf("trap 'exit %d' TERM; echo up; while sleep 0.05; do :; done", status))
		waitForLog(t, r, "up")
		must(t, r.Pause())
		if err := r.Stop(t.Context()); (err == nil) != (status == 0) || len(c.Crashes()) != wantCrashes {
			t.Errorf("status %d gave the error %v and the crashes %v", status, err, c.Crashes())
		}
	}
}

func TestStopKillsAReplicaThatWillNotExit(t *testing.T) {
	_, r := startScript(t, "trap '' TERM; echo up; exec sleep 120")
	waitForLog(t, r, "up")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := r.Stop(ctx); !errors.Is(err, context.DeadlineExceeded) || r.Running() {
		t.Errorf("Stop gave %v, and the replica is running: %t", err, r.Running())
	}
}

func TestKillsAreNoCrashesAndTheLogSpansThem(t *testing.T) {
	c, r := startScript(t, "echo up; exec sleep 120")
	waitForLog(t, r, "up\n")
	if r.Start() == nil || r.Wipe() == nil || r.Readdress(t.Context()) == nil {
		t.Error("a running replica was started, wiped or moved")
	}
	r.Kill()
	must(t, r.Start())
	waitForLog(t, r, "up\nup\n")
	must(t, r.Pause())
	must(t, c.Close())
	if r.Running() || r.Start() == nil || len(c.Crashes()) > 0 {
		t.Errorf("after Close the replica is running: %t, with the crashes %v", r.Running(), c.Crashes())
	}
}

func TestReplicasInheritNoSettings(t *testing.T) {
	t.Setenv("SC_AUTH", "audit")
	_, r := startScript(t, `echo "auth=$SC_AUTH level=$SC_LOG_LEVEL end"; exec sleep 120`, "SC_LOG_LEVEL=debug")
	if log := waitForLog(t, r, "end"); !strings.Contains(log, "auth= level=debug end") {
		t.Errorf("the replica saw %q", log)
	}
}

// The test runs itself as a program that starts a replica and is then killed.
// The replica holds a pipe open, so the pipe's end is the replica's.
func TestReplicasDieWithTheProgram(t *testing.T) {
	const pipeVariable = "TESTBED_PIPE"
	if runtime.GOOS != "linux" {
		t.Skip("only Linux signals a parent's death")
	}
	if os.Getenv(pipeVariable) != "" {
		startScript(t, `exec >"$`+pipeVariable+`"; echo up; exec sleep 120`)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	self, err := os.Executable()
	must(t, err)
	program := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
	program.Env = append(os.Environ(), pipeVariable+"="+path, "TMPDIR="+dir, "GOTMPDIR="+dir)
	_, err = program.StdinPipe()
	must(t, err)
	must(t, program.Start())
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer func() { _ = pipe.Close() }()
	must(t, pipe.SetDeadline(time.Now().Add(MaxWait)))
	lines := bufio.NewReader(pipe)
	must(t, Poll(t.Context(), "the replica", func(context.Context) error {
		_, err := lines.ReadString('\n')
		return err
	}))

	must(t, program.Process.Kill())
	_ = program.Wait()
	if _, err := lines.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("the replica outlived the program: %v", err)
	}
}

func TestTwoHashesForOneRevAreDivergence(t *testing.T) {
	t.Parallel()
	replicas := []*Replica{{ID: "sc1"}, {ID: "sc2"}, {ID: "sc3"}}
	must(t, divergence(replicas, []protocol.StateHash{{Rev: 1, Hash: "a"}, {Rev: 2, Hash: "b"}, {Rev: 2, Hash: "b"}}))
	err := divergence(replicas, []protocol.StateHash{{Rev: 1, Hash: "a"}, {Rev: 2, Hash: "b"}, {Rev: 2, Hash: "c"}})
	if !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
}
