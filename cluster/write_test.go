package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestWriteIsVisibleWhereItWasTaken(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	for i := range 30 {
		c, key := g.replicas[i%3], fmt.Sprint("k", i)
		if result := put(t, c, key); !has(c, key) || c.State().Rev() < result.Rev {
			t.Fatalf("%s acknowledged %s before applying it", c.ReplicaID(), key)
		}
	}
	g.converged()
}

func TestRefusalComesBackThroughAFollower(t *testing.T) {
	t.Parallel()
	_, follower := formed(t, 3, nil).roles()
	cmd, reason := refusedCommand()
	_, err := follower.Propose(t.Context(), cmd)
	wantReason(t, err, reason)
}

func TestConcurrentWritesShareEntriesButNotRevs(t *testing.T) {
	t.Parallel()
	leader, follower := formed(t, 3, nil).roles()
	const writers, each = 64, 10
	before := leader.raft.LastIndex()
	var revs sync.Map
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				result, err := follower.Propose(t.Context(), set(fmt.Sprintf("k%d-%d", w, i), 10))
				if _, seen := revs.LoadOrStore(result.Rev, true); err != nil || seen {
					t.Errorf("rev %d: given twice: %v, error: %v", result.Rev, seen, err)
				}
			}
		})
	}
	wg.Wait()
	if entries := leader.raft.LastIndex() - before; entries > writers*each/4 {
		t.Errorf("%d commands took %d log entries", writers*each, entries)
	}
}

func TestForwardedWriteWithALostReplyAppliesOnce(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	leader, follower := g.roles()
	before, index := leader.State().Rev(), leader.raft.LastIndex()

	// The first copy is kept from the log until the second is on its way, so both are appended.
	var first atomic.Pointer[batch]
	methodForward.Handle(leader.port, func(ctx context.Context, b batch) ([]verdict, error) {
		if first.CompareAndSwap(nil, &b) {
			return nil, errors.New("the reply was lost")
		}
		_, _ = leader.takeForward(ctx, *first.Load())
		for leader.State().Rev() == before && sleep.For(ctx, time.Millisecond) {
			continue
		}
		return leader.takeForward(ctx, b)
	})
	result := put(t, follower, "once")
	eventually(t, "the second copy", func() bool { return leader.raft.LastIndex() >= index+2 })
	g.converged()
	if rev := leader.State().Rev(); result.Rev != before+1 || rev != before+1 {
		t.Errorf("rev went from %d to %d, and the result says %d", before, rev, result.Rev)
	}
}

func TestWritesAreHeldThroughAnElection(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader, follower := g.roles()
	before := follower.State().Rev()
	const writers, each = 8, 40
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				if w == 0 && i == each/4 {
					g.isolate(leader) // silently, as if it were paused
				}
				if _, err := follower.Propose(t.Context(), set(fmt.Sprintf("k%d-%d", w, i), 10)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	g.heal()
	g.converged()
	if applied := leader.State().Rev() - before; applied != writers*each {
		t.Errorf("%d writes were applied %d times", writers*each, applied)
	}
}

func TestFailedWriteSaysWhetherItMayApply(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader := g.leader()
	g.isolate(leader)
	appended := make(chan error)
	go func() {
		_, err := leader.Propose(t.Context(), set("appended", 1))
		appended <- err
	}()
	eventually(t, "the leader to step down", func() bool { return !leader.Ready() })
	_, neverSent := leader.Propose(t.Context(), set("never-sent", 1))
	wantReason(t, <-appended, protocol.OutcomeUnknown)
	wantReason(t, neverSent, protocol.NoLeader)

	g.heal()
	g.leader()
	put(t, leader, "later")
	g.converged()
	if has(leader, "never-sent") {
		t.Error("a write that got NO_LEADER was applied")
	}
}

// It runs alone: under the race detector, its large buffers would stall the other tests' replicas.
func TestOverloadIsRateLimitedButSparesLiveness(t *testing.T) {
	g := formed(t, 3, nil)
	leader, follower := g.roles()
	node := activate(t, follower, 1)
	g.isolate(leader) // nothing commits for a while, so the writes pile up

	const size = 60 << 10
	errs := make([]error, 2*maxUncommitted/size)
	var limited atomic.Int64
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			if _, errs[i] = follower.Propose(t.Context(), set(fmt.Sprint("k", i), size)); errs[i] != nil {
				limited.Add(1)
			}
		})
	}
	eventually(t, "a refusal", func() bool { return limited.Load() > 0 })
	for range maxUncommitted / commandOverhead { // fill what room is left
		if follower.outbox.add(&write{pinned: true}) != nil {
			break
		}
	}
	eventually(t, "large writes to be shed", func() bool {
		return follower.outbox.add(&write{pinned: true}) != nil && protocol.ReasonOf(follower.Shed()) == protocol.RateLimited
	})
	if _, err := follower.Propose(t.Context(), revival(node)); protocol.ReasonOf(err) == protocol.RateLimited {
		t.Errorf("a revival was not let through: %v", err)
	}
	wg.Wait()
	eventually(t, "the shedding to end", func() bool { return follower.Shed() == nil })
	refused := 0
	for i, err := range errs {
		switch protocol.ReasonOf(err) {
		case protocol.OutcomeUnknown: // on a slow machine, the pile outlasts holdTime
			continue
		case protocol.RateLimited:
			refused++
		}
		if applied := has(follower, fmt.Sprint("k", i)); applied != (err == nil) {
			t.Fatalf("write %d: applied is %v, after error %v", i, applied, err)
		}
	}
	if refused < len(errs)/4 {
		t.Errorf("only %d of %d writes were refused", refused, len(errs))
	}
}

