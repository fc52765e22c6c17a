package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// lease is how old a quorum's answer may be when the leader acknowledges a
	// heartbeat. A successor may have been counting that node's silence for as
	// long, so nodes expire at TTL + lease. It must be the same on every replica.
	lease = 500 * time.Millisecond
	// tick is how often the leader's clock advances, and maxTick by how much at
	// most: the rest of a longer gap was a pause, and counts for nothing.
	tick    = 100 * time.Millisecond
	maxTick = 3 * tick
	// Silence is reviewed, and checkpointed, twenty times a TTL but at least this often.
	maxReviewInterval     = 500 * time.Millisecond
	maxCheckpointInterval = time.Second
	// maxPulsesPerCommand keeps a mass silence from making one huge command.
	maxPulsesPerCommand = 4096
)

// liveness counts each live node's silence during one leadership.
type liveness struct {
	l   *Leadership
	ttl time.Duration

	mu sync.Mutex
	// clock is the time for which this leader has been running and in contact with a quorum.
	clock    time.Duration
	advanced time.Time
	nodes    map[string]*watch
	reviews  uint64
}

// watch is one node's silence since the sign of life that the log holds at rev.
type watch struct {
	rev   int64
	since time.Duration // on the leader's clock
	// logged is set once a checkpoint or expiry may be in the log. Only a new rev clears it.
	logged bool
	review uint64 // the last that found the node live
}

func newLiveness(l *Leadership) *liveness {
	return &liveness{l: l, ttl: l.c.cfg.NodeTTL, advanced: time.Now(), nodes: map[string]*watch{}}
}

func (lv *liveness) keepTime(ctx context.Context) {
	for sleep.For(ctx, tick) {
		lv.mu.Lock()
		lv.advance()
		lv.mu.Unlock()
	}
}

func (lv *liveness) advance() {
	now := time.Now()
	if now.Sub(lv.l.c.transport.quorumContact(lv.l.term, "")) < lv.l.c.contactWindow() {
		lv.clock += min(now.Sub(lv.advanced), maxTick)
	}
	lv.advanced = now
}

// watchOf starts from the node's checkpoint, or from zero, whenever the log has a new sign of life.
func (lv *liveness) watchOf(p *fsm.Pulse) *watch {
	w := lv.nodes[p.NodeID]
	if w == nil || w.rev != p.Rev {
		w = &watch{rev: p.Rev, since: lv.clock - time.Duration(p.SilenceMs)*time.Millisecond, logged: p.SilenceMs > 0}
		if plant.On(plant.IgnoredCheckpoints) {
			w.since = lv.clock
		} else if plant.On(plant.OldDeadlines) && lv.reviews <= 1 {
			w.since = -time.Since(lv.l.c.freshness.started)
		}
		lv.nodes[p.NodeID] = w
	}
	return w
}

// hear ends each node's silence, and says which must also be revived in the log.
func (lv *liveness) hear(beats []Beat) (revive []bool) {
	lv.mu.Lock()
	defer lv.mu.Unlock()
	lv.advance()
	state := lv.l.c.State()
	revive = make([]bool, len(beats))
	for i, b := range beats {
		p := state.Pulse(b.NodeID)
		if p == nil {
			revive[i] = true
			continue
		}
		w := lv.watchOf(p)
		w.since, revive[i] = lv.clock, w.logged
	}
	return revive
}

// review finds the nodes to expire and, if wanted, those that have missed a heartbeat.
func (lv *liveness) review(withCheckpoints bool) (checkpoints, expiries []fsm.Pulse) {
	lv.mu.Lock()
	defer lv.mu.Unlock()
	lv.advance()
	lv.reviews++
	live := 0
	for p := range lv.l.c.State().Pulses() {
		w := lv.watchOf(p)
		w.review = lv.reviews
		live++
		silence := lv.clock - w.since
		found := fsm.Pulse{NodeID: p.NodeID, Rev: p.Rev, SilenceMs: silence.Milliseconds()}
		switch {
		case silence >= lv.ttl+lease:
			w.logged, expiries = true, append(expiries, found)
		// Nodes beat three times a TTL, so two fifths means that one was missed.
		case withCheckpoints && silence >= lv.ttl*2/5 && found.SilenceMs > p.SilenceMs:
			w.logged, checkpoints = true, append(checkpoints, found)
		}
	}
	if live < len(lv.nodes) {
		for id, w := range lv.nodes {
			if w.review != lv.reviews {
				delete(lv.nodes, id)
			}
		}
	}
	return checkpoints, expiries
}

// expireSilent is the leader's duty of writing silence to the log.
func (c *Cluster) expireSilent(ctx context.Context, l *Leadership) {
	every := min(c.cfg.NodeTTL/20, maxReviewInterval)
	checkpointEvery := int(min(c.cfg.NodeTTL/20, maxCheckpointInterval) / every)
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for n := 0; ; n++ {
		checkpoints, expiries := l.liveness.review(n%checkpointEvery == 0)
		// A failure needs no handling: the next review finds the same nodes.
		for part := range slices.Chunk(expiries, maxPulsesPerCommand) {
			_, _ = l.Propose(ctx, &fsm.Silence{Term: l.term, Expiries: part})
		}
		for part := range slices.Chunk(checkpoints, maxPulsesPerCommand) {
			_, _ = l.Propose(ctx, &fsm.Silence{Term: l.term, Checkpoints: part})
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
