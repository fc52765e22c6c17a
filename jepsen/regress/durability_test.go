//go:build unix

package regress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	writersPerReplica = 2
	maxWritesEach     = 2000
	// acksBeforeKill is how many writes each replica acknowledges in a round, at least.
	acksBeforeKill = 30
)

// ledger says of each skill or node id whether it must be present or must be absent.
// Writes with an unknown outcome are not in it.
type ledger struct {
	mu      sync.Mutex
	present map[string]bool
	acks    map[*testbed.Replica]int
}

// write declares skills and registers nodes, each under a new id, until ctx ends.
func (l *ledger) write(ctx context.Context, r *testbed.Replica, prefix string) {
	for i := 0; i < maxWritesEach && ctx.Err() == nil; i++ {
		var err error
		id := fmt.Sprint(prefix, ".", i)
		if i%2 == 0 {
			_, err = once(ctx, r, protocol.RouteApplySkills, declaration(id, id))
		} else {
			_, err = once(ctx, r, protocol.RouteRegister, protocol.RegisterRequest{SysID: id, Port: new(80)})
		}
		l.mu.Lock()
		if err == nil {
			l.present[id] = true
			l.acks[r]++
		} else if protocol.ReasonOf(err) == protocol.NoLeader {
			l.present[id] = false
		}
		l.mu.Unlock()
	}
}

func (l *ledger) killUnderWrites(b *bed, round int) {
	ctx, cancel := context.WithCancel(b.t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	l.acks = map[*testbed.Replica]int{}
	for _, r := range b.Replicas {
		for w := range writersPerReplica {
			wg.Go(func() { l.write(ctx, r, fmt.Sprintf("%s.%d.%d", r.ID, round, w)) })
		}
	}
	b.eventually("writes through every replica", func(context.Context) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, r := range b.Replicas {
			if l.acks[r] < acksBeforeKill {
				return fmt.Errorf("%s has acknowledged %d", r.ID, l.acks[r])
			}
		}
		return nil
	})
	testbed.Kill(b.Replicas...)
}

// holdings lists the skills and nodes in the replica's own memory.
func (b *bed) holdings(r *testbed.Replica) map[string]bool {
	held := map[string]bool{}
	for skill, err := range client.All(b.t.Context(), r.Client(), protocol.RouteListSkills, protocol.ListSkillsRequest{}) {
		must(b.t, err)
		held[skill.SkillID] = true
	}
	for node, err := range client.All(b.t.Context(), r.Client(), protocol.RouteListNodes, protocol.ListNodesRequest{}) {
		must(b.t, err)
		held[node.SysID] = true
	}
	return held
}

// Nacos 15857: acknowledged writes were missing from some servers after all had been killed.
func TestAcknowledgedWritesSurviveKillingEveryReplica(t *testing.T) {
	t.Parallel()
	const rounds = 3
	b := start(t, 3, "--snapshot-threshold=50", "--trailing-logs=32")
	l := &ledger{present: map[string]bool{}}
	for round := range rounds {
		l.killUnderWrites(b, round)
		b.restart()
		for _, r := range b.Replicas {
			held, wrong := b.holdings(r), maps.Clone(l.present)
			maps.DeleteFunc(wrong, func(id string, want bool) bool { return held[id] == want })
			if len(wrong) > 0 {
				t.Fatalf("after kill %d, %s lacks acknowledged writes (true) or has refused ones (false): %v", round+1, r.ID, wrong)
			}
		}
		b.converge()
	}
}

// Consul 2644: a restarted server answered reads before it had replayed its log.
func TestRestartedReplicaNeverServesAnOldValue(t *testing.T) {
	t.Parallel()
	b := start(t, 3)
	// A graceful stop leaves a snapshot, which gives every later start an old value to serve.
	b.declare(b.leader(), "value", "old")
	b.converge()
	for _, r := range b.Replicas {
		must(t, r.Stop(t.Context()))
	}
	b.restart()

	for round, first := range b.Replicas {
		value := fmt.Sprint("new ", round)
		b.declare(b.leader(), "value", value)
		testbed.Kill(b.Replicas...)

		// Alone it cannot catch up, so one read is sure to land in the gap.
		must(t, first.Start())
		must(t, readUntil(t.Context(), first, value, true))
		must(t, b.StartAll())
		var wg sync.WaitGroup
		for _, r := range b.Replicas {
			wg.Go(func() {
				if err := readUntil(t.Context(), r, value, false); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	}
}

// readUntil reads without much pause until the replica gives the value or, if that
// will do, NOT_READY. Any other answer is an error.
func readUntil(ctx context.Context, r *testbed.Replica, want string, notReadyWillDo bool) error {
	ctx, cancel := context.WithTimeout(ctx, testbed.MaxWait)
	defer cancel()
	for {
		got, err := describe(ctx, r, "value")
		notReady := protocol.ReasonOf(err) == protocol.NotReady
		switch {
		case err == nil && got == want, notReady && notReadyWillDo:
			return nil
		case err == nil:
			return fmt.Errorf("%s served %q after %q was acknowledged", r.ID, got, want)
		case ctx.Err() != nil, !notReady && !errors.Is(err, client.ErrUnreachable):
			return fmt.Errorf("read %q from %s: %w", want, r.ID, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
