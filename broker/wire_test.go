package broker_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

// wire is a client that does nothing unasked, so that tests see every packet.
type wire struct {
	t       testing.TB
	socket  *net.TCPConn
	in      *bufio.Reader
	version byte
	lastID  uint16
}

func (c center) dial(replica int, version byte) *wire {
	c.t.Helper()
	socket, err := net.DialTimeout("tcp", c.Replicas[replica].MQTTAddr(), patience)
	check(c.t, err)
	c.t.Cleanup(func() { _ = socket.Close() })
	return &wire{t: c.t, socket: socket.(*net.TCPConn), in: bufio.NewReader(socket), version: version}
}

func (c center) connect(replica int, version byte, token string, tune ...func(*packets.Packet)) *wire {
	c.t.Helper()
	w := c.dial(replica, version)
	if ack := w.logIn(token, tune...); ack.ReasonCode != 0 {
		c.t.Fatalf("the connection was refused with %#x %s", ack.ReasonCode, ack.Properties.ReasonString)
	}
	return w
}

// listen connects a node and subscribes to its inbox.
func (c center) listen(replica int, version byte, n node, tune ...func(*packets.Packet)) *wire {
	c.t.Helper()
	w := c.connect(replica, version, n.token, tune...)
	equal(c.t, "the granted QoS", w.subscribe(n.inbox, 1), 1)
	return w
}

func connectPacket(token string) packets.Packet {
	return packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Connect}, Connect: packets.ConnectParams{
		ProtocolName: []byte("MQTT"), Clean: true, UsernameFlag: true, Username: []byte("anyone"), PasswordFlag: token != "", Password: []byte(token),
	}}
}

func publishPacket(topic, payload string, qos byte, id uint16) packets.Packet {
	return packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: qos}, TopicName: topic, Payload: []byte(payload), PacketID: id}
}

func filterPacket(kind byte, filter string, qos byte) packets.Packet {
	return packets.Packet{FixedHeader: packets.FixedHeader{Type: kind, Qos: 1}, PacketID: 1, Filters: packets.Subscriptions{{Filter: filter, Qos: qos}}}
}

func barePacket(kind byte, id uint16) packets.Packet {
	pk := packets.Packet{FixedHeader: packets.FixedHeader{Type: kind}, PacketID: id}
	if kind == packets.Pubrel {
		pk.FixedHeader.Qos = 1
	}
	return pk
}

func encode(version byte, all ...packets.Packet) []byte {
	var out bytes.Buffer
	for _, pk := range all {
		pk.ProtocolVersion, pk.Mods.AllowResponseInfo = version, true
		encoder := pk.PingreqEncode
		switch pk.FixedHeader.Type {
		case packets.Connect:
			encoder = pk.ConnectEncode
		case packets.Publish:
			encoder = pk.PublishEncode
		case packets.Puback, packets.Pubrel:
			encoder = pk.PubackEncode
		case packets.Subscribe:
			encoder = pk.SubscribeEncode
		case packets.Unsubscribe:
			encoder = pk.UnsubscribeEncode
		}
		if err := encoder(&out); err != nil {
			panic(err)
		}
	}
	return out.Bytes()
}

func (w *wire) write(data []byte) {
	w.t.Helper()
	_ = w.socket.SetWriteDeadline(time.Now().Add(patience))
	_, err := w.socket.Write(data)
	check(w.t, err)
}

func (w *wire) send(all ...packets.Packet) {
	w.t.Helper()
	w.write(encode(w.version, all...))
}

func (w *wire) read() (pk packets.Packet, err error) {
	_ = w.socket.SetReadDeadline(time.Now().Add(patience))
	first, err := w.in.ReadByte()
	if err != nil {
		return pk, err
	}
	if pk.FixedHeader.Remaining, _, err = packets.DecodeLength(w.in); err != nil {
		return pk, err
	}
	body := make([]byte, pk.FixedHeader.Remaining)
	if _, err = io.ReadFull(w.in, body); err != nil {
		return pk, err
	}
	pk.ProtocolVersion, err = w.version, pk.FixedHeader.Decode(first)
	decoder := pk.PingrespDecode
	switch pk.FixedHeader.Type {
	case packets.Connack:
		decoder = pk.ConnackDecode
	case packets.Publish:
		decoder = pk.PublishDecode
	case packets.Puback, packets.Pubrec, packets.Pubcomp:
		decoder = pk.PubackDecode
	case packets.Suback:
		decoder = pk.SubackDecode
	case packets.Unsuback:
		decoder = pk.UnsubackDecode
	case packets.Disconnect:
		decoder = pk.DisconnectDecode
	}
	err = errors.Join(err, decoder(body))
	return pk, err
}

