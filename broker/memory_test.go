package broker_test

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

const mebibyte = 1 << 20

// liveBytes is that of the whole process, so a test that uses it must not be parallel.
func liveBytes() int64 {
	runtime.GC()
	runtime.GC() // empties the pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc + m.StackInuse)
}

func staysWithin(t *testing.T, most int64, work func()) {
	t.Helper()
	before := liveBytes()
	work()
	if grown := liveBytes() - before; grown > most {
		t.Errorf("memory grew by %d MiB, want at most %d", grown/mebibyte, most/mebibyte)
	}
}

// stall subscribes a client that never reads again, and publishes more than its socket holds.
func stall(c center, n node, group string) {
	w := c.listen(0, v5, n)
	w.subscribe(group, 0)
	check(c.t, w.socket.SetReadBuffer(4096))
	sender, payload := c.connect(0, v5, n.token), strings.Repeat("x", mebibyte)
	for range 8 {
		sender.publish(n.inbox, payload)
	}
}

// padded is a PUBLISH of 1 MiB with almost nothing in it: one property, over and over.
func padded(topic string) []byte {
	repeated := bytes.Repeat(append([]byte{packets.PropContentType, 0x10, 0}, bytes.Repeat([]byte("x"), 0x1000)...), 250)
	body := append(binary.BigEndian.AppendUint16(nil, uint16(len(topic))), topic...)
	body = append(binary.AppendUvarint(append(body, 0, 1), uint64(len(repeated))), repeated...)
	return append(binary.AppendUvarint([]byte{packets.Publish<<4 | 2}, uint64(len(body))), body...)
}

func TestSubscriberThatNeverReadsHoldsUpNobodyAndLittleMemory(t *testing.T) {
	c := start(t, 1, func(cfg *replica.Config) { cfg.MQTTLimits.WriteTimeout = time.Hour })
	stalled, healthy := c.enrol(), c.enrol()
	group, payload := c.group(stalled, healthy.id), strings.Repeat("x", mebibyte)
	stall(c, stalled, group)
	w, sender := c.listen(0, v5, healthy), c.connect(0, v5, healthy.token)
	w.subscribe(group, 0)
	staysWithin(t, 16*mebibyte, func() {
		for range 40 {
			sender.write(padded(group))
			sender.accepted()
			w.receive("")
		}
		for range 40 {
			sender.publish(group, payload)
			w.expect(packets.Publish)
		}
	})
	sender.publishNumbers(healthy.inbox, 0, 100)
	w.receiveNumbers(0, 100)
	c.enrol()
	equal(t, "the stalled subscriber is still connected", c.inbox(stalled).Holder != nil, true)

	c.do(stalled.token, "POST node/logout", "")
	replicatest.Eventually(t, "its connection to end", func() bool { return c.inbox(stalled).Holder == nil })
}

func TestSubscriberThatNeverReadsIsClosedAndLosesNothing(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.MQTTLimits.WriteTimeout = 500 * time.Millisecond })
	n := c.enrol()
	stall(c, n, c.group(n))
	replicatest.Eventually(t, "its connection to end", func() bool { return c.inbox(n).Holder == nil })
	equal(t, "the depth", c.inbox(n).Depth, 8)
}

func TestDeniedMessagesAreNotKept(t *testing.T) {
	c := start(t, 1)
	w, payload := c.connect(0, v5, c.enrol().token), strings.Repeat("x", mebibyte)
	staysWithin(t, 8*mebibyte, func() {
		for range 30 {
			w.post(c.unique(protocol.GroupTopicPrefix), payload)
			w.refused(0x87, protocol.Forbidden)
		}
	})
	w.ping()
}

func TestFullInboxRefusesUntilItIsRead(t *testing.T) {
	c := start(t, 1)
	n := c.enrol()
	deaf, sender := c.listen(0, v5, n), c.connect(0, v5, n.token)
	sender.publishNumbers(n.inbox, 0, protocol.MaxInboxMessages)
	for _, version := range []byte{v3, v5} {
		w := c.connect(0, version, n.token)
		w.post(n.inbox, "one too many")
		w.refused(0x97, protocol.QuotaExceeded)
	}
	equal(t, "the depth", c.inbox(n).Depth, protocol.MaxInboxMessages)
	sender.publish(c.enrol().inbox, "another inbox has room")
	deaf.receive("0")
	c.awaitDepth(n, protocol.MaxInboxMessages-1)
	sender.publish(n.inbox, "room again")
}

func TestInboxThatIsFullOfBytesGrowsNoFurther(t *testing.T) {
	c := start(t, 1)
	n, payload := c.enrol(), strings.Repeat("x", mebibyte)
	w := c.connect(0, v5, n.token)
	for range protocol.MaxInboxBytes / mebibyte {
		w.publish(n.inbox, payload)
	}
	staysWithin(t, 16*mebibyte, func() {
		for range 40 {
			w.post(n.inbox, payload)
			w.refused(0x97, protocol.QuotaExceeded)
		}
	})
	equal(t, "the size", c.inbox(n).Bytes, protocol.MaxInboxBytes)
}
