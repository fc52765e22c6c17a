package broker

import (
	"bytes"
	"cmp"
	"strings"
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
	if strings.ContainsAny(pk.Properties.ResponseTopic, "+#") { // mochi would leave it out on delivery
		return packets.ErrProtocolViolationSurplusWildcard
	}
	c.publishes.Add(publish{messageOf(pk), pk.PacketID, pk.FixedHeader.Qos}, pk.FixedHeader.Remaining)
	return nil
}

// messageOf copies, because each field that mochi decodes keeps the whole packet in memory, where no quota counts it.
func messageOf(pk *packets.Packet) protocol.Message {
	p := &pk.Properties
	m := protocol.Message{
		Topic: strings.Clone(pk.TopicName), Payload: bytes.Clone(pk.Payload),
		ContentType: strings.Clone(p.ContentType), ResponseTopic: strings.Clone(p.ResponseTopic), CorrelationData: bytes.Clone(p.CorrelationData),
		IsText: p.PayloadFormat == 1, Life: time.Duration(p.MessageExpiryInterval) * time.Second,
	}
	for _, pair := range p.User {
		m.UserProperties = append(m.UserProperties, protocol.UserProperty{Key: strings.Clone(pair.Key), Value: strings.Clone(pair.Val)})
	}
	return m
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
	var fatal error
	for i, err := range c.link.Publish(messages, !c.isV5()) {
		// An acknowledgement cannot say "perhaps", and only that of version 5 can say "no".
		if err != nil && (!c.isV5() || batch[i].qos == 0 || protocol.ReasonOf(err) == protocol.OutcomeUnknown) {
			fatal = cmp.Or(fatal, err)
		} else {
			c.acknowledge(batch[i], err)
		}
	}
	if fatal != nil {
		c.refused = true
		c.end(fatal)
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
