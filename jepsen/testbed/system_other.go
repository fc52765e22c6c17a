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

func attachLoop(*os.File) (*os.File, error) { return nil, errNotLinux }

func mountDetached(string) (*os.File, error) { return nil, errNotLinux }

func shutDown(string) error { return errNotLinux }

func syncAll(string) error { return errNotLinux }

func allocate(*os.File, int64) error { return errNotLinux }
