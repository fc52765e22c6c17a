package service

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service/gateway"
)

const retryPause = 100 * time.Millisecond

// hold makes the link the one subscriber, in the whole cluster, of one of its node's topics.
func (l *Link) hold(ending string) error {
	l.mu.Lock()
	_, held := l.leases[ending]
	l.mu.Unlock()
	if held {
		return nil
	}
	lease := fsm.Lease{NodeID: l.who.nodeID, Ending: ending, Nonce: rand.Uint64()}
	l.s.links.setLease(lease, l)
	holder := fsm.Holder{Lease: lease, ReplicaID: l.s.cluster.ReplicaID(), ClientID: l.name.clientID}
	if _, err := l.s.cluster.Propose(l.life, fsm.As(l.who.actor, &fsm.Hold{Holder: holder})); err != nil {
		l.s.links.setLease(lease, nil)
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.leases[ending] = lease; ending == protocol.InboxTopic {
		l.sent = 0
	} else {
		l.sentCall = 0
	}
	l.Nudge()
	return nil
}

// release leaves the lease an orphan, which RunLinks clears. That is too late for the calls topic, which draws work.
func (l *Link) release(ending string) bool {
	l.mu.Lock()
	lease, held := l.leases[ending]
	delete(l.leases, ending)
	l.mu.Unlock()
	l.s.links.setLease(lease, nil)
	if held && ending == protocol.CallsTopic {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(l.life), reviewInterval)
		defer cancel()
		_, _ = l.s.cluster.Propose(ctx, &fsm.Release{Leases: []fsm.Lease{lease}})
	}
	return held
}

// nextOfInbox passes over what has expired, which the leader is about to make a dead letter.
func (l *Link) nextOfInbox(state *fsm.State) (Delivery, bool) {
	if _, held := l.leases[protocol.InboxTopic]; !held {
		return Delivery{}, false
	}
	for m := state.NextMessage(l.who.nodeID, l.sent); m != nil; m = state.NextMessage(l.who.nodeID, l.sent) {
		l.sent = m.Seq
		if leftMs := m.ExpiresAt - now(); leftMs > 0 {
			d := Delivery{Message: messageOf(protocol.NodeTopics(m.NodeID).Inbox, &m.Letter), Seq: m.Seq}
			d.Life = time.Duration((leftMs+999)/1000) * time.Second
			return d, true
		}
	}
	return Delivery{}, false
}

type settlement struct {
	seq      int64
	tooLarge bool
}

// Acknowledge takes a delivery out of the inbox, soon. Should that be lost, it is delivered again.
func (l *Link) Acknowledge(seq int64) {
	if seq != 0 {
		l.settlements.Add(settlement{seq: seq}, 0)
	}
}

// DropTooLarge makes a dead letter, or a failed call, of a delivery that the client has said it cannot take.
func (l *Link) DropTooLarge(d *Delivery) {
	if d.call != nil {
		_ = l.step(*gateway.Undeliverable(d.call)) // or else its deadline ends it
	} else if d.Seq != 0 {
		l.settlements.Add(settlement{d.Seq, true}, 0)
	}
}

func (l *Link) dequeue(settled []settlement) {
	cmd := &fsm.Dequeue{NodeID: l.who.nodeID}
	for _, s := range settled {
		if s.tooLarge {
			cmd.TooLarge = append(cmd.TooLarge, s.seq)
		} else {
			cmd.Acknowledged = append(cmd.Acknowledged, s.seq)
		}
	}
	for {
		if _, err := l.s.cluster.Propose(context.WithoutCancel(l.life), cmd); err == nil || !sleep.For(l.life, retryPause) {
			return
		}
	}
}

// announceArrivals wakes only the links whose inboxes have something new.
func (s *Service) announceArrivals(ctx context.Context) {
	for seen := int64(0); ; {
		advanced := s.cluster.Advanced()
		state, last := s.cluster.State(), ""
		for _, m := range state.Arrivals(seen) {
			if seen = m.Seq; m.NodeID == last {
				continue
			}
			last = m.NodeID
			if h := state.Holder(m.NodeID, protocol.InboxTopic); h != nil {
				s.links.wake(h)
			}
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return
		}
	}
}

// Inboxes lists those that hold a message or have a subscriber.
func (c *Call) Inboxes(_ context.Context, req *protocol.Paging) (protocol.Page[protocol.Inbox], error) {
	inUse := where(c.state.Nodes(), func(n *fsm.Node) bool {
		return c.state.Backlog(n.ID).Messages > 0 || c.state.Holder(n.ID, protocol.InboxTopic) != nil
	})
	return page("inboxes", *req, inUse, func(n *fsm.Node) string { return n.ID }, func(n *fsm.Node) protocol.Inbox {
		backlog := c.state.Backlog(n.ID)
		out := protocol.Inbox{NodeID: n.ID, Depth: backlog.Messages, Bytes: backlog.Bytes, OldestAt: valueOf(c.state.NextMessage(n.ID, 0)).QueuedAt}
		if h := c.state.Holder(n.ID, protocol.InboxTopic); h != nil {
			out.Holder = &protocol.Holder{ReplicaID: h.ReplicaID, ClientID: h.ClientID, HeldAt: h.HeldAt}
		}
		return out
	})
}

// InboxDepth counts the messages that wait for a node.
func (c *Call) InboxDepth(nodeID string) int { return c.state.Backlog(nodeID).Messages }

// DeadLetters lists the newest messages that left an inbox without being acknowledged.
func (c *Call) DeadLetters(_ context.Context, req *protocol.Paging) (protocol.Page[protocol.DeadLetter], error) {
	return page("dead-letters", *req, c.state.DeadLetters(), (*fsm.DeadLetter).Key, func(d *fsm.DeadLetter) protocol.DeadLetter {
		return protocol.DeadLetter{NodeID: d.NodeID, Publisher: d.Publisher, Reason: d.Fate, Bytes: d.Bytes, QueuedAt: d.QueuedAt, DroppedAt: d.DroppedAt}
	})
}

// Brokers lists where to connect by MQTT.
func (c *Call) Brokers(context.Context, *protocol.Empty) (protocol.Brokers, error) {
	return protocol.Brokers{URLs: c.s.bootstrap("").MQTT.URLs}, nil
}

func (c *Call) queueCounts() protocol.QueueCounts {
	out := protocol.QueueCounts{DeadLetters: c.state.DeadLetterCount()}
	for b := range c.state.Backlogs() {
		out.Inboxes, out.Messages, out.Bytes = out.Inboxes+1, out.Messages+b.Messages, out.Bytes+b.Bytes
	}
	return out
}
