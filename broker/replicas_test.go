package broker_test

import (
	"strconv"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestReplicasActAsOneBroker(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	c.run("a subscriber that moves 100 times loses nothing", movingSubscriberLosesNothing)
	c.run("properties travel", propertiesTravel)
	c.inBothVersions("the largest payload travels", largestPayloadTravels)
	c.inBothVersions("the newest subscriber takes over", newestSubscriberTakesOver)
	c.inBothVersions("revocation closes connections", revocationClosesConnectionsOnEveryReplica)
	c.inBothVersions("a multicast reaches everyone in order", multicastReachesEveryoneInOrder)
	c.inBothVersions("the wildcard gives only permitted groups", wildcardGivesOnlyPermittedGroups)
	c.run("a publisher can decline its own multicasts", publisherCanDeclineItsOwn)
	c.run("mosquitto", mosquittoExchangesMessages)
}

// This is the fault of EMQX issue 6393. Every other connection is left for the next to take over.
func movingSubscriberLosesNothing(t *testing.T, c center) {
	const moves, each = 100, 20
	n := c.enrol()
	sender, next := c.connect(0, v5, n.token), 0
	for move := range moves {
		for i := range each {
			sender.post(n.inbox, strconv.Itoa(move*each+i))
		}
		w := c.listen(move%3, byte(v3+move/2%2), n)
		until := move*each + each/2
		if move == moves-1 {
			until = moves * each
		}
		for next < until {
			pk := w.expect(packets.Publish)
			number, err := strconv.Atoi(string(pk.Payload))
			if err != nil || number > next {
				t.Fatalf("after %d moves got %q, want at most %d", move, pk.Payload, next)
			}
			next = max(next, number+1)
			w.send(barePacket(packets.Puback, pk.PacketID))
		}
		if move%2 == 0 {
			_ = w.socket.Close()
		}
		for range each {
			sender.accepted()
		}
	}
	c.awaitDepth(n, 0)
}

func newestSubscriberTakesOver(t *testing.T, c center, version byte) {
	n := c.enrol()
	sender, old := c.connect(0, version, n.token), c.listen(1, version, n)
	sender.publish(n.inbox, "unacknowledged")
	old.expect(packets.Publish)
	w := c.listen(2, version, n, func(pk *packets.Packet) { pk.Connect.ClientIdentifier = "newest" })
	sender.publish(n.inbox, "new")
	old.disconnected(0x8E)
	w.receive("unacknowledged")
	w.receive("new")
	holder := c.inbox(n).Holder
	equal(t, "the holder", holder.ReplicaID+" "+holder.ClientID, "sc3 newest")
	_ = w.socket.Close()
	replicatest.Eventually(t, "the inbox to be released", func() bool { return c.inbox(n).Holder == nil })
}

// This begins with the fault of EMQX issue 936.
func TestInboxOutlivesTheReplicaThatTookAndHeldIt(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	n := c.enrol()
	c.connect(2, v5, n.token).publishNumbers(n.inbox, 0, 100)
	w := c.connect(2, v5, n.token, func(pk *packets.Packet) { pk.Properties.ReceiveMaximum = 1 })
	w.subscribe(n.inbox, 1)
	w.expect(packets.Publish)
	c.Stop(2)
	w.disconnected(0x8B)
	replicatest.Eventually(t, "the inbox to be released", func() bool { return c.inbox(n).Holder == nil })
	w = c.listen(0, v5, n)
	w.receiveNumbers(0, 100)
	c.awaitDepth(n, 0)

	c.Stop(1)
	w.disconnected(0x9C)
	equal(t, "connecting with no leader in 5", c.dial(0, v5).logIn(n.token).ReasonCode, 0x88)
	equal(t, "connecting with no leader in 3.1.1", c.dial(0, v3).logIn(n.token).ReasonCode, 3)
}
