// Package gateway runs calls: it chooses a provider, checks the arguments,
// commits the call, judges the answer, and as the leader's duty retries.
//
// Every decision is a conditional command, so a call has one outcome whichever
// replicas decide. An attempt goes to one process. A call that is not
// idempotent gets another only if its worker asks for that.
//
// Callers must have authenticated the request, and must keep Follow running.
package gateway

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

// DefaultWindow is how long a key is kept after its call ends.
const DefaultWindow = time.Hour

// unkeyedLife is how long a call without a key is kept after it ends, at most.
const unkeyedLife = 5 * time.Minute

// View is a state as someone may see it.
type View func(*fsm.State) selection.Source

// Config is what a gateway needs beside its cluster.
type Config struct {
	Window time.Duration
	// View hides nothing.
	View View
	// Wake is told of a node that has a new attempt to receive.
	Wake func(*fsm.Holder)
}

// Caller is who makes or reads a call.
type Caller struct {
	fsm.Actor
	// Owner is the same for the credentials that share calls and keys, and for no others.
	Owner string
	View  View
	// May is whether it may call a skill, and see what came of that. The empty id stands for an agent.
	May func(skillID string) bool
}

// Gateway is one replica's part in calls.
type Gateway struct {
	cluster   *cluster.Cluster
	cfg       Config
	contracts contracts

	mu      sync.Mutex
	waiters map[string]map[chan struct{}]bool // by call id
}

// New adds the gateway's duty to a cluster.
func New(c *cluster.Cluster, cfg Config) *Gateway {
	cfg.Window = cmp.Or(cfg.Window, DefaultWindow)
	g := &Gateway{cluster: c, cfg: cfg, waiters: map[string]map[chan struct{}]bool{}}
	c.AddDuty(g.steer)
	return g
}

// Follow wakes only those whom a new attempt or ending concerns, until stop is closed.
func (g *Gateway) Follow(stop <-chan struct{}) {
	for seen := int64(0); ; {
		advanced, state := g.cluster.Advanced(), g.cluster.State()
		for _, c := range state.CallEvents(seen) {
			if seen = c.Seq; c.Work == nil {
				g.announce(c.ID)
			} else if h := state.Holder(c.NodeID, protocol.CallsTopic); h != nil {
				g.cfg.Wake(h)
			}
		}
		select {
		case <-advanced:
		case <-stop:
			return
		}
	}
}

func (g *Gateway) announce(callID string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for ended := range g.waiters[callID] {
		close(ended)
	}
	delete(g.waiters, callID)
}

// await returns when the call has ended, or ctx has.
func (g *Gateway) await(ctx context.Context, callID string) {
	ended := make(chan struct{})
	g.mu.Lock()
	if g.waiters[callID] == nil {
		g.waiters[callID] = map[chan struct{}]bool{}
	}
	g.waiters[callID][ended] = true
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if delete(g.waiters[callID], ended); len(g.waiters[callID]) == 0 {
			delete(g.waiters, callID)
		}
	}()
	// The state is read only now, so that an ending is either in it or announced.
	if c := g.cluster.State().Call(callID); c != nil && c.Work != nil {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}

func now() int64 { return time.Now().UnixMilli() }
