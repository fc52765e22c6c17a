//go:build unix

package nemesis

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

// bulky values soon need new pages in the log's file. Small ones reuse its pages, so a snapshot fails first.
const bulky = 32 << 10

var saysFull = regexp.MustCompile(`(raft\.db|snapshots).*free some space`)

// fillDisk keeps a disk full until its replica stops, and then starts that on the same data.
func fillDisk(s *strike, r *testbed.Replica) error {
	s.restarts(r)
	others, size := s.Cluster.Others(r), s.IntN(2)*bulky
	err := s.exits(r, saysFull, func() error {
		for deadline := time.Now().Add(testbed.MaxWait); r.Running(); {
			if time.Now().After(deadline) {
				return fmt.Errorf("%s still runs after %s with a full disk", r.ID, testbed.MaxWait)
			}
			// Filling again takes whatever the replica has freed.
			if err := errors.Join(r.Disk.Fill(), s.write(others, len(others), size)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return errors.Join(err, r.Disk.Free())
	}
	if err := errors.Join(s.carryOn(others), r.Disk.Free(), r.Start()); err != nil {
		return err
	}
	return s.Cluster.WaitReady(s.ctx, r)
}

// cutPower kills first, which leaves what is unsynced in the kernel's memory, and then drops that.
func cutPower(s *strike) error {
	all := s.Cluster.Replicas
	s.restarts(all...)
	return s.outage(func() error {
		lostOnAll := true
		for _, r := range all {
			lost, err := r.Disk.CutPower(s.ctx)
			if err != nil {
				return err
			}
			lostOnAll = lostOnAll && lost
		}
		if lostOnAll {
			s.note("each of %d disks lost a write that was not synced", len(all))
		}
		return nil
	})
}
