package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// revWait is how long WaitRev waits.
	revWait = 2 * time.Second
	// staleAfter is how long proof of being current lasts.
	staleAfter = 2 * time.Second
	// pollInterval is how often a replica asks the leader for that proof, and for vitals.
	pollInterval = 500 * time.Millisecond
)

const methodPoll peer.Method[poll, pollReply] = "cluster.poll"

type poll struct {
	From string
	Rev  int64
	// VitalsAfter is the version up to which the asker has this leader's vitals.
	VitalsAfter version
}

type pollReply struct {
	Rev int64
	// Age is how long ago the leader last knew for certain that it led.
	Age        time.Duration
	Vitals     []vitalsRecord
	VitalsUpTo version
}

// freshness is read on every request, so it takes no lock.
type freshness struct {
	started time.Time
	// currentAt is when, after started, the state was last known to be current.
	currentAt atomic.Int64
	caughtUp  atomic.Bool
	firstSync chan struct{} // closed with caughtUp
	leaving   atomic.Bool
}

func (f *freshness) init() {
	f.started, f.firstSync = time.Now(), make(chan struct{})
	f.currentAt.Store(-int64(staleAfter))
}

func (f *freshness) prove(at time.Time) {
	for now := int64(at.Sub(f.started)); ; {
		if old := f.currentAt.Load(); old >= now || f.currentAt.CompareAndSwap(old, now) {
			return
		}
	}
}

// CaughtUp reports whether State has, since this replica started, held every
// write acknowledged before that. Until then it may be older than clients have seen.
func (c *Cluster) CaughtUp() bool { return c.freshness.caughtUp.Load() }

// Ready reports whether the replica knows a leader, has caught up, and is not stopping.
func (c *Cluster) Ready() bool {
	select {
	case <-c.Failed():
		return false
	default:
		return c.CaughtUp() && c.view.Load().leader != "" && !c.freshness.leaving.Load()
	}
}

// Stale reports whether two seconds have passed without proof that State is current.
func (c *Cluster) Stale() bool {
	return !plant.On(plant.HiddenStaleness) && time.Since(c.freshness.started)-time.Duration(c.freshness.currentAt.Load()) >= staleAfter
}

func (c *Cluster) waitCaughtUp(ctx context.Context) bool {
	if !c.CaughtUp() {
		select {
		case <-c.freshness.firstSync:
		case <-ctx.Done():
		case <-c.ctx.Done():
		}
	}
	return c.CaughtUp()
}

// WaitRev waits up to two seconds for State to reach rev. Otherwise it fails with NOT_READY.
func (c *Cluster) WaitRev(ctx context.Context, rev int64) error {
	if c.State().Rev() >= rev {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, revWait)
	defer cancel()
	if c.reach(ctx, rev) {
		return nil
	}
	return protocol.Errorf(protocol.NotReady, "this replica is at rev %d and has not reached %d", c.State().Rev(), rev).
		WithHint("try again, or try another replica")
}

func (c *Cluster) reach(ctx context.Context, rev int64) bool {
	for {
		advanced := c.Advanced()
		if c.State().Rev() >= rev {
			return true
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return false
		case <-c.ctx.Done():
			return false
		}
	}
}

// keepFresh catches up by a barrier, and from then on proves freshness without writing to the log.
func (c *Cluster) keepFresh(ctx context.Context) {
	for !c.CaughtUp() && c.Sync(ctx) != nil {
		if !sleep.For(ctx, retryPause) {
			return
		}
	}
	for ctx.Err() == nil {
		v := c.view.Load()
		for have := (version{}); v.leader != "" && v.ctx.Err() == nil; {
			wait := pollInterval
			if err := c.pollLeader(v, &have); err != nil {
				wait = redialPause
			}
			sleep.For(v.ctx, wait)
		}
		<-v.ctx.Done()
	}
}

func (c *Cluster) pollLeader(v *view, have *version) error {
	asked := time.Now()
	reply, err := askLeader(c, v, methodPoll, c.takePoll, poll{From: c.id, Rev: c.State().Rev(), VitalsAfter: *have})
	if err != nil {
		return err
	}
	c.directory.noteRev(v.leader, reply.Rev)
	if err := c.WaitRev(v.ctx, reply.Rev); err != nil {
		return err
	}
	c.freshness.prove(asked.Add(-reply.Age))
	for _, r := range reply.Vitals {
		c.vitals.learn(r)
	}
	*have = reply.VitalsUpTo
	return nil
}

func (c *Cluster) takePoll(ctx context.Context, p poll) (pollReply, error) {
	l, err := c.leadership()
	if err != nil {
		return pollReply{}, err
	}
	contact, err := l.confirmLease(ctx)
	if err != nil {
		return pollReply{}, err
	}
	reply := pollReply{Age: time.Since(contact)}
	if p.From != c.id {
		c.directory.noteRev(p.From, p.Rev)
		reply.Vitals, reply.VitalsUpTo = c.vitals.since(l.term, p.VitalsAfter)
	}
	reply.Rev = c.State().Rev() // last, so that it covers every node in Vitals
	return reply, nil
}
