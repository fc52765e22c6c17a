package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	formInterval = 100 * time.Millisecond
	// formPatience is how long forming may take before the log says what it waits for.
	formPatience = 3 * time.Second
	// promiseTime is how long a replica that confirmed one set of founders refuses any other.
	promiseTime = 10 * time.Second
)

// methodConfirm asks an empty replica whether it sees exactly these founders.
const methodConfirm peer.Method[[]string, struct{}] = "cluster.confirm"

// promise is the set of founders that this replica last confirmed.
type promise struct {
	mu       sync.Mutex
	founders []string
	until    time.Time
}

// form runs until the replica is part of a cluster, by founding one or by being taken in.
func (c *Cluster) form(ctx context.Context) {
	select {
	case <-c.gossip.tried: // a seed may already have a cluster
	case <-ctx.Done():
		return
	}
	for start := time.Now(); c.ClusterID() == ""; {
		err := c.tryFounding(ctx)
		if err != nil && time.Since(start) > formPatience {
			c.warnings.warn("not yet part of a cluster", "why", err)
		}
		if !sleep.For(ctx, formInterval) {
			return
		}
	}
}

// founders lists the replicas that would form a new cluster, or says why none may.
func (c *Cluster) founders() ([]string, error) {
	var ids []string
	names := map[string]bool{}
	for _, l := range c.directory.living() {
		name := replicaOf(l.Card.ID)
		switch {
		case l.Card.ClusterID != "":
			return nil, fmt.Errorf("%s is in cluster %s; waiting for a leader of that cluster to add this replica", name, l.Card.ClusterID)
		case l.Card.Expect == 0:
			continue
		case c.cfg.BootstrapExpect != 0 && l.Card.Expect != c.cfg.BootstrapExpect:
			return nil, fmt.Errorf("--bootstrap-expect is %d here, but %d on %s", c.cfg.BootstrapExpect, l.Card.Expect, name)
		case names[name]:
			return nil, fmt.Errorf("two replicas have the id %s", name)
		}
		ids, names[name] = append(ids, l.Card.ID), true
	}
	if c.cfg.BootstrapExpect == 0 {
		return nil, errors.New("found no cluster to join; a new one needs --bootstrap-expect")
	}
	if len(ids) != c.cfg.BootstrapExpect {
		return nil, fmt.Errorf("found %d empty replicas, and --bootstrap-expect needs exactly %d", len(ids), c.cfg.BootstrapExpect)
	}
	return ids, nil
}

// tryFounding lets the first of the founders start the cluster, once all have confirmed the set.
func (c *Cluster) tryFounding(ctx context.Context) error {
	founders, err := c.founders()
	if err != nil {
		return err
	}
	if founders[0] != c.id {
		return fmt.Errorf("waiting for %s to found it", replicaOf(founders[0]))
	}
	ctx, cancel := context.WithTimeout(ctx, promiseTime/2)
	defer cancel()
	var conf raft.Configuration
	for _, id := range founders {
		if id == c.id {
			_, err = c.confirm(ctx, founders)
		} else {
			_, err = methodConfirm.Call(ctx, c.port, id, founders)
		}
		if err != nil {
			return fmt.Errorf("%s has not confirmed: %w", replicaOf(id), err)
		}
		conf.Servers = append(conf.Servers, raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(id)})
	}
	if err := c.dir.found(func() error {
		return c.await(c.dir.health, func() raft.Future { return c.raft.BootstrapCluster(conf) })
	}); err != nil {
		return err
	}
	c.log.Info("founded a cluster", "cluster", c.ClusterID(), "replicas", len(founders))
	c.gossip.changed.raise()
	return campaign(c.raft)
}

func (c *Cluster) confirm(_ context.Context, theirs []string) (struct{}, error) {
	ours, err := c.founders()
	c.promise.mu.Lock()
	defer c.promise.mu.Unlock()
	switch {
	case c.ClusterID() != "":
		err = errors.New("it is already in a cluster")
	case err != nil:
	case !slices.Equal(ours, theirs):
		err = errors.New("it sees other replicas")
	case time.Now().Before(c.promise.until) && !slices.Equal(c.promise.founders, theirs):
		err = errors.New("it has just confirmed other replicas")
	default:
		c.promise.founders, c.promise.until = theirs, time.Now().Add(promiseTime)
	}
	return struct{}{}, err
}

// campaign skips the wait before a first election. Raft has no call for that,
// but looks at its timer whenever the heartbeat timeout is lowered.
func campaign(r *raft.Raft) error {
	usual := r.ReloadableConfig()
	longer := usual
	longer.HeartbeatTimeout++
	longer.ElectionTimeout++
	return errors.Join(r.ReloadConfig(longer), r.ReloadConfig(usual))
}
