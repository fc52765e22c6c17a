package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/bench/system"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

// soak is a fleet's life through a snapshot and the death of the leader.
type soak struct {
	Nodes int `json:"nodes"`
	liveness
	// Elections counts terms, so one that fails counts too.
	Elections   uint64  `json:"elections"`
	PeakMiB     float64 `json:"peakMiB"`
	CorePercent float64 `json:"corePercent"`
	// ResolveCPUMicros is the replicas' processor time for a resolve, less what the heartbeats take meanwhile.
	ResolveCPUMicros float64 `json:"resolveCpuMicros"`
	// SnapshotMs is the time to download a backup, which is a snapshot. RestartMs is from a start until ready.
	SnapshotMs float64 `json:"snapshotMs"`
	RestartMs  float64 `json:"restartMs"`
}

// soak gives a third of the time to each of: heartbeats alone, the wake of a snapshot, and that of a kill.
func (b *bench) soak(ctx context.Context, c *system.Center, nodes int, span time.Duration, out *soak) error {
	b.say("%d nodes for %s", nodes, span)
	out.Nodes = nodes
	elections, err := countElections(ctx, c)
	if err != nil {
		return err
	}
	f, err := startFleet(ctx, c, nodes)
	defer f.stop()
	if err != nil {
		return err
	}
	for _, stage := range []func() error{
		func() error { return b.costs(ctx, c, out) },
		func() error { return snapshot(ctx, c, out) },
		func() error { return killLeader(ctx, c, span/10, out) },
	} {
		end := time.Now().Add(span / 3)
		if err := stage(); err != nil {
			return err
		}
		sleep.For(ctx, time.Until(end))
	}
	usage, errUsage := c.Usage()
	out.PeakMiB = max(out.PeakMiB, usage.PeakMiB)
	out.liveness, err = f.finish(ctx)
	return errors.Join(err, errUsage, elections(&out.Elections))
}

// countElections returns what counts them from now on.
func countElections(ctx context.Context, c *system.Center) (func(into *uint64) error, error) {
	before, err := c.Client().Cluster(ctx)
	return func(into *uint64) error {
		after, err := c.Client().Cluster(ctx)
		*into = after.Term - before.Term
		return err
	}, err
}

func (b *bench) costs(ctx context.Context, c *system.Center, out *soak) error {
	span := 2 * b.runTime
	sleep.For(ctx, span) // until every node has its connection
	resting, err := cpuDuring(c, func() error {
		sleep.For(ctx, span+span/10) // as long as Drive takes
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	var s load.Sample
	busy, err := cpuDuring(c, func() (err error) {
		s, err = load.Drive(ctx, workers, span, load.Shared(c.Resolve(0, false)))
		return err
	})
	seconds := (span + span/10).Seconds()
	out.CorePercent, out.ResolveCPUMicros = 100*resting.Seconds()/seconds, float64((busy-resting).Microseconds())/(s.PerSecond*seconds)
	return err
}

// snapshot writes at full speed until every replica has taken one of its own accord.
func snapshot(ctx context.Context, c *system.Center, out *soak) error {
	for !c.Snapshotted() {
		if err := load.Each(ctx, workers, 1000, func(ctx context.Context, i int) error { return c.Put(ctx, i%system.Size) }); err != nil {
			return err
		}
	}
	sleep.For(ctx, time.Second)
	var took []float64
	for range 5 {
		began := time.Now()
		if err := c.Client().Backup(ctx, io.Discard); err != nil {
			return err
		}
		took = append(took, load.Ms(time.Since(began)))
	}
	out.SnapshotMs = load.Median(took)
	return nil
}

func killLeader(ctx context.Context, c *system.Center, down time.Duration, out *soak) error {
	leader, err := c.Leader(ctx)
	if err != nil {
		return err
	}
	usage, err := c.Usage()
	if err != nil {
		return err
	}
	out.PeakMiB = usage.PeakMiB
	restart, err := c.Strike(leader, true)
	if err != nil {
		return err
	}
	sleep.For(ctx, down)
	began := time.Now()
	if err := restart(); err != nil {
		return err
	}
	err = c.WaitReady(ctx)
	out.RestartMs = load.Ms(time.Since(began))
	return err
}
