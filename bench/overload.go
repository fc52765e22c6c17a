package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/bench/system"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// Together these are several times what the replicas will hold. The writers ignore Retry-After.
	floodWriters, floodBytes = 1500, 32 << 10
	floodPause               = 100 * time.Millisecond
	resolvePause             = 10 * time.Millisecond
)

// overload is a tenth of the fleet, and a consumer, during a flood of writes.
type overload struct {
	liveness
	Writes     load.Outcomes `json:"writes"`
	Resolves   load.Outcomes `json:"resolves"`
	Elections  uint64        `json:"elections"`
	HalfwayMiB float64       `json:"halfwayMiB"`
	PeakMiB    float64       `json:"peakMiB"`
}

func (b *bench) overload(ctx context.Context, c *system.Center, out *overload) error {
	span := b.soakTime / 5
	b.say("overload for %s", span)
	f, err := startFleet(ctx, c, b.nodes/10)
	defer f.stop()
	if err != nil {
		return err
	}
	elections, err := countElections(ctx, c)
	if err != nil {
		return err
	}
	var writes, resolves load.Tally
	var callers sync.WaitGroup
	until := time.Now().Add(span)
	repeat := func(op load.Op, pause time.Duration, tally *load.Tally) {
		callers.Go(func() {
			for sleep.For(ctx, pause) && time.Now().Before(until) {
				began := time.Now()
				tally.Add(began, system.Failure(op(ctx)))
			}
		})
	}
	for w := range floodWriters {
		repeat(func(context.Context) error { return c.PutSized(w%system.Size, floodBytes) }, floodPause, &writes)
	}
	for member := range system.Size {
		repeat(c.Resolve(member, false), resolvePause, &resolves)
	}
	sleep.For(ctx, span/2)
	halfway, errHalfway := c.Usage()
	callers.Wait()
	end, errEnd := c.Usage()
	out.Writes, out.Resolves, out.HalfwayMiB, out.PeakMiB = writes.Outcomes(), resolves.Outcomes(), halfway.PeakMiB, end.PeakMiB
	out.liveness, err = f.finish(ctx)
	return errors.Join(err, errHalfway, errEnd, elections(&out.Elections))
}
