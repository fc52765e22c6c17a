//go:build unix

package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func newDisk(t *testing.T) *Disk {
	t.Helper()
	d, err := NewDisk(t.Context(), filepath.Join(t.TempDir(), "disk"))
	if errors.Is(err, ErrNoDisks) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

func TestPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	path := filepath.Join(d.Path, "file")
	for _, synced := range []string{"first", "again"} {
		file, err := os.Create(path)
		must(t, err)
		_, err = file.WriteString(synced)
		must(t, errors.Join(err, file.Sync()))
		_, err = file.WriteAt([]byte("overwritten"), 0)
		must(t, errors.Join(err, file.Close()))

		lost, err := d.CutPower(t.Context())
		must(t, err)
		if kept, err := os.ReadFile(path); string(kept) != synced || !lost {
			t.Errorf("the file holds %q (error: %v), want %q; the witness was lost: %t", kept, err, synced, lost)
		}
	}
}

func TestFullDiskRefusesWritesUntilItIsFreed(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	write := func() error { return os.WriteFile(filepath.Join(d.Path, "file"), make([]byte, diskBlock), 0o600) }
	must(t, errors.Join(d.Fill(), d.Fill()))
	if err := write(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a write to a full disk gave %v", err)
	}
	must(t, d.Free())
	must(t, write())
}

func TestDiskLeavesNoMountDeviceOrFile(t *testing.T) {
	t.Parallel()
	d := newDisk(t)
	device, dir := d.device.Name(), filepath.Dir(d.Path)
	attached := func() bool {
		image, _ := os.ReadFile(filepath.Join("/sys/block", filepath.Base(device), "loop/backing_file"))
		return strings.Contains(string(image), dir)
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if must(t, err); strings.Contains(string(mounts), device+" ") || !attached() {
		t.Errorf("%s should be attached, and in no mount table", device)
	}
	must(t, d.Close())
	must(t, Poll(t.Context(), "the disk to go", func(context.Context) error {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 || attached() {
			return fmt.Errorf("the files %v are left (error: %w), and the device is attached: %t", left, err, attached())
		}
		return nil
	}))
}

func TestDiskSaysWhichProgramIsMissing(t *testing.T) {
	newDisk(t)
	t.Setenv("PATH", t.TempDir())
	_, err := NewDisk(t.Context(), filepath.Join(t.TempDir(), "disk"))
	if !errors.Is(err, ErrNoDisks) || !strings.Contains(err.Error(), "e2fsprogs") {
		t.Errorf("got %v, want it to name e2fsprogs", err)
	}
}
