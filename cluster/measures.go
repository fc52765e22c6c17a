package cluster

import (
	"time"

	"github.com/hashicorp/raft"
)

// Measures is what a replica knows of its own part in Raft and gossip. Counts are since it started.
type Measures struct {
	Leads, HasLeader, Ready, Stale bool

	Term, LastIndex, CommitIndex uint64
	LeaderChanges                int64
	// LogWrites counts appends to the log, which took LogWriteTime with their syncs.
	LogWrites                         int64
	LogWriteTime                      time.Duration
	SnapshotBytes, SnapshotsInstalled int64
	// WaitingBytes is the size of the writes that this replica has taken and not answered.
	WaitingBytes int

	// Alive and Failed count the members, by gossip. GossipHealth is 0 unless this replica is slow to answer probes.
	Voters, NonVoters, Alive, Failed, GossipHealth int
}

// Measure asks no other replica.
func (c *Cluster) Measure() Measures {
	leader := c.view.Load().leader
	m := Measures{
		Leads: leader == c.id, HasLeader: leader != "", Ready: c.Ready(), Stale: c.Stale(),
		Term: c.raft.CurrentTerm(), LastIndex: c.raft.LastIndex(), CommitIndex: c.raft.CommitIndex(), LeaderChanges: c.leaderChanges.Load(),
		LogWrites: c.store.writes.Load(), LogWriteTime: time.Duration(c.store.writeTime.Load()),
		SnapshotBytes: c.machine.lastSize.Load(), SnapshotsInstalled: c.machine.installed.Load(),
		WaitingBytes: c.outbox.heldBytes(), GossipHealth: c.gossip.list.GetHealthScore(),
	}
	for _, s := range c.transport.servers() {
		if s.Suffrage == raft.Voter {
			m.Voters++
		} else {
			m.NonVoters++
		}
		if c.directory.alive(s.ID) {
			m.Alive++
		} else {
			m.Failed++
		}
	}
	return m
}
