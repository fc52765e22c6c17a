//go:build unix

package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

// link is the way from one replica to another.
type link struct{ from, to *testbed.Replica }

func between(left, right []*testbed.Replica) (links []link) {
	for _, from := range left {
		for _, to := range right {
			links = append(links, link{from, to})
		}
	}
	return links
}

func bothWays(left, right []*testbed.Replica) []link {
	return append(between(left, right), between(right, left)...)
}

func isolate(ports testbed.Ports) func(*strike, *testbed.Replica) error {
	return func(s *strike, r *testbed.Replica) error {
		return s.cut(bothWays([]*testbed.Replica{r}, s.Cluster.Others(r)), ports, "to and from "+r.ID)
	}
}

func cutOneWay(s *strike, r *testbed.Replica) error {
	alone, others := []*testbed.Replica{r}, s.Cluster.Others(r)
	if s.IntN(2) == 0 {
		return s.cut(between(alone, others), testbed.AllPorts, "from "+r.ID)
	}
	return s.cut(between(others, alone), testbed.AllPorts, "to "+r.ID)
}

// bridge makes two sides, each a majority with the one replica that reaches both.
func bridge(s *strike, r *testbed.Replica) error {
	others := s.Cluster.Others(r)
	s.Shuffle(len(others), func(a, b int) { others[a], others[b] = others[b], others[a] })
	middle, sides := others[0], slices.Concat(others[1:], []*testbed.Replica{r})
	return s.cut(bothWays(sides[:len(sides)/2], sides[len(sides)/2:]), testbed.AllPorts, fmt.Sprint("between the sides that ", middle.ID, " bridges"))
}

func (s *strike) cut(links []link, ports testbed.Ports, where string) (err error) {
	defer func() { err = errors.Join(err, s.Links.Heal(context.WithoutCancel(s.ctx))) }()
	before, err := s.Links.Dropped(s.ctx)
	if err != nil {
		return err
	}
	for _, l := range links {
		if err := s.Links.Cut(s.ctx, l.from.Index, l.to.Index, ports); err != nil {
			return err
		}
	}
	s.hold()
	after, err := s.Links.Dropped(s.ctx)
	if after > before {
		s.note("%d packets were dropped %s", after-before, where)
	}
	return err
}
