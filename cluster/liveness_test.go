package cluster

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

func withTTL(ttl time.Duration) func(*Config) { return func(cfg *Config) { cfg.NodeTTL = ttl } }

func live(c *Cluster, node string) bool { return c.State().Pulse(node) != nil }

func checkpointed(c *Cluster, node string) bool {
	p := c.State().Pulse(node)
	return p != nil && p.SilenceMs > 0
}

// beat is a heartbeat as a front must make it.
func beat(ctx context.Context, c *Cluster, node string) (revived bool, err error) {
	if revived, err = c.Heartbeat(ctx, Beat{NodeID: node}); revived {
		_, err = c.Propose(ctx, revival(node))
	}
	return revived, err
}

func TestHealthyHeartbeatsStayOutOfTheLog(t *testing.T) {
	t.Parallel()
	const ttl = 3 * time.Second
	g := formed(t, 3, func(cfg *Config) { cfg.NodeTTL, cfg.ElectionTimeout = ttl, time.Second })
	leader, follower := g.roles()
	node := activate(t, follower, 1)
	index := leader.raft.LastIndex()
	throughout(t, ttl+2*lease, "live, with no new entries", func() bool {
		revived, err := beat(t.Context(), follower, node)
		return err == nil && !revived && live(leader, node) && leader.raft.LastIndex() == index
	})
}

func TestSilentNodeExpiresAndOneHeartbeatRevivesIt(t *testing.T) {
	t.Parallel()
	const ttl = 2 * time.Second
	g := formed(t, 3, withTTL(ttl))
	_, follower := g.roles()
	node := activate(t, follower, 1)
	eventually(t, "a checkpoint", func() bool { return checkpointed(follower, node) })
	sent := time.Now()
	if revived, err := beat(t.Context(), follower, node); err != nil || !revived {
		t.Fatalf("a heartbeat after a checkpoint: revived %v, error %v", revived, err)
	}
	eventually(t, "expiry", func() bool { return !live(follower, node) })
	if silence := time.Since(sent); silence < ttl {
		t.Errorf("expired %s after an acknowledged heartbeat, with a TTL of %s", silence, ttl)
	}
	if revived, err := beat(t.Context(), follower, node); err != nil || !revived || !live(follower, node) {
		t.Errorf("a heartbeat after expiry: revived %v, error %v", revived, err)
	}
}

func TestTimeWithoutAQuorumIsNotHeldAgainstANode(t *testing.T) {
	t.Parallel()
	const ttl = 2 * time.Second
	g := formed(t, 3, withTTL(ttl))
	leader := g.leader()
	returning, dead := activate(t, leader, 1), activate(t, leader, 2)
	for _, c := range g.replicas {
		g.isolate(c)
	}
	eventually(t, "the leader to step down", func() bool { return !leader.Ready() })
	ctx, cancel := context.WithTimeout(t.Context(), 2*ttl)
	defer cancel()
	_, err := leader.Heartbeat(ctx, Beat{NodeID: returning})
	wantReason(t, err, protocol.NoLeader)

	g.heal()
	eventually(t, "the dead node to expire", func() bool {
		_, _ = beat(t.Context(), leader, returning)
		if !live(leader, returning) {
			t.Fatal("a node expired for the time without a quorum")
		}
		return !live(leader, dead)
	})
}

func TestLeaderOutOfContactAcknowledgesNoHeartbeat(t *testing.T) {
	t.Parallel()
	// Raft goes on leading for an election timeout, which here is far longer than the lease.
	g := formed(t, 3, func(cfg *Config) { cfg.ElectionTimeout = 3 * time.Second })
	leader := g.leader()
	node := activate(t, leader, 1)
	g.isolate(leader)
	term := leader.raft.CurrentTerm()
	eventually(t, "the lease to run out", func() bool { return time.Since(leader.transport.quorumContact(term, "")) > lease })
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := leader.Heartbeat(ctx, Beat{NodeID: node})
	wantReason(t, err, protocol.NoLeader)
}

func TestSilentNodeExpiresThoughLeadersKeepChanging(t *testing.T) {
	t.Parallel()
	const ttl = 2 * time.Second
	g := formed(t, 3, withTTL(ttl))
	watcher := g.leader()
	silent, healthy := activate(t, watcher, 1), activate(t, watcher, 2)
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() {
		for sleep.For(ctx, ttl/10) {
			if !live(watcher, healthy) {
				t.Error("a healthy node expired")
			}
			_, _ = beat(ctx, watcher, healthy)
		}
	})
	eventually(t, "expiry", func() bool {
		leader := g.leader()
		sleep.For(ctx, ttl/2) // this is how long each leader lasts
		_ = leader.raft.LeadershipTransfer().Error()
		return !live(watcher, silent)
	})
}

func TestVitalsReachEveryReplicaAndGoWithTheNode(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	_, follower := g.roles()
	node := activate(t, follower, 1)
	for _, b := range []Beat{{NodeID: node, Load: new(0.25), ActiveTasks: new(7)}, {NodeID: node, ActiveTasks: new(0)}} {
		if _, err := follower.Heartbeat(t.Context(), b); err != nil {
			t.Fatal(err)
		}
	}
	want := follower.Vitals(node)
	if want.Load != 0.25 || want.ActiveTasks != 0 || want.LastHeartbeatAt == 0 {
		t.Fatalf("on the replica that took them, the vitals are %+v", want)
	}
	for _, c := range g.replicas {
		eventually(t, "vitals on "+c.ReplicaID(), func() bool { return c.Vitals(node) == want })
	}
	if _, err := follower.Propose(t.Context(), deletion(node)); err != nil {
		t.Fatal(err)
	}
	for _, c := range g.replicas {
		eventually(t, "no vitals on "+c.ReplicaID(), func() bool { return c.Vitals(node) == Vitals{} })
	}
}

func TestNodesAreToldTheShortestTTLOfAnyReplica(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, func(cfg *Config) {
		if cfg.NodeTTL = time.Minute; cfg.ID == "r2" {
			cfg.NodeTTL = time.Second
		}
	})
	for _, c := range g.replicas {
		eventually(t, c.ReplicaID()+" to learn r2's TTL", func() bool { return c.NodeTTL() == time.Second })
	}
}
