//go:build unix

package bridge

import (
	"os"
	"syscall"
)

// ownGroup also keeps Ctrl-C from the child, which must finish its calls first.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func signalGroup(leader *os.Process, signal syscall.Signal) { _ = syscall.Kill(-leader.Pid, signal) }
