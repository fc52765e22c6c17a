package broker_test

import (
	"bufio"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/replica"
)

const benchPayloadBytes = 256

// route connects a publisher to one follower of three replicas, and a subscriber to the other.
func route(b *testing.B) (c center, n node, sender, receiver *wire) {
	c = start(b, 3)
	n = c.enrol()
	leader := c.Leader()
	return c, n, c.connect((leader+1)%3, v5, n.token), c.listen((leader+2)%3, v5, n)
}

// BenchmarkDurableMessages counts messages that are committed, delivered and acknowledged, with so many on their way at once.
func BenchmarkDurableMessages(b *testing.B) {
	_, n, sender, receiver := route(b)
	payload := strings.Repeat("x", benchPayloadBytes)
	for _, inFlight := range []int{1, 1000} {
		b.Run(fmt.Sprint("inFlight=", inFlight), func(b *testing.B) {
			sender.t, receiver.t = b, b
			for i := range b.N + inFlight {
				if i >= inFlight {
					sender.accepted()
					receiver.receive(payload)
				}
				if i < b.N {
					sender.post(n.inbox, payload)
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
		})
	}
}

// BenchmarkDeliveryLatency times one message after another, from the publisher's write to the subscriber's read.
func BenchmarkDeliveryLatency(b *testing.B) {
	c, n, sender, receiver := route(b)
	group, payload := c.group(n), strings.Repeat("x", benchPayloadBytes)
	equal(b, "the granted QoS", receiver.subscribe(group, 0), 0)
	for _, kind := range []struct{ name, topic string }{{"inbox", n.inbox}, {"group", group}} {
		b.Run(kind.name, func(b *testing.B) {
			sender.t, receiver.t = b, b
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				sender.post(kind.topic, payload)
				receiver.receive(payload)
				took = append(took, time.Since(began))
				sender.accepted()
			}
			slices.Sort(took)
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

// BenchmarkIdleConnections reports the live heap and stacks that 5,000 subscribed connections add, the
// clients' bare sockets included. What it times is a ping among them.
func BenchmarkIdleConnections(b *testing.B) {
	const connections = 5000
	c := start(b, 1, func(cfg *replica.Config) { cfg.MQTTLimits.Connections = connections + 1 })
	n := c.enrol()
	group, before := c.group(n), liveBytes()
	w := &wire{t: b, version: v5, in: bufio.NewReader(nil)}
	for range connections {
		socket, err := net.DialTimeout("tcp", c.Replicas[0].MQTTAddr(), patience)
		if err != nil {
			b.Fatalf("%v (this needs %d file descriptors)", err, 2*connections+100)
		}
		b.Cleanup(func() { _ = socket.Close() })
		w.socket = socket.(*net.TCPConn)
		w.in.Reset(socket)
		w.send(connectPacket(n.token), filterPacket(packets.Subscribe, group, 0))
		equal(b, "logging in", w.expect(packets.Connack).ReasonCode, 0)
		equal(b, "subscribing", w.expect(packets.Suback).ReasonCodes[0], 0)
	}
	grown := float64(liveBytes() - before)
	for b.Loop() {
		w.ping()
	}
	b.ReportMetric(grown/mebibyte, "MiB")
	b.ReportMetric(grown/connections, "B/connection")
}
