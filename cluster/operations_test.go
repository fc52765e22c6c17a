package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

func (g *group) remove(via, c *Cluster) {
	g.t.Helper()
	if was, err := via.Remove(g.t.Context(), fsm.Actor{}, c.ReplicaID()); !was || err != nil {
		g.t.Fatalf("remove %s: %v, %v", c.ReplicaID(), was, err)
	}
}

func (g *group) learnsOfRemoval(c *Cluster) {
	g.t.Helper()
	eventually(g.t, "the removed replica to stop", func() bool { return c.Err() != nil })
	if !strings.Contains(c.Err().Error(), "was removed from the cluster") {
		g.t.Error(c.Err())
	}
	g.close(c)
}

func (g *group) hasVoters(n int) {
	g.t.Helper()
	eventually(g.t, fmt.Sprint(n, " voters"), func() bool { l := g.leader(); return voters(l) == n && len(l.Members()) == n })
}

func TestClusterGrowsFromOneToFiveAndBack(t *testing.T) {
	t.Parallel()
	g := formed(t, 1, nil)
	for _, n := range []int{3, 5} {
		for len(g.replicas) < n {
			g.start(fmt.Sprint("r", len(g.replicas)+1), 0)
		}
		g.hasVoters(n)
		put(t, g.leader(), fmt.Sprint("of-", n))
	}
	for n := 4; n > 0; n-- {
		via, leaving := g.roles()
		if n%2 == 0 {
			via, leaving = leaving, via
		}
		if n == 3 {
			via = leaving
		}
		g.remove(via, leaving)
		g.learnsOfRemoval(leaving)
		g.hasVoters(n)
		put(t, g.leader(), fmt.Sprint("back-to-", n))
	}
	last := g.leader()
	equalConfigs(t, last, 6)
	_, err := last.Remove(t.Context(), fsm.Actor{}, last.ReplicaID())
	wantReason(t, err, protocol.InUse)
}

func equalConfigs(t *testing.T, c *Cluster, want int) {
	t.Helper()
	if got := c.State().Contents().ConfigEntries; got != want {
		t.Errorf("%s has %d config entries, want %d", c.ReplicaID(), got, want)
	}
}

func TestRemovalKeepsAQuorumAndOutlastsTheRemovedDisk(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader, dead := g.roles()
	g.crash(dead)
	for _, c := range append(g.except(leader), leader) {
		_, err := leader.Remove(t.Context(), fsm.Actor{}, c.ReplicaID())
		wantReason(t, err, protocol.InUse)
	}
	_, err := leader.Remove(t.Context(), fsm.Actor{TokenID: "revoked"}, dead.ReplicaID())
	wantReason(t, err, protocol.Unauthenticated)
	g.remove(g.except(leader)[0], dead)
	if was, err := leader.Remove(t.Context(), fsm.Actor{}, dead.ReplicaID()); was || err != nil {
		t.Errorf("a second removal gave %v, %v", was, err)
	}

	g.learnsOfRemoval(g.start(dead.ReplicaID(), 3))
	g.hasVoters(2)
	delete(g.dirs, dead.ReplicaID())
	g.start(dead.ReplicaID(), 3)
	g.hasVoters(3)
}

func TestRecoveredSurvivorIsDeafToItsFormerPeers(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader, survivor := g.roles()
	put(t, leader, "kept")
	g.converged()
	former, dir := g.except(survivor), g.dirs[survivor.ReplicaID()]
	if _, err := Recover(dir, nil); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("recovering a running replica gave %v", err)
	}
	g.crash(survivor)
	put(t, leader, "lost")
	for range 2 {
		if out, err := Recover(dir, func(int64, int64) {}); err != nil || out.ConfigEntries != 1 || out.Rev <= leader.State().Rev() {
			t.Fatalf("got %+v, %v", out, err)
		}
	}
	survivor = leaderOf(t, []*Cluster{g.start(survivor.ReplicaID(), 3)})
	put(t, leader, "of-the-old-cluster")
	put(t, survivor, "of-the-new")
	equalConfigs(t, survivor, 2)
	for _, c := range former {
		g.wipe(c)
	}
	for _, c := range former {
		g.start(c.ReplicaID(), 3)
	}
	g.hasVoters(3)
	g.converged()
	equalConfigs(t, g.replicas[2], 2)
}
