package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/bench/system"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	rowsEach = 10
	// The limits that a run is held to.
	maxMiB, maxIdlePercent = 400, 5
)

// scaling is skillcenter by itself: idle, at a tenth of full size, at full size, and overloaded.
type scaling struct {
	IdleCorePercent float64  `json:"idleCorePercent"`
	Soaks           []soak   `json:"soaks"`
	Overload        overload `json:"overload"`
}

func (b *bench) scale(ctx context.Context) (*scaling, error) {
	s := &scaling{Soaks: make([]soak, 2)}
	for i, step := range []func(*system.Center) error{
		func(c *system.Center) error { return b.idle(ctx, c, &s.IdleCorePercent) },
		func(c *system.Center) error { return b.soak(ctx, c, b.nodes/10, b.soakTime/10, &s.Soaks[0]) },
		func(c *system.Center) error { return b.soak(ctx, c, b.nodes, b.soakTime, &s.Soaks[1]) },
		func(c *system.Center) error { return b.overload(ctx, c, &s.Overload) },
	} {
		c, err := system.StartCenter(ctx, b.binary, filepath.Join(b.dir, fmt.Sprint("center", i)))
		if err != nil {
			return nil, err
		}
		if err := errors.Join(step(c), c.Close()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (b *bench) idle(ctx context.Context, c *system.Center, percent *float64) error {
	b.say("idle")
	span := 5 * b.runTime
	cpu, err := cpuDuring(c, func() error {
		sleep.For(ctx, span)
		return ctx.Err()
	})
	*percent = 100 * cpu.Seconds() / span.Seconds()
	return err
}

func cpuDuring(c *system.Center, work func() error) (time.Duration, error) {
	before, errBefore := c.Usage()
	err := work()
	after, errAfter := c.Usage()
	return after.CPU - before.CPU, errors.Join(errBefore, err, errAfter)
}

// fleet is nodes that beat from their enrolment on.
type fleet struct {
	center *system.Center
	beats  load.Tally
	revs   map[string]int64
	stop   func()
}

// startFleet must be stopped, even after an error.
func startFleet(ctx context.Context, c *system.Center, nodes int) (f *fleet, err error) {
	life, end := context.WithCancel(ctx)
	var living sync.WaitGroup
	f = &fleet{center: c, stop: func() {
		end()
		living.Wait()
	}}
	err = c.Fill(ctx, system.Data{Nodes: nodes, Rows: rowsEach}, func(node int) { living.Go(func() { c.Live(life, node, &f.beats) }) })
	if err == nil {
		f.revs, err = c.NodeRevs(ctx)
	}
	if err == nil && len(f.revs) != nodes {
		err = fmt.Errorf("only %d of %d nodes are live after enrolment", len(f.revs), nodes)
	}
	return f, err
}

// liveness is what became of a fleet.
type liveness struct {
	Heartbeats load.Outcomes `json:"heartbeats"`
	Expired    int           `json:"expired"`
}

func (f *fleet) finish(ctx context.Context) (l liveness, err error) {
	revs, err := f.center.NodeRevs(ctx)
	f.stop()
	for id, rev := range f.revs {
		if revs[id] != rev {
			l.Expired++
		}
	}
	l.Heartbeats = f.beats.Outcomes()
	return l, err
}

func describeOutcomes(o load.Outcomes) string {
	return fmt.Sprintf("%d succeeded (%s), failed: %v", o.Succeeded, describe(o.Sample), o.Failed)
}

func (s *scaling) print(w io.Writer) {
	fmt.Fprintf(w, "Three idle replicas: %.1f%% of a core\n", s.IdleCorePercent)
	for _, k := range s.Soaks {
		fmt.Fprintf(w, "\n%d nodes and %d rows\n  heartbeats: %s\n  expired: %d; elections: %d; the replicas took %.0f%% of a core\n",
			k.Nodes, k.Nodes*rowsEach, describeOutcomes(k.Heartbeats), k.Expired, k.Elections, k.CorePercent)
		fmt.Fprintf(w, "  largest replica: %.0f MiB; processor time of a resolve: %.1f µs; snapshot: %.0f ms; restart: %.0f ms\n",
			k.PeakMiB, k.ResolveCPUMicros, k.SnapshotMs, k.RestartMs)
	}
	o := s.Overload
	fmt.Fprintf(w, "\nOverload\n  writes: %s\n  heartbeats: %s\n  resolves: %s\n  expired: %d; elections: %d; largest replica: %.0f MiB halfway, %.0f MiB at the end\n",
		describeOutcomes(o.Writes), describeOutcomes(o.Heartbeats), describeOutcomes(o.Resolves), o.Expired, o.Elections, o.HalfwayMiB, o.PeakMiB)
}

// broken lists the limits that the run did not keep.
func (s *scaling) broken() (err error) {
	need := func(kept bool, problem string) {
		if !kept {
			err = errors.Join(err, errors.New(problem))
		}
	}
	need(s.IdleCorePercent < maxIdlePercent, "idle replicas took too much processor time")
	for _, k := range s.Soaks {
		need(k.Expired == 0, "a live node expired")
		need(k.Elections == 1, "the leader's death was not the only cause of an election")
		need(k.PeakMiB < maxMiB, "a replica took too much memory")
	}
	o := s.Overload
	need(o.Writes.Failed[string(protocol.RateLimited)] > 0, "the overload was never refused as RATE_LIMITED")
	need(o.PeakMiB < maxMiB, "a replica took too much memory under overload")
	need(o.Expired+len(o.Heartbeats.Failed)+len(o.Resolves.Failed) == 0, "heartbeats or resolves failed under overload")
	return err
}
