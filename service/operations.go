package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// partBytes of a backup go into one command.
	partBytes = 256 << 10
	// unbudgetedBytes is room in a backup for what the budget does not count, such as the outcomes of calls.
	unbudgetedBytes = 256 << 20
	// restorePatience is how long one step of a restore is tried. The last takes as long as loading a snapshot.
	restorePatience = 5 * time.Minute
	restorePause    = 100 * time.Millisecond
)

// RemoveReplica takes a replica out of the cluster, unless that would leave no running majority.
func (c *Call) RemoveReplica(ctx context.Context, req *protocol.ReplicaRef) (protocol.Deleted, error) {
	removed, err := c.s.cluster.Remove(ctx, c.who.actor, req.ReplicaID)
	c.state = c.s.cluster.State()
	return protocol.Deleted{Deleted: removed}, err
}

// Backup writes the state that the call reads. Writes go on meanwhile.
func (c *Call) Backup(w io.Writer) error { return c.state.WriteSnapshot(w) }

// MaxBackupBytes is the longest backup that Restore takes.
func (c *Call) MaxBackupBytes() int64 { return 2*c.s.cluster.StateBudget() + unbudgetedBytes }

// Restore replaces the state with a backup, on every replica or on none. It commits nothing until it has verified all of it.
func (c *Call) Restore(ctx context.Context, req *protocol.RestoreRequest, backup io.Reader) (out protocol.Contents, err error) {
	if !c.s.restoring.TryLock() {
		return out, protocol.Errorf(protocol.InUse, "this replica is restoring another backup").WithHint("run one restore at a time")
	}
	defer c.s.restoring.Unlock()
	if err := c.sync(ctx); err != nil {
		return out, err
	}
	if refusal := c.state.CheckRestorable(req.Force); refusal != nil {
		return out, refusal
	}
	var held parts
	if _, refusal := fsm.ReadBackup(io.TeeReader(backup, &held), c.s.cluster.StateBudget()); refusal != nil {
		return out, refusal
	}

	restore := &fsm.RestoreBackup{RestoreID: rand.Text(), Force: req.Force}
	for i, data := range held {
		if err := c.insist(ctx, restore.RestoreID, &fsm.StageBackup{RestoreID: restore.RestoreID, Offset: restore.Size, Data: data}); err != nil {
			if protocol.ReasonOf(err) == protocol.OutcomeUnknown { // of a part, not of the restore
				err = protocol.Errorf(protocol.NoLeader, "no leader could be reached, and nothing was restored")
			}
			return out, err
		}
		restore.Size, held[i] = restore.Size+int64(len(data)), nil
	}
	err = c.insist(ctx, restore.RestoreID, restore)
	return c.state.Contents(), err
}

// insist proposes a step of a restore, which may be repeated, until it has an outcome.
func (c *Call) insist(ctx context.Context, restoreID string, step fsm.Command) error {
	ctx, cancel := context.WithTimeout(ctx, restorePatience)
	defer cancel()
	defer context.AfterFunc(c.s.life, cancel)()
	var unknown error
	for {
		_, err := c.propose(ctx, step)
		switch reason := protocol.ReasonOf(err); {
		case c.state.RestoreID() == restoreID: // a repeat may have been refused, as the caller's token is gone
			return nil
		case reason == protocol.OutcomeUnknown:
			unknown = err
		case reason != protocol.NoLeader && reason != protocol.RateLimited:
			return err
		}
		if !sleep.For(ctx, restorePause) {
			return cmp.Or(unknown, err)
		}
	}
}

// parts keeps what is written in pieces of partBytes, so that nothing is copied as it grows.
type parts [][]byte

func (p *parts) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if len(*p) == 0 || len((*p)[len(*p)-1]) == partBytes {
			*p = append(*p, make([]byte, 0, partBytes))
		}
		last := &(*p)[len(*p)-1]
		n := min(len(rest), partBytes-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(data), nil
}
