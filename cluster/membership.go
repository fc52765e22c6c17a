package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

const (
	// admitInterval is how often the leader looks at a replica that is catching up.
	admitInterval = 100 * time.Millisecond
	// reviewInterval is how often it looks at the membership when gossip has no news.
	reviewInterval = time.Second
)

// admitReplicas is the leader's duty of bringing in the replicas that gossip finds.
func (c *Cluster) admitReplicas(ctx context.Context, l *Leadership) {
	// A newcomer has caught up when it holds what was committed one look ago.
	for target := c.raft.CommitIndex(); ; {
		wait, next := reviewInterval, c.raft.CommitIndex()
		for _, found := range c.directory.living() {
			pending, err := c.admit(ctx, l, found.Card, target)
			if err != nil && ctx.Err() == nil {
				c.warnings.warn("cannot change the membership", "replica", replicaOf(found.Card.ID), "error", err)
			}
			if pending {
				wait = admitInterval
			}
		}
		if target = next; !c.directory.changed.waitAtMost(ctx, wait) {
			return
		}
	}
}

// admit takes a replica one step towards voting, and reports whether it needs watching.
func (c *Cluster) admit(ctx context.Context, l *Leadership, newcomer card, target uint64) (pending bool, err error) {
	l.changing.Lock()
	defer l.changing.Unlock()
	term := l.term
	id, addr, name := raft.ServerID(newcomer.ID), raft.ServerAddress(newcomer.ID), replicaOf(newcomer.ID)
	if newcomer.ClusterID != "" && newcomer.ClusterID != c.ClusterID() {
		c.warnings.warn("ignoring a replica of another cluster", "replica", name, "cluster", newcomer.ClusterID)
		return false, nil
	}
	servers := c.transport.servers()
	at := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == id })
	if at >= 0 && servers[at].Suffrage == raft.Voter || c.State().Retired(newcomer.ID) {
		return false, nil
	}
	former := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID != id && replicaOf(string(s.ID)) == name })
	if former >= 0 && (c.directory.alive(servers[former].ID) || c.answering(servers[former].ID, term)) {
		c.warnings.warn("a new replica has the id of a member that seems alive; it waits until that one is gone", "replica", name)
		return false, nil
	}
	timeout := c.cfg.callTimeout()
	var change func() raft.Future
	switch match, _ := c.transport.progress(id, term); {
	case at < 0:
		c.log.Info("adding a replica", "replica", name)
		change = func() raft.Future { return c.raft.AddNonvoter(id, addr, 0, timeout) }
	case match < target || !c.answering(id, term):
		return true, nil
	case former >= 0:
		c.log.Info("replacing a replica that lost its disk", "replica", name)
		change = func() raft.Future { return c.raft.RemoveServer(servers[former].ID, 0, timeout) }
	default:
		c.log.Info("promoting a replica to voter", "replica", name)
		change = func() raft.Future { return c.raft.AddVoter(id, addr, 0, timeout) }
	}
	return true, c.await(ctx, change)
}

// answering reports whether a follower has lately answered this leader.
func (c *Cluster) answering(id raft.ServerID, term uint64) bool {
	_, heard := c.transport.progress(id, term)
	return time.Since(heard) < c.contactWindow()
}

// contactWindow is how recent an answer must be to count as being in contact.
func (c *Cluster) contactWindow() time.Duration { return max(lease, c.cfg.ElectionTimeout) }
