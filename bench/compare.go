package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/bench/system"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const workers = 64

// connCounts are tried for each gRPC workload, and etcd runs with the best.
var connCounts = []int{1, 2, 4, 8, system.MaxConns}

// rivals are the systems with their data, and a follower of each cluster.
type rivals struct {
	center       *system.Center
	etcd         *system.Etcd
	bare         *system.Bare
	ours, theirs int
}

func (b *bench) compare(ctx context.Context) (*comparison, error) {
	c := newComparison()
	if err := b.compareWithData(ctx, c); err != nil {
		return nil, err
	}
	if err := b.compareFailover(ctx, c); err != nil {
		return nil, err
	}
	c.takeRatios()
	return c, nil
}

func (b *bench) compareWithData(ctx context.Context, c *comparison) (err error) {
	data := system.Data{Nodes: b.nodes, Rows: 1}
	b.say("loading %d providers", data.Nodes)
	var r rivals
	if r.center, err = system.StartCenter(ctx, b.binary, filepath.Join(b.dir, "center"), "--node-ttl", "1h"); err != nil {
		return err
	}
	var errEtcd, errBare error
	r.etcd, errEtcd = system.StartEtcd(ctx, filepath.Join(b.dir, "etcd"), 0)
	r.bare, errBare = system.StartBare(ctx, b.dir, data, r.center.Credentials.AppToken)
	defer func() { err = errors.Join(err, r.center.Close(), r.etcd.Close(), r.bare.Close()) }()
	if err := errors.Join(errEtcd, errBare); err != nil {
		return err
	}
	if err := errors.Join(r.center.Fill(ctx, data, nil), r.etcd.Fill(ctx, data)); err != nil {
		return fmt.Errorf("load the data: %w", err)
	}
	ourLeader, errOurs := r.center.Leader(ctx)
	theirLeader, errTheirs := r.etcd.Leader(ctx)
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return err
	}
	r.ours, r.theirs = after(ourLeader), after(theirLeader)
	if err := b.compareRates(ctx, r, c); err != nil {
		return err
	}
	return b.interleave(c,
		entrant{ourFeed, func() (load.Sample, error) { return b.feedLatency(ctx, r.center, ourLeader) }},
		entrant{etcdWatch, func() (load.Sample, error) { return b.feedLatency(ctx, r.etcd, theirLeader) }})
}

// after is the next member, which is a follower if this one leads.
func after(member int) int { return (member + 1) % system.Size }

// entrant measures one figure once.
type entrant struct {
	name    figure
	measure func() (load.Sample, error)
}

func ourWork(c *system.Center, member int) map[figure]load.Work {
	return map[figure]load.Work{
		ourResolve:    load.Shared(c.Resolve(member, false)),
		clientResolve: load.Shared(c.ResolveByGoClient(member)),
		ourStrong:     load.Shared(c.Resolve(member, true)),
		ourHeartbeat:  load.Shared(c.Heartbeat(member)),
		ourWrite:      load.Shared(func(ctx context.Context) error { return c.Put(ctx, member) }),
	}
}

func (b *bench) compareRates(ctx context.Context, r rivals, c *comparison) error {
	rate := func(name figure, work load.Work) entrant {
		return entrant{name, func() (load.Sample, error) { return load.Drive(ctx, workers, b.runTime, work) }}
	}
	ours := func(name figure) entrant { return rate(name, ourWork(r.center, r.ours)[name]) }
	var failed error
	tuned := func(name figure, work func(conns int) load.Work) entrant {
		conns, err := b.bestConns(ctx, work)
		c.EtcdConnections[name], failed = conns, errors.Join(failed, err)
		return rate(name, work(conns))
	}
	b.say("finding etcd's best numbers of connections")
	for _, heat := range [][]entrant{{
		ours(ourResolve),
		ours(clientResolve),
		rate(bareResolve, r.bare.Resolve()),
		tuned(etcdRange, func(n int) load.Work { return r.etcd.Range(r.theirs, n, false) }),
		rate(etcdGateway, r.etcd.RangeByGateway(r.theirs)),
	}, {
		ours(ourStrong),
		tuned(etcdLinearizable, func(n int) load.Work { return r.etcd.Range(r.theirs, n, true) }),
	}, {
		ours(ourHeartbeat),
		tuned(etcdKeepAlive, func(n int) load.Work { return r.etcd.KeepAlive(r.theirs, n) }),
	}, {
		ours(ourWrite),
		tuned(etcdPut, func(n int) load.Work { return r.etcd.Puts(r.theirs, n) }),
	}} {
		if failed == nil {
			failed = b.interleave(c, heat...)
		}
	}
	return failed
}

func (b *bench) bestConns(ctx context.Context, work func(conns int) load.Work) (best int, err error) {
	var most float64
	for _, conns := range connCounts {
		s, err := load.Drive(ctx, workers, b.runTime/2, work(conns))
		if err != nil {
			return 0, err
		}
		if best == 0 || s.PerSecond > most {
			best, most = conns, s.PerSecond
		}
	}
	return best, nil
}

// interleave runs the entrants in turn, each round from the next one on, so that drift and leftovers fall on all alike.
func (b *bench) interleave(c *comparison, entrants ...entrant) error {
	for run := range b.runs {
		for i := range entrants {
			e := entrants[(run+i)%len(entrants)]
			s, err := e.measure()
			if err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
			c.Runs[e.name] = append(c.Runs[e.name], s)
			b.say("%-18s %s", e.name, describe(s))
		}
	}
	return nil
}

type watched interface {
	system.Cluster
	Watch(ctx context.Context, member int) (load.Op, error)
}

// feedLatency is from sending one write to the leader until a watcher on a follower has it.
func (b *bench) feedLatency(ctx context.Context, cluster watched, leader int) (load.Sample, error) {
	const settle = 3 * time.Millisecond // for the watcher to be waiting
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	next, err := cluster.Watch(ctx, after(leader))
	if err != nil {
		return load.Sample{}, err
	}
	var took []time.Duration
	for until := time.Now().Add(b.runTime); time.Now().Before(until); {
		var heardAt time.Time
		heard := make(chan error, 1)
		go func() {
			err := next(ctx)
			heardAt = time.Now()
			heard <- err
		}()
		sleep.For(ctx, settle)
		sentAt := time.Now()
		if err := cluster.Put(ctx, leader); err != nil {
			return load.Sample{}, err
		}
		if err := <-heard; err != nil {
			return load.Sample{}, err
		}
		if heardAt.Before(sentAt) {
			return load.Sample{}, errors.New("the watcher heard of a write before it was sent")
		}
		took = append(took, heardAt.Sub(sentAt))
	}
	return load.Latency(took), nil
}
