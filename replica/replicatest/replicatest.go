// Package replicatest runs real clusters inside a test's process, on loopback
// and in temporary directories, and stops them when the test ends.
package replicatest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

const (
	// patience is how long anything may take on a loaded machine.
	patience     = time.Minute
	pollInterval = 10 * time.Millisecond
	// electionTimeout is long enough that a busy machine causes no election.
	electionTimeout = time.Second
	anyPort         = "127.0.0.1:0"
)

// Cluster is a set of replicas. Only URLs may be called from other goroutines than the test's.
type Cluster struct {
	Replicas    []*replica.Replica
	Credentials protocol.Credentials

	t       testing.TB
	urls    []string
	configs []replica.Config
	running []bool
}

// Start forms a cluster of n replicas, named sc1 and so on, and waits until all are ready.
func Start(t testing.TB, n int, tune ...func(*replica.Config)) *Cluster {
	t.Helper()
	c := &Cluster{t: t, Replicas: make([]*replica.Replica, n), running: make([]bool, n)}
	secret := protocol.Secret(rand.Text())
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	for i := range n {
		id := "sc" + strconv.Itoa(i+1)
		cfg := replica.Config{HTTPAddr: anyPort, MQTTAddr: anyPort, Config: cluster.Config{
			ID: id, DataDir: t.TempDir(), Secret: secret, RaftAddr: anyPort, GossipAddr: anyPort,
			BootstrapExpect: n, Logger: log.With("replica", id),
		}}
		if n > 1 {
			cfg.ElectionTimeout = electionTimeout
		}
		for _, change := range tune {
			change(&cfg)
		}
		c.configs = append(c.configs, cfg)
	}
	t.Cleanup(c.stopAll) // registered after the directories, so it runs before they are removed
	for i := range n {
		c.start(i)
		c.urls = append(c.urls, c.Replicas[i].URL())
	}
	c.Credentials = c.Replicas[0].Credentials()
	c.settle()
	return c
}

func (c *Cluster) start(i int) {
	c.t.Helper()
	cfg := c.configs[i]
	for _, other := range c.live() {
		cfg.Join = append(slices.Clip(cfg.Join), other.GossipAddr())
	}
	r, err := replica.Start(c.t.Context(), cfg)
	if err != nil {
		c.t.Fatalf("start %s: %v", cfg.ID, err)
	}
	c.Replicas[i], c.running[i] = r, true
	c.configs[i].HTTPAddr, c.configs[i].MQTTAddr = r.HTTPAddr(), r.MQTTAddr()
}

func (c *Cluster) live() []*replica.Replica {
	var live []*replica.Replica
	for i, r := range c.Replicas {
		if c.running[i] {
			live = append(live, r)
		}
	}
	return live
}

// settle waits until every running replica is ready and knows the URLs of all.
func (c *Cluster) settle() {
	c.t.Helper()
	for _, r := range c.live() {
		Eventually(c.t, r.ID()+" to be ready", func() bool {
			known := slices.DeleteFunc(slices.Clone(r.Members()), func(m cluster.Member) bool { return m.HTTPURL == "" })
			return r.Ready() && len(known) >= len(c.live())
		})
	}
}

// URLs has the URL of each replica, running or not.
func (c *Cluster) URLs() []string { return slices.Clone(c.urls) }

// Leader waits until exactly one running replica leads, and returns its index.
func (c *Cluster) Leader() int {
	c.t.Helper()
	var leaders []*replica.Replica
	Eventually(c.t, "one leader", func() bool {
		leaders = slices.DeleteFunc(c.live(), func(r *replica.Replica) bool { return !r.Leads() })
		return len(leaders) == 1
	})
	return slices.Index(c.Replicas, leaders[0])
}

// Follower is the index of a running replica that does not lead.
func (c *Cluster) Follower() int {
	c.t.Helper()
	leader := c.Leader()
	for i, running := range c.running {
		if running && i != leader {
			return i
		}
	}
	c.t.Fatal("no follower is running")
	return -1
}

// Stop stops a replica gracefully, if it is running.
func (c *Cluster) Stop(i int) {
	c.t.Helper()
	if !c.running[i] {
		return
	}
	c.running[i] = false
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := c.Replicas[i].Stop(ctx); err != nil {
		c.t.Errorf("stop %s: %v", c.configs[i].ID, err)
	}
}

// stopAll leaves the leader for last, since a handover could only make it wait.
func (c *Cluster) stopAll() {
	for i, r := range c.Replicas {
		if c.running[i] && !r.Leads() {
			c.Stop(i)
		}
	}
	for i := range c.Replicas {
		c.Stop(i)
	}
}

// Restart stops a replica if it is running, and starts it with the same data and
// addresses for clients. If a majority is then running, it waits until they are ready.
func (c *Cluster) Restart(i int) {
	c.t.Helper()
	c.Stop(i)
	c.start(i)
	if 2*len(c.live()) > len(c.Replicas) {
		c.settle()
	}
}

// Eventually waits for a condition, and ends the test if it does not come to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s in vain for: %s", patience, what)
		}
	}
}
