package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// snapshotBytes of log earn a snapshot, or the size of the last snapshot if
	// that is more, so that a large state is not rewritten for a little change.
	snapshotBytes = 64 << 20
	// trailingBytes of log outlast a snapshot, if that is less than Config.TrailingLogs. Bolt maps the log into memory.
	trailingBytes = 16 << 20
	// snapshotPause is the least time between snapshots.
	snapshotPause = 100 * time.Millisecond
)

// machine is the state machine as Raft drives it.
type machine struct {
	fsm       *fsm.Machine
	outbox    *outbox
	committed func() // called before each entry is applied

	dir *dataDir

	threshold uint64
	due       signal
	installed atomic.Int64
	lastSize  atomic.Int64
	// entryBytes is the mean size of the entries that earned the last snapshot.
	entryBytes atomic.Int64
	// unsaved is touched only on Raft's apply goroutine.
	unsaved logSpan
}

// logSpan counts what has been applied since the last snapshot.
type logSpan struct {
	commands       uint64
	entries, bytes int64
}

func newMachine(dir *dataDir, threshold uint64, o *outbox, committed func()) *machine {
	return &machine{fsm: fsm.New(), dir: dir, outbox: o, committed: committed, threshold: threshold, due: newSignal()}
}

func (m *machine) Apply(entry *raft.Log) any {
	if m.dir.health.Err() != nil {
		return nil
	}
	m.committed()
	results, err := m.fsm.Apply(entry.Term, entry.Data)
	if err != nil {
		m.dir.fail(fmt.Errorf("apply entry %d of %s: %w", entry.Index, m.dir.pathOf(logFile), err))
		return nil
	}
	m.outbox.applied(results)
	span := logSpan{m.unsaved.commands + uint64(len(results)), m.unsaved.entries + 1, m.unsaved.bytes + int64(len(entry.Data))}
	if m.unsaved = span; span.commands >= m.threshold || span.bytes >= max(snapshotBytes, m.lastSize.Load()) {
		m.unsaved = logSpan{}
		m.entryBytes.Store(span.bytes / span.entries)
		m.due.raise()
	}
	return nil
}

// StoreConfiguration makes Raft count a change of membership as applied.
// Without it, no snapshot can be taken until the next command.
func (*machine) StoreConfiguration(uint64, raft.Configuration) {}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	// After a failure Raft's index is ahead of the state, and a snapshot would hide the gap.
	if err := context.Cause(m.dir.health); err != nil {
		return nil, err
	}
	m.unsaved = logSpan{}
	return snapshot{m.fsm.State(), &m.lastSize}, nil
}

func (m *machine) Restore(r io.ReadCloser) error {
	if err := m.fsm.Restore(r); err != nil {
		return m.dir.unreadable(snapshotsDir, err)
	}
	m.unsaved = logSpan{}
	m.installed.Add(1)
	m.outbox.overtaken(m.fsm.State())
	return nil
}

type snapshot struct {
	state *fsm.State
	size  *atomic.Int64
}

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	w := &countingWriter{Writer: sink}
	err := s.state.WriteSnapshot(w)
	s.size.Store(w.n)
	return err // Raft closes or cancels the sink
}

func (snapshot) Release() {}

type countingWriter struct {
	io.Writer
	n int64
}

func (w *countingWriter) Write(b []byte) (int, error) {
	n, err := w.Writer.Write(b)
	w.n += int64(n)
	return n, err
}

func (c *Cluster) snapshotWhenDue(ctx context.Context) {
	for c.machine.due.wait(ctx) {
		conf := c.raft.ReloadableConfig()
		conf.TrailingLogs = min(c.cfg.TrailingLogs, max(minTrailingLogs, uint64(trailingBytes/c.machine.entryBytes.Load())))
		_ = c.raft.ReloadConfig(conf) // any number is valid
		c.snapshot()
		sleep.For(ctx, snapshotPause)
	}
}

// snapshot only warns if Raft declines: the log still holds everything. A failure of the disk stops the replica.
func (c *Cluster) snapshot() {
	if c.Err() != nil {
		return
	}
	if err := c.await(c.dir.health, func() raft.Future { return c.raft.Snapshot() }); err != nil && c.Err() == nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		c.warnings.warn("cannot take a snapshot", "error", err)
	}
}
