//go:build unix

// Package nemesis harms a cluster, and heals it again.
//
// Faults of processes, membership and disks come one at a time, and so do faults of the
// network, but the two kinds overlap. Each fault is recorded with the evidence that it took effect.
package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

// Shape is one way of striking, named as nemesis or nemesis:shape.
type Shape struct {
	Name   string
	strike func(*strike) error
}

// Nemesis is the shapes that one name stands for. It takes them in turn.
type Nemesis []Shape

func shapes() []Shape {
	return []Shape{
		{"kill:leader", on(leader, kill)},
		{"kill:follower", on(follower, kill)},
		{"kill-all", killAll},
		{"pause:leader", on(leader, pause)},
		{"pause:follower", on(follower, pause)},
		{"restart", restart},
		{"snapshot", on(follower, keepAway)},
		{"membership:add", addSpare},
		{"membership:remove-leader", on(leader, removeRunning)},
		{"membership:remove-follower", on(follower, removeRunning)},
		{"membership:remove-dead-leader", on(leader, removeDead)},
		{"membership:remove-dead-follower", on(follower, removeDead)},
		{"membership:wipe", onAny(wipe)},
		{"membership:readdress", readdress},
		{"disk:full-leader", on(leader, fillDisk)},
		{"disk:full-follower", on(follower, fillDisk)},
		{"disk:damaged-log", onAny(damageLog)},
		{"disk:damaged-snapshot", onAny(damageSnapshot("state.bin"))},
		{"disk:damaged-meta", onAny(damageSnapshot("meta.json"))},
		{"disk:power-cut", cutPower},
		{"partition:leader", on(leader, isolate(testbed.AllPorts))},
		{"partition:follower", on(follower, isolate(testbed.AllPorts))},
		{"partition:one-way", on(leader, cutOneWay)},
		{"partition:bridge", on(leader, bridge)},
		{"partition:gossip", on(leader, isolate(testbed.GossipPort))},
		{"partition:raft", on(leader, isolate(testbed.RaftPort))},
	}
}

// ShapeNames lists every shape.
func ShapeNames() (names []string) {
	for _, s := range shapes() {
		names = append(names, s.Name)
	}
	return names
}

// Names lists every nemesis.
func Names() (names []string) {
	for _, s := range shapes() {
		name, _, _ := strings.Cut(s.Name, ":")
		names = append(names, name)
	}
	return slices.Compact(names)
}

// Named is a nemesis, or one shape of one.
func Named(name string) (Nemesis, error) {
	found := slices.DeleteFunc(shapes(), func(s Shape) bool { return s.Name != name && !strings.HasPrefix(s.Name, name+":") })
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no nemesis %q; use %s, or a shape: %s", name, strings.Join(Names(), ", "), strings.Join(ShapeNames(), ", "))
	}
	return found, nil
}

// CutsLinks reports whether the nemesis needs testbed.Namespaces.
func (n Nemesis) CutsLinks() bool { return strings.HasPrefix(n[0].Name, "partition:") }

// NeedsDisks reports whether the nemesis needs each replica to have a testbed.Disk.
func (n Nemesis) NeedsDisks() bool {
	return slices.ContainsFunc(n, func(s Shape) bool { return strings.HasPrefix(s.Name, "disk:full-") || s.Name == "disk:power-cut" })
}

// Target is what the nemeses strike.
type Target struct {
	Cluster *testbed.Cluster
	// Links is nil unless a nemesis CutsLinks.
	Links    *testbed.Namespaces
	Recorder *history.Recorder
	NodeTTL  time.Duration
	// LogLength is how many writes make a leader drop the log that came before them.
	LogLength int
	Seed      uint64
	// Healed is told of each fault when it is over.
	Healed func(history.Fault)
}

// Run strikes until the run has lasted that long and each nemesis has had its turn. It leaves the cluster healed.
func Run(ctx context.Context, t Target, nemeses []Nemesis, duration time.Duration) error {
	var lanes errgroup.Group
	for i, cutsLinks := range []bool{false, true} {
		lane := slices.DeleteFunc(slices.Clone(nemeses), func(n Nemesis) bool { return n.CutsLinks() != cutsLinks })
		lanes.Go(func() error { return t.takeTurns(ctx, rand.New(rand.NewPCG(t.Seed, uint64(i))), lane, duration) })
	}
	err := lanes.Wait()
	sleep.For(ctx, duration-t.Recorder.Now())
	return err
}

func (t Target) takeTurns(ctx context.Context, random *rand.Rand, lane []Nemesis, duration time.Duration) error {
	for i := range lane {
		lane[i] = slices.Clone(lane[i])
		random.Shuffle(len(lane[i]), func(a, b int) { lane[i][a], lane[i][b] = lane[i][b], lane[i][a] })
	}
	for turn := 0; turn < len(lane) || len(lane) > 0 && t.Recorder.Now() < duration; turn++ {
		n := lane[turn%len(lane)]
		shape := n[turn/len(lane)%len(n)]
		s := &strike{Target: t, ctx: ctx, Rand: random}
		s.wait(calm, 2*calm)
		s.fault = history.Fault{Nemesis: shape.Name, Span: history.Span{Start: t.Recorder.Now()}}
		err := shape.strike(s)
		s.fault.End = t.Recorder.Now()
		if t.Recorder.AddFault(s.fault); err != nil || ctx.Err() != nil {
			return fmt.Errorf("%s: %w", shape.Name, cmp.Or(ctx.Err(), err))
		}
		t.Healed(s.fault)
	}
	return nil
}

// Check doubts a run in which some shape never showed that it took effect.
func Check(h history.History) (v history.Verdict) {
	proven := map[string]bool{}
	shown := 0
	for _, f := range h.Faults {
		if len(f.Evidence) > 0 {
			proven[f.Nemesis] = true
			shown++
		}
	}
	v.Summary = fmt.Sprintf("%d struck, %d of them with evidence", len(h.Faults), shown)
	for _, f := range h.Faults {
		if !proven[f.Nemesis] {
			v.Doubt("%s at %s showed no effect", f.Nemesis, f.Start.Round(time.Millisecond))
		}
	}
	return v
}

// Missed lists the shapes of those nemeses that never struck.
func Missed(nemeses []Nemesis, h history.History) (names []string) {
	for _, shape := range slices.Concat(nemeses...) {
		if !slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Nemesis == shape.Name }) {
			names = append(names, shape.Name)
		}
	}
	return names
}
