package testbed

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// maxLoopAttempts covers other programs taking the free device first.
	maxLoopAttempts = 20
	// ext4Shutdown is EXT4_IOC_SHUTDOWN, and flushNothing its EXT4_GOING_FLAGS_NOLOGFLUSH.
	ext4Shutdown, flushNothing = 0x8004587d, 2
)

// attachLoop opens a loop device for image. The kernel detaches it when its last file and mount are gone.
func attachLoop(image *os.File) (*os.File, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer func() { _ = control.Close() }()
	config := unix.LoopConfig{Fd: uint32(image.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	for attempt := 1; ; attempt++ {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, err
		}
		device, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if err = unix.IoctlLoopConfigure(int(device.Fd()), &config); err == nil {
			return device, nil
		}
		if _ = device.Close(); !errors.Is(err, unix.EBUSY) || attempt == maxLoopAttempts {
			return nil, err
		}
	}
}

// mountDetached mounts a device at no path. The mount lasts until its root and every file in it are closed.
func mountDetached(device string) (root *os.File, err error) {
	config, err := unix.Fsopen("ext4", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(config) }()
	// By default ext4 flushes a renamed or truncated file, as a favour to programs that forget to.
	err = errors.Join(unix.FsconfigSetString(config, "source", device), unix.FsconfigSetFlag(config, "noauto_da_alloc"),
		unix.FsconfigSetFlag(config, "noinit_itable"), unix.FsconfigCreate(config))
	if err != nil {
		return nil, err
	}
	fd, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), device), nil
}

// shutDown stops the file system at root from writing anything more, its journal included.
func shutDown(root string) error {
	return withDescriptor(root, func(fd int) error { return unix.IoctlSetPointerInt(fd, ext4Shutdown, flushNothing) })
}

func syncAll(root string) error { return withDescriptor(root, unix.Syncfs) }

func withDescriptor(path string, f func(fd int) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f(int(file.Fd())), file.Close())
}

func allocate(file *os.File, size int64) error {
	for {
		if err := unix.Fallocate(int(file.Fd()), 0, 0, size); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
