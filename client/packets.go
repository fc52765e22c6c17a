package client

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// maxPropertyBytes keeps a packet under the size at which a broker ends the connection, which other messages share.
	maxPropertyBytes = 60 << 10
	// propertyOverhead is what a string costs in a packet beside its bytes, at most.
	propertyOverhead = 3
	// firstRefusal is the lowest of MQTT's reason codes that mean failure.
	firstRefusal = 0x80
)

// checkMessage refuses what a broker would take for a malformed packet.
func checkMessage(m *protocol.Message) error {
	texts, size := []string{m.ContentType, m.ResponseTopic}, len(m.CorrelationData)
	for _, pair := range m.UserProperties {
		texts = append(texts, pair.Key, pair.Value)
	}
	for _, text := range texts {
		if size += len(text) + propertyOverhead; !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return protocol.Invalid("properties", "must be UTF-8 without NUL, and %s is not", protocol.Quote(text))
		}
	}
	switch {
	case len(m.Payload) > protocol.MaxPayloadBytes:
		return protocol.Errorf(protocol.TooLarge, "the payload has %d bytes, and the limit is %d", len(m.Payload), protocol.MaxPayloadBytes)
	case size > maxPropertyBytes:
		return protocol.Errorf(protocol.TooLarge, "the properties have %d bytes, and the limit is %d", size, maxPropertyBytes)
	case strings.ContainsAny(m.ResponseTopic, "+#"):
		return protocol.Invalid("responseTopic", "must not hold a wildcard")
	case m.Life < 0:
		return protocol.Invalid("life", "must not be negative")
	}
	return nil
}

func publishOf(m *protocol.Message, packetID uint16) *packets.Publish {
	p := &packets.Properties{ContentType: m.ContentType, ResponseTopic: m.ResponseTopic, CorrelationData: m.CorrelationData}
	if m.IsText {
		p.PayloadFormat = new(byte(1))
	}
	if m.Life > 0 {
		p.MessageExpiry = new(uint32(math.Ceil(min(m.Life, protocol.MaxMessageLife).Seconds())))
	}
	for _, pair := range m.UserProperties {
		p.User = append(p.User, packets.User(pair))
	}
	return &packets.Publish{Topic: m.Topic, Payload: m.Payload, Properties: p, PacketID: packetID, QoS: 1}
}

func messageOf(pk *packets.Publish) protocol.Message {
	p := pk.Properties
	m := protocol.Message{
		Topic: pk.Topic, Payload: pk.Payload, ContentType: p.ContentType, ResponseTopic: p.ResponseTopic, CorrelationData: p.CorrelationData,
		IsText: p.PayloadFormat != nil && *p.PayloadFormat == 1,
	}
	if p.MessageExpiry != nil {
		m.Life = time.Duration(*p.MessageExpiry) * time.Second
	}
	for _, pair := range p.User {
		m.UserProperties = append(m.UserProperties, protocol.UserProperty(pair))
	}
	return m
}

// encode gives bytes that share no memory with the packet, whose owner may stop waiting before they are written.
func encode(pk packets.Packet) ([]byte, error) {
	var b bytes.Buffer
	_, err := pk.WriteTo(&b)
	return b.Bytes(), err
}

// refusalIn is nil if none of the codes is a refusal. A broker's reason string is "REASON: message".
func refusalIn(p *packets.Properties, codes ...byte) error {
	for _, code := range codes {
		if code < firstRefusal {
			continue
		}
		name, message, _ := strings.Cut(p.ReasonString, ": ")
		if reason := protocol.Reason(name); reason.Kind().Reason == reason {
			return protocol.Errorf(reason, "%s", message)
		}
		return fmt.Errorf("MQTT code %#x, %s", code, protocol.Quote(p.ReasonString))
	}
	return nil
}

func causeOf(pk *packets.Disconnect) error {
	if pk.ReasonCode == packets.DisconnectSessionTakenOver {
		return ErrTakenOver
	}
	if err := refusalIn(pk.Properties, pk.ReasonCode); err != nil {
		return err
	}
	return errors.New("the broker ended the connection")
}
