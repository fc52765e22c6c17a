package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/bench/system"
)

// profile runs each of skillcenter's workloads once, and saves the processor profiles of the leader and of the follower that takes it.
func (b *bench) profile(ctx context.Context, dir string) (err error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	c, err := system.StartCenter(ctx, b.binary, filepath.Join(b.dir, "center"), "--node-ttl", "1h")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close()) }()
	if err := c.Fill(ctx, system.Data{Nodes: b.nodes, Rows: 1}, nil); err != nil {
		return err
	}
	leader, err := c.Leader(ctx)
	if err != nil {
		return err
	}
	work := ourWork(c, after(leader))
	for _, name := range []figure{ourResolve, ourStrong, ourHeartbeat, ourWrite} {
		var saving errgroup.Group
		for role, member := range map[string]int{"leader": leader, "follower": after(leader)} {
			saving.Go(func() error {
				profile, err := c.Profile(ctx, member, b.runTime)
				return errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%s.pprof", name, role)), profile, 0o644))
			})
		}
		s, err := load.Drive(ctx, workers, b.runTime, work[name])
		if err := errors.Join(err, saving.Wait()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		b.say("%-18s %s", name, describe(s))
	}
	return nil
}
