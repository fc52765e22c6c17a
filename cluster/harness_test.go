package cluster

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/skillcenter/skillcenter/protocol"
)

// patience bounds every wait for a condition.
const patience = 30 * time.Second

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them can run at once than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	// A gossip probe that is under way at a stop runs to its timeout, longer than goleak waits.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode"))
}

// group is some real replicas on loopback, whose Raft-port links a test can break.
type group struct {
	t        testing.TB
	secret   protocol.Secret
	tune     func(*Config)
	dirs     map[string]string
	replicas []*Cluster // those running

	mu   sync.Mutex
	cuts map[[2]string]bool // dialer, listener
}

func newGroup(t testing.TB, tune func(*Config)) *group {
	g := &group{t: t, secret: protocol.Secret(randomHex(16)), tune: tune, dirs: map[string]string{}, cuts: map[[2]string]bool{}}
	t.TempDir() // so that its removal is registered first, and runs last
	t.Cleanup(func() {
		var wg sync.WaitGroup
		for _, c := range g.replicas {
			wg.Go(func() {
				if err := c.Close(); err != nil {
					t.Errorf("close %s: %v", c.ReplicaID(), err)
				}
			})
		}
		wg.Wait()
	})
	return g
}

// formed starts n replicas, r1 to rn, and waits until all are ready.
func formed(t testing.TB, n int, tune func(*Config)) *group {
	t.Helper()
	g := newGroup(t, tune)
	for i := range n {
		g.start(fmt.Sprintf("r%d", i+1), n)
	}
	g.leader()
	return g
}

func (g *group) config(id string, expect int) Config {
	if g.dirs[id] == "" {
		g.dirs[id] = g.t.TempDir()
	}
	cfg := Config{
		ID: id, DataDir: g.dirs[id], Secret: g.secret, RaftAddr: "127.0.0.1:0", GossipAddr: "127.0.0.1:0",
		HTTPURL: "http://" + id, MQTTURL: "mqtt://" + id, BootstrapExpect: expect,
		ElectionTimeout: 500 * time.Millisecond,
		Logger:          slog.New(slog.NewTextHandler(g.t.Output(), nil)).With("at", id),
		dial: func(ctx context.Context, to, addr string) (net.Conn, error) {
			return g.dial(ctx, [2]string{id, replicaOf(to)}, addr)
		},
	}
	for _, c := range g.replicas {
		cfg.Join = append(cfg.Join, c.GossipAddr())
	}
	if g.tune != nil {
		g.tune(&cfg)
	}
	return cfg
}

// start starts a replica on new ports, with its old directory if it had one.
func (g *group) start(id string, expect int) *Cluster {
	g.t.Helper()
	return g.open(g.config(id, expect))
}

func (g *group) open(cfg Config) *Cluster {
	g.t.Helper()
	c, err := Open(cfg)
	if err != nil {
		g.t.Fatal(err)
	}
	g.replicas = append(g.replicas, c)
	return c
}

// crash stops a replica with no snapshot and no farewell.
func (g *group) crash(c *Cluster) { g.halt(c, false) }

func (g *group) close(c *Cluster) { g.halt(c, true) }

func (g *group) halt(c *Cluster, tidily bool) {
	if err := c.stop(tidily); err != nil {
		g.t.Error(err)
	}
	g.replicas = g.except(c)
}

func (g *group) wipe(c *Cluster) {
	g.crash(c)
	delete(g.dirs, c.ReplicaID())
}

func (g *group) except(c *Cluster) []*Cluster {
	return slices.DeleteFunc(slices.Clone(g.replicas), func(o *Cluster) bool { return o == c })
}

func (g *group) leader() *Cluster {
	g.t.Helper()
	return leaderOf(g.t, g.replicas)
}

// leaderOf waits until the replicas are all ready under one of them.
func leaderOf(t testing.TB, replicas []*Cluster) (leader *Cluster) {
	t.Helper()
	eventually(t, "a leader that all know", func() bool {
		for _, leader = range replicas {
			if _, err := leader.leadership(); err == nil {
				return !slices.ContainsFunc(replicas, func(c *Cluster) bool { return !c.Ready() || c.view.Load().leader != leader.id })
			}
		}
		return false
	})
	return leader
}

func (g *group) roles() (leader, follower *Cluster) {
	g.t.Helper()
	leader = g.leader()
	return leader, g.except(leader)[0]
}

// converged waits until every replica holds the same state, as of a strong read.
func (g *group) converged() {
	g.t.Helper()
	eventually(g.t, "equal states", func() bool {
		return !slices.ContainsFunc(g.replicas, func(c *Cluster) bool {
			return c.Sync(g.t.Context()) != nil || c.State().Hash() != g.replicas[0].State().Hash()
		})
	})
}

func (g *group) cut(dialer, listener *Cluster) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cuts[[2]string{dialer.ReplicaID(), listener.ReplicaID()}] = true
}

func (g *group) isolate(c *Cluster) {
	for _, o := range g.except(c) {
		g.cut(c, o)
		g.cut(o, c)
	}
}

func (g *group) heal() {
	g.mu.Lock()
	defer g.mu.Unlock()
	clear(g.cuts)
}

func (g *group) isCut(ends [2]string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.cuts[ends]
}

func (g *group) dial(ctx context.Context, ends [2]string, addr string) (net.Conn, error) {
	if g.isCut(ends) {
		return nil, errors.New("the link is cut")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return &link{Conn: conn, g: g, ends: ends}, nil
}

// link swallows what is written while it is cut, and stays dead after the healing.
type link struct {
	net.Conn
	g    *group
	ends [2]string
	dead atomic.Bool
}

func (l *link) Write(b []byte) (int, error) {
	if l.g.isCut(l.ends) {
		l.dead.Store(true)
	}
	if l.dead.Load() {
		return len(b), nil
	}
	return l.Conn.Write(b)
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func throughout(t testing.TB, d time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(d); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if !holds() {
			t.Fatalf("no longer true: %s", what)
		}
	}
}

func wantReason(t testing.TB, err error, want protocol.Reason) {
	t.Helper()
	if err == nil || protocol.ReasonOf(err) != want {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func voters(c *Cluster) (n int) {
	for _, m := range c.Members() {
		if m.Voter && m.Alive {
			n++
		}
	}
	return n
}
