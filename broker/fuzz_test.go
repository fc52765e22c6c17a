package broker_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

// target is a broker that must survive whatever it is sent, and a client that must not notice.
type target struct {
	center
	sender, witness node
	bystander       *wire
	group           string
}

func newTarget(t testing.TB) target {
	c := start(t, 1)
	sender, witness := c.enrol(), c.enrol()
	return target{c, sender, witness, c.connect(0, v5, witness.token), c.group(sender)}
}

// samples are well-formed: a CONNECT, and then conversations for after one.
func (g target) samples(version byte) [][]byte {
	connect, rich := connectPacket("guess"), publishPacket(g.sender.inbox, "hello", 1, 1)
	connect.Properties = packets.Properties{ReceiveMaximum: 2, MaximumPacketSize: 100, User: []packets.UserProperty{{Key: "k", Val: "v"}}}
	connect.Connect.WillFlag, connect.Connect.WillTopic, connect.Connect.WillPayload = true, g.group, []byte("will")
	rich.Properties = packets.Properties{
		ContentType: "a/b", ResponseTopic: "r", CorrelationData: []byte{1}, MessageExpiryInterval: 5, User: connect.Properties.User,
	}
	return [][]byte{
		encode(version, connect),
		encode(version, rich),
		encode(version, filterPacket(packets.Subscribe, g.sender.inbox, 1), rich, barePacket(packets.Puback, 1)),
		encode(version, filterPacket(packets.Subscribe, protocol.AllGroups, 0), publishPacket(g.group, "hello", 0, 0)),
		encode(version, publishPacket(g.group, "hello", 2, 2), barePacket(packets.Pubrel, 2)),
		encode(version, filterPacket(packets.Unsubscribe, g.group, 0), barePacket(packets.Pingreq, 0), barePacket(packets.Disconnect, 0)),
	}
}

// survives requires that the broker ends the connection once the data has, and still serves the bystander.
func (g target) survives(t *testing.T, version byte, loggedIn bool, data []byte) {
	g.t, g.bystander.t = t, t
	w := g.dial(0, version)
	defer func() { _ = w.socket.Close() }()
	if loggedIn {
		equal(t, "logging in", w.logIn(g.sender.token).ReasonCode, 0)
	}
	_ = w.socket.SetDeadline(time.Now().Add(patience))
	_, _ = w.socket.Write(data) // the broker may have heard enough
	_ = w.socket.CloseWrite()
	_, _ = io.Copy(io.Discard, w.in)
	if _, err := w.in.ReadByte(); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the connection is still open after %x", data)
	}
	g.bystander.publish(protocol.NodeTopics(g.witness.id).Results, "")
}

func FuzzListener(f *testing.F) {
	g := newTarget(f)
	for _, version := range []byte{v3, v5} {
		for i, sample := range g.samples(version) {
			f.Add(version == v5, i > 0, sample)
		}
	}
	f.Fuzz(func(t *testing.T, isV5, loggedIn bool, data []byte) {
		g.survives(t, map[bool]byte{false: v3, true: v5}[isV5], loggedIn, data)
	})
}

func mutate(random *rand.Rand, sample []byte) []byte {
	data := slices.Clone(sample)
	for range 1 + random.IntN(3) {
		switch at := random.IntN(len(data)); random.IntN(5) {
		case 0:
			data[at] ^= 1 << random.IntN(8)
		case 1:
			data[at] = []byte{0, 0x7f, 0x80, 0xff}[random.IntN(4)]
		case 2:
			data = slices.Insert(data, at, byte(random.Uint32()))
		case 3:
			data = append(data, sample[random.IntN(len(sample)):]...)
		case 4: // cut short, with a length that agrees
			if at > 0 {
				data = data[:at+1]
				data[1] = byte(at - 1)
			}
		}
	}
	return data
}

func TestMutatedPacketsNeverEndTheBroker(t *testing.T) {
	t.Parallel()
	g, random := newTarget(t), rand.New(rand.NewPCG(1, 2))
	for _, version := range []byte{v3, v5} {
		for i, sample := range g.samples(version) {
			for range 100 {
				g.survives(t, version, i > 0, mutate(random, sample))
			}
		}
	}
	g.bystander.publish(g.witness.inbox, "still here")
	g.listen(0, v5, g.witness).receive("still here")
}
