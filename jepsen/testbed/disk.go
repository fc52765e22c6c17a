//go:build unix

package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// ErrNoDisks is wrapped by the error that says why this machine cannot have a Disk.
var ErrNoDisks = errors.New("disks of the suite's own are unavailable")

const (
	// diskSize costs only what is written: the image is sparse, and so is the ballast that fills it.
	diskSize, diskBlock = 1 << 30, 4096

	ballastFile, witnessFile = "ballast", "witness"
)

// Disk is an ext4 file system of one replica's own, on a loop device. Its image
// has no name and it is in no mount table: it is reached through a descriptor of
// this program, so the kernel takes it all away however the program ends.
// Its methods must not be called concurrently.
type Disk struct {
	// Path is a link to the root of the file system.
	Path string

	device, root *os.File
}

// NewDisk needs Linux, root, loop devices and the program mkfs.ext4. The image takes its space beside path.
func NewDisk(ctx context.Context, path string) (*Disk, error) {
	image, err := os.CreateTemp(filepath.Dir(path), "image")
	if err != nil {
		return nil, err
	}
	defer func() { _ = image.Close() }()
	if err := errors.Join(os.Remove(image.Name()), image.Truncate(diskSize)); err != nil {
		return nil, err
	}
	d := &Disk{Path: path}
	if d.device, err = attachLoop(image); err != nil {
		return nil, fmt.Errorf("%w: they need root and a loop device: %w", ErrNoDisks, err)
	}
	// No blocks are kept for root, which the replicas are.
	mkfs := exec.CommandContext(ctx, "mkfs.ext4", "-q", "-m", "0", "-b", fmt.Sprint(diskBlock), "-N", "1024", "-E", "lazy_journal_init=1", d.device.Name())
	if _, err := output(mkfs); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: they need mkfs.ext4 (e2fsprogs): %w", ErrNoDisks, err), d.Close())
	}
	if err := d.mount(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: they need root, with CAP_SYS_ADMIN, and ext4: %w", ErrNoDisks, err), d.Close())
	}
	return d, nil
}

func (d *Disk) mount() (err error) {
	if d.root, err = mountDetached(d.device.Name()); err != nil {
		return err
	}
	return os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), d.root.Fd()), d.Path)
}

func (d *Disk) unmount() error {
	if d.root == nil {
		return nil
	}
	err := errors.Join(os.RemoveAll(d.Path), d.root.Close())
	d.root = nil
	return err
}

// Fill takes all the space that is free now.
func (d *Disk) Fill() error {
	ballast, err := os.OpenFile(filepath.Join(d.Path, ballastFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	} else if err != nil {
		return fmt.Errorf("fill a disk: %w", err)
	}
	defer func() { _ = ballast.Close() }()
	// It cannot have the whole disk, but keeps what it got.
	if err := allocate(ballast, diskSize); !errors.Is(err, syscall.ENOSPC) {
		return errors.Join(errors.New("fill a disk: it did not run out of space"), err)
	}
	return nil
}

// Free gives back what Fill took.
func (d *Disk) Free() error {
	if err := os.Remove(filepath.Join(d.Path, ballastFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("free a disk: %w", err)
	}
	return syncAll(d.Path) // ext4 reuses blocks only once their release is in its journal
}

// CutPower drops all that was not synced, and mounts the disk again. No file may be open on it.
// It reports whether a write that it made just before, and did not sync, was lost.
func (d *Disk) CutPower(ctx context.Context) (lost bool, err error) {
	witness, text := filepath.Join(d.Path, witnessFile), rand.Text()
	if err := errors.Join(os.WriteFile(witness, []byte(text), 0o600), shutDown(d.Path), d.unmount()); err != nil {
		return false, fmt.Errorf("cut a disk's power: %w", err)
	}
	// A child that is between fork and exec holds the old mount for a moment.
	err = Poll(ctx, "a disk to be mounted again", func(context.Context) error {
		unused, err := os.OpenFile(d.device.Name(), os.O_RDONLY|os.O_EXCL, 0)
		if err != nil {
			return err
		}
		return errors.Join(unused.Close(), d.mount())
	})
	if err != nil {
		return false, err
	}
	kept, err := os.ReadFile(witness)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return string(kept) != text, nil
}

// Close discards the disk with all that it holds. It may be repeated.
func (d *Disk) Close() error {
	if d.device == nil {
		return nil
	}
	err := errors.Join(d.unmount(), d.device.Close())
	d.device = nil
	return err
}
