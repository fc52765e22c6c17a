package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/skillcenter/skillcenter/internal/plant"
)

// lockWait is how long to wait for another process to release the directory.
const lockWait = time.Second

func (d *dataDir) openLog(used bool) (err error) {
	path := d.pathOf(logFile)
	if info, _ := os.Stat(path); info != nil && info.Size() > 0 {
		if err = checkPages(path); err != nil && !errors.Is(err, bolterrors.ErrTimeout) {
			return d.unreadable(logFile, err)
		}
	} else if used {
		return d.unreadable(logFile, errors.New("it is missing or empty"))
	}
	if err == nil {
		d.bolt, err = raftboltdb.New(raftboltdb.Options{
			Path: path, MsgpackUseNewTimeFormat: true, NoSync: plant.On(plant.NoSync),
			BoltOptions: &bbolt.Options{Timeout: lockWait, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
		})
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return errors.New("it is in use by another process")
	}
	return d.unwritable(logFile, err)
}

// checkLog reads every entry. Only those that the snapshot covers may be missing.
func (d *dataDir) checkLog(covered uint64) error {
	store := &checkedLog{dir: d}
	first, errFirst := store.FirstIndex()
	last, errLast := store.LastIndex()
	if err := errors.Join(errFirst, errLast); err != nil {
		return d.unreadable(logFile, err)
	}
	if first > covered+1 {
		return d.unreadable(snapshotsDir, fmt.Errorf("no snapshot covers the entries before %d, where %s begins", first, logFile))
	}
	for index := max(first, 1); index <= last; index++ {
		switch err := store.GetLog(index, new(raft.Log)); {
		case !errors.Is(err, raft.ErrLogNotFound):
			if err != nil {
				return err
			}
		case index > covered:
			return d.unreadable(logFile, fmt.Errorf("entry %d is missing", index))
		}
	}
	d.lastIndex = max(last, covered)
	return nil
}

// checkedLog is Raft's log and stable store. It keeps a checksum with each entry, which Bolt
// does not. Damage is then found where it is read, and never replicated to a healthy disk.
type checkedLog struct {
	dir *dataDir
	// running is set once only Raft's main loop writes the term.
	running atomic.Bool

	writes, writeTime atomic.Int64
}

func (s *checkedLog) FirstIndex() (uint64, error)    { return s.dir.bolt.FirstIndex() }
func (s *checkedLog) LastIndex() (uint64, error)     { return s.dir.bolt.LastIndex() }
func (s *checkedLog) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *checkedLog) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		e := *entry
		e.Extensions = checksum(entry)
		sealed[i] = &e
	}
	began := time.Now()
	err := s.dir.write(func() error { return s.dir.bolt.StoreLogs(sealed) })
	s.writes.Add(1)
	s.writeTime.Add(int64(time.Since(began)))
	return err
}

func (s *checkedLog) DeleteRange(first, last uint64) error {
	return s.dir.write(func() error { return s.dir.bolt.DeleteRange(first, last) })
}

func (s *checkedLog) GetLog(index uint64, entry *raft.Log) error {
	return s.dir.guard(func() error {
		switch err := s.dir.bolt.GetLog(index, entry); {
		case errors.Is(err, raft.ErrLogNotFound):
			return raft.ErrLogNotFound
		case err != nil:
			return s.dir.unreadable(logFile, fmt.Errorf("entry %d: %w", index, err))
		case entry.Index != index || !bytes.Equal(entry.Extensions, checksum(entry)):
			return s.dir.unreadable(logFile, fmt.Errorf("the checksum of entry %d is wrong", index))
		}
		entry.Extensions = nil
		return nil
	})
}

func checksum(entry *raft.Log) []byte {
	header := binary.BigEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	header = append(binary.BigEndian.AppendUint64(header, entry.Term), byte(entry.Type))
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE(header), crc32.IEEETable, entry.Data))
}
