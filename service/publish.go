package service

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/protocol"
)

// maxUserProperties bounds a message's pairs, since a short one takes far more memory than it counts for.
const maxUserProperties = 256

// Publish sends messages in order, those for inboxes in one commit and answers in another. It gives for
// each an error, or nil once it is queued for good or has been multicast. With
// stopAtRefusal, all that come after the first error have it too, and are not sent.
func (l *Link) Publish(messages []protocol.Message, stopAtRefusal bool) []error {
	errs, topics := make([]error, len(messages)), make([]protocol.Topic, len(messages))
	cmd, catchUp := &fsm.Enqueue{StopAtRefusal: stopAtRefusal}, sync.OnceValue(l.catchUp)
	var posted, answered []int
	var steps []fsm.Step
	for i := range messages {
		m := &messages[i]
		topics[i] = protocol.ParseTopic(m.Topic)
		errs[i] = l.mayPublish(m, topics[i], catchUp)
		if errs[i] == nil && topics[i].Ending == protocol.InboxTopic {
			life := min(cmp.Or(m.Life, protocol.MaxMessageLife), protocol.MaxMessageLife)
			p := fsm.Posting{NodeID: topics[i].NodeID, Letter: letterOf(m), LifeMs: life.Milliseconds()}
			if errs[i] = l.checkRoom(&p, catchUp); errs[i] == nil {
				cmd.Postings, posted = append(cmd.Postings, p), append(posted, i)
			}
		}
		if errs[i] == nil && topics[i].Ending == protocol.ResultsTopic {
			var step *fsm.Step
			if step, errs[i] = l.s.gateway.Judge(l.who.nodeID, m.Payload, catchUp); step != nil {
				steps, answered = append(steps, *step), append(answered, i)
			}
		}
		if errs[i] != nil && stopAtRefusal {
			break
		}
	}
	if err := l.step(steps...); err != nil {
		for _, i := range answered {
			errs[i] = err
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

// catchUp makes this replica's state current, as it must be before it is a ground for refusal.
func (l *Link) catchUp() error { return l.s.cluster.Sync(context.WithoutCancel(l.life)) }

// checkRoom keeps a flood of messages that would be refused out of every replica's log.
func (l *Link) checkRoom(p *fsm.Posting, catchUp func() error) error {
	if l.s.cluster.State().CheckRoom(l.Caller(), p) == nil {
		return nil
	}
	if err := catchUp(); err != nil {
		return err
	}
	if err := l.s.cluster.State().CheckRoom(l.Caller(), p); err != nil {
		return err
	}
	return nil
}

func (l *Link) mayPublish(m *protocol.Message, topic protocol.Topic, catchUp func() error) error {
	state := l.s.cluster.State()
	if err := state.Confirm(l.who.actor, now()); err != nil {
		return err
	}
	if len(m.Payload) > protocol.MaxPayloadBytes && topic.Ending != protocol.ResultsTopic { // such an answer fails its call
		return protocol.Errorf(protocol.TooLarge, "the payload has %d bytes, and the limit is %d", len(m.Payload), protocol.MaxPayloadBytes)
	}
	if len(m.UserProperties) > maxUserProperties {
		return protocol.Errorf(protocol.TooLarge, "the message has %d user properties, and the limit is %d", len(m.UserProperties), maxUserProperties)
	}
	var err error
	switch {
	case topic.GroupID != "":
		err = l.mayUseGroup("publish to", topic.GroupID, catchUp)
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
