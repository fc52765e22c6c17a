// Package load is the one generator that drives every system in the benchmark.
//
// A rate counts only operations that succeeded, and the first failure ends the run with an error.
package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Op is one request, which checks its own reply.
type Op func(ctx context.Context) error

// Work gives a worker its Op, and what that holds until ctx ends.
type Work func(ctx context.Context, worker int) (Op, error)

// Shared is Work whose workers need nothing of their own.
func Shared(op Op) Work { return func(context.Context, int) (Op, error) { return op, nil } }

// Sample is one run, or the medians of several.
type Sample struct {
	PerSecond float64 `json:"perSecond,omitzero"`
	P50Ms     float64 `json:"p50Ms"`
	P99Ms     float64 `json:"p99Ms"`
}

// Drive has each worker repeat its Op without a pause. A tenth of d comes first, to warm up, and is not counted.
func Drive(ctx context.Context, workers int, d time.Duration, work Work) (Sample, error) {
	group, ctx := errgroup.WithContext(ctx)
	from := time.Now().Add(d / 10)
	until := from.Add(d)
	took := make([][]time.Duration, workers)
	for w := range workers {
		group.Go(func() error {
			op, err := work(ctx, w)
			for began := time.Now(); err == nil && began.Before(until); {
				err = op(ctx)
				ended := time.Now()
				if ended.After(from) && ended.Before(until) {
					took[w] = append(took[w], ended.Sub(began))
				}
				began = ended
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Sample{}, err
	}
	all := slices.Concat(took...)
	s := Latency(all)
	s.PerSecond = float64(len(all)) / d.Seconds()
	return s, nil
}

// Each does the items 0 to n-1, so many at a time.
func Each(ctx context.Context, workers, n int, do func(ctx context.Context, item int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for item := 0; item < n && ctx.Err() == nil; item++ {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// LongestGap starts op at every interval, whatever became of the last, and strikes once that flows. It returns
// the longest time between two successes. Since no attempt waits for another, no client's timeout is part of it.
func LongestGap(ctx context.Context, every time.Duration, op Op, strike func() error) (time.Duration, error) {
	const flowing, recovered = 20, 20 // successes before the strike, and of attempts begun after it
	ctx, cancel := context.WithCancel(ctx)
	var attempts sync.WaitGroup
	defer attempts.Wait()
	defer cancel()
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	type success struct{ began, ended time.Time }
	successes := make(chan success)
	var struck, last time.Time
	var longest time.Duration
	for before, after := 0, 0; after < recovered; {
		select {
		case began := <-ticker.C:
			attempts.Go(func() {
				if op(ctx) == nil {
					select {
					case successes <- success{began, time.Now()}:
					case <-ctx.Done():
					}
				}
			})
		case s := <-successes:
			if before++; before == flowing {
				if err := strike(); err != nil {
					return 0, err
				}
				struck = time.Now()
			} else if before > flowing {
				longest = max(longest, s.ended.Sub(last))
				if s.began.After(struck) {
					after++
				}
			}
			if s.ended.After(last) {
				last = s.ended
			}
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return longest, nil
}
