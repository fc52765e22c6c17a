package broker

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	mqtt "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/internal/gather"
	"github.com/skillcenter/skillcenter/service"
)

// farewellTime is how long a client has to take a DISCONNECT.
const farewellTime = time.Second

// errLeft ends a connection whose client has gone, and so needs no telling.
var errLeft = errors.New("the client left")

// conn is one client. Its own goroutine reads; the pump delivers; publishes are committed in batches.
type conn struct {
	broker *Broker
	socket *timedSocket
	client *mqtt.Client
	place  *list.Element // among the strangers
	life   context.Context
	end    context.CancelCauseFunc

	// These are set once it has logged in.
	link      *service.Link
	publishes *gather.Queue[publish]
	refused   bool // a publish was, and the connection ended for it
	pump      pump
	tasks     sync.WaitGroup
}

// timedSocket gives each write its own deadline.
type timedSocket struct {
	net.Conn
	timeout time.Duration
	first   byte // of all that was read
}

func (s *timedSocket) Read(b []byte) (int, error) {
	n, err := s.Conn.Read(b)
	if n > 0 && s.first == 0 {
		s.first = b[0]
	}
	return n, err
}

func (s *timedSocket) Write(b []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(s.timeout))
	return s.Conn.Write(b)
}

func newConn(ctx context.Context, b *Broker, socket net.Conn) *conn {
	timed := &timedSocket{Conn: socket, timeout: b.limits.WriteTimeout}
	c := &conn{broker: b, socket: timed, client: b.mochi.NewClient(timed, "mqtt", "", false)}
	c.life, c.end = context.WithCancelCause(ctx)
	return c
}

func (c *conn) isV5() bool { return c.client.Properties.ProtocolVersion == 5 }

func (c *conn) serve() {
	defer c.broker.forget(c)
	defer c.client.Stop(nil)
	defer c.end(nil)
	stop := context.AfterFunc(c.life, func() { _ = c.socket.Close() })
	err := c.logIn()
	stop()
	if err != nil {
		c.logEnd("refused an MQTT connection", err)
		if c.link != nil {
			c.link.Close()
		}
		return
	}
	context.AfterFunc(c.link.Context(), func() { c.end(context.Cause(c.link.Context())) })
	c.tasks.Add(1)
	context.AfterFunc(c.life, func() {
		defer c.tasks.Done()
		c.disconnect(context.Cause(c.life))
	})
	c.end(c.readAll())
	c.publishes.Drain()
	c.tasks.Wait()
	c.link.Close()
	c.logEnd("closed an MQTT connection", context.Cause(c.life), "caller", c.link.Caller())
}

func (c *conn) logEnd(what string, cause error, args ...any) {
	level := slog.LevelInfo
	if errors.Is(cause, errLeft) || errors.Is(cause, packets.ErrServerShuttingDown) {
		level = slog.LevelDebug
	}
	c.broker.note(level, what, append(args, "source", c.socket.RemoteAddr().String(), "cause", cause.Error())...)
}

// disconnect tells a client of version 5 why, if it will listen. Version 3.1.1 has no way to.
func (c *conn) disconnect(cause error) {
	defer c.client.Stop(nil)
	if c.isV5() && !errors.Is(cause, errLeft) {
		defer time.AfterFunc(farewellTime, func() { _ = c.socket.Close() }).Stop()
		code := disconnectCode(cause)
		_ = c.write(packets.Packet{
			FixedHeader: packets.FixedHeader{Type: packets.Disconnect}, ReasonCode: code.Code, Properties: packets.Properties{ReasonString: code.Reason},
		})
	}
}

// read gives a packets.Code for a packet that is refused, and errLeft if none came.
func (c *conn) read(maxBytes int, patience time.Duration) (pk packets.Packet, err error) {
	defer func() {
		if recover() != nil { // as mochi does on a truncated SUBSCRIBE
			err = packets.ErrMalformedPacket
		}
	}()
	var deadline time.Time
	if patience > 0 {
		deadline = time.Now().Add(patience)
	}
	_ = c.socket.SetReadDeadline(deadline)
	var header packets.FixedHeader
	if err = c.client.ReadFixedHeader(&header); err == nil && header.Remaining > maxBytes {
		return pk, packets.ErrPacketTooLarge
	}
	if err == nil {
		pk, err = c.client.ReadPacket(&header)
	}
	return pk, readError(err)
}

// write drops the reason string of a packet that is too large with it. mochi does too, but miscounts.
func (c *conn) write(pk packets.Packet) error {
	err := c.client.WritePacket(pk)
	if errors.Is(err, packets.ErrPacketTooLarge) {
		pk.Properties.ReasonString = ""
		err = c.client.WritePacket(pk)
	}
	return c.wrote(err)
}

// wrote ends the connection if a write has broken it.
func (c *conn) wrote(err error) error {
	if err != nil && !errors.Is(err, packets.ErrPacketTooLarge) {
		c.end(fmt.Errorf("%w: %w", errLeft, err))
	}
	return err
}

// answer writes an acknowledgement. If that is too large for the client, it cannot be talked to.
func (c *conn) answer(kind byte, pk packets.Packet) {
	pk.FixedHeader.Type = kind
	if err := c.write(pk); err != nil {
		c.end(err)
	}
}

func (c *conn) readAll() (err error) {
	patience := time.Duration(c.client.State.Keepalive) * time.Second * 3 / 2
	for err == nil && c.life.Err() == nil {
		var pk packets.Packet
		if pk, err = c.read(maxPacketBytes, patience); err == nil {
			err = c.handle(&pk)
		}
	}
	return err
}

func (c *conn) handle(pk *packets.Packet) error {
	switch pk.FixedHeader.Type {
	case packets.Publish:
		return c.takePublish(pk)
	case packets.Puback:
		c.takePuback(pk.PacketID)
	case packets.Pubrel:
		c.answer(packets.Pubcomp, packets.Packet{PacketID: pk.PacketID})
	case packets.Subscribe:
		return c.subscribe(pk)
	case packets.Unsubscribe:
		return c.unsubscribe(pk)
	case packets.Pingreq:
		c.answer(packets.Pingresp, packets.Packet{})
	case packets.Disconnect:
		return errLeft
	default:
		return packets.ErrProtocolViolation
	}
	return nil
}
