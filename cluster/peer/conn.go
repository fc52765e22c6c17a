package peer

import (
	"io"
	"net"
	"time"

	"github.com/hashicorp/raft"
)

// writeChunk is how much must leave within one stall.
const writeChunk = 256 << 10

// conn is an authenticated connection on which requests and replies alternate.
type conn struct {
	net.Conn
	raw      net.Conn
	port     *Port
	dialed   string // the replica at the other end; empty if it dialed us
	greeting hello  // what it said if it did
	// midRequest is set from a request's first byte until its reply.
	midRequest bool
	idleSince  time.Time
}

// Read gives up on a request that stalls. Raft reads a snapshot on its main
// loop, so a leader paused halfway would otherwise keep this replica from voting.
func (c *conn) Read(b []byte) (int, error) {
	if c.dialed != "" {
		return c.Conn.Read(b)
	}
	wait := idleTimeout
	if c.midRequest {
		wait = c.port.cfg.Stall
	}
	_ = c.SetReadDeadline(time.Now().Add(wait))
	n, err := c.Conn.Read(b)
	if err != nil && n == 0 && !c.midRequest {
		return 0, io.EOF // between requests, however it ends, nothing is lost
	}
	c.midRequest = true
	return n, err
}

func (c *conn) Write(b []byte) (int, error) {
	c.midRequest = false
	written := 0
	for written < len(b) {
		_ = c.SetWriteDeadline(time.Now().Add(c.port.cfg.Stall))
		n, err := c.Conn.Write(b[written:min(len(b), written+writeChunk)])
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// Close skips TLS's farewell, which blocks when the other end has stopped reading.
func (c *conn) Close() error {
	c.port.mu.Lock()
	delete(c.port.conns, c)
	c.port.mu.Unlock()
	if hungUp := c.port.cfg.HungUp; hungUp != nil && c.greeting.Kind == kindRaft {
		hungUp()
	}
	return c.raw.Close()
}

// Stream is the port as Raft sees it. Its addresses are replicas' identities.
func (p *Port) Stream() raft.StreamLayer { return stream{p} }

type stream struct{ port *Port }

func (s stream) Accept() (net.Conn, error) {
	select {
	case c := <-s.port.raft:
		return c, nil
	case <-s.port.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s stream) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	c, err := s.port.dial(s.port.ctx, string(id), kindRaft)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (s stream) Close() error {
	s.port.Close()
	return nil
}

func (s stream) Addr() net.Addr { return identityAddr(s.port.cfg.Host.Identity().ID) }

type identityAddr string

func (identityAddr) Network() string  { return "replica" }
func (a identityAddr) String() string { return string(a) }
