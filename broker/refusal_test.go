package broker_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

func TestRefusedPublish(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	nowhere := protocol.NodeTopics("absent-1").Inbox
	c.run("lets nothing overtake it in 3.1.1", func(t *testing.T, c center) {
		for _, topic := range []string{nowhere, "denied"} {
			n := c.enrol()
			w := c.connect(0, v3, n.token)
			w.send(publishPacket(n.inbox, "before", 1, 1), publishPacket(topic, "", 1, 2), publishPacket(n.inbox, "after", 1, 3))
			w.accepted()
			w.closed()
			equal(t, "the depth", c.inbox(n).Depth, 1)
		}
	})
	c.run("spares its neighbours in 5, whatever their QoS", func(_ *testing.T, c center) {
		n := c.enrol()
		w := c.connect(0, v5, n.token)
		w.send(publishPacket(n.inbox, "0", 0, 0), publishPacket(nowhere, "", 1, 1), publishPacket(n.inbox, "1", 0, 0),
			publishPacket("denied", "", 1, 2), publishPacket(n.inbox, "2", 1, 3))
		w.refused(0x90, protocol.NotFound)
		w.refused(0x87, protocol.Forbidden)
		w.accepted()
		c.listen(0, v5, n).receiveNumbers(0, 3)
	})
	c.inBothVersions("closes the connection at QoS 0", func(_ *testing.T, c center, version byte) {
		w := c.connect(0, version, c.Credentials.AppToken)
		w.send(publishPacket(nowhere, "", 0, 0))
		w.disconnected(0x90)
	})
	c.run("has a code even if its text does not fit the client", func(t *testing.T, c center) {
		for size := uint32(40); size < 80; size++ {
			w := c.connect(0, v5, c.Credentials.AppToken, func(pk *packets.Packet) {
				pk.Connect.ClientIdentifier, pk.Properties.MaximumPacketSize = c.unique("small"), size
			})
			w.post("denied", "")
			equal(t, "the code", w.expect(packets.Puback).ReasonCode, 0x87)
		}
	})
	c.run("is one with too many user properties", func(_ *testing.T, c center) {
		n := c.enrol()
		w := c.connect(0, v5, n.token)
		w.publish(n.inbox, "", func(pk *packets.Packet) { pk.Properties.User = make([]packets.UserProperty, 256) })
		w.post(n.inbox, "", func(pk *packets.Packet) { pk.Properties.User = make([]packets.UserProperty, 200_000) })
		w.refused(0x83, protocol.TooLarge)
	})
}

func TestBadPacketCostsOnlyItsOwnConnection(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.enrol()
	bystander := c.listen(0, v5, n)
	for _, version := range []byte{v3, v5} {
		publish := func(change func(*packets.Packet)) []byte {
			pk := publishPacket(n.inbox, "bad", 1, 1)
			change(&pk)
			return encode(version, pk)
		}
		truncated := encode(version, filterPacket(packets.Subscribe, n.inbox, 1))
		truncated[1]--
		type row struct {
			name   string
			packet []byte
			code   byte
		}
		rows := []row{
			{"a truncated SUBSCRIBE", truncated[:len(truncated)-1], 0x81},
			{"a length of 256 MiB", []byte{0x30, 0xff, 0xff, 0xff, 0x7f}, 0x95},
			{"a second CONNECT", encode(version, connectPacket(n.token)), 0x82},
			{"a packet of no type", []byte{0, 0}, 0x81},
			{"a retained message", publish(func(pk *packets.Packet) { pk.FixedHeader.Retain = true }), 0x9A},
		}
		if version == v5 {
			wild := bytes.Replace(publish(func(pk *packets.Packet) { pk.Properties.ResponseTopic = "reply/x" }), []byte("reply/x"), []byte("reply/#"), 1)
			alias := publish(func(pk *packets.Packet) { pk.Properties.TopicAlias, pk.Properties.TopicAliasFlag = 1, true })
			rows = append(rows, row{"a wildcard in the response topic", wild, 0x82}, row{"a topic alias", alias, 0x94})
		}
		for _, r := range rows {
			t.Log(r.name, "in version", version)
			w := c.connect(0, version, n.token)
			w.write(r.packet)
			w.disconnected(r.code)
		}
	}
	c.connect(0, v5, n.token).publish(n.inbox, "good")
	bystander.receive("good")
}

func TestConnectIsRefused(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.inBothVersions("with a will", func(t *testing.T, c center, version byte) {
		n, w := c.enrol(), c.dial(0, version)
		ack := w.logIn(n.token, func(pk *packets.Packet) {
			pk.Connect.WillFlag, pk.Connect.WillTopic, pk.Connect.WillPayload = true, n.inbox, []byte("will")
		})
		equal(t, "the code", ack.ReasonCode, map[byte]byte{v3: 5, v5: 0x87}[version])
		w.closed()
		equal(t, "the depth", c.inbox(n).Depth, 0)
	})
	c.run("in an unknown version", func(t *testing.T, c center) {
		equal(t, "the code", c.dial(0, 6).logIn(c.Credentials.AppToken).ReasonCode, 1)
	})
	c.run("if it is huge, or is not first", func(_ *testing.T, c center) {
		for _, first := range [][]byte{{0x10, 0xff, 0xff, 0xff, 0x7f}, encode(v3, filterPacket(packets.Subscribe, protocol.AllGroups, 0))} {
			w := c.dial(0, v3)
			w.write(first)
			w.closed()
		}
	})
}

func TestSilentClientsAreClosed(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.MQTTLimits.ConnectTimeout = time.Second })
	idle, stranger := c.connect(0, v5, c.Credentials.AppToken), c.dial(0, v5)
	c.connect(0, v5, c.Credentials.AppToken, func(pk *packets.Packet) { pk.Connect.Keepalive = 1 }).disconnected(0x8D)
	stranger.closed()
	idle.ping()
}

func TestStrangersCannotCrowdOutClients(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.MQTTLimits.Connections, cfg.MQTTLimits.ConnectTimeout = 2, time.Hour })
	first, stranger := c.connect(0, v5, c.Credentials.AppToken), c.dial(0, v5)
	second := c.connect(0, v5, c.Credentials.AppToken)
	stranger.closed()
	c.dial(0, v5).closed()
	first.ping()
	second.ping()
}
