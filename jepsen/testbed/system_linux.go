package testbed

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// childAttributes make a replica die with the thread that started it, and spare
// it the terminal's Ctrl-C, after which its exit would look like a crash.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// newNamespace makes a network namespace with no name and no mount. The kernel
// removes it, with its links and rules, when its last file, socket and process are gone.
func newNamespace() (ns *os.File, err error) {
	err = away(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		ns, err = os.Open(threadNamespace)
		return err
	})
	return ns, err
}

// inside calls f with this goroutine's thread in ns.
func inside(ns *os.File, f func() error) error {
	return away(func() error { return setns(ns) }, f)
}

// away moves this goroutine's thread to another namespace for the length of f.
func away(move, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer func() { _ = home.Close() }()
	if err := move(); err != nil {
		return fmt.Errorf("enter a network namespace: %w", err)
	}
	defer func() {
		if err := setns(home); err != nil {
			// Going on would run other goroutines in the wrong network.
			panic(fmt.Errorf("testbed: leave a network namespace: %w", err))
		}
	}()
	return f()
}

func setns(ns *os.File) error {
	raw, err := ns.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.Setns(int(fd), unix.CLONE_NEWNET) })
	return errors.Join(closed, err)
}
