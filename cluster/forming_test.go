package cluster

import (
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestFormingWaitsForTheExpectedNumber(t *testing.T) {
	t.Parallel()
	g := newGroup(t, nil)
	a, b := g.start("r1", 3), g.start("r2", 3)
	joiner := g.start("r0", 0)
	eventually(t, "gossip", func() bool { return len(a.directory.living()) == 3 })
	throughout(t, time.Second, "no cluster of two, nor with a replica that only joins", func() bool {
		return a.ClusterID()+b.ClusterID()+joiner.ClusterID() == "" && !a.Ready()
	})
	g.start("r3", 3)
	g.leader()
	for _, c := range g.replicas {
		if c.ClusterID() == "" || c.ClusterID() != a.ClusterID() {
			t.Errorf("%s is in cluster %q, r1 in %q", c.ReplicaID(), c.ClusterID(), a.ClusterID())
		}
	}
}

func TestTooManyFoundersFormNothing(t *testing.T) {
	t.Parallel()
	g := newGroup(t, nil)
	// The one that disagrees holds the others back until all three see each other.
	obstacle := g.start("r0", 5)
	for _, id := range []string{"r1", "r2", "r3"} {
		g.start(id, 2)
	}
	everyoneSees := func(n int) func() bool {
		return func() bool {
			return !slices.ContainsFunc(g.replicas, func(c *Cluster) bool { return len(c.directory.living()) != n })
		}
	}
	eventually(t, "gossip", everyoneSees(4))
	g.close(obstacle)
	eventually(t, "the obstacle to leave", everyoneSees(3))
	throughout(t, time.Second, "no cluster", func() bool {
		return !slices.ContainsFunc(g.replicas, func(c *Cluster) bool { return c.ClusterID() != "" })
	})
}

func TestLateJoinerCatchesUpAndIsPromoted(t *testing.T) {
	t.Parallel()
	g := formed(t, 1, nil)
	first := g.leader()
	put(t, first, "before")
	late := g.start("r2", 0)
	eventually(t, "two voters", func() bool { return voters(first) == 2 && voters(late) == 2 && late.Ready() })
	if !has(late, "before") {
		t.Error("the joiner is ready without the earlier write")
	}
	status := late.Status(t.Context())
	want := []Member{
		{ReplicaID: "r1", HTTPURL: "http://r1", MQTTURL: "mqtt://r1", Voter: true, Leader: true, Alive: true, Rev: first.State().Rev()},
		{ReplicaID: "r2", HTTPURL: "http://r2", MQTTURL: "mqtt://r2", Voter: true, Alive: true, Rev: first.State().Rev()},
	}
	if status.LeaderID != "r1" || status.ClusterID != first.ClusterID() || !slices.Equal(status.Members, want) {
		t.Errorf("status is %+v, want members %+v", status, want)
	}
}

func TestJoinerDoesNotVoteUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	g := formed(t, 1, nil)
	first := g.leader()
	g.mu.Lock()
	g.cuts[[2]string{"r1", "r2"}] = true
	g.mu.Unlock()
	g.start("r2", 0)
	eventually(t, "the joiner to be listed", func() bool { return len(first.Members()) == 2 })
	throughout(t, time.Second, "one voter", func() bool { return voters(first) == 1 })
	put(t, first, "meanwhile")
	g.heal()
	eventually(t, "two voters", func() bool { return voters(first) == 2 })
}

func TestEveryAddressChangesAtOnce(t *testing.T) {
	t.Parallel()
	for name, ids := range map[string][]string{"1 of 1": {"r1"}, "3 of 3": {"r1", "r2", "r3"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := formed(t, len(ids), nil)
			put(t, g.leader(), "kept")
			clusterID := g.leader().ClusterID()
			for _, c := range g.replicas {
				g.crash(c)
			}
			for _, id := range ids {
				g.start(id, len(ids))
			}
			for _, c := range g.replicas {
				// Read at the first moment that it is allowed: never the state from before the write.
				eventually(t, "catching up", c.CaughtUp)
				if !has(c, "kept") || c.ClusterID() != clusterID {
					t.Errorf("%s lost the write or the cluster id", c.ReplicaID())
				}
			}
			put(t, g.leader(), "after")
		})
	}
}

