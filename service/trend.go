package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// TrendStep is the span of a Moment.
	TrendStep = 2 * time.Second
	// trendSteps is how many a replica remembers.
	trendSteps = 300

	methodTrend peer.Method[struct{}, []Moment] = "service.trend"
)

// Moment is what happened in the TrendStep up to At. Failures are among the resolves and calls.
type Moment struct {
	At        int64 `cbor:"1,keyasint"`
	Resolves  int64 `cbor:"2,keyasint,omitempty"`
	Calls     int64 `cbor:"3,keyasint,omitempty"`
	Failures  int64 `cbor:"4,keyasint,omitempty"`
	LiveNodes int64 `cbor:"5,keyasint,omitempty"`
}

// trend is this replica's last moments, oldest first.
type trend struct {
	mu      sync.Mutex
	moments []Moment
}

func (t *trend) add(m Moment) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.moments = append(t.moments[max(0, len(t.moments)-trendSteps+1):], m)
}

func (t *trend) read(context.Context, struct{}) ([]Moment, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.moments), nil
}

// followTrend ends each moment on a multiple of TrendStep, so that those of all replicas can be added.
func (s *Service) followTrend(ctx context.Context) {
	var before Moment
	for {
		at := time.Now().Truncate(TrendStep).Add(TrendStep)
		if !sleep.For(ctx, time.Until(at)) {
			return
		}
		r, c := s.resolves.read(), s.calls.read()
		total := Moment{Resolves: r.Succeeded + r.Failed, Calls: c.Succeeded + c.Failed, Failures: r.Failed + c.Failed}
		s.trend.add(Moment{
			At: at.UnixMilli(), LiveNodes: int64(s.cluster.State().LiveNodes()),
			Resolves: total.Resolves - before.Resolves, Calls: total.Calls - before.Calls, Failures: total.Failures - before.Failures,
		})
		before = total
	}
}

// Trend is the last ten minutes or less, oldest first, summed over the replicas that answer.
func (c *Call) Trend(ctx context.Context) []Moment {
	const settle = 250 // milliseconds for the others to have ended the same moment
	until := now() - settle
	sums := map[int64]Moment{}
	add := func(moments []Moment) {
		for _, m := range moments {
			sum := sums[m.At]
			sums[m.At] = Moment{m.At, sum.Resolves + m.Resolves, sum.Calls + m.Calls, sum.Failures + m.Failures, max(sum.LiveNodes, m.LiveNodes)}
		}
	}
	own, _ := c.s.trend.read(ctx, struct{}{})
	add(own)
	for _, theirs := range cluster.AskPeers(ctx, c.s.cluster, methodTrend, struct{}{}) {
		add(theirs)
	}
	var out []Moment
	step := TrendStep.Milliseconds()
	for at := (until/step - trendSteps + 1) * step; at <= until; at += step {
		if m, found := sums[at]; found {
			out = append(out, m)
		}
	}
	return out
}
