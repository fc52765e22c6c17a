//go:build unix && !linux

package testbed

import (
	"errors"
	"os"
	"syscall"
)

var errNotLinux = errors.New("they need Linux")

// childAttributes leave a replica in the caller's process group: with no signal
// on a parent's death, that is what lets Ctrl-C end them all.
func childAttributes() *syscall.SysProcAttr { return nil }

func newNamespace() (*os.File, error) { return nil, errNotLinux }

func inside(*os.File, func() error) error { return errNotLinux }
