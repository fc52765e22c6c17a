package broker

import (
	"slices"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

// publish is a message that a client has sent, and how it is to be acknowledged.
type publish struct {
	message  protocol.Message
	packetID uint16
	qos      byte
}

func (c *conn) takePublish(pk *packets.Packet) error {
	const topicAliases = 0
	if code := pk.PublishValidate(topicAliases); code != packets.CodeSuccess {
		return code
	}
	if pk.FixedHeader.Retain {
		return packets.ErrRetainNotSupported
	}
	p := &pk.Properties
	m := protocol.Message{
		Topic: pk.TopicName, Payload: pk.Payload, ContentType: p.ContentType, ResponseTopic: p.ResponseTopic, CorrelationData: p.CorrelationData,
		IsText: p.PayloadFormat == 1, Life: time.Duration(p.MessageExpiryInterval) * time.Second,
	}
	for _, pair := range p.User {
		m.UserProperties = append(m.UserProperties, protocol.UserProperty{Key: pair.Key, Value: pair.Val})
	}
	c.publishes.Add(publish{m, pk.PacketID, pk.FixedHeader.Qos}, pk.FixedHeader.Remaining)
	return nil
}

// commit sends all that the client has published since the last commit, and acknowledges each in order.
func (c *conn) commit(batch []publish) {
	if c.refused { // the client will send these again, after the one that was refused
		return
	}
	messages := make([]protocol.Message, len(batch))
	for i, p := range batch {
		messages[i] = p.message
	}
	unanswerable := !c.isV5() || slices.ContainsFunc(batch, func(p publish) bool { return p.qos == 0 })
	for i, err := range c.link.Publish(messages, unanswerable) {
		// An acknowledgement cannot say "perhaps", and only that of version 5 can say "no".
		if err != nil && (unanswerable || protocol.ReasonOf(err) == protocol.OutcomeUnknown) {
			c.refused = true
			c.end(err)
			return
		}
		c.acknowledge(batch[i], err)
	}
}

// acknowledge follows the steps of QoS 2 if asked, which 3.1.1 cannot refuse. Delivery is at least once all the same.
func (c *conn) acknowledge(p publish, refusal error) {
	ack := packets.Packet{PacketID: p.packetID}
	if refusal != nil {
		code := refusalCode(refusal)
		ack.ReasonCode, ack.Properties.ReasonString = code.Code, code.Reason
	}
	switch p.qos {
	case 1:
		c.answer(packets.Puback, ack)
	case 2:
		c.answer(packets.Pubrec, ack)
	}
}
