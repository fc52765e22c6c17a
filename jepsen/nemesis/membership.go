//go:build unix

package nemesis

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

var saysRemoved = regexp.MustCompile(`was removed from the cluster`)

// addSpare grows the cluster by one, leans on the newcomer's vote, and removes it again.
func addSpare(s *strike) error {
	spare, old := s.Cluster.Spare, s.Cluster.Replicas
	all := append(slices.Clone(old), spare)
	if err := errors.Join(spare.Wipe(), spare.Start()); err != nil {
		return err
	}
	if err := s.waitForVoters(all); err != nil {
		return err
	}
	s.note("%s joined as a voter", spare.ID)

	// The rest are a majority only with the newcomer.
	var victims, rest []*testbed.Replica
	for _, i := range s.Perm(len(old)) {
		if len(victims) < (len(all)-1)/2 {
			victims = append(victims, old[i])
		} else {
			rest = append(rest, old[i])
		}
	}
	testbed.Kill(victims...)
	s.down(victims...)
	if err := errors.Join(s.carryOn(append(rest, spare)), s.Cluster.StartAll()); err != nil {
		return err
	}
	if err := s.waitForVoters(all); err != nil {
		return err
	}
	if err := s.exits(spare, saysRemoved, func() error { return s.remove(spare) }); err != nil {
		return err
	}
	return s.waitForVoters(old)
}

func removeRunning(s *strike, r *testbed.Replica) error {
	s.restarts(r)
	if err := s.exits(r, saysRemoved, func() error { return s.remove(r) }); err != nil {
		return err
	}
	return s.replace(r)
}

// removeDead also starts the replica on its old data, in which it is still a member.
func removeDead(s *strike, r *testbed.Replica) error {
	r.Kill()
	s.restarts(r)
	if err := s.remove(r); err != nil {
		return errors.Join(err, r.Start())
	}
	if err := s.exits(r, saysRemoved, r.Start); err != nil {
		return err
	}
	return s.replace(r)
}

func wipe(s *strike, r *testbed.Replica) error {
	r.Kill()
	s.restarts(r)
	return s.replace(r)
}

func readdress(s *strike) error {
	all := s.Cluster.Replicas
	s.restarts(all...)
	err := s.outage(func() (err error) {
		for _, r := range all {
			err = errors.Join(err, r.Readdress(s.ctx))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := s.waitForVoters(all); err != nil {
		return err
	}
	s.note("each lists all %d at their new addresses", len(all))
	return nil
}

// remove asks any other replica, until all of those list only each other.
func (s *strike) remove(r *testbed.Replica) error {
	others := s.Cluster.Others(r)
	err := testbed.Poll(s.ctx, "the removal of "+r.ID, func(ctx context.Context) error {
		_, err := client.Do(ctx, others[s.IntN(len(others))].Client(), protocol.RouteRemoveReplica, protocol.ReplicaRef{ReplicaID: r.ID}, client.Once())
		return err
	})
	if err != nil {
		return err
	}
	return s.waitForVoters(others)
}

// replace sees that the others carry on without a replica that is down, and lets it join them with no data.
// Until it votes again the cluster cannot afford to lose another.
func (s *strike) replace(r *testbed.Replica) error {
	if err := errors.Join(s.carryOn(s.Cluster.Others(r)), r.Wipe(), r.Start()); err != nil {
		return err
	}
	if err := s.waitForVoters(s.Cluster.Replicas); err != nil {
		return err
	}
	s.note("%s joined as a voter with an empty directory", r.ID)
	return nil
}

// waitForVoters waits until each of the replicas is ready, and lists them all, and no other, as voters at their present addresses.
func (s *strike) waitForVoters(replicas []*testbed.Replica) error {
	if err := s.Cluster.WaitReady(s.ctx, replicas...); err != nil {
		return err
	}
	for _, r := range replicas {
		err := testbed.Poll(s.ctx, r.ID+" to list the voters", func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			view, err := r.Client().Cluster(ctx, client.Once(), client.Strong())
			if err == nil && !slices.EqualFunc(view.Replicas, replicas, isVoter) {
				return fmt.Errorf("it lists %+v", view.Replicas)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isVoter(listed protocol.Replica, r *testbed.Replica) bool {
	return listed.Voter && listed.ReplicaID == r.ID && listed.HTTPURL == r.URL()
}
