package broker_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestInbox(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.inBothVersions("keeps to its window", keepsToItsWindow)
	c.inBothVersions("is emptied by a QoS 0 subscription", isEmptiedByQoS0)
	c.inBothVersions("keeps the packet ids of the two directions apart", keepsPacketIDsApart)
	c.inBothVersions("takes every QoS", takesEveryQoS)
	c.inBothVersions("waits after an unsubscribe", waitsAfterUnsubscribe)
	c.run("keeps to the receive maximum", keepsToReceiveMaximum)
	c.run("makes a dead letter of what expires", dropsWhatExpires)
	c.run("makes a dead letter of what is deleted", dropsWhatIsDeleted)
	c.run("makes a dead letter of what is too large to deliver whole", dropsWhatIsTooLarge)
}

func keepsToItsWindow(t *testing.T, c center, version byte) {
	const window, total = 1024, 2000
	n := c.enrol()
	c.connect(0, version, n.token).publishNumbers(n.inbox, 0, total)
	w := c.listen(0, version, n)
	var acks []packets.Packet
	for i := range window {
		pk := w.expect(packets.Publish)
		equal(t, "the payload", string(pk.Payload), strconv.Itoa(i))
		acks = append(acks, barePacket(packets.Puback, pk.PacketID))
	}
	equal(t, "the depth before any acknowledgement", c.inbox(n).Depth, total)
	w.ping()
	w.send(acks[1:]...)
	w.receiveNumbers(window, total)
	c.awaitDepth(n, 1)
	c.listen(0, version, n).receive("0")
}

func keepsToReceiveMaximum(t *testing.T, c center) {
	n := c.enrol()
	c.connect(0, v5, n.token).publishNumbers(n.inbox, 0, 50)
	w := c.listen(0, v5, n, func(pk *packets.Packet) { pk.Properties.ReceiveMaximum = 1 })
	for i := range 50 {
		pk := w.expect(packets.Publish)
		equal(t, "the payload", string(pk.Payload), strconv.Itoa(i))
		w.send(barePacket(packets.Puback, pk.PacketID+1000)) // acknowledges nothing
		w.ping()
		w.send(barePacket(packets.Puback, pk.PacketID))
	}
	c.awaitDepth(n, 0)
}

func isEmptiedByQoS0(t *testing.T, c center, version byte) {
	n := c.enrol()
	c.connect(0, version, n.token).publishNumbers(n.inbox, 0, 1500)
	w := c.connect(0, version, n.token)
	equal(t, "the granted QoS", w.subscribe(n.inbox, 0), 0)
	equal(t, "the QoS", w.receive("0").FixedHeader.Qos, 0)
	w.receiveNumbers(1, 1500)
	c.awaitDepth(n, 0)
}

func keepsPacketIDsApart(t *testing.T, c center, version byte) {
	n, other := c.enrol(), c.enrol()
	c.connect(0, version, other.token).publish(n.inbox, "in")
	w := c.listen(0, version, n)
	id := w.expect(packets.Publish).PacketID
	w.publish(other.inbox, "out", func(pk *packets.Packet) { pk.PacketID = id })
	equal(t, "the depth of the other inbox", c.inbox(other).Depth, 1)
	equal(t, "the depth of its own", c.inbox(n).Depth, 1)
	w.send(barePacket(packets.Puback, id))
	c.awaitDepth(n, 0)
}

func takesEveryQoS(t *testing.T, c center, version byte) {
	n := c.enrol()
	w := c.connect(0, version, n.token)
	w.send(publishPacket(n.inbox, "0", 2, 7))
	equal(t, "the id of the PUBREC", w.expect(packets.Pubrec).PacketID, 7)
	w.send(barePacket(packets.Pubrel, 7))
	equal(t, "the id of the PUBCOMP", w.expect(packets.Pubcomp).PacketID, 7)
	w.send(publishPacket(n.inbox, "1", 0, 0), barePacket(packets.Disconnect, 0))
	w.closed()

	w = c.connect(0, version, n.token)
	equal(t, "the granted QoS", w.subscribe(n.inbox, 2), 1)
	equal(t, "the QoS", w.receive("0").FixedHeader.Qos, 1)
	w.receive("1")
}

