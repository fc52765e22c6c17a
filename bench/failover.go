package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/bench/system"
)

const (
	// ourElectionTimeout is the default of --election-timeout.
	ourElectionTimeout = 250 * time.Millisecond
	writeInterval      = 5 * time.Millisecond
	maxGap             = 30 * time.Second
)

// compareFailover strikes three empty clusters in turn: ours, etcd on its defaults, and etcd with our election timeout.
func (b *bench) compareFailover(ctx context.Context, c *comparison) (err error) {
	center, err := system.StartCenter(ctx, b.binary, filepath.Join(b.dir, "center-failover"))
	if err != nil {
		return err
	}
	etcd, errEtcd := system.StartEtcd(ctx, filepath.Join(b.dir, "etcd-failover"), 0)
	tuned, errTuned := system.StartEtcd(ctx, filepath.Join(b.dir, "etcd-tuned"), ourElectionTimeout)
	defer func() { err = errors.Join(err, center.Close(), etcd.Close(), tuned.Close()) }()
	if err := errors.Join(errEtcd, errTuned); err != nil {
		return err
	}
	for range b.strikes {
		for _, s := range []struct {
			name    figure
			cluster system.Cluster
			kill    bool
		}{
			{ourKill, center, true}, {etcdKill, etcd, true}, {tunedKill, tuned, true},
			{ourPause, center, false}, {etcdPause, etcd, false}, {tunedPause, tuned, false},
		} {
			gap, err := writeGap(ctx, s.cluster, s.kill)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			c.GapsMs[s.name] = append(c.GapsMs[s.name], load.Ms(gap))
			b.say("%-18s %.0f ms", s.name, load.Ms(gap))
		}
	}
	return nil
}

// writeGap writes through the two followers in turn while it strikes the leader, and then mends the cluster.
func writeGap(ctx context.Context, cluster system.Cluster, kill bool) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, maxGap)
	defer cancel()
	leader, err := cluster.Leader(ctx)
	if err != nil {
		return 0, err
	}
	followers := []int{after(leader), after(after(leader))}
	var sent atomic.Int64
	var undo func() error
	gap, err := load.LongestGap(ctx, writeInterval,
		func(ctx context.Context) error { return cluster.Put(ctx, followers[sent.Add(1)%2]) },
		func() (err error) {
			undo, err = cluster.Strike(leader, kill)
			return err
		})
	if err == nil {
		err = undo()
	}
	if err == nil {
		_, err = cluster.Leader(ctx) // so that it has caught up before another cluster is timed
	}
	return gap, err
}
