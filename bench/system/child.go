package system

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

// roleVariable makes this program one of its own children.
const roleVariable = "BENCH_ROLE"

// ServeIfChild must come first in main. In a child it serves until the parent is gone, and never returns.
func ServeIfChild() {
	serve := map[string]func(args []string) error{"etcd": serveEtcd, "bare": serveBare}[os.Getenv(roleVariable)]
	if serve == nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // the parent holds the other end
		os.Exit(0)
	}()
	fmt.Fprintln(os.Stderr, serve(os.Args[1:]))
	os.Exit(1)
}

// child is a process of this program that can be started again.
type child struct {
	role, logPath string
	args          []string
	cmd           *exec.Cmd // nil while it is down
}

func (c *child) start() (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(c.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	cmd := exec.Command(self, c.args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), roleVariable+"="+c.role), log, log
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.cmd = cmd
	return nil
}

func (c *child) kill() {
	if c.cmd != nil {
		_ = c.cmd.Process.Kill() // fails only if it has ended
		_ = c.cmd.Wait()
		c.cmd = nil
	}
}