func TestRestartFindsPeersWithoutSeeds(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	_, follower := g.roles()
	g.close(follower)
	cfg := g.config(follower.ReplicaID(), 0)
	cfg.Join = nil
	eventually(t, "the restarted replica to be ready", g.open(cfg).Ready)
}

func TestWipedReplicaReplacesItsFormerSelf(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader, old := g.roles()
	put(t, leader, "kept")
	g.wipe(old)
	fresh := g.start(old.ReplicaID(), 3)
	if fresh.id == old.id {
		t.Fatal("a wiped replica has its old Raft identity")
	}
	eventually(t, "the replacement", func() bool { return voters(fresh) == 3 && len(fresh.transport.servers()) == 3 })
	g.crash(g.except(fresh)[0])
	g.leader()
	put(t, fresh, "with the new vote")
	if !has(fresh, "kept") {
		t.Error("the replacement lacks earlier data")
	}
}

func TestVoterThatMissedAPromotionVotesForTheNewcomer(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	_, absent := g.roles()
	g.crash(absent)
	founders := slices.Clone(g.replicas)
	newcomers := []*Cluster{g.start("r4", 0), g.start("r5", 0)}
	for _, c := range newcomers {
		eventually(t, "both promotions", func() bool {
			servers := c.transport.servers()
			return len(servers) == 5 && !slices.ContainsFunc(servers, func(s raft.Server) bool { return s.Suffrage != raft.Voter })
		})
	}
	for _, c := range founders {
		g.crash(c)
	}
	g.start(absent.ReplicaID(), 0)
	put(t, g.leader(), "by three of five")
}

func TestDuplicateIDDoesNotDisplaceALivingMember(t *testing.T) {
	t.Parallel()
	g := formed(t, 2, nil)
	leader, follower := g.roles()
	delete(g.dirs, follower.ReplicaID())
	twin := g.start(follower.ReplicaID(), 0)
	eventually(t, "gossip", func() bool { return len(leader.directory.living()) == 3 })
	throughout(t, time.Second, "the twin stays out", func() bool { return twin.ClusterID() == "" && len(leader.transport.servers()) == 2 })
}

func TestTwoEmptyReplicasNeverOutvoteASurvivor(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader, survivor := g.roles()
	put(t, survivor, "precious")
	hash := survivor.State().Hash()
	lost := g.except(survivor)
	for _, c := range lost {
		g.wipe(c)
	}
	var empties []*Cluster
	for _, c := range lost {
		// The same names at the same addresses, as with a lost volume.
		cfg := g.config(c.ReplicaID(), 3)
		cfg.RaftAddr, cfg.GossipAddr = c.RaftAddr(), c.GossipAddr()
		empties = append(empties, g.open(cfg))
	}
	eventually(t, "the old leader to be forgotten", func() bool {
		return survivor.view.Load().leader != leader.id && len(empties[0].directory.living()) == 3
	})
	throughout(t, 2*time.Second, "the survivor's data stands, and nobody leads", func() bool {
		return survivor.State().Hash() == hash && !survivor.Ready() && empties[0].ClusterID()+empties[1].ClusterID() == ""
	})
}

func TestReplicaOfAnotherClusterIsNotAdded(t *testing.T) {
	t.Parallel()
	g := formed(t, 1, nil)
	ours := g.leader()
	cfg := g.config("other", 1)
	join := cfg.Join
	cfg.Join = nil
	theirs := g.open(cfg)
	eventually(t, "the other cluster", theirs.Ready)
	g.close(theirs)
	cfg.Join = join
	theirs = g.open(cfg)
	eventually(t, "gossip", func() bool { return len(ours.directory.living()) == 2 })
	throughout(t, time.Second, "two clusters of one", func() bool { return len(ours.Members()) == 1 && len(theirs.Members()) == 1 })
	if _, err := methodRev.Call(t.Context(), theirs.port, ours.id, struct{}{}); err == nil {
		t.Error("the Raft port answered a replica of another cluster")
	}
}
