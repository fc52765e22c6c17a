package client

import (
	"context"

	"github.com/skillcenter/skillcenter/protocol"
)

// Handler is given a subscription's messages, one at a time and in order. An error ends the subscription.
type Handler func(context.Context, protocol.Message) error

// Brokers lists where the replicas take MQTT connections, and teaches the client those addresses.
func (c *Client) Brokers(ctx context.Context, opts ...Option) (protocol.Brokers, error) {
	return Do(ctx, c, protocol.RouteBrokers, protocol.Empty{}, opts...)
}

// Send queues a message in a node's inbox, and returns once it is committed.
// m.Topic is ignored. Concurrent calls share a connection, and commits.
//
// It fails over for up to Config.RetryFor. A message whose outcome is unknown is
// sent again, so the inbox may get it more than once, and a spare copy may come
// after later messages. If the error is protocol.OutcomeUnknown the message may
// be queued; after any other it is not.
func (c *Client) Send(ctx context.Context, nodeID string, m protocol.Message) error {
	return c.messenger.send(ctx, nodeID, m)
}

// Multicast gives a message to whoever listens to a scene group now, at most
// once. It is as Send, but that a message of unknown outcome is not sent again.
func (c *Client) Multicast(ctx context.Context, groupID string, m protocol.Message) error {
	return c.messenger.multicast(ctx, groupID, m)
}

// Listen hears the multicasts to some scene groups, the caller's own included,
// until ctx ends. With no group it hears all that it may. It returns once it is
// subscribed, and waits for an unreachable cluster. It misses what is sent while
// it moves to another broker, or while the handler is far behind.
func (c *Client) Listen(ctx context.Context, handle Handler, groupIDs ...string) (*Subscription, error) {
	return c.messenger.listen(ctx, handle, groupIDs)
}

// Send is Client.Send with the node's session.
func (n *Node) Send(ctx context.Context, nodeID string, m protocol.Message) error {
	return n.messenger.send(ctx, nodeID, m)
}

// Multicast is Client.Multicast with the node's session.
func (n *Node) Multicast(ctx context.Context, groupID string, m protocol.Message) error {
	return n.messenger.multicast(ctx, groupID, m)
}

// Listen is Client.Listen with the node's session.
func (n *Node) Listen(ctx context.Context, handle Handler, groupIDs ...string) (*Subscription, error) {
	return n.messenger.listen(ctx, handle, groupIDs)
}

// Receive takes the node's inbox until ctx ends. It returns once it is
// subscribed, and waits for an unreachable cluster.
//
// A message leaves the inbox only after the handler has returned nil for it; one
// that the handler fails stays first in line. When a connection is lost, the last
// few that were handled may come again. If another subscriber takes the inbox,
// the subscription ends with ErrTakenOver.
func (n *Node) Receive(ctx context.Context, handle Handler) (*Subscription, error) {
	return n.messenger.subscribe(ctx, handle, []string{protocol.NodeTopics(n.id).Inbox})
}

func (m *messenger) send(ctx context.Context, nodeID string, message protocol.Message) error {
	if message.Topic = protocol.NodeTopics(nodeID).Inbox; protocol.ParseTopic(message.Topic).NodeID == "" {
		return protocol.Invalid("nodeId", "%s is not a node's id", protocol.Quote(nodeID))
	}
	return m.publish(ctx, &message)
}

func (m *messenger) multicast(ctx context.Context, groupID string, message protocol.Message) (err error) {
	if message.Topic, err = groupTopic(groupID); err != nil {
		return err
	}
	return m.publish(ctx, &message)
}

func (m *messenger) listen(ctx context.Context, handle Handler, groupIDs []string) (_ *Subscription, err error) {
	topics := make([]string, len(groupIDs))
	for i, id := range groupIDs {
		if topics[i], err = groupTopic(id); err != nil {
			return nil, err
		}
	}
	if len(topics) == 0 {
		topics = []string{protocol.AllGroups}
	}
	return m.subscribe(ctx, handle, topics)
}

func groupTopic(groupID string) (string, error) {
	topic := protocol.GroupTopicPrefix + groupID
	if protocol.ParseTopic(topic).GroupID == "" {
		return "", protocol.Invalid("sceneGroupId", "%s is not a group's id", protocol.Quote(groupID))
	}
	return topic, nil
}
