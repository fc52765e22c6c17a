//go:build unix

package workload

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

// wire is an MQTT 5 connection that does nothing by itself: no retry, no acknowledgement and no keep-alive.
type wire struct {
	net.Conn
	replica string
	lastID  uint16
}

// connect reaches the actor's replica, and subscribes to the topics. It gives nil if any of that fails.
func (a *actor) connect(clientID, token string, topics ...string) *wire {
	ctx, cancel := context.WithTimeout(context.Background(), impatient)
	defer cancel()
	conn, err := a.Network.Dial(ctx, "tcp", a.replica.Addrs().MQTT)
	if err != nil {
		return nil
	}
	w := &wire{Conn: conn, replica: a.replica.ID}
	w.allow(impatient)
	w.send(&packets.Connect{ProtocolName: "MQTT", ProtocolVersion: 5, CleanStart: true, ClientID: clientID, PasswordFlag: true, Password: []byte(token)})
	ack, err := next[*packets.Connack](w)
	ok := err == nil && ack.ReasonCode == packets.ConnackSuccess
	for _, topic := range topics {
		w.send(&packets.Subscribe{PacketID: w.newID(), Subscriptions: []packets.SubOptions{{Topic: topic, QoS: 1}}})
		granted, err := next[*packets.Suback](w)
		ok = ok && err == nil && granted.Reasons[0] == packets.SubackGrantedQoS1
	}
	if !ok {
		w.hangUp()
		return nil
	}
	return w
}

// allow sets the time for all that follows. On a closed connection, the next read reports that.
func (w *wire) allow(d time.Duration) { _ = w.SetDeadline(time.Now().Add(d)) }

// send leaves it to the next read to report a failure.
func (w *wire) send(p packets.Packet) { _, _ = p.WriteTo(w.Conn) }

func (w *wire) newID() uint16 {
	w.lastID = w.lastID%(1<<16-1) + 1
	return w.lastID
}

func (w *wire) publish(topic, payload string) (id uint16) {
	w.send(&packets.Publish{Topic: topic, QoS: 1, PacketID: w.newID(), Payload: []byte(payload)})
	return w.lastID
}

func (w *wire) hangUp() {
	if w != nil {
		_ = w.Close()
	}
}

var errOtherPacket = errors.New("another kind of packet came")

// next reads a packet, which must be a P.
func next[P packets.Packet](w *wire) (p P, err error) {
	read, err := packets.ReadPacket(w.Conn)
	if err != nil {
		return p, err
	}
	p, ok := read.Content.(P)
	if !ok {
		return p, errOtherPacket
	}
	return p, nil
}

// refusal is empty for a publish that was accepted.
func refusal(ack *packets.Puback) protocol.Reason {
	if ack.ReasonCode < packets.PubackUnspecifiedError {
		return ""
	}
	reason, _, _ := strings.Cut(ack.Properties.ReasonString+":", ":")
	return protocol.Reason(fmt.Sprintf("%#x %s", ack.ReasonCode, reason))
}
