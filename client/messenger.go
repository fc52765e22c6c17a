package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

var errNoSession = fmt.Errorf("%w: the node has no session now", ErrUnreachable)

// messenger is one identity's use of the brokers. Its publishes share a
// connection. Each subscription has its own, so that neither holds up the other.
type messenger struct {
	client   *Client
	lifeline *lifeline // nil unless it is a node's
	life     context.Context

	shared atomic.Pointer[brokerConn]
	// turn is held to replace the shared connection, and guards the last failure to.
	turn     chan struct{}
	failure  error
	failedAt time.Time
}

func newMessenger(life context.Context, c *Client, l *lifeline) *messenger {
	return &messenger{client: c, lifeline: l, life: life, turn: make(chan struct{}, 1)}
}

func (m *messenger) token() string {
	if m.lifeline != nil {
		return m.lifeline.session()
	}
	return cmp.Or(m.client.appToken, m.client.adminToken)
}

func (m *messenger) dial(ctx context.Context, clientID string) (*brokerConn, error) {
	token := m.token()
	if token == "" && m.lifeline != nil {
		return nil, errNoSession
	}
	return m.client.dialAny(ctx, clientID, token)
}

// final is whether trying again is pointless. A node's lifeline replaces a session that is refused.
func (m *messenger) final(err error) bool {
	reason := protocol.ReasonOf(err)
	if reason == protocol.Unauthenticated {
		return m.lifeline == nil
	}
	return refused(err) || reason == protocol.QuotaExceeded || errors.Is(err, errNoBroker)
}

// alsoUntil gives a context that ends with either.
func alsoUntil(ctx, life context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(life, cancel)
	return ctx, func() { stop(); cancel() }
}

func (m *messenger) publish(ctx context.Context, message *protocol.Message) error {
	if err := checkMessage(message); err != nil {
		return err
	}
	if m.life.Err() != nil {
		return ErrNodeStopped
	}
	ctx, cancel := alsoUntil(ctx, m.life)
	defer cancel()
	err := m.insist(ctx, message, m.connection)
	if m.life.Err() != nil {
		m.release() // the node may have done so while this was under way
		if err != nil {
			return fmt.Errorf("%w (%w)", err, ErrNodeStopped)
		}
	}
	return err
}

// insist never reports a message that may have been taken as one that was not.
func (m *messenger) insist(ctx context.Context, message *protocol.Message, connection func(context.Context) (*brokerConn, error)) error {
	repeatable := protocol.ParseTopic(message.Topic).GroupID == ""
	deadline := time.Now().Add(m.client.retryFor)
	var unknown error
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		conn, err := connection(ctx)
		if err == nil {
			err = conn.request(ctx, func(id uint16) packets.Packet { return publishOf(message, id) })
		}
		if err == nil {
			return nil
		}
		wait := adviceIn(err) + jittered(pause)
		over := m.final(err) || errors.Is(err, ErrTLS) || time.Until(deadline) < wait
		if protocol.ReasonOf(err) == protocol.OutcomeUnknown {
			unknown, over = err, over || !repeatable
		} else if unknown != nil {
			err = fmt.Errorf("%w; then: %s", unknown, err.Error()) // not wrapped: it says that nothing was sent
		}
		if over || sleep(ctx, wait) != nil {
			return withEnd(ctx, err)
		}
	}
}

// withEnd adds to an error that its context has ended, if it has.
func withEnd(ctx context.Context, err error) error {
	if ctx.Err() == nil || errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w (%w)", err, ctx.Err())
}

// usable lets a connection go at a quiet moment after its session is renewed, before the old one expires under a message.
func (m *messenger) usable(conn *brokerConn) bool {
	return conn != nil && conn.life.Err() == nil && (conn.token == m.token() || !conn.idle())
}

// connection dials for all who are waiting: they share the outcome.
func (m *messenger) connection(ctx context.Context) (*brokerConn, error) {
	if conn := m.shared.Load(); m.usable(conn) {
		return conn, nil
	}
	asked := time.Now()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, ctx.Err())
	}
	switch old := m.shared.Load(); {
	case m.usable(old):
		return old, nil
	case m.failedAt.After(asked):
		return nil, m.failure
	case old != nil:
		m.shared.Store(nil)
		old.close()
		m.client.blame(old)
	}
	// A new id each time, so that an attempt which a paused replica takes late displaces nothing.
	conn, err := m.dial(ctx, newClientID())
	if err != nil && ctx.Err() == nil {
		m.failure, m.failedAt = err, time.Now()
	}
	m.shared.Store(conn)
	return conn, err
}

// release closes the shared connection if it is idle, or the node has stopped.
func (m *messenger) release() {
	if conn := m.shared.Load(); conn != nil && (conn.idle() || m.life.Err() != nil) {
		conn.close()
	}
}
