package load

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Ms is d in milliseconds.
func Ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func quantile[T cmp.Ordered](values []T, q float64) (none T) {
	if len(values) == 0 {
		return none
	}
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

// Median is the upper one, of an even number.
func Median(values []float64) float64 { return quantile(values, 0.5) }

// Latency is a Sample without a rate.
func Latency(took []time.Duration) Sample {
	return Sample{P50Ms: Ms(quantile(took, 0.5)), P99Ms: Ms(quantile(took, 0.99))}
}

// Medians takes that of each figure by itself.
func Medians(runs []Sample) Sample {
	var rates, p50s, p99s []float64
	for _, s := range runs {
		rates, p50s, p99s = append(rates, s.PerSecond), append(p50s, s.P50Ms), append(p99s, s.P99Ms)
	}
	return Sample{Median(rates), Median(p50s), Median(p99s)}
}

// Tally counts operations that may fail, from any goroutine.
type Tally struct {
	mu     sync.Mutex
	took   []time.Duration
	failed map[string]int
}

// Outcomes is what a Tally has counted. The times are those of the successes.
type Outcomes struct {
	Sample
	Succeeded int            `json:"succeeded"`
	Failed    map[string]int `json:"failed"`
}

// Add counts an operation that has just ended. The failure is empty for a success.
func (t *Tally) Add(began time.Time, failure string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failed == nil {
		t.failed = map[string]int{}
	}
	if failure == "" {
		t.took = append(t.took, time.Since(began))
	} else {
		t.failed[failure]++
	}
}

// Outcomes is for when nothing more is added.
func (t *Tally) Outcomes() Outcomes { return Outcomes{Latency(t.took), len(t.took), t.failed} }
