//go:build unix

package nemesis

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// down notes that replicas have lost their processes.
func (s *strike) down(replicas ...*testbed.Replica) {
	for _, r := range replicas {
		s.fault.Restarted = append(s.fault.Restarted, r.ID)
		s.noteSilence(r)
	}
}

// kill is brief, so that when it is repeated no leader lasts a TTL.
func kill(s *strike, r *testbed.Replica) error {
	r.Kill()
	s.down(r)
	s.wait(calm/2, calm)
	return r.Start()
}

func killAll(s *strike) error {
	testbed.Kill(s.Cluster.Replicas...)
	s.fault.Leaderless.Start = s.Recorder.Now()
	s.down(s.Cluster.Replicas...)
	s.wait(0, 3*s.NodeTTL/2)
	s.fault.Leaderless.End = s.Recorder.Now()
	if err := s.Cluster.StartAll(); err != nil {
		return err
	}
	return s.Cluster.WaitReady(s.ctx)
}

func pause(s *strike, r *testbed.Replica) error {
	if err := r.Pause(); err != nil {
		return err
	}
	s.fault.Paused = r.ID
	s.hold()
	s.noteSilence(r) // not at once: its threads take a moment to stop
	return r.Resume()
}

// restart stops each replica gracefully, and goes on to the next once it is ready again.
func restart(s *strike) error {
	for _, i := range s.Perm(len(s.Cluster.Replicas)) {
		r := s.Cluster.Replicas[i]
		if err := s.Cluster.WaitReady(s.ctx, r); err != nil {
			return err
		}
		stopErr := r.Stop(s.ctx)
		s.down(r)
		if err := errors.Join(stopErr, r.Start(), s.Cluster.WaitReady(s.ctx, r)); err != nil {
			return err
		}
	}
	return nil
}

// keepAway keeps a replica down until the log that it lacks is gone.
func keepAway(s *strike, r *testbed.Replica) error {
	r.Kill()
	s.fault.Restarted = []string{r.ID}
	if err := errors.Join(s.outrun(s.Cluster.Others(r)), r.Start(), s.Cluster.WaitReady(s.ctx, r)); err != nil {
		return err
	}
	view, err := s.view(r, testbed.MaxWait)
	if view.SnapshotsInstalled > 0 {
		s.note("%s installed a snapshot", r.ID)
	}
	return err
}

// outrun writes one value at a time, so that each takes a log entry.
func (s *strike) outrun(replicas []*testbed.Replica) error {
	key := protocol.ConfigKey{Scope: protocol.GlobalScope, Key: "filler"}
	for i := range s.LogLength {
		err := testbed.Poll(s.ctx, "a write", func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := client.Do(ctx, replicas[i%len(replicas)].Client(), protocol.RouteSetConfig,
				protocol.SetConfigRequest{ConfigKey: key, Value: protocol.JSON(strconv.Itoa(i))}, client.Once())
			return err
		})
		if err != nil {
			return fmt.Errorf("fill the log: %w", err)
		}
	}
	return nil
}
