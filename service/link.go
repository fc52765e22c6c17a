package service

import (
	"context"
	"errors"
	"sync"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/gather"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

// ErrTakenOver ends a link whose client id, inbox or calls topic has gone to another.
var ErrTakenOver = errors.New("another connection has taken over")

// Link is one authenticated client of the data plane. Subscribe and Unsubscribe
// must be called one at a time, and so must Publish; all else is safe for concurrent use.
type Link struct {
	s    *Service
	who  caller
	name linkName
	// life ends, with the cause, when the client must be disconnected.
	life context.Context
	end  context.CancelCauseFunc

	wake        chan struct{}
	settlements *gather.Queue[settlement]
	recheck     sync.WaitGroup

	mu       sync.Mutex
	leases   map[string]fsm.Lease // by the topic's ending
	sent     int64                // the Seq of the last message that the inbox gave out
	sentCall int64                // and of the last call
	groups   groupState
}

// linkName scopes a client's id to its identity, so that no other can displace it.
type linkName struct{ nodeID, caller, clientID string }

// Connect authenticates a client, in audit mode too. The link must be closed.
func (s *Service) Connect(ctx context.Context, credential, clientID string) (*Link, error) {
	if !s.cluster.Ready() || s.cluster.Stale() {
		return nil, errNoLink()
	}
	who, err := s.identify(ctx, Access{Tier: App, Bearer: credential})
	if err != nil {
		return nil, err
	}
	l := &Link{s: s, who: *who, name: linkName{who.nodeID, who.actor.Name, clientID}, wake: make(chan struct{}, 1), leases: map[string]fsm.Lease{}}
	l.life, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	l.settlements = gather.New(2*protocol.MaxInboxMessages, 1, l.dequeue)
	s.links.add(l)
	if who.nodeID == "" && who.token == nil {
		l.recheck.Go(func() { l.askIssuerAgain(credential) })
	}
	return l, nil
}

func errNoLink() error {
	return protocol.Errorf(protocol.NotReady, "this replica has no leader, has not caught up, or is stopping").WithHint("connect to another")
}

// askIssuerAgain ends the link of a token that another issuer no longer calls active.
func (l *Link) askIssuerAgain(credential string) {
	for sleep.For(l.life, inactiveLife) {
		if _, err := l.s.identify(l.life, Access{Tier: App, Bearer: credential}); err != nil {
			l.end(err)
		}
	}
}

// Context ends when the client must be disconnected. Its cause is ErrTakenOver or a *protocol.Error.
func (l *Link) Context() context.Context { return l.life }

// Caller is a node's id or a token's name.
func (l *Link) Caller() string { return l.who.actor.Name }

// Close commits what the client has acknowledged, and gives up what it held.
func (l *Link) Close() {
	l.end(nil)
	l.settlements.Drain()
	l.recheck.Wait()
	l.s.links.remove(l)
}

// Ready gets a value when Next may have something.
func (l *Link) Ready() <-chan struct{} { return l.wake }

// Nudge makes Ready get a value.
func (l *Link) Nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Delivery is a message for a client. One from its inbox has a Seq, and stays there until it is settled.
type Delivery struct {
	protocol.Message
	Seq  int64
	call *fsm.Call
}

// Next gives a multicast message or, if the client has room for one that it must acknowledge, a call or the next of the inbox. It does not wait.
func (l *Link) Next(hasRoom bool) (Delivery, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := l.s.cluster.State()
	if !l.stands(state) {
		return Delivery{}, false
	}
	// They take turns, so that a busy group cannot hold up the inbox.
	if l.groups.turn = !l.groups.turn; hasRoom && (!l.groups.turn || len(l.groups.queue) == 0) {
		if d, ok := l.nextCall(state); ok {
			return d, true
		}
		if d, ok := l.nextOfInbox(state); ok {
			return d, true
		}
	}
	return l.groups.next()
}

// stands ends the link unless its credential and its leases are good. The state must be read under l.mu.
func (l *Link) stands(state *fsm.State) bool {
	if err := state.Confirm(l.who.actor, now()); err != nil {
		l.end(err)
	}
	for _, lease := range l.leases {
		switch h := state.Holder(lease.NodeID, lease.Ending); {
		case state.Holds(lease):
		case h == nil || h.ClientID == l.name.clientID: // the leader gave this replica up, or an earlier SUBSCRIBE landed late
			l.end(protocol.Errorf(protocol.NotReady, "the subscription has lapsed").WithHint("connect again"))
		default:
			l.end(ErrTakenOver)
		}
	}
	return l.life.Err() == nil
}

// Subscribe starts deliveries, and reports whether they must be acknowledged. With
// noLocal, the link does not hear its own multicasts.
func (l *Link) Subscribe(filter string, noLocal bool) (durable bool, err error) {
	switch topic := protocol.ParseTopic(filter); {
	case topic.NodeID != "" && topic.NodeID == l.who.nodeID && topic.Ending != protocol.ResultsTopic:
		return true, l.hold(topic.Ending)
	case topic.GroupID != "" || filter == protocol.AllGroups:
		return false, l.joinGroup(topic.GroupID, noLocal)
	}
	return false, errDenied("subscribe to", filter)
}

// Unsubscribe reports whether there was such a subscription.
func (l *Link) Unsubscribe(filter string) bool {
	switch topic := protocol.ParseTopic(filter); {
	case topic.NodeID != "" && topic.NodeID == l.who.nodeID:
		return l.release(topic.Ending)
	case topic.GroupID != "" || filter == protocol.AllGroups:
		return l.leaveGroup(topic.GroupID)
	}
	return false
}

func errDenied(verb, topic string) error {
	return protocol.Errorf(protocol.Forbidden, "this credential may not %s %s", verb, protocol.Quote(topic))
}
