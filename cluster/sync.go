package cluster

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

// methodSync asks the leader for a rev that covers every write acknowledged before the asking.
const methodSync peer.Method[syncRequest, int64] = "cluster.sync"

type syncRequest struct {
	From string `cbor:"1,keyasint"`
	// Term is the asker's, read after its reads arrived. So it had not voted in a later one by then.
	Term uint64 `cbor:"2,keyasint"`
	// Starting asks for a barrier in the log, with which a replica that has just started learns what is committed.
	Starting bool `cbor:"3,keyasint,omitempty"`
}

// Sync returns once State holds every write acknowledged, on any replica,
// before the call. Otherwise it fails with NO_LEADER.
func (c *Cluster) Sync(ctx context.Context) error {
	var asked time.Time // of the attempt that succeeds, or a long wait for a leader would leave the replica stale
	err := c.hold(ctx, func(ctx context.Context) error {
		asked = time.Now()
		rev, _, err := c.syncs.join(ctx, struct{}{})
		if err == nil && !c.reach(ctx, rev) {
			return errNoLeader()
		}
		return err
	})
	if err != nil {
		return err
	}
	c.freshness.prove(asked)
	if !c.CaughtUp() && !c.freshness.caughtUp.Swap(true) {
		close(c.freshness.firstSync)
	}
	return nil
}

func (c *Cluster) askSync([]struct{}) (int64, error) {
	return askLeader(c, c.view.Load(), methodSync, c.takeSync, syncRequest{c.id, c.raft.CurrentTerm(), !c.CaughtUp()})
}

// takeSync writes nothing. The writes of earlier leaders were applied when this one began, its own
// are once the entry in flight has landed, and there was no later one if a majority was still in its term.
// Raft's VerifyLeader would not do for that: it counts late replies, and those of non-voters.
func (c *Cluster) takeSync(ctx context.Context, req syncRequest) (int64, error) {
	asked := time.Now()
	l, err := c.leadership()
	if err != nil {
		return 0, err
	}
	if req.Starting {
		return l.barrier()
	}
	landed := l.appender.landed.Load()
	witness := ""
	if req.Term == l.term {
		witness = req.From
	}
	if _, err := l.confirm(ctx, asked, witness); err != nil {
		return 0, err
	}
	if landed != nil {
		select {
		case <-*landed:
		case <-l.ctx.Done():
			return 0, errNotLeading
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return c.State().Rev(), c.Err()
}

// barrier returns a rev that covers all that was in the log before it was called, once that is committed.
func (l *Leadership) barrier() (int64, error) {
	if err := l.c.await(l.ctx, func() raft.Future { return l.c.raft.Barrier(holdTime) }); err != nil {
		return 0, err
	}
	return l.c.State().Rev(), l.c.Err()
}

// probe makes Raft send heartbeats now. Only the replies that the transport sees count as contact.
func (l *Leadership) probe([]struct{}) (struct{}, error) {
	return struct{}{}, l.c.await(l.ctx, l.c.raft.VerifyLeader)
}

// confirm waits until no other leader can have been elected before since, and returns the moment up to which that
// is certain. A witness, if one is named, is taken to be still in this term.
func (l *Leadership) confirm(ctx context.Context, since time.Time, witness string) (time.Time, error) {
	const promptProbes = 3 // a probe can end at the reply to an earlier heartbeat
	for attempt := 0; ; attempt++ {
		if contact := l.c.transport.quorumContact(l.term, witness); contact.After(since) {
			return contact, nil
		}
		if l.ctx.Err() != nil || attempt >= promptProbes && !sleep.For(ctx, retryPause) {
			return time.Time{}, errNotLeading
		}
		if _, _, err := l.probes.join(ctx, struct{}{}); err != nil {
			return time.Time{}, err
		}
	}
}

// confirmLease is confirm, up to one lease before the call.
func (l *Leadership) confirmLease(ctx context.Context) (time.Time, error) {
	return l.confirm(ctx, time.Now().Add(-lease), "")
}
