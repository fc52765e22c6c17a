package trial

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Load is how a skill bore many calls. The rate and the latencies are of those that succeeded.
type Load struct {
	Calls      int     `json:"calls"`
	Failed     int     `json:"failed"`
	FirstError string  `json:"firstError,omitzero"`
	PerSecond  float64 `json:"perSecond"`
	P50Ms      float64 `json:"p50Ms"`
	P90Ms      float64 `json:"p90Ms"`
	P99Ms      float64 `json:"p99Ms"`
	MaxMs      float64 `json:"maxMs"`
}

// Load repeats the first case that is meant to be valid, with so many calls under way at a time.
func (t *Trial) Load(ctx context.Context, calls, concurrency int) (Load, error) {
	first := slices.IndexFunc(t.Cases, func(c Case) bool { return c.Kind != Invalid })
	if first < 0 {
		return Load{}, errors.New("found no valid arguments; add a case to the skill's examples")
	}
	var (
		out       = Load{Calls: calls}
		latencies []time.Duration
		mu        sync.Mutex // guards both
		made      atomic.Int64
		all       sync.WaitGroup
		began     = time.Now()
	)
	for range min(concurrency, calls) {
		all.Go(func() {
			for ctx.Err() == nil && made.Add(1) <= int64(calls) {
				_, took, err := t.timed(ctx, t.Cases[first].Arguments)
				mu.Lock()
				if err == nil {
					latencies = append(latencies, took)
				} else if out.Failed++; out.Failed == 1 {
					out.FirstError = err.Error()
				}
				mu.Unlock()
			}
		})
	}
	all.Wait()
	if count := float64(len(latencies)); count > 0 {
		out.PerSecond = count / time.Since(began).Seconds()
		slices.Sort(latencies)
		at := func(share float64) float64 { return milliseconds(latencies[int(math.Ceil(share*count))-1]) }
		out.P50Ms, out.P90Ms, out.P99Ms, out.MaxMs = at(0.5), at(0.9), at(0.99), at(1)
	}
	return out, ctx.Err()
}
