package cluster

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestStrongReadSeesEveryAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	var wg sync.WaitGroup
	for w := range 6 {
		wg.Go(func() {
			for i := range 30 {
				writer, reader, key := g.replicas[(w+i)%3], g.replicas[(w+i+1+w%2)%3], fmt.Sprintf("k%d-%d", w, i)
				if _, err := writer.Propose(t.Context(), set(key, 1)); err != nil {
					t.Error(err)
				} else if err := reader.Sync(t.Context()); err != nil || !has(reader, key) {
					t.Errorf("%s does not see %s (error: %v)", reader.ReplicaID(), key, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestReaderNeverSharesARoundThatBeganBeforeIt(t *testing.T) {
	t.Parallel()
	began, finish, rounds := make(chan struct{}), make(chan struct{}), 0
	b := newBatcher(func([]struct{}) (int, error) {
		if rounds++; rounds == 1 {
			close(began)
			<-finish
		}
		return rounds, nil
	})
	go b.run(t.Context())
	var wg sync.WaitGroup
	read := func(want int) {
		if got, _, err := b.join(t.Context(), struct{}{}); got != want || err != nil {
			t.Errorf("got round %d (error: %v), want %d", got, err, want)
		}
	}
	wg.Go(func() { read(1) })
	<-began
	for range 10 {
		wg.Go(func() { read(2) })
	}
	eventually(t, "ten readers", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.next != nil && len(b.next.in) == 10
	})
	close(finish)
	wg.Wait()
}

func TestCutOffLeaderIsStaleAndServesNoStrongRead(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	old := g.leader()
	put(t, old, "before")
	eventually(t, "freshness", func() bool { return !old.Stale() })
	g.isolate(old)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	wantReason(t, old.Sync(ctx), protocol.NoLeader)

	rev := put(t, leaderOf(t, g.except(old)), "after").Rev
	wantReason(t, old.WaitRev(t.Context(), rev), protocol.NotReady)
	if !old.Stale() || old.Ready() || !old.CaughtUp() || !has(old, "before") {
		t.Errorf("cut off: stale %v, ready %v, caught up %v", old.Stale(), old.Ready(), old.CaughtUp())
	}
	if status := old.Status(t.Context()); len(status.Members) != 3 || status.LeaderID != "" {
		t.Errorf("without a quorum the status is %+v", status)
	}
	g.heal()
	eventually(t, "freshness", func() bool { return !old.Stale() })
	if !has(old, "after") {
		t.Error("it claims to be current without the write that it missed")
	}
}

func TestIdleClusterStaysFreshWithoutWriting(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	leader, follower := g.roles()
	index := leader.raft.LastIndex()
	throughout(t, staleAfter+time.Second, "fresh, with no new entries", func() bool {
		return !follower.Stale() && !leader.Stale() && leader.raft.LastIndex() == index
	})
}

func TestAReplicaThatWaitedLongForItsFirstLeaderIsNotStale(t *testing.T) {
	t.Parallel()
	g := newGroup(t, nil)
	first := g.start("r1", 2)
	throughout(t, staleAfter, "not caught up alone", func() bool { return !first.CaughtUp() })
	g.start("r2", 2)
	if !first.waitCaughtUp(t.Context()) || first.Stale() {
		t.Error("it is stale just as it has caught up")
	}
}

func TestRestartWithoutAQuorumIsNotCaughtUp(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	put(t, g.leader(), "kept")
	for _, c := range g.replicas {
		g.crash(c)
	}
	lone := g.start("r1", 3)
	throughout(t, time.Second, "not caught up", func() bool { return !lone.CaughtUp() && !lone.Ready() && lone.Stale() })
}

func TestAskPeersHearsFromThoseReachable(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	const greet peer.Method[string, string] = "greet"
	for _, c := range g.replicas {
		Answer(c, greet, func(_ context.Context, s string) (string, error) { return s + c.ReplicaID(), nil })
	}
	asker := g.replicas[0]
	eventually(t, "gossip", func() bool { return voters(asker) == 3 })
	g.cut(asker, g.replicas[2])
	if got := AskPeers(t.Context(), asker, greet, "from "); len(got) != 1 || got["r2"] != "from r2" {
		t.Errorf("answers are %v", got)
	}
}
