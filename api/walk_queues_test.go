package api_test

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

// connect gives the host's end of an MQTT connection. It sends a packet, unless that is nil, and reads one.
func (w *tour) connect(clientID string) func(packets.Packet) packets.Packet {
	w.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(see(w, protocol.RouteBrokers, nil).URLs[0], "mqtt://"))
	if err != nil || conn.SetDeadline(time.Now().Add(time.Minute)) != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = conn.Close() })
	exchange := func(p packets.Packet) packets.Packet {
		w.t.Helper()
		if p != nil {
			_, _ = p.WriteTo(conn) // the read reports a failure
		}
		read, err := packets.ReadPacket(conn)
		if err != nil {
			w.t.Fatal(err)
		}
		return read.Content
	}
	session := strings.TrimPrefix(w.host.header.Get("Authorization"), "Bearer ")
	exchange(&packets.Connect{ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: clientID, PasswordFlag: true, Password: []byte(session)})
	return exchange
}

func subscription(topic string) packets.Packet {
	return &packets.Subscribe{PacketID: 1, Subscriptions: []packets.SubOptions{{Topic: topic, QoS: 1}}}
}

func publication(topic, payload string) packets.Packet {
	return &packets.Publish{PacketID: 1, QoS: 1, Topic: topic, Payload: []byte(payload)}
}

// queue leaves the host's inbox held and with a message in it, and makes a dead letter.
func (w *tour) queue(code string) {
	w.t.Helper()
	host, dead := w.host, walkNode+"~dead"
	w.join(code, tree{"instance": "dead"})
	w.host = host
	exchange := w.connect("inbox")
	exchange(publication(protocol.NodeTopics(dead).Inbox, walkID))
	exchange(publication(protocol.NodeTopics(walkNode).Inbox, walkID))
	exchange(subscription(protocol.NodeTopics(walkNode).Inbox))
	see(w, protocol.RouteEvictNode, tree{"nodeId": dead})
}

// call makes calls that succeed and fail, and returns the id of one.
func (w *tour) call() (callID string) {
	w.t.Helper()
	schema := tree{"properties": tree{"old": tree{"type": "string", "deprecated": true}}}
	see(w, protocol.RouteApplySkills, tree{"skills": []any{tree{"skillId": "called", "inputSchema": schema}}, "provide": true})
	exchange, topics := w.connect("calls"), protocol.NodeTopics(walkNode)
	exchange(subscription(topics.Calls))
	var calls []any
	for key, answer := range map[string]string{"good": `"result":1`, "bad": `"error":{"code":"BIZ900","retry":{"maxAttempts":1}}`} {
		request := tree{"skillId": "called", "arguments": tree{"old": walkID}, "idempotencyKey": key}
		callID = see(w, protocol.RouteCall, merged(request, tree{"async": true})).CallID
		exchange(nil)
		exchange(publication(topics.Results, fmt.Sprintf(`{"callId":%q,"attempt":1,"content":[{}],%s}`, callID, answer)))
		see(w, protocol.RouteGetCall, tree{"callId": callID})
		calls = append(calls, request, merged(request, tree{"async": true}))
	}
	see(w, protocol.RouteBatch, tree{"calls": append(calls, tree{"skillId": "called", "arguments": tree{"old": 1}})})
	return callID
}
