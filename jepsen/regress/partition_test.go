//go:build unix

package regress

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// staleAfter is how long a replica may go without proof of being current before it must say so.
const staleAfter = 2 * time.Second

func TestCutOffReplicaKeepsResolvingAndSaysItIsStale(t *testing.T) {
	t.Parallel()
	inEachRole(t, func(t *testing.T, pick func(*bed) *testbed.Replica) {
		ctx := t.Context()
		network, err := testbed.NewNamespaces(ctx)
		if errors.Is(err, testbed.ErrUnavailable) {
			t.Skip(err)
		}
		must(t, err)
		b := startOn(t, network, 3, noExpiry)
		alone := pick(b)
		majority := b.Others(alone)
		provider := b.enrol(alone, "provider")
		provider.waitForFreshResolve(alone)

		for _, r := range majority {
			must(t, network.Cut(ctx, alone.Index, r.Index, testbed.AllPorts))
			must(t, network.Cut(ctx, r.Index, alone.Index, testbed.AllPorts))
		}
		cut := time.Now()
		// The margin is for answers that had arrived, but were not yet read.
		mustSay := cut.Add(staleAfter + electionTimeout)
		resolve := func() {
			var meta client.Meta
			sent := time.Now()
			must(t, provider.resolve(ctx, alone, client.Into(&meta)))
			if sent.After(mustSay) && !meta.Stale {
				t.Fatalf("%s after the cut, %s does not say that it is stale", sent.Sub(cut), alone.ID)
			}
		}
		throughout(mustSay, resolve)
		b.declare(majority[0], "during", "the cut")
		provider.waitForFreshResolve(majority[1])
		if err := provider.resolve(ctx, alone, client.Strong()); protocol.ReasonOf(err) != protocol.NoLeader {
			t.Errorf("a strong resolve on the cut-off replica gave %v, want NO_LEADER", err)
		}
		resolve()
		if dropped, err := network.Dropped(ctx); err != nil || dropped == 0 {
			t.Errorf("the cut dropped %d packets (error: %v)", dropped, err)
		}

		must(t, network.Heal(ctx))
		provider.waitForFreshResolve(alone)
		b.wantSkill(alone, "during", "the cut")
		b.converge()
	})
}

func (n *node) waitForFreshResolve(r *testbed.Replica) {
	n.bed.t.Helper()
	n.bed.eventually("a fresh resolve on "+r.ID, func(ctx context.Context) error {
		var meta client.Meta
		err := n.resolve(ctx, r, client.Into(&meta))
		if err == nil && meta.Stale {
			return errors.New("it says that it is stale")
		}
		return err
	})
}
