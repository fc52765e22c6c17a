package cluster

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// The files of one snapshot.
const stateFile, metaFile = "state.bin", "meta.json"

// checkedSnapshots is Raft's snapshot store, which fails the replica where Raft would log and go on.
type checkedSnapshots struct {
	dir   *dataDir
	files *raft.FileSnapshotStore

	mu     sync.Mutex // held while the newest snapshot changes
	newest stamp
}

// stamp is kept with the log. It shows a snapshot that is gone, and damage to its description, which has no checksum of its own.
type stamp struct {
	ID    string
	Index uint64
	CRC   uint32
}

// openSnapshots returns the last index that the snapshot covers.
func (d *dataDir) openSnapshots(log hclog.Logger) (covered uint64, err error) {
	// Those cut short by a crash, which Raft never removes. They go first, since the disk may be full.
	unfinished, _ := fs.Glob(os.DirFS(d.path), snapshotsDir+"/*.tmp")
	for _, name := range unfinished {
		err = errors.Join(err, os.RemoveAll(d.pathOf(name)))
	}
	s := &checkedSnapshots{dir: d}
	if err == nil {
		// Only one is kept: falling back to an older one could forget acknowledged writes.
		s.files, err = raft.NewFileSnapshotStoreWithLogger(d.path, 1, log)
	}
	if err != nil {
		return 0, d.unwritable(snapshotsDir, err)
	}
	if err := d.load(keySnapshot, &s.newest); err != nil {
		return 0, err
	}
	d.snapshots = s
	list, err := s.List()
	if len(list) > 0 {
		covered = list[0].Index
	}
	return covered, err
}

func (s *checkedSnapshots) metaCRC(id string) (uint32, error) {
	text, err := os.ReadFile(s.dir.pathOf(filepath.Join(snapshotsDir, id, metaFile)))
	return crc32.ChecksumIEEE(text), err
}

func (s *checkedSnapshots) List() ([]*raft.SnapshotMeta, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list, err := s.files.List()
	if err != nil {
		return nil, s.dir.unreadable(snapshotsDir, err)
	}
	if s.newest.ID == "" {
		return list, nil
	}
	crc, err := s.metaCRC(s.newest.ID)
	switch {
	case err == nil && crc == s.newest.CRC:
		return list, nil
	case err == nil:
		err = errors.New("its checksum is wrong")
	case len(list) > 0 && list[0].Index >= s.newest.Index: // a crash came between a newer one and its stamp
		return list, nil
	}
	return nil, s.dir.unreadable(filepath.Join(snapshotsDir, s.newest.ID, metaFile), err)
}

func (s *checkedSnapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, state, err := s.files.Open(id)
	if err == nil {
		return meta, state, nil
	}
	// It is no fault if a newer one has replaced it.
	if list, _ := s.List(); len(list) > 0 && list[0].ID == id {
		err = s.dir.unreadable(filepath.Join(snapshotsDir, id, stateFile), err)
	}
	return nil, nil, err
}

func (s *checkedSnapshots) Create(v raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, t raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.files.Create(v, index, term, members, membersIndex, t)
	if err != nil {
		return nil, s.dir.unwritable(snapshotsDir, err)
	}
	return checkedSink{sink, s}, nil
}

type checkedSink struct {
	raft.SnapshotSink
	store *checkedSnapshots
}

func (k checkedSink) check(err error) error {
	return k.store.dir.unwritable(filepath.Join(snapshotsDir, k.ID()), err)
}

func (k checkedSink) Write(b []byte) (int, error) {
	n, err := k.SnapshotSink.Write(b)
	return n, k.check(err)
}

func (k checkedSink) Close() error {
	s := k.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := k.SnapshotSink.Close(); err != nil {
		return k.check(err)
	}
	list, err := s.files.List() // a leader's may have overtaken this one
	if err != nil || len(list) == 0 {
		return k.check(errors.Join(err, fs.ErrNotExist))
	}
	s.newest = stamp{ID: list[0].ID, Index: list[0].Index}
	if s.newest.CRC, err = s.metaCRC(s.newest.ID); err != nil {
		return k.check(err)
	}
	return s.dir.save(keySnapshot, s.newest)
}
