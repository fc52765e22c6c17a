package service

import (
	"context"
	"sync/atomic"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/protocol"
)

// Measures is what one replica reports of itself.
type Measures struct {
	cluster.Measures
	// Stats is nil, and Rev 0, until the replica has caught up.
	Stats       *protocol.Stats
	Rev, Budget int64
	Links       int
	// Resolves and Calls are those that this replica has answered since it started.
	Resolves, Calls Tally
}

// Tally counts requests by how they ended.
type Tally struct{ Succeeded, Failed int64 }

type tally struct{ succeeded, failed atomic.Int64 }

func (t *tally) add(err error) {
	if err == nil {
		t.succeeded.Add(1)
	} else {
		t.failed.Add(1)
	}
}

func (t *tally) read() Tally { return Tally{t.succeeded.Load(), t.failed.Load()} }

// Measure needs no quorum.
func (c *Call) Measure(ctx context.Context) (Measures, error) {
	s := c.s
	m := Measures{
		Measures: s.cluster.Measure(), Budget: s.cluster.StateBudget(), Links: len(s.links.all()),
		Resolves: s.resolves.read(), Calls: s.calls.read(),
	}
	if !s.cluster.CaughtUp() {
		return m, nil
	}
	c.state = s.cluster.State()
	stats, err := c.Stats(ctx, nil)
	m.Stats, m.Rev = &stats, c.Rev()
	return m, err
}
