//go:build unix

package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

// In the inbox workload, publishers send bursts of unique Values to inboxes, each a Key, whose subscribers
// keep moving. A send's Expect is the one before it in its burst. A drain ends an inbox's history.
func init() {
	define(Workload{Name: "inbox", Run: runInbox, Check: checkInbox, Catches: []Catch{{plant.EarlyPuback, "partition:leader"}}})
}

const (
	maxBurst = 4
	// A subscriber moves after up to this many messages.
	maxStay = 60
)

type subscriber struct {
	*actor
	nodeID, session string
	// abandoned is its last connection, which is left open for the next to take over.
	abandoned *wire
}

func runInbox(ctx context.Context, env *Env) func(context.Context) error {
	var subscribers []*subscriber
	for i := range 2 {
		s := &subscriber{actor: env.newActor(i)}
		if s.nodeID, s.session = s.enrol(ctx); s.session == "" {
			return func(context.Context) error { return errors.New("no node could log in") }
		}
		subscribers = append(subscribers, s)
	}
	clients := crowd{env: env}
	for _, s := range subscribers {
		clients.Go(func() {
			for s.sleep(ctx, pace) {
				s.stay(1+s.IntN(maxStay), "")
			}
		})
	}
	clients.add(ctx, 2, 5*pace, func(a *actor) func() {
		return func() { a.sendBurst(subscribers[a.IntN(len(subscribers))].nodeID, 1+a.IntN(maxBurst)) }
	})
	clients.Wait()
	return func(ctx context.Context) error {
		for _, s := range subscribers {
			s.drain(ctx)
		}
		return nil
	}
}

// sendBurst sends messages without waiting between them. It returns the last one that was acknowledged.
func (a *actor) sendBurst(nodeID string, size int) (last string) {
	w := a.connect(a.unique(), a.Cluster.Credentials.AppToken)
	if w == nil {
		return ""
	}
	defer w.hangUp()
	w.allow(a.patience)
	open, before := map[uint16]history.Op{}, ""
	for range size {
		op := history.Op{Kind: "send", Key: nodeID, Value: a.unique(), Expect: before, Replica: w.replica, Outcome: history.Unknown}
		op.Start, before = a.Recorder.Now(), op.Value
		open[w.publish(protocol.NodeTopics(nodeID).Inbox, op.Value)] = op
	}
	for len(open) > 0 {
		ack, err := next[*packets.Puback](w)
		if err != nil {
			break
		}
		op := open[ack.PacketID]
		delete(open, ack.PacketID)
		if op.End, op.Outcome, op.Reason = a.Recorder.Now(), history.Failed, refusal(ack); op.Reason == "" {
			op.Outcome, last = history.OK, op.Value
		}
		a.record(op)
	}
	for _, op := range open {
		op.End = a.Recorder.Now()
		a.record(op)
	}
	return last
}

// stay takes messages from any replica until it has had enough or falls idle, and reports whether the wanted one came.
// It leaves the last one unacknowledged.
func (s *subscriber) stay(count int, wanted string) bool {
	s.hop()
	w := s.connect(s.unique(), s.session, protocol.NodeTopics(s.nodeID).Inbox)
	if s.abandoned.hangUp(); w == nil {
		return false
	}
	for s.abandoned = w; ; count-- {
		w.allow(impatient)
		message, err := next[*packets.Publish](w)
		if err != nil {
			return false
		}
		op := s.reading("receive", nil)
		op.Key, op.Value = s.nodeID, string(message.Payload)
		if s.record(op); count == 0 || op.Value == wanted {
			return op.Value == wanted
		}
		w.send(&packets.Puback{PacketID: message.PacketID})
	}
}

// drain reads up to a last message, or for as long as a healed cluster may take.
func (s *subscriber) drain(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, recoveryTime)
	defer cancel()
	last := ""
	for done := false; !done && s.sleep(limited, pace); {
		if last == "" {
			s.hop()
			last = s.sendBurst(s.nodeID, 1)
		}
		done = last != "" && s.stay(protocol.MaxInboxMessages, last)
	}
	if s.abandoned.hangUp(); last != "" && ctx.Err() == nil {
		op := s.reading("drain", nil)
		op.Key = s.nodeID
		s.record(op)
	}
}

func checkInbox(h history.History) (v history.Verdict) {
	sends, firsts, drained := map[string]history.Op{}, map[string][]history.Op{}, map[string]bool{}
	arrived := map[string]time.Duration{}
	for _, op := range h.Ops {
		switch _, again := arrived[op.Value]; {
		case op.Kind == "send":
			sends[op.Value] = op
		case op.Kind == "drain":
			drained[op.Key] = true
		case op.Kind == "receive" && !again:
			arrived[op.Value], firsts[op.Key] = op.End, append(firsts[op.Key], op)
		}
	}
	for _, inbox := range slices.Sorted(maps.Keys(firsts)) {
		checkArrivals(&v, firsts[inbox], sends)
	}
	for _, op := range h.Ops {
		if _, came := arrived[op.Value]; op.Kind == "send" && op.Outcome == history.OK && !came && drained[op.Key] {
			v.Violate("%s never got %s, which %s acknowledged at %s", op.Key, op.Value, op.Replica, op.End)
		}
	}
	v.Summary = fmt.Sprintf("%d messages acknowledged, %d refused and %d unknown; %d arrived, in %d deliveries", h.Count(history.OK, "send"),
		h.Count(history.Failed, "send"), h.Count(history.Unknown, "send"), len(arrived), h.Count(history.OK, "receive"))
	v.Need("messages", h.Count(history.OK, "send"), fewSuccesses)
	v.Need("inboxes read to the end", len(drained), max(1, len(firsts)))
	return v
}

// checkArrivals judges the first deliveries of one inbox.
func checkArrivals(v *history.Verdict, firsts []history.Op, sends map[string]history.Op) {
	var newest history.Op            // of those that have arrived, the one that was sent last
	overtaken := map[string]string{} // by a later one of its burst
	for _, arrival := range firsts {
		switch sent := sends[arrival.Value]; {
		case sent.Key != arrival.Key:
			v.Violate("%s got %q, which nobody sent to it", arrival.Key, arrival.Value)
		case sent.Outcome == history.Failed:
			v.Violate("%s got %s, which %s refused (%s)", sent.Key, sent.Value, sent.Replica, sent.Reason)
		case sent.Outcome == history.OK && sent.End < newest.Start:
			v.Violate("%s got %s after %s, which was sent only once that had been acknowledged", sent.Key, sent.Value, newest.Value)
		case overtaken[sent.Value] != "":
			v.Violate("%s got %s after %s, which followed it on one connection", sent.Key, sent.Value, overtaken[sent.Value])
		default:
			for before := sent.Expect; before != ""; before = sends[before].Expect {
				overtaken[before] = sent.Value
			}
			if sent.Start > newest.Start {
				newest = sent
			}
		}
	}
}
