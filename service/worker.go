package service

import (
	"context"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service/gateway"
)

// nextCall gives each attempt once to a subscription, straight from the call table.
func (l *Link) nextCall(state *fsm.State) (Delivery, bool) {
	if _, held := l.leases[protocol.CallsTopic]; !held {
		return Delivery{}, false
	}
	for c := state.NextCall(l.who.nodeID, l.sentCall); c != nil; c = state.NextCall(l.who.nodeID, l.sentCall) {
		l.sentCall = c.Seq
		if payload := gateway.Invocation(c, l.name.clientID); payload != nil {
			return Delivery{Message: protocol.Message{Topic: protocol.NodeTopics(c.NodeID).Calls, Payload: payload, ContentType: "application/json"}, call: c}, true
		}
	}
	return Delivery{}, false
}

// step outlasts the link, since a worker may leave as soon as it has answered.
func (l *Link) step(steps ...fsm.Step) error {
	if len(steps) == 0 {
		return nil
	}
	_, err := l.s.cluster.Propose(context.WithoutCancel(l.life), fsm.As(l.who.actor, &fsm.StepCalls{Steps: steps}))
	return err
}
