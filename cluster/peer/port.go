// Package peer is a replica's Raft port: authenticated connections between
// replicas, which carry either Raft's own protocol or calls.
//
// No connection is handed on until both ends have proved that they hold the
// cluster secret, the dialer has reached the very identity that it asked for,
// and neither belongs to another cluster. A connection that stops making
// progress is closed.
package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// maxHandshakes bounds the connections that have not yet authenticated. One
	// more closes the oldest, so slow strangers cannot lock replicas out.
	maxHandshakes = 64
	// maxConns bounds the authenticated connections, in and out. One more is refused.
	maxConns = 1024
	// idleTimeout closes an accepted connection that brings no request.
	idleTimeout = 2 * time.Minute
	acceptPause = 50 * time.Millisecond
)

// Host is the replica behind a port.
type Host interface {
	// Identity says who this replica is now.
	Identity() Identity
	// Adopt makes an empty replica part of a cluster, durably. It fails if the
	// replica is already part of another.
	Adopt(clusterID string) error
	// Resolve gives the last known address of a replica's port.
	Resolve(id string) (addr string, ok bool)
}

// DialFunc opens a TCP connection to a replica's port.
type DialFunc func(ctx context.Context, id, addr string) (net.Conn, error)

// Config describes a port.
type Config struct {
	Addr string
	Key  []byte // 32 bytes, the same on every replica
	Host Host
	// Stall is how long a handshake, or a message under way, may make no progress.
	Stall time.Duration
	// Refused hears why an incoming connection was turned away.
	Refused func(remote string, cause error)
	// HungUp, if set, hears that a Raft connection from another replica has ended. It must not block.
	HungUp func()
	Dial   DialFunc // nil for plain TCP
}

// Port listens for replicas and dials them.
type Port struct {
	cfg      Config
	tls      *tls.Config
	listener net.Listener
	raft     chan net.Conn
	handlers sync.Map // method name → handler

	ctx    context.Context
	cancel context.CancelFunc
	wg     sync.WaitGroup

	mu         sync.Mutex
	handshakes []net.Conn // oldest first
	conns      map[*conn]struct{}
	idle       map[string][]*conn // by replica, newest last
}

// Listen binds the port. It accepts nothing until Serve.
func Listen(cfg Config) (*Port, error) {
	tlsConfig, err := mutualTLS(cfg.Key)
	if err != nil {
		return nil, err
	}
	lc := net.ListenConfig{KeepAliveConfig: keepAlive()}
	listener, err := lc.Listen(context.Background(), "tcp", cfg.Addr)
	if err != nil {
		return nil, err
	}
	if cfg.Dial == nil {
		cfg.Dial = func(ctx context.Context, _, addr string) (net.Conn, error) {
			d := net.Dialer{KeepAliveConfig: keepAlive()}
			return d.DialContext(ctx, "tcp", addr)
		}
	}
	p := &Port{
		cfg: cfg, tls: tlsConfig, listener: listener, raft: make(chan net.Conn),
		conns: map[*conn]struct{}{}, idle: map[string][]*conn{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p, nil
}

// keepAlive notices within seconds that a host has vanished during a long wait,
// such as for a snapshot to be installed.
func keepAlive() net.KeepAliveConfig {
	return net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: time.Second, Count: 5}
}

// Number is the TCP port that was bound.
func (p *Port) Number() int { return p.listener.Addr().(*net.TCPAddr).Port }

// Serve starts accepting connections, until Close.
func (p *Port) Serve() {
	p.wg.Go(func() {
		for p.ctx.Err() == nil {
			raw, err := p.listener.Accept()
			if err != nil {
				sleep.For(p.ctx, acceptPause)
				continue
			}
			p.beginHandshake(raw)
			p.wg.Go(func() { p.accept(raw) })
		}
	})
}

// Close ends every connection and waits for the handlers. It may be repeated.
func (p *Port) Close() {
	p.cancel()
	_ = p.listener.Close()
	p.mu.Lock()
	open := slices.Clone(p.handshakes)
	for c := range p.conns {
		open = append(open, c.raw)
	}
	p.mu.Unlock()
	for _, raw := range open {
		_ = raw.Close()
	}
	p.wg.Wait()
}

// HangUp closes every connection dialed to a replica, those in use included.
func (p *Port) HangUp(id string) {
	p.Forget(id)
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		if c.dialed == id {
			_ = c.raw.Close()
		}
	}
}

// Hears reports whether a replica has a Raft connection open to this one, as a leader always has.
func (p *Port) Hears(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.conns {
		if c.greeting.Kind == kindRaft && c.greeting.From.ID == id {
			return true
		}
	}
	return false
}

func (p *Port) beginHandshake(raw net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.handshakes) == maxHandshakes {
		_ = p.handshakes[0].Close()
		p.handshakes = slices.Delete(p.handshakes, 0, 1)
	}
	p.handshakes = append(p.handshakes, raw)
}

func (p *Port) endHandshake(raw net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handshakes = slices.DeleteFunc(p.handshakes, func(c net.Conn) bool { return c == raw })
}

func (p *Port) accept(raw net.Conn) {
	secure := tls.Server(raw, p.tls)
	h, err := p.welcome(secure)
	p.endHandshake(raw)
	var c *conn
	if err == nil {
		c, err = p.track(&conn{Conn: secure, raw: raw, greeting: h})
	}
	if err != nil {
		_ = raw.Close()
		if p.ctx.Err() == nil {
			p.cfg.Refused(raw.RemoteAddr().String(), err)
		}
		return
	}
	if h.Kind == kindCalls {
		p.serveCalls(c)
		return
	}
	select {
	case p.raft <- c:
	case <-p.ctx.Done():
		_ = c.Close()
	}
}

func (p *Port) dial(ctx context.Context, id string, k kind) (*conn, error) {
	addr, ok := p.cfg.Host.Resolve(id)
	if !ok {
		return nil, fmt.Errorf("no address is known for %s", id)
	}
	// Half a stall: a fresh attempt finds a healed network sooner than TCP's own retries.
	ctx, cancel := context.WithTimeout(ctx, p.cfg.Stall/2)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	raw, err := p.cfg.Dial(ctx, id, addr)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	secure := tls.Client(raw, p.tls)
	err = p.greet(secure, id, k)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("connect to %s at %s: %w", id, addr, err)
	}
	return p.track(&conn{Conn: secure, raw: raw, dialed: id})
}

func (p *Port) track(c *conn) (*conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.ctx.Err() != nil:
		_ = c.raw.Close()
		return nil, net.ErrClosed
	case len(p.conns) >= maxConns:
		_ = c.raw.Close()
		return nil, errors.New("too many connections on the Raft port")
	}
	c.port, p.conns[c] = p, struct{}{}
	return c, nil
}
