package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// holdTime is how long a write, strong read or heartbeat waits for a leader.
	holdTime = 5 * time.Second
	// retryPause is the wait before asking the same leader again.
	retryPause = 20 * time.Millisecond
)

// view is who leads, as far as this replica knows.
type view struct {
	leader string // a server id; empty if none
	term   uint64
	ctx    context.Context // ends when the view does, abandoning calls to that leader
	end    context.CancelFunc
}

func (c *Cluster) setView(leader string, term uint64) {
	v := &view{leader: leader, term: term}
	v.ctx, v.end = context.WithCancel(c.ctx)
	if old := c.view.Swap(v); old != nil {
		old.end()
	}
}

// watchLeader keeps the view current. Raft drops events, so they are only wake-ups.
func (c *Cluster) watchLeader(ctx context.Context) {
	events := make(chan raft.Observation, 1)
	observer := raft.NewObserver(events, false, nil)
	c.raft.RegisterObserver(observer)
	defer c.raft.DeregisterObserver(observer)
	for {
		term := c.raft.CurrentTerm()
		_, id := c.raft.LeaderWithID()
		leader := string(id)
		if leader == "" || leader == c.id && !c.transport.leads(term) {
			leader, term = "", 0
		}
		if v := c.view.Load(); v.leader != leader || v.term != term {
			c.port.Forget(leader) // connections from before an election may be dead
			c.setView(leader, term)
			if leader == "" {
				c.log.Info("no leader")
			} else {
				c.leaderChanges.Add(1)
				c.log.Info("new leader", "leader", replicaOf(leader), "term", term)
			}
		}
		select {
		case <-events:
		case <-ctx.Done():
			return
		}
	}
}

// askLeader makes one call to the leader of v, which may be this replica.
func askLeader[Req, Resp any](c *Cluster, v *view, m peer.Method[Req, Resp], local func(context.Context, Req) (Resp, error), req Req) (Resp, error) {
	ctx, cancel := context.WithTimeout(v.ctx, c.cfg.callTimeout())
	defer cancel()
	switch v.leader {
	case "":
		var none Resp
		return none, fmt.Errorf("%w: there is no leader", peer.ErrNotSent)
	case c.id:
		return local(ctx, req)
	}
	return m.Call(ctx, c.port, v.leader, req)
}

// hold repeats an attempt that changes nothing, across elections, for holdTime.
func (c *Cluster) hold(ctx context.Context, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, holdTime)
	defer cancel()
	for ctx.Err() == nil && c.ctx.Err() == nil {
		v := c.view.Load()
		var retry <-chan time.Time
		if v.leader != "" {
			switch err := attempt(ctx); {
			case err == nil:
				return nil
			case errors.Is(err, errBatchFull):
				return errOverloaded()
			}
			retry = time.After(retryPause)
		}
		select {
		case <-retry:
		case <-v.ctx.Done():
		case <-ctx.Done():
		}
	}
	return errNoLeader()
}

func errNoLeader() *protocol.Error {
	return protocol.Errorf(protocol.NoLeader, "no leader could be reached, and nothing was changed").
		WithHint("try again, or try another replica; a majority of the replicas must be running")
}

func errUnknown() *protocol.Error {
	return protocol.Errorf(protocol.OutcomeUnknown, "the write was sent to a leader, and may or may not take effect").
		WithHint("read with consistency=strong to find out, or repeat it if that is safe")
}

func errOverloaded() *protocol.Error {
	return protocol.Errorf(protocol.RateLimited, "too many requests are waiting, and nothing was changed").
		WithHint("slow down and try again")
}
