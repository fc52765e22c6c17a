//go:build unix

package nemesis

import (
	"errors"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

// down notes that replicas have lost their processes.
func (s *strike) down(replicas ...*testbed.Replica) {
	s.restarts(replicas...)
	for _, r := range replicas {
		s.noteSilence(r)
	}
}

// restarts is down for a fault that must bring better evidence than silence.
func (s *strike) restarts(replicas ...*testbed.Replica) {
	for _, r := range replicas {
		s.fault.Restarted = append(s.fault.Restarted, r.ID)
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
	return s.outage(func() error {
		s.down(s.Cluster.Replicas...)
		s.wait(0, 3*s.NodeTTL/2)
		return nil
	})
}

// outage kills every replica at once, and starts them again after meanwhile.
func (s *strike) outage(meanwhile func() error) error {
	testbed.Kill(s.Cluster.Replicas...)
	s.fault.Leaderless.Start = s.Recorder.Now()
	err := meanwhile()
	s.fault.Leaderless.End = s.Recorder.Now()
	if err := errors.Join(err, s.Cluster.StartAll()); err != nil {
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
	s.restarts(r)
	if err := errors.Join(s.write(s.Cluster.Others(r), s.LogLength, 0), r.Start(), s.Cluster.WaitReady(s.ctx, r)); err != nil {
		return err
	}
	view, err := s.view(r, testbed.MaxWait)
	if view.SnapshotsInstalled > 0 {
		s.note("%s installed a snapshot", r.ID)
	}
	return err
}
