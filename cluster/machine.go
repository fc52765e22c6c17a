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
)

const (
	// snapshotBytes of log earn a snapshot, or the size of the last snapshot if
	// that is more, so that a large state is not rewritten for a little change.
	snapshotBytes = 64 << 20
	// snapshotPause is the least time between snapshots.
	snapshotPause = 100 * time.Millisecond
)

// machine is the state machine as Raft drives it.
type machine struct {
	fsm       *fsm.Machine
	outbox    *outbox
	committed func() // called before each entry is applied

	health context.Context // ends, with the cause, at the first damage
	fail   context.CancelCauseFunc

	threshold uint64
	due       signal
	installed atomic.Int64
	lastSize  atomic.Int64
	// Since the last snapshot; touched only on Raft's apply goroutine.
	commands uint64
	bytes    int64
}

func newMachine(threshold uint64, o *outbox, committed func()) *machine {
	m := &machine{fsm: fsm.New(), outbox: o, committed: committed, threshold: threshold, due: newSignal()}
	m.health, m.fail = context.WithCancelCause(context.Background())
	return m
}

func (m *machine) Apply(entry *raft.Log) any {
	if m.health.Err() != nil {
		return nil
	}
	m.committed()
	results, err := m.fsm.Apply(entry.Term, entry.Data)
	if err != nil {
		m.fail(fmt.Errorf("apply log entry %d: %w", entry.Index, err))
		return nil
	}
	m.outbox.applied(results)
	m.commands += uint64(len(results))
	m.bytes += int64(len(entry.Data))
	if m.commands >= m.threshold || m.bytes >= max(snapshotBytes, m.lastSize.Load()) {
		m.commands, m.bytes = 0, 0
		m.due.raise()
	}
	return nil
}

// StoreConfiguration makes Raft count a change of membership as applied.
// Without it, no snapshot can be taken until the next command.
func (*machine) StoreConfiguration(uint64, raft.Configuration) {}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	// After a failure Raft's index is ahead of the state, and a snapshot would hide the gap.
	if err := context.Cause(m.health); err != nil {
		return nil, err
	}
	m.commands, m.bytes = 0, 0
	return snapshot{m.fsm.State(), &m.lastSize}, nil
}

func (m *machine) Restore(r io.ReadCloser) error {
	if err := m.fsm.Restore(r); err != nil {
		m.fail(fmt.Errorf("load a snapshot: %w", err))
		return err
	}
	m.commands, m.bytes = 0, 0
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
		c.snapshot()
		pause(ctx, snapshotPause)
	}
}

// snapshot only warns of failure: the log still holds everything.
func (c *Cluster) snapshot() {
	if c.Err() != nil {
		return
	}
	if err := c.raft.Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		c.warnings.warn("cannot take a snapshot", "error", err)
	}
}
