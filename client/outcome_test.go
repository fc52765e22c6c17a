package client_test

import (
	"errors"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// forgetfulBroker takes one connection, and hangs up on its first message without an answer.
func forgetfulBroker(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() { l.Close(); serving.Wait() })
	serving.Go(func() {
		socket, err := l.Accept()
		if l.Close(); err != nil {
			return
		}
		defer socket.Close()
		for pk, err := packets.ReadPacket(socket); err == nil && pk.Type != packets.PUBLISH; pk, err = packets.ReadPacket(socket) {
			if pk.Type == packets.CONNECT {
				_, _ = (&packets.Connack{Properties: &packets.Properties{}}).WriteTo(socket)
			}
		}
	})
	return l.Addr().String()
}

func TestAMessageThatMayHaveBeenTakenIsNeverReportedAsUnsent(t *testing.T) {
	t.Parallel()
	down := refusingAddr(t)
	send := func(broker string) error {
		return connect(t, client.Config{Brokers: []string{broker}, RetryFor: 300 * time.Millisecond}, down).Send(t.Context(), "ocr-1", text("a"))
	}
	if err := send(strings.TrimPrefix(down, "http://")); !errors.Is(err, client.ErrUnreachable) || protocol.ReasonOf(err) != "" {
		t.Errorf("with no broker: %v", err)
	}
	if err := send(forgetfulBroker(t)); errors.Is(err, client.ErrUnreachable) || protocol.ReasonOf(err) != protocol.OutcomeUnknown {
		t.Errorf("with no answer, and then no broker: %v", err)
	}
}

func TestAnUnknownOutcomeRepeatsASendButNotAMulticast(t *testing.T) {
	c, ctx := startCenter(t, 1, lasting), t.Context()
	n := c.nodeAt(ctx, 0, 1)
	must(t, c.through(forgetfulBroker(t)).Send(ctx, n.ID(), text("a")))
	c.waitForDepth(n.ID(), 1)
	if err := c.through(forgetfulBroker(t)).Multicast(ctx, "intake", text("a")); protocol.ReasonOf(err) != protocol.OutcomeUnknown {
		t.Errorf("the multicast gave %v", err)
	}
}
