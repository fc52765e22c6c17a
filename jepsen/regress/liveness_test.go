//go:build unix

package regress

import (
	"context"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// etcd 15247: a leader that woke from a pause revoked leases that its successor had been renewing.
func TestPausedLeaderExpiresNoLiveNode(t *testing.T) {
	t.Parallel()
	b := start(t, 3)
	leader := b.leader()
	var nodes []*node
	for _, r := range b.Others(leader) {
		nodes = append(nodes, b.enrolLive(r, "at-"+r.ID))
	}

	must(t, leader.Pause())
	wake := time.Now().Add(2 * ttl)
	for _, n := range nodes {
		n.waitForAck(wake)
	}
	must(t, leader.Resume())

	// Once it has caught up, it has had its chance to act on what it remembered.
	b.converge()
	settled := time.Now().Add(ttl / 2)
	for _, n := range nodes {
		n.waitForAck(settled)
		n.wantNeverExpired(span{})
	}
}

// etcd 2660: keys expired because their owners could not refresh them while there was no quorum.
func TestLostQuorumIsNotHeldAgainstNodes(t *testing.T) {
	t.Parallel()
	b := start(t, 3)
	survivor := b.leader()
	live, dead := b.enrolLive(survivor, "live"), b.enrolLive(survivor, "dead")

	dead.stopHeartbeats()
	testbed.Kill(b.Others(survivor)...)
	lost := time.Now()
	time.Sleep(3 * ttl) // the fault itself
	// A leader takes an election timeout to find that it is one no longer.
	leaderless := span{lost.Add(electionTimeout), time.Now()}
	b.restart()

	for _, r := range b.Replicas {
		dead.wantExpired(r, leaderless)
	}
	live.wantNeverExpired(leaderless)
}

// etcd 9888: each new leader renewed every lease, so frequent elections kept the dead alive.
func TestDeadNodeExpiresThoughLeadersKeepChanging(t *testing.T) {
	t.Parallel()
	const maxLeaders = 12
	b := start(t, 3)
	leader := b.leader()
	dead := b.enrol(leader, "dead")

	// The present leader has been counting since no earlier than this.
	counting, _ := dead.evidence()
	for range maxLeaders {
		var seenOffline time.Time
		throughout(time.Now().Add(ttl*3/4), func() {
			record := insist(b, leader, protocol.RouteGetNode, protocol.NodeRequest{NodeID: dead.id}, client.Strong())
			if record.Status == protocol.Offline && seenOffline.IsZero() {
				seenOffline = time.UnixMilli(record.OfflineAt)
			}
		})
		if !seenOffline.IsZero() {
			dead.wantExpired(leader, span{})
			if seenOffline.After(counting) && seenOffline.Sub(counting) < ttl {
				return
			}
			t.Log("one leader may have counted the whole TTL, which proves nothing; reviving the node")
			b.eventually("a heartbeat", func(ctx context.Context) error { return dead.beat(ctx, leader) })
		}
		must(t, b.WaitReady(t.Context()))
		leader = b.leader()
		counting = time.Now()
		must(t, leader.Stop(t.Context()))
		must(t, leader.Start())
		leader = b.leader()
	}
	t.Fatalf("in %d leaderships, none built on the silence that those before had counted", maxLeaders)
}

// Nacos 4510: only an instance's own server checked its health, so one that died with it stayed listed.
func TestNodeThatDiesWithItsReplicaExpiresOnTheSurvivors(t *testing.T) {
	t.Parallel()
	inEachRole(t, func(t *testing.T, pick func(*bed) *testbed.Replica) {
		b := start(t, 3)
		victim := pick(b)
		survivors := b.Others(victim)
		bystander, dead := b.enrolLive(survivors[0], "bystander"), b.enrolLive(victim, "dead")
		b.converge()

		victim.Kill()
		dead.stopHeartbeats()

		for _, r := range survivors {
			dead.wantExpired(r, span{})
			if err := dead.resolve(t.Context(), r); protocol.ReasonOf(err) != protocol.NoProvider {
				t.Errorf("resolving the dead node's skill on %s gave %v, want NO_PROVIDER", r.ID, err)
			}
		}
		bystander.wantNeverExpired(span{})
	})
}

func TestOnlyTimeUnderALeaderCountsAsSilence(t *testing.T) {
	t.Parallel()
	at := func(from, to int64) span { return span{time.Unix(from, 0), time.Unix(to, 0)} }
	for leaderless, want := range map[span]time.Duration{
		{}: 10, at(0, 5): 10, at(5, 12): 8, at(12, 15): 7, at(19, 30): 9, at(0, 30): 0, at(25, 30): 10,
	} {
		if got := at(10, 20).excluding(leaderless); got != want*time.Second {
			t.Errorf("seconds 10 to 20 without %d to %d are %s, want %ds", leaderless.from.Unix(), leaderless.to.Unix(), got, want)
		}
	}
}