func waitsAfterUnsubscribe(t *testing.T, c center, version byte) {
	n := c.enrol()
	w := c.listen(0, version, n)
	w.send(filterPacket(packets.Unsubscribe, n.inbox, 0))
	w.expect(packets.Unsuback)
	w.publish(n.inbox, "later")
	replicatest.Eventually(t, "the inbox to be released", func() bool { return c.inbox(n).Holder == nil })
	equal(t, "the granted QoS", w.subscribe(n.inbox, 1), 1)
	w.receive("later")
}

func dropsWhatExpires(t *testing.T, c center) {
	n, sender := c.enrol(), c.enrol()
	w := c.connect(0, v5, sender.token)
	w.publish(n.inbox, "brief", func(pk *packets.Packet) { pk.Properties.MessageExpiryInterval = 1 })
	w.publish(n.inbox, "lasting", func(pk *packets.Packet) { pk.Properties.MessageExpiryInterval = 1<<32 - 1 })
	dead := c.awaitDeadLetter(n, protocol.FateExpired)
	equal(t, "the publisher", dead.Publisher, sender.id)
	equal(t, "the size", dead.Bytes, int64(len("brief")))
	if left := c.listen(0, v5, n).receive("lasting").Properties.MessageExpiryInterval; left > 3600 || left < 3000 {
		t.Errorf("the message has %d s left, want nearly an hour", left)
	}
}

func dropsWhatIsDeleted(t *testing.T, c center) {
	n := c.enrol()
	c.connect(0, v5, n.token).publish(n.inbox, "unread")
	c.do("", "DELETE admin/nodes/"+n.id, "")
	c.awaitDeadLetter(n, protocol.FateNodeDeleted)
	equal(t, "the depth", c.inbox(n).Depth, 0)
}

func dropsWhatIsTooLarge(_ *testing.T, c center) {
	large := strings.Repeat("x", 300)
	for _, enlarge := range []func(*packets.Packet){
		func(pk *packets.Packet) { pk.Payload = []byte(large) },
		func(pk *packets.Packet) { pk.Properties.User = []packets.UserProperty{{Key: "k", Val: large}} },
	} {
		n := c.enrol()
		sender := c.connect(0, v5, n.token)
		sender.publish(n.inbox, "large", enlarge)
		sender.publish(n.inbox, "small")
		c.listen(0, v5, n, func(pk *packets.Packet) { pk.Properties.MaximumPacketSize, pk.Properties.ReceiveMaximum = 200, 1 }).receive("small")
		c.awaitDeadLetter(n, protocol.FateTooLarge)
	}
}

func propertiesTravel(t *testing.T, c center) {
	sent := packets.Properties{
		ContentType: "text/plain", ResponseTopic: "reply/here", CorrelationData: []byte{0, 255}, PayloadFormat: 1, PayloadFormatFlag: true,
		User: []packets.UserProperty{{Key: "k", Val: "2"}, {Key: "k", Val: "1"}, {}},
	}
	// A client that wants no properties on acknowledgements must still get those of a message.
	for _, problemInfo := range []byte{1, 0} {
		n := c.enrol()
		group := c.group(n)
		w := c.listen(1, v5, n, func(pk *packets.Packet) {
			pk.Properties.RequestProblemInfo, pk.Properties.RequestProblemInfoFlag = problemInfo, true
		})
		equal(t, "the granted QoS", w.subscribe(group, 1), 0)
		for _, topic := range []string{n.inbox, group} {
			c.connect(0, v5, n.token).publish(topic, "hello", func(pk *packets.Packet) { pk.Properties = sent })
			got := w.receive("hello")
			got.Properties.MessageExpiryInterval = 0
			equal(t, "the topic", got.TopicName, topic)
			equal(t, "the properties", fmt.Sprint(got.Properties), fmt.Sprint(sent))
		}
	}
}

func largestPayloadTravels(t *testing.T, c center, version byte) {
	n, payload := c.enrol(), strings.Repeat("\x00\xff", protocol.MaxPayloadBytes/2)
	group, w, sender := c.group(n), c.listen(2, version, n), c.connect(1, v3+v5-version, n.token)
	equal(t, "the granted QoS", w.subscribe(group, 0), 0)
	for _, topic := range []string{n.inbox, group} {
		sender.publish(topic, payload)
		equal(t, "the payload is whole", string(w.expect(packets.Publish).Payload) == payload, true)
	}
	sender.post(n.inbox, payload+"x")
	sender.refused(0x83, protocol.TooLarge)
}
