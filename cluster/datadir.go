package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/skillcenter/skillcenter/fsm"
)

const (
	// dataFormat is the layout of the data directory, written in formatFile.
	dataFormat   = "1"
	formatFile   = "format"
	logFile      = "raft.db"
	snapshotsDir = "snapshots"
)

// dataDir is the locked data directory. The first failure to read or write it is final.
type dataDir struct {
	path      string
	bolt      *raftboltdb.BoltStore
	snapshots *checkedSnapshots
	lastIndex uint64 // in the log or the snapshot, when it was opened

	health context.Context // ends, with the cause, at that failure
	fail   context.CancelCauseFunc

	joining  sync.Mutex // held while the cluster id is decided
	identity atomic.Pointer[identity]
}

// openDataDir checks the whole log, and the description of the snapshot.
func openDataDir(path string, log hclog.Logger) (*dataDir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	d := &dataDir{path: path}
	d.health, d.fail = context.WithCancelCause(context.Background())
	used, err := d.checkFormat()
	if err != nil {
		return nil, err
	}
	err = d.guard(func() error {
		if err := d.openLog(used); err != nil {
			return err
		}
		if !used {
			if err := d.unwritable(formatFile, os.WriteFile(d.pathOf(formatFile), []byte(dataFormat+"\n"), 0o600)); err != nil {
				return err
			}
		}
		covered, err := d.openSnapshots(log)
		if err != nil {
			return err
		}
		return d.checkLog(covered)
	})
	if err != nil {
		if d.bolt != nil {
			_ = d.bolt.Close()
		}
		return nil, err
	}
	return d, nil
}

func (d *dataDir) pathOf(name string) string { return filepath.Join(d.path, name) }

// unwritable fails the replica if err is not nil.
func (d *dataDir) unwritable(name string, err error) error {
	if err != nil {
		d.fail(fmt.Errorf("cannot write %s: %w; free some space on its disk, or repair it, and start the replica again", d.pathOf(name), err))
		return context.Cause(d.health)
	}
	return nil
}

// unreadable fails the replica. It asks for the directory to be emptied only if the fault is in the data.
func (d *dataDir) unreadable(name string, err error) error {
	if _, ofSystem := errors.AsType[*fs.PathError](err); ofSystem && !errors.Is(err, fs.ErrNotExist) || errors.Is(err, fsm.ErrLaterFormat) {
		d.fail(fmt.Errorf("cannot read %s: %w", d.pathOf(name), err))
	} else {
		d.fail(fmt.Errorf("%s is damaged: %w; if a majority of the replicas is running, empty the data directory and start "+
			"this one with --join; if not, keep it, and recover another survivor or restore a backup", d.pathOf(name), err))
	}
	return context.Cause(d.health)
}

// guard turns into an error the panic, or the fault in mapped memory, with which Bolt and Raft meet a damaged log.
func (d *dataDir) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = d.unreadable(logFile, fmt.Errorf("%v", cause))
		}
	}()
	return use()
}

// checkFormat reports whether the directory has been used. Its format is written once it has a log.
func (d *dataDir) checkFormat() (used bool, err error) {
	text, err := os.ReadFile(d.pathOf(formatFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	format := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	switch {
	case format == "" || format == dataFormat:
		return format != "", nil
	case strings.Trim(format, "0123456789") != "":
		return true, d.unreadable(formatFile, fmt.Errorf("%.20q is no format number", format))
	}
	return true, fmt.Errorf("it has data format %.20q, but this release knows only format %s", format, dataFormat)
}

// write changes the log's file, unless the replica has failed.
func (d *dataDir) write(change func() error) error {
	if err := context.Cause(d.health); err != nil {
		return err
	}
	return d.guard(func() error { return d.unwritable(logFile, change()) })
}
