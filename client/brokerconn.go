package client

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// requestWindow is how many requests may await their answers; more wait their turn. It is the broker's limit.
	requestWindow = 1024
	// inboxWindow is how many messages of an inbox a broker may send ahead of the handler.
	inboxWindow = 64
	// What may wait for the handler of a group. More is dropped.
	maxHeardMessages, maxHeardBytes = 4096, 16 << 20

	pingEvery = time.Second
	// idlePatience is how long a broker may be silent. One that owes an answer may be waiting for a commit, and has heldPatience.
	idlePatience = 3 * time.Second
	maxFarewell  = time.Second
)

var errClosed = errors.New("the connection was closed")

// brokerConn is one MQTT 5 connection that has logged in. It is safe for concurrent use.
// Its reader never waits for a caller, so silence is always the broker's.
type brokerConn struct {
	addr, token string
	socket      net.Conn
	// life ends, with the cause, when the connection does.
	life  context.Context
	end   context.CancelCauseFunc
	tasks sync.WaitGroup

	out        chan []byte
	freeIDs    chan uint16
	deliveries chan delivery
	heardBytes atomic.Int64 // in deliveries
	silence    atomic.Int64 // in pings, so that a pause of this process does not count

	mu      sync.Mutex
	pending map[uint16]chan<- error
}

// delivery has a packet id if it must be acknowledged.
type delivery struct {
	message  protocol.Message
	packetID uint16
}

func newBrokerConn(socket net.Conn, addr, token string) *brokerConn {
	c := &brokerConn{
		addr: addr, token: token, socket: socket, pending: map[uint16]chan<- error{},
		out: make(chan []byte), freeIDs: make(chan uint16, requestWindow), deliveries: make(chan delivery, maxHeardMessages),
	}
	for id := range uint16(requestWindow) {
		c.freeIDs <- id + 1
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.tasks.Go(func() { c.end(c.readAll()) })
	c.tasks.Go(func() { c.end(c.writeAll()) })
	c.tasks.Go(func() { c.end(c.watch()); socket.Close() })
	return c
}

// Read notes that the broker is not silent, even in the middle of a long packet.
func (c *brokerConn) Read(p []byte) (int, error) {
	defer c.silence.Store(0)
	return c.socket.Read(p)
}

func (c *brokerConn) readAll() error {
	for in := bufio.NewReader(c); ; {
		packet, err := packets.ReadPacket(in)
		if err != nil {
			return err
		}
		switch pk := packet.Content.(type) {
		case *packets.Publish:
			if !c.take(pk) && pk.QoS > 0 {
				return errors.New("the broker sent more than it was asked to")
			}
		case *packets.Puback:
			c.settle(pk.PacketID, refusalIn(pk.Properties, pk.ReasonCode))
		case *packets.Suback:
			c.settle(pk.PacketID, refusalIn(pk.Properties, pk.Reasons...))
		case *packets.Disconnect:
			return causeOf(pk)
		}
	}
}

func (c *brokerConn) take(pk *packets.Publish) (taken bool) {
	if pk.QoS == 0 && c.heardBytes.Load() >= maxHeardBytes {
		return false
	}
	select {
	case c.deliveries <- delivery{messageOf(pk), pk.PacketID}:
		c.heardBytes.Add(int64(len(pk.Payload)))
		return true
	default:
		return false
	}
}

// next gives nothing more once the connection has ended: an inbox's messages may have gone to another.
func (c *brokerConn) next(ctx context.Context) (d delivery, ok bool) {
	select {
	case d = <-c.deliveries:
		c.heardBytes.Add(-int64(len(d.message.Payload)))
	case <-c.life.Done():
	case <-ctx.Done():
	}
	return d, c.life.Err() == nil && ctx.Err() == nil
}

func (c *brokerConn) writeAll() error {
	ticker := time.NewTicker(pingEvery)
	defer ticker.Stop()
	for {
		var b []byte
		select {
		case b = <-c.out:
		case <-ticker.C:
			b = []byte{packets.PINGREQ << 4, 0}
		case <-c.life.Done():
			return nil
		}
		if _, err := c.socket.Write(b); err != nil {
			return err
		}
	}
}

func (c *brokerConn) watch() error {
	for sleep(c.life, pingEvery) == nil {
		patience := heldPatience
		if c.idle() {
			patience = idlePatience
		}
		if time.Duration(c.silence.Add(1))*pingEvery > patience {
			return errSilent
		}
	}
	return nil
}

func (c *brokerConn) idle() bool { return len(c.freeIDs) == requestWindow }

// write hands a packet to the writer. After an error none of it was sent.
func (c *brokerConn) write(ctx context.Context, pk packets.Packet) error {
	b, err := encode(pk)
	if err != nil {
		return err
	}
	select {
	case c.out <- b:
		return nil
	case <-c.life.Done():
		return context.Cause(c.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// request sends the packet that build makes, and gives the broker's verdict. With
// none, its error is ErrUnreachable if nothing was sent, and else OUTCOME_UNKNOWN.
func (c *brokerConn) request(ctx context.Context, build func(packetID uint16) packets.Packet) error {
	verdict := make(chan error, 1)
	if err := c.begin(ctx, build, verdict); err != nil {
		return c.unsent(err)
	}
	var cause error
	select {
	case err := <-verdict:
		return err
	case <-c.life.Done():
		cause = context.Cause(c.life)
	case <-ctx.Done():
		cause = ctx.Err()
	}
	if len(verdict) > 0 {
		return <-verdict
	}
	return fmt.Errorf("%w: %s: %w", protocol.Errorf(protocol.OutcomeUnknown, "the broker may or may not have taken it"), c.addr, cause)
}

// unsent keeps only the text of why the connection ended: that is no verdict on this request.
func (c *brokerConn) unsent(cause error) error {
	return fmt.Errorf("%w: %s: %s", ErrUnreachable, c.addr, cause.Error())
}

func (c *brokerConn) begin(ctx context.Context, build func(packetID uint16) packets.Packet, verdict chan<- error) error {
	if err := cmp.Or(ctx.Err(), context.Cause(c.life)); err != nil {
		return err
	}
	select {
	case id := <-c.freeIDs:
		c.mu.Lock()
		c.pending[id] = verdict
		c.mu.Unlock()
		err := c.write(ctx, build(id))
		if err != nil {
			c.settle(id, err)
		}
		return err
	case <-c.life.Done():
		return context.Cause(c.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// settle alone frees a packet id, so that a late answer is never taken for that of another request.
func (c *brokerConn) settle(id uint16, err error) {
	c.mu.Lock()
	verdict := c.pending[id]
	delete(c.pending, id)
	c.mu.Unlock()
	if verdict != nil {
		c.freeIDs <- id
		verdict <- err
	}
}

// close ends a connection on which nothing more needs to arrive.
func (c *brokerConn) close() {
	c.end(errClosed)
	c.tasks.Wait()
}

// leave lets the broker hang up first, so that it has read every acknowledgement.
func (c *brokerConn) leave() {
	ctx, cancel := context.WithTimeout(c.life, maxFarewell)
	defer cancel()
	if c.write(ctx, &packets.Disconnect{Properties: &packets.Properties{}}) == nil {
		<-ctx.Done()
	}
	c.close()
}
