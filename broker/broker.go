// Package broker is the MQTT face of a replica. It holds no business rules.
//
// It uses mochi's codec and connections under a listener and a packet loop of
// its own, and none of mochi's sessions, routing or QoS 1 delivery, which lose
// and reorder messages. It guarantees that whatever a client sends, or fails to
// read, costs only that client's connection, and a bounded amount of memory.
package broker

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	mqtt "github.com/mochi-mqtt/server/v2"
	"github.com/mochi-mqtt/server/v2/packets"
	"golang.org/x/time/rate"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// DefaultConnections is what a zero in Limits.Connections stands for.
const DefaultConnections = 10_000

const (
	defaultConnectTimeout = 10 * time.Second
	defaultWriteTimeout   = 30 * time.Second

	// mochi allocates whatever length a packet announces, so these are checked first.
	maxConnectBytes = 32 << 10
	maxPacketBytes  = protocol.MaxPayloadBytes + 64<<10

	// window is the most messages that are unacknowledged at once, in either direction.
	window      = 1024
	acceptPause = 50 * time.Millisecond
)

// Config describes a Broker.
type Config struct {
	Logger *slog.Logger
	Limits Limits
}

// Limits bound what clients can hold. A zero stands for the default.
type Limits struct {
	// Connections is how many may be open. One more displaces the oldest that has not logged in, if any has not.
	Connections int
	// ConnectTimeout is for the first packet to arrive, and WriteTimeout for any to be taken.
	ConnectTimeout, WriteTimeout time.Duration
}

// Broker serves MQTT 3.1.1 and 5.
type Broker struct {
	service  *service.Service
	mochi    *mqtt.Server
	limits   Limits
	log      *slog.Logger
	refusals *rate.Limiter

	mu        sync.Mutex
	conns     map[*conn]struct{}
	strangers list.List // of the *conn that have not logged in, oldest first
	tasks     sync.WaitGroup
}

// New makes a broker that does nothing until it is served.
func New(svc *service.Service, cfg Config) *Broker {
	capabilities := mqtt.NewDefaultServerCapabilities()
	capabilities.MaximumQos, capabilities.ReceiveMaximum, capabilities.MaximumSessionExpiryInterval = 1, window, 0
	capabilities.MaximumClientWritesPending, capabilities.TopicAliasMaximum = 1, 0
	return &Broker{
		service: svc, log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)), refusals: rate.NewLimiter(10, 100), conns: map[*conn]struct{}{},
		// mochi would log whole payloads.
		mochi: mqtt.New(&mqtt.Options{Capabilities: capabilities, Logger: slog.New(slog.DiscardHandler)}),
		limits: Limits{
			Connections:    cmp.Or(cfg.Limits.Connections, DefaultConnections),
			ConnectTimeout: cmp.Or(cfg.Limits.ConnectTimeout, defaultConnectTimeout),
			WriteTimeout:   cmp.Or(cfg.Limits.WriteTimeout, defaultWriteTimeout),
		},
	}
}

// Serve takes connections until the listener is closed. It then disconnects
// every client, and returns when what they had sent is dealt with.
func (b *Broker) Serve(l net.Listener) {
	ctx, stop := context.WithCancelCause(context.Background())
	defer b.tasks.Wait()
	defer stop(packets.ErrServerShuttingDown)
	b.tasks.Go(func() { b.service.RunLinks(ctx) })
	for {
		socket, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // such as having no descriptor left, which passes
			b.note(slog.LevelWarn, "cannot accept an MQTT connection", "error", err)
			time.Sleep(acceptPause)
		default:
			if c := newConn(ctx, b, socket); b.admit(c) {
				b.tasks.Go(c.serve)
			} else {
				c.end(nil)
				_ = socket.Close()
			}
		}
	}
}

func (b *Broker) admit(c *conn) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.conns) >= b.limits.Connections {
		if b.strangers.Len() == 0 {
			b.note(slog.LevelWarn, "refused an MQTT connection: there are too many", "limit", b.limits.Connections)
			return false
		}
		oldest := b.strangers.Remove(b.strangers.Front()).(*conn)
		delete(b.conns, oldest)
		_ = oldest.socket.Close()
	}
	b.conns[c], c.place = struct{}{}, b.strangers.PushBack(c)
	return true
}

func (b *Broker) loggedIn(c *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.strangers.Remove(c.place)
}

func (b *Broker) forget(c *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.strangers.Remove(c.place)
	delete(b.conns, c)
}

// note drops to debug level past a rate, so that no client can fill the log.
func (b *Broker) note(level slog.Level, what string, args ...any) {
	if level > slog.LevelDebug && !b.refusals.Allow() {
		level = slog.LevelDebug
	}
	b.log.Log(context.Background(), level, what, args...)
}
