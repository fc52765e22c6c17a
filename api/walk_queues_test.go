package api_test

import (
	"net"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

// queue leaves the host's inbox held and with a message in it, and makes a dead letter.
func (w *tour) queue(code string) {
	w.t.Helper()
	host := w.host
	w.join(code, tree{"instance": "dead"})
	w.host = host
	conn, err := net.Dial("tcp", strings.TrimPrefix(see(w, protocol.RouteBrokers, nil).URLs[0], "mqtt://"))
	if err != nil || conn.SetDeadline(time.Now().Add(time.Minute)) != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = conn.Close() })
	session := strings.TrimPrefix(host.header.Get("Authorization"), "Bearer ")
	own := protocol.NodeTopics(walkNode).Inbox
	for _, p := range []packets.Packet{
		&packets.Connect{ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: walkID, PasswordFlag: true, Password: []byte(session)},
		&packets.Publish{PacketID: 1, QoS: 1, Topic: protocol.NodeTopics(walkNode + "~dead").Inbox, Payload: []byte(walkID)},
		&packets.Publish{PacketID: 2, QoS: 1, Topic: own, Payload: []byte(walkID)},
		&packets.Subscribe{PacketID: 3, Subscriptions: []packets.SubOptions{{Topic: own, QoS: 1}}},
	} {
		if _, err := p.WriteTo(conn); err != nil {
			w.t.Fatal(err)
		}
		if _, err := packets.ReadPacket(conn); err != nil {
			w.t.Fatal(err)
		}
	}
	see(w, protocol.RouteEvictNode, tree{"nodeId": walkNode + "~dead"})
}