func (w *wire) expect(kind byte) packets.Packet {
	w.t.Helper()
	pk, err := w.read()
	if err != nil || pk.FixedHeader.Type != kind {
		w.t.Fatalf("got %s %#x %q %.40q (%v), want %s",
			packets.PacketNames[pk.FixedHeader.Type], pk.ReasonCode, pk.Properties.ReasonString, pk.Payload, err, packets.PacketNames[kind])
	}
	return pk
}

func tuned(pk packets.Packet, tune []func(*packets.Packet)) packets.Packet {
	for _, change := range tune {
		change(&pk)
	}
	return pk
}

func (w *wire) logIn(token string, tune ...func(*packets.Packet)) packets.Packet {
	w.t.Helper()
	w.send(tuned(connectPacket(token), tune))
	return w.expect(packets.Connack)
}

func (w *wire) subscribe(filter string, qos byte) (code byte) {
	w.t.Helper()
	w.send(filterPacket(packets.Subscribe, filter, qos))
	return w.expect(packets.Suback).ReasonCodes[0]
}

func (w *wire) nextID() uint16 {
	w.lastID = w.lastID%65535 + 1
	return w.lastID
}

// post publishes at QoS 1 without waiting.
func (w *wire) post(topic, payload string, tune ...func(*packets.Packet)) {
	w.t.Helper()
	w.send(tuned(publishPacket(topic, payload, 1, w.nextID()), tune))
}

func (w *wire) accepted() {
	w.t.Helper()
	if ack := w.expect(packets.Puback); ack.ReasonCode != 0 {
		w.t.Fatalf("the publish was refused with %#x %s", ack.ReasonCode, ack.Properties.ReasonString)
	}
}

func (w *wire) publish(topic, payload string, tune ...func(*packets.Packet)) {
	w.t.Helper()
	w.post(topic, payload, tune...)
	w.accepted()
}

// publishNumbers sends the numbers from first to before end, a window at a time.
func (w *wire) publishNumbers(topic string, first, end int) {
	w.t.Helper()
	for first < end {
		var batch []packets.Packet
		for ; first < end && len(batch) < 1024; first++ {
			batch = append(batch, publishPacket(topic, strconv.Itoa(first), 1, w.nextID()))
		}
		w.send(batch...)
		for range batch {
			w.accepted()
		}
	}
}

// refused expects the answer to a publish: a reason code in version 5, and the end of the connection in 3.1.1.
func (w *wire) refused(code byte, reason protocol.Reason) {
	w.t.Helper()
	if w.version == v3 {
		w.closed()
		return
	}
	ack := w.expect(packets.Puback)
	prefix, message, _ := strings.Cut(ack.Properties.ReasonString, ": ")
	if ack.ReasonCode != code || prefix != string(reason) || message == "" || strings.Contains(message, prefix) {
		w.t.Fatalf("got %#x %q, want %#x and %s with a message", ack.ReasonCode, ack.Properties.ReasonString, code, reason)
	}
}

// receive expects a message, and acknowledges it if it has QoS 1.
func (w *wire) receive(payload string) packets.Packet {
	w.t.Helper()
	pk := w.expect(packets.Publish)
	equal(w.t, "the payload", string(pk.Payload), payload)
	if pk.FixedHeader.Qos > 0 {
		w.send(barePacket(packets.Puback, pk.PacketID))
	}
	return pk
}

func (w *wire) receiveNumbers(first, end int) {
	w.t.Helper()
	for i := first; i < end; i++ {
		w.receive(strconv.Itoa(i))
	}
}

// ping shows that the connection is open, and that no other packet was on its way.
func (w *wire) ping() {
	w.t.Helper()
	w.send(barePacket(packets.Pingreq, 0))
	w.expect(packets.Pingresp)
}

// disconnected expects the end of the connection, after a DISCONNECT in version 5.
func (w *wire) disconnected(code byte) {
	w.t.Helper()
	if w.version == v5 {
		equal(w.t, "the code of the DISCONNECT", w.expect(packets.Disconnect).ReasonCode, code)
	}
	w.closed()
}

func (w *wire) closed() {
	w.t.Helper()
	if pk, err := w.read(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		w.t.Fatalf("got %s (%v), want the connection closed", packets.PacketNames[pk.FixedHeader.Type], err)
	}
}