func TestLeaderBoundsWhatAllOriginsSend(t *testing.T) {
	t.Parallel()
	a, body := newAppender(), make([]byte, maxUncommitted/2)
	got := a.offer(batch{Commands: []command{{Seq: 1, Body: body}, {Seq: 2, Body: body}, {Seq: 3, Body: body, Urgent: true}}})
	if got[0] != taken || got[1] != overloaded || got[2] != taken {
		t.Errorf("verdicts are %v", got)
	}
	if proposals, _ := a.take(); proposals[0].Seq != 3 {
		t.Errorf("command %d went ahead of the urgent one", proposals[0].Seq)
	}
}

func TestLaggingFollowerGetsASnapshotWithoutAnElection(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, func(cfg *Config) { cfg.SnapshotThreshold, cfg.TrailingLogs, cfg.ElectionTimeout = 20, 1, time.Second })
	leader, follower := g.roles()
	term, left := leader.raft.CurrentTerm(), leader.raft.LastIndex()

	g.cut(leader, follower)
	for i := 0; ; i++ {
		if _, err := leader.Propose(t.Context(), set(fmt.Sprint("k", i), 60<<10)); err != nil {
			t.Fatal(err)
		}
		if first, _ := leader.dir.bolt.FirstIndex(); first > left+100 {
			break
		}
	}
	g.heal()
	g.converged()
	if status := follower.Status(t.Context()); status.SnapshotsInstalled == 0 || status.Term != term {
		t.Errorf("%d snapshots installed; the term went from %d to %d", status.SnapshotsInstalled, term, status.Term)
	}
}

func TestWriteCoveredByASnapshotIsUnknown(t *testing.T) {
	t.Parallel()
	o, m := newOutbox(), fsm.New()
	covered, later := &write{body: fsm.Encode(set("a", 1))}, &write{body: fsm.Encode(set("b", 1))}
	if err := errors.Join(o.add(covered), o.add(later)); err != nil {
		t.Fatal(err)
	}
	entry := fsm.Entry{Format: fsm.Format, Time: 1, Budget: DefaultStateBudget, Proposals: []fsm.Proposal{{Origin: o.origin, Seq: covered.seq, Floor: 1, Body: covered.body}}}
	if _, err := m.Apply(1, entry.Encode()); err != nil {
		t.Fatal(err)
	}
	o.overtaken(m.State())
	wantReason(t, covered.err, protocol.OutcomeUnknown)
	if o.answered(later) {
		t.Error("a write that the snapshot lacks was given up")
	}
}

func TestHandoverKeepsWritesFlowing(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader := g.leader()
	var wg sync.WaitGroup
	wg.Go(func() { leader.Handover(t.Context()) })
	for i := range 20 {
		put(t, leader, fmt.Sprint("k", i))
	}
	wg.Wait()
	if next := leader.view.Load().leader; leader.Ready() || next == leader.id || next == "" {
		t.Errorf("after the handover ready is %v and the leader is %q", leader.Ready(), next)
	}
	put(t, leader, "forwarded")
}

func TestDutyRunsOnlyWhileLeading(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	leader := g.leader()
	began, ended := make(chan error, 1), make(chan error, 1)
	leader.AddDuty(func(ctx context.Context, l *Leadership) {
		_, err := l.Propose(ctx, set("during", 1))
		began <- err
		<-ctx.Done()
		_, err = l.Propose(t.Context(), set("after", 1))
		ended <- err
	})
	if err := <-began; err != nil {
		t.Fatal(err)
	}
	leader.Handover(t.Context())
	wantReason(t, <-ended, protocol.NoLeader)
	g.converged()
	if !has(leader, "during") || has(leader, "after") {
		t.Error("a duty's command must apply during its leadership, and never be forwarded after it")
	}
}

// It runs alone: under the race detector, its large buffers would stall the other tests' replicas.
func TestFewLargeEntriesOutlastASnapshot(t *testing.T) {
	const size, writes = 500 << 10, 50
	c := formed(t, 1, func(cfg *Config) { cfg.SnapshotThreshold = writes }).leader()
	// Raft's own count includes the entries that began the term. On a slow machine it would come first.
	conf := c.raft.ReloadableConfig()
	conf.SnapshotThreshold *= 2
	if err := c.raft.ReloadConfig(conf); err != nil {
		t.Fatal(err)
	}
	for range writes {
		if _, err := c.Propose(t.Context(), set("k", size)); err != nil {
			t.Fatal(err)
		}
	}
	eventually(t, "the log to be cut", func() bool {
		first, err := c.store.FirstIndex()
		return err == nil && (c.raft.LastIndex()-first)*size <= trailingBytes*11/10
	})
}
