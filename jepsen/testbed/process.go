//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
)

// process is one run of a replica.
type process struct {
	cmd                     *exec.Cmd
	killed, stopped, paused atomic.Bool
	// logStart is where its output begins in the replica's log.
	logStart int64
	// expected and lastLine describe an exit that was not asked for.
	expected bool
	lastLine string
	// ended is closed once the process is reaped and its exit recorded.
	ended chan struct{}
}

// spawn starts cmd within enter, and calls exited when it has ended.
func spawn(cmd *exec.Cmd, logStart int64, enter func(func() error) error, exited func(*process)) (*process, error) {
	cmd.SysProcAttr = childAttributes()
	p := &process{cmd: cmd, logStart: logStart, ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent's death signal when the thread that forked ends, and Go ends
		// a thread when a goroutine exits while locked to it. Holding this one keeps it alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := enter(cmd.Start)
		started <- err
		if err == nil {
			_ = cmd.Wait() // ProcessState has the outcome
			exited(p)
			close(p.ended)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *process) alive() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// signal fails only if the process has ended, which ended reports.
func (p *process) signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) kill() {
	p.killed.Store(true)
	p.signal(syscall.SIGKILL)
}

// endedAsAsked goes by how the process ended, so a crash just before a kill is still a crash.
func (p *process) endedAsAsked() bool {
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return p.killed.Load() && status.Signal() == syscall.SIGKILL
	}
	return p.stopped.Load() && status.ExitStatus() == 0
}
