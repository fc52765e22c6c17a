//go:build unix

package nemesis

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// calm is the least time between faults of one kind.
	calm = time.Second
	// silence is how long a replica must not answer, to count as silent.
	silence = 300 * time.Millisecond
)

// strike is one fault under way.
type strike struct {
	Target
	*rand.Rand
	ctx   context.Context
	fault history.Fault
}

type role bool

const leader, follower role = true, false

// on aims a fault at a replica in a role, and adds to its evidence any election that it caused.
func on(aim role, harm func(*strike, *testbed.Replica) error) func(*strike) error {
	return func(s *strike) error {
		victim, err := s.Cluster.Leader(s.ctx)
		if err != nil {
			return err
		}
		if others := s.Cluster.Others(victim); aim == follower {
			victim = others[s.IntN(len(others))]
		}
		before := s.term()
		s.fault.Start = s.Recorder.Now()
		err = harm(s, victim)
		if after := s.term(); after > before && before > 0 && len(s.fault.Evidence) > 0 {
			s.note("the term rose from %d to %d", before, after)
		}
		return err
	}
}

// onAny aims a fault at the leader as often as at a follower.
func onAny(harm func(*strike, *testbed.Replica) error) func(*strike) error {
	return func(s *strike) error { return on(s.IntN(2) == 0, harm)(s) }
}

// exits waits for the replica to stop by itself after cause, and to say why.
func (s *strike) exits(r *testbed.Replica, says *regexp.Regexp, cause func() error) error {
	line, err := r.ExpectExit(s.ctx, says, cause)
	if err == nil {
		s.note("%s exited with %q", r.ID, strings.ReplaceAll(line, r.DataDir, r.ID))
	}
	return err
}

func (s *strike) note(format string, args ...any) {
	s.fault.Evidence = append(s.fault.Evidence, fmt.Sprintf(format, args...))
}

func (s *strike) view(r *testbed.Replica, patience time.Duration) (protocol.Cluster, error) {
	ctx, cancel := context.WithTimeout(s.ctx, patience)
	defer cancel()
	return r.Client().Cluster(ctx, client.Once())
}

// term is the highest that a running replica reports, or 0.
func (s *strike) term() (highest uint64) {
	for _, r := range s.Cluster.Replicas {
		if r.Running() && !r.Paused() {
			view, _ := s.view(r, time.Second)
			highest = max(highest, view.Term)
		}
	}
	return highest
}

// noteSilence asks for something that a running replica always has at hand.
func (s *strike) noteSilence(r *testbed.Replica) {
	ctx, cancel := context.WithTimeout(s.ctx, silence)
	defer cancel()
	if _, err := r.Client().Node(ctx, "nobody-0", client.Once()); errors.Is(err, client.ErrUnreachable) {
		s.note("%s fell silent", r.ID)
	}
}

func (s *strike) wait(least, most time.Duration) {
	sleep.For(s.ctx, least+time.Duration(s.Int64N(int64(most-least))))
}

// hold lets a fault last: sometimes for less than the nodes' TTL, and sometimes for more than that and a held write.
func (s *strike) hold() { s.wait(s.NodeTTL/2, 2*s.NodeTTL) }
