package broker_test

import (
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

func multicastReachesEveryoneInOrder(t *testing.T, c center, version byte) {
	n := c.enrol()
	group, sender := c.group(n), c.connect(1, version, n.token)
	var hearers []*wire
	for i := range c.Replicas {
		w := c.connect(i, version, n.token)
		equal(t, "the granted QoS", w.subscribe(group, 1), 0)
		hearers = append(hearers, w)
	}
	equal(t, "a second filter, which must bring no second copy", hearers[0].subscribe(protocol.AllGroups, 0), 0)
	sender.publishNumbers(group, 0, 1000)
	for _, w := range hearers {
		w.receiveNumbers(0, 1000)
	}
	late := c.connect(2, version, n.token)
	late.subscribe(group, 0)
	sender.publish(group, "live")
	late.receive("live")
}

func wildcardGivesOnlyPermittedGroups(t *testing.T, c center, version byte) {
	n, host := c.enrol(), c.enrol()
	own, joined, foreign := c.group(n), c.group(host, n.id), c.group(c.enrol())
	w, sender := c.listen(2, version, n), c.connect(1, version, c.Credentials.AppToken)
	equal(t, "the granted QoS", w.subscribe(protocol.AllGroups, 0), 0)
	for _, topic := range []string{foreign, joined, own} {
		sender.publish(topic, topic)
	}
	w.receive(joined)
	w.receive(own)

	c.group(host)
	sender.publish(n.inbox, "its replica knows that it has left")
	w.receive("its replica knows that it has left")
	sender.publish(joined, joined)
	sender.publish(own, own)
	w.receive(own)
}

func publisherCanDeclineItsOwn(_ *testing.T, c center) {
	n := c.enrol()
	group, w := c.group(n), c.connect(0, v5, n.token)
	pk := filterPacket(packets.Subscribe, group, 0)
	pk.Filters[0].NoLocal = true
	w.send(pk)
	w.expect(packets.Suback)
	w.publish(group, "its own")
	c.connect(0, v5, n.token).publish(group, "another's")
	w.receive("another's")
}
