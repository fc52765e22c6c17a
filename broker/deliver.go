package broker

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// maxFilters bounds the work of one SUBSCRIBE, in which each refusal may wait for the leader.
const maxFilters = 64

// pump is the state of a connection's deliveries, which all go through one goroutine.
type pump struct {
	// subscribing is held until the SUBACK is written, so that no message comes before it.
	subscribing sync.Mutex

	mu       sync.Mutex
	granted  map[string]byte  // the QoS of each of the node's topics
	inFlight map[uint16]int64 // the Seq of each packet id, or 0 for a call; nil until the pump runs
	lastID   uint16
}

func (c *conn) subscribe(pk *packets.Packet) error {
	if code := pk.SubscribeValidate(); code != packets.CodeSuccess {
		return code
	}
	if len(pk.Filters) > maxFilters {
		return packets.Code{Code: packets.ErrQuotaExceeded.Code, Reason: "a SUBSCRIBE has too many filters"}
	}
	c.pump.subscribing.Lock()
	defer c.pump.subscribing.Unlock()
	ack := packets.Packet{PacketID: pk.PacketID}
	for _, f := range pk.Filters {
		durable, err := c.link.Subscribe(strings.Clone(f.Filter), f.NoLocal) // or it would keep the packet in memory
		var granted byte
		switch reason := protocol.ReasonOf(err); {
		case err == nil && durable:
			granted = min(f.Qos, 1)
		case reason == protocol.Forbidden || reason == protocol.QuotaExceeded:
			granted, ack.Properties.ReasonString = subackCode(err, c.isV5()), refusalCode(err).Reason
		case err != nil: // stock clients connect again, but do not subscribe again
			return err
		}
		if ack.ReasonCodes = append(ack.ReasonCodes, granted); err == nil {
			c.startPump(f.Filter, granted)
		}
	}
	c.answer(packets.Suback, ack)
	return nil
}

func (c *conn) unsubscribe(pk *packets.Packet) error {
	if code := pk.UnsubscribeValidate(); code != packets.CodeSuccess {
		return code
	}
	ack := packets.Packet{PacketID: pk.PacketID}
	for _, f := range pk.Filters {
		code := packets.CodeNoSubscriptionExisted
		if c.link.Unsubscribe(f.Filter) {
			code = packets.CodeSuccess
		}
		ack.ReasonCodes = append(ack.ReasonCodes, code.Code)
	}
	c.answer(packets.Unsuback, ack)
	return nil
}

func (c *conn) startPump(filter string, granted byte) {
	p := &c.pump
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inFlight == nil {
		p.inFlight, p.granted = map[uint16]int64{}, map[string]byte{}
		c.tasks.Go(c.deliverAll)
	}
	if protocol.ParseTopic(filter).NodeID != "" {
		p.granted[strings.Clone(filter)] = granted
	}
}

func (c *conn) deliverAll() {
	for {
		select {
		case <-c.link.Ready():
		case <-c.life.Done():
			return
		}
		for more := true; more && c.life.Err() == nil; {
			more = c.deliverNext()
		}
	}
}

// deliverNext reports whether there was anything to deliver.
func (c *conn) deliverNext() bool {
	d, packetID, ok := c.next()
	if !ok {
		return false
	}
	switch err := c.writePublish(packetOf(&d.Message, packetID)); {
	case errors.Is(err, packets.ErrPacketTooLarge):
		c.pump.land(packetID)
		c.link.DropTooLarge(&d)
	case err == nil && packetID == 0:
		c.link.Acknowledge(d.Seq)
	}
	return true
}

// next gives a packet id to a delivery that the client must acknowledge.
func (c *conn) next() (d service.Delivery, packetID uint16, ok bool) {
	p := &c.pump
	p.subscribing.Lock()
	defer p.subscribing.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	room := min(window, int(cmp.Or(c.client.Properties.Props.ReceiveMaximum, window)))
	if d, ok = c.link.Next(len(p.inFlight) < room); p.granted[d.Topic] == 0 {
		return d, 0, ok
	}
	for taken := true; taken || p.lastID == 0; {
		p.lastID++
		_, taken = p.inFlight[p.lastID]
	}
	p.inFlight[p.lastID] = d.Seq
	return d, p.lastID, true
}

// land frees a packet id, and gives its Seq, or 0.
func (p *pump) land(packetID uint16) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer delete(p.inFlight, packetID)
	return p.inFlight[packetID]
}

func (c *conn) takePuback(packetID uint16) {
	c.link.Acknowledge(c.pump.land(packetID))
	c.link.Nudge()
}

// writePublish sends a message whole or not at all. mochi's WritePacket would leave out its
// user properties to make it fit, and for any client that declines problem information.
func (c *conn) writePublish(pk packets.Packet) error {
	pk.ProtocolVersion, pk.Mods.AllowResponseInfo = c.client.Properties.ProtocolVersion, true
	var encoded bytes.Buffer
	if err := pk.PublishEncode(&encoded); err != nil {
		return c.wrote(err)
	}
	if most := c.client.Properties.Props.MaximumPacketSize; most > 0 && uint32(encoded.Len()) > most {
		return packets.ErrPacketTooLarge
	}
	_, err := c.client.Net.Conn.Write(encoded.Bytes()) // in one call, so that no acknowledgement can split it
	return c.wrote(err)
}

func packetOf(m *protocol.Message, packetID uint16) packets.Packet {
	pk := packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: byte(min(packetID, 1))},
		PacketID:    packetID, TopicName: m.Topic, Payload: m.Payload,
		Properties: packets.Properties{
			ContentType: m.ContentType, ResponseTopic: m.ResponseTopic, CorrelationData: m.CorrelationData,
			PayloadFormat: 1, PayloadFormatFlag: m.IsText, MessageExpiryInterval: uint32(m.Life / time.Second),
		},
	}
	for _, pair := range m.UserProperties {
		pk.Properties.User = append(pk.Properties.User, packets.UserProperty{Key: pair.Key, Val: pair.Value})
	}
	return pk
}
