package service

import (
	"cmp"
	"context"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/protocol"
)

// Publish sends messages in order, those for inboxes in one commit. It gives for
// each an error, or nil once it is queued for good or has been multicast. With
// stopAtRefusal, all that come after the first error have it too, and are not sent.
func (l *Link) Publish(messages []protocol.Message, stopAtRefusal bool) []error {
	errs, topics := make([]error, len(messages)), make([]protocol.Topic, len(messages))
	cmd, synced := &fsm.Enqueue{StopAtRefusal: stopAtRefusal}, false
	var posted []int
	for i := range messages {
		m := &messages[i]
		topics[i] = protocol.ParseTopic(m.Topic)
		if errs[i] = l.mayPublish(m, topics[i], &synced); errs[i] != nil && stopAtRefusal {
			break
		}
		if errs[i] == nil && topics[i].Ending == protocol.InboxTopic {
			life := min(cmp.Or(m.Life, protocol.MaxMessageLife), protocol.MaxMessageLife)
			cmd.Postings = append(cmd.Postings, fsm.Posting{NodeID: topics[i].NodeID, Letter: letterOf(m), LifeMs: life.Milliseconds()})
			posted = append(posted, i)
		}
	}
	for n, err := range l.enqueue(cmd) {
		errs[posted[n]] = err
	}
	for i := range messages {
		if stopAtRefusal && i > 0 && errs[i-1] != nil {
			errs[i] = errs[i-1]
		} else if errs[i] == nil && topics[i].GroupID != "" {
			l.multicast(topics[i].GroupID, &messages[i])
		}
	}
	return errs
}

func (l *Link) mayPublish(m *protocol.Message, topic protocol.Topic, synced *bool) error {
	state := l.s.cluster.State()
	if err := state.Confirm(l.who.actor, now()); err != nil {
		return err
	}
	if len(m.Payload) > protocol.MaxPayloadBytes {
		return protocol.Errorf(protocol.TooLarge, "the payload has %d bytes, and the limit is %d", len(m.Payload), protocol.MaxPayloadBytes)
	}
	var err error
	switch {
	case topic.GroupID != "":
		err = l.mayUseGroup("publish to", topic.GroupID, synced)
	case topic.Ending == protocol.InboxTopic && !l.who.limited():
	case topic.Ending == protocol.ResultsTopic && topic.NodeID == l.who.nodeID: // one that answers no call is ignored
	default:
		err = errDenied("publish to", m.Topic)
	}
	if err != nil {
		return err
	}
	return l.s.rates.take(state, l.who.token)
}

// enqueue outlasts the link, since a client may leave as soon as it has published.
func (l *Link) enqueue(cmd *fsm.Enqueue) []error {
	errs := make([]error, len(cmd.Postings))
	if len(errs) == 0 {
		return nil
	}
	commit := func() (fsm.Result, error) {
		return l.s.cluster.Propose(context.WithoutCancel(l.life), fsm.As(l.who.actor, cmd))
	}
	if plant.On(plant.EarlyPuback) {
		time.AfterFunc(100*time.Millisecond, func() { _, _ = commit() })
		return errs
	}
	result, err := commit()
	for i := range errs {
		if errs[i] = err; err == nil && result.Refusals[i] != nil {
			errs[i] = result.Refusals[i]
		}
	}
	return errs
}

func letterOf(m *protocol.Message) fsm.Letter {
	return fsm.Letter{
		Payload: m.Payload, ContentType: m.ContentType, ResponseTopic: m.ResponseTopic, CorrelationData: m.CorrelationData, IsText: m.IsText,
		Properties: each(m.UserProperties, func(p protocol.UserProperty) fsm.Property { return fsm.Property(p) }),
	}
}

func messageOf(topic string, l *fsm.Letter) protocol.Message {
	return protocol.Message{
		Topic: topic, Payload: l.Payload, ContentType: l.ContentType, ResponseTopic: l.ResponseTopic, CorrelationData: l.CorrelationData, IsText: l.IsText,
		UserProperties: each(l.Properties, func(p fsm.Property) protocol.UserProperty { return protocol.UserProperty(p) }),
	}
}
