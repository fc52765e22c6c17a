//go:build unix

package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

// In the liveness workload each node, a Key, is activated, may beat for a while,
// falls silent and is watched until it is OFFLINE. A beat or a watch has the
// status for its Value: ONLINE shows that an ACTIVE node was expired meanwhile.
// A probe is a strong read whose Value is the term; probes show when there was a leader.
func init() {
	define(Workload{Name: "liveness", Run: runLiveness, Check: checkLiveness, Catches: []Catch{
		{plant.OldDeadlines, "pause:leader"}, {plant.IgnoredCheckpoints, "kill:leader"},
	}})
}

const (
	probeEvery = 100 * time.Millisecond
	// maxProbeGap is the longest time without an answer that still counts as time under a leader.
	maxProbeGap = 400 * time.Millisecond
	// lateness is how long after the TTL a silent node may still be live.
	lateness = 2 * time.Second
	maxBeats = 10
)

func runLiveness(ctx context.Context, env *Env) func(context.Context) error {
	clients := crowd{env: env}
	clients.add(ctx, 1, probeEvery, func(a *actor) func() {
		return func() {
			op := history.Op{Kind: "probe"}
			op.Value = strconv.FormatUint(call(a, &op, protocol.RouteCluster, protocol.Empty{}, client.Strong()).Term, 10)
			a.record(op)
		}
	})
	var sawExpiry atomic.Bool
	clients.add(ctx, 6, 2*probeEvery, func(a *actor) func() {
		a.patience = impatient / 2
		return func() { sawExpiry.CompareAndSwap(false, a.liveOnce(ctx, a.IntN(2) == 0)) }
	})
	clients.Wait()
	return func(ctx context.Context) error {
		if !sawExpiry.Load() { // leaders may have changed too often for any
			ctx, cancel := context.WithTimeout(ctx, recoveryTime)
			defer cancel()
			env.newActor(0).liveOnce(ctx, false)
		}
		return nil
	}
}

// liveOnce reports whether it saw the expiry of a node that never sent a heartbeat.
func (a *actor) liveOnce(ctx context.Context, beats bool) (timed bool) {
	id := a.newNodeID()
	a.hop()
	account, ok := a.activate(history.Op{Kind: "activate", Key: id})
	if !ok {
		return false
	}
	if beats {
		login, ok := do(a, history.Op{Kind: "login", Key: id}, protocol.RouteLogin, account)
		if !ok || !a.beat(ctx, id, login.SessionToken) {
			return false
		}
	}
	for a.sleep(ctx, 2*probeEvery) {
		a.hop()
		op := history.Op{Kind: "watch", Key: id}
		status := call(a, &op, protocol.RouteGetNode, protocol.NodeRequest{NodeID: id}, client.Strong()).Status
		if op.Value = string(status); a.record(op) && status != protocol.Active {
			return !beats
		}
	}
	return false
}

// beat sends some heartbeats, and reports whether the node is still ACTIVE after them.
func (a *actor) beat(ctx context.Context, id, session string) bool {
	pause := a.NodeTTL / 4
	for left := 1 + a.IntN(maxBeats); left > 0 && a.sleep(ctx, pause); {
		op := history.Op{Kind: "beat", Key: id}
		status := call(a, &op, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, client.Bearer(session)).Status
		switch op.Value = string(status); {
		case !a.record(op):
			a.hop()
			pause = probeEvery
		case status != protocol.Active:
			return false
		default:
			left, pause = left-1, a.NodeTTL/4
		}
	}
	return true
}

// life is what is known of a node, up to some operation.
type life struct {
	// lastSign is its last activation or heartbeat that was acknowledged.
	lastSign history.Op
	// longestGap is the most silence that a leader can have counted between two such signs.
	longestGap time.Duration
	// mayBeHeard is set once a heartbeat is unanswered: it may reach a leader at any later time.
	mayBeHeard bool
}

func checkLiveness(h history.History) (v history.Verdict) {
	spells, lives := spellsOf(h), map[string]*life{}
	expiries, timed := 0, 0
	for _, op := range h.Ops {
		l := lives[op.Key]
		switch {
		case op.Kind == "activate" && op.Outcome == history.OK:
			lives[op.Key] = &life{lastSign: op}
		case l == nil || op.Kind != "beat" && op.Kind != "watch":
		case op.Outcome != history.OK:
			l.mayBeHeard = l.mayBeHeard || op.Kind == "beat" && op.Reason != ""
		case op.Value != string(protocol.Active):
			gap := countable(h, l.lastSign, op)
			if op.Value != string(protocol.Offline) { // a heartbeat has revived it, so it may have expired in any gap
				gap = max(gap, l.longestGap)
			}
			if gap < h.NodeTTL {
				v.Violate("%s had expired by %s, though no leader can have counted more than %s of silence", op.Key, op.End, gap)
			}
			if expiries++; op.Kind == "watch" && !l.mayBeHeard {
				timed++
			}
		case op.Kind == "beat":
			l.longestGap, l.lastSign = max(l.longestGap, countable(h, l.lastSign, op)), op
		case !l.mayBeHeard:
			if counted := certain(h, spells, history.Span{Start: l.lastSign.End, End: op.Start}); counted > h.NodeTTL+lateness {
				v.Violate("%s, silent since %s, was live at %s, after leaders must have counted %s", op.Key, l.lastSign.End, op.Start, counted)
				delete(lives, op.Key)
			}
		}
	}
	v.Summary = fmt.Sprintf("%d heartbeats and %d expiries of %d nodes, in %d spells under a leader",
		h.Count(history.OK, "beat"), expiries, h.Count(history.OK, "activate"), len(spells))
	v.Need("heartbeats", h.Count(history.OK, "beat"), fewSuccesses/2)
	v.Need("probes", h.Count(history.OK, "probe"), fewSuccesses)
	v.Need("silent nodes seen to expire", timed, 1)
	return v
}

// countable is the most time under a leader from the sending of one operation to the answer of another.
func countable(h history.History, from, to history.Op) time.Duration {
	between := history.Span{Start: from.Start, End: to.End}
	gap := between.Length()
	for _, f := range h.Faults {
		gap -= between.Overlap(f.Leaderless)
	}
	return gap
}

// certain is the least silence that leaders must have counted: all of one spell,
// or of several those that last half a TTL, less what each may take to checkpoint.
func certain(h history.History, spells []history.Span, silence history.Span) time.Duration {
	var longest, sum time.Duration
	for _, spell := range spells {
		part := silence.Overlap(spell)
		if longest = max(longest, part); part >= h.NodeTTL/2 {
			sum += part - h.NodeTTL/4
		}
	}
	return max(longest, sum)
}

// spellsOf finds the times through which the leader of one term kept answering.
func spellsOf(h history.History) (spells []history.Span) {
	probes := slices.DeleteFunc(slices.Clone(h.Ops), func(op history.Op) bool {
		return op.Kind != "probe" || op.Outcome != history.OK || op.Length() > maxProbeGap
	})
	slices.SortFunc(probes, func(a, b history.Op) int { return cmp.Compare(a.Start, b.Start) })
	for i, p := range probes {
		if i == 0 || p.Value != probes[i-1].Value || p.End-probes[i-1].Start > maxProbeGap {
			spells = append(spells, history.Span{Start: p.End})
		}
		spells[len(spells)-1].End = p.Start
	}
	return spells
}
