package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxFilters is the most that a broker takes in one SUBSCRIBE.
const maxFilters = 64

// ErrTakenOver ends the subscription to an inbox that a newer subscriber has taken.
var ErrTakenOver = errors.New("another subscriber has taken over")

var errUnsubscribed = fmt.Errorf("%w: the subscription has ended", ErrUnreachable)

// Subscription feeds a Handler, from whichever broker works. It has one MQTT
// client id for life, and reconnects without waiting for the handler.
type Subscription struct {
	messenger *messenger
	clientID  string
	topics    []string
	handle    Handler
	life      context.Context
	end       context.CancelCauseFunc

	conn        atomic.Pointer[brokerConn] // the latest, which may have ended
	feeding     *brokerConn                // the one that brought the handler its message; only the handler may read it
	reconnected chan struct{}
	done        chan struct{}
	err         error // set before done is closed
}

// Wait returns once the handler has returned for the last time: nil if the context
// ended, else the handler's error, a refusal, ErrTakenOver or ErrNodeStopped.
func (s *Subscription) Wait() error {
	<-s.done
	return s.err
}

// Publish sends to m.Topic, such as the ResponseTopic of a message, over the subscription's own
// connection. It is as Client.Multicast for a group's topic, and as Client.Send for a node's.
func (s *Subscription) Publish(ctx context.Context, m protocol.Message) error {
	if protocol.ParseTopic(m.Topic) == (protocol.Topic{}) {
		return protocol.Invalid("topic", "%s is not a node's or a group's", protocol.Quote(m.Topic))
	}
	if err := checkMessage(&m); err != nil {
		return err
	}
	if s.life.Err() != nil {
		return errUnsubscribed
	}
	ctx, cancel := alsoUntil(ctx, s.life)
	defer cancel()
	return s.messenger.insist(ctx, &m, func(context.Context) (*brokerConn, error) { return s.conn.Load(), nil })
}

func (m *messenger) subscribe(ctx context.Context, handle Handler, topics []string) (*Subscription, error) {
	if handle == nil {
		return nil, protocol.Missing("handler")
	}
	if m.life.Err() != nil {
		return nil, ErrNodeStopped
	}
	s := &Subscription{
		messenger: m, clientID: newClientID(), topics: topics, handle: handle,
		reconnected: make(chan struct{}, 1), done: make(chan struct{}),
	}
	life, cancel := alsoUntil(ctx, m.life)
	conn, err := s.connect(life, 0)
	if err != nil {
		if cancel(); ctx.Err() == nil && m.life.Err() != nil {
			err = ErrNodeStopped
		}
		return nil, err
	}
	s.conn.Store(conn)
	s.life, s.end = context.WithCancelCause(life)
	go func() {
		defer close(s.done)
		defer cancel()
		switch err := s.run(); {
		case ctx.Err() != nil:
		case m.life.Err() != nil:
			s.err = ErrNodeStopped
		default:
			s.err = err
		}
	}()
	return s, nil
}

func (s *Subscription) run() error {
	var keeper sync.WaitGroup
	keeper.Go(func() { s.end(s.stayConnected()) })
	s.end(s.feed())
	keeper.Wait()
	s.conn.Load().leave()
	return context.Cause(s.life)
}

// stayConnected never takes a node's topic back: two subscribers would displace each other for ever.
func (s *Subscription) stayConnected() error {
	m, exclusive := s.messenger, protocol.ParseTopic(s.topics[0]).NodeID != ""
	for {
		conn := s.conn.Load()
		select {
		case <-conn.life.Done():
		case <-s.life.Done():
			return nil
		}
		conn.close()
		m.client.blame(conn)
		cause := context.Cause(conn.life)
		if exclusive && errors.Is(cause, ErrTakenOver) {
			return ErrTakenOver
		}
		if m.lifeline != nil {
			m.lifeline.cfg.Logger.Warn("a subscription lost its connection", "topic", s.topics[0], "broker", conn.addr, "cause", cause)
		}
		if err := sleep(s.life, jittered(minPause)); err != nil {
			return err
		}
		conn, err := s.connect(s.life, m.client.retryFor)
		if err != nil {
			return err
		}
		s.conn.Store(conn)
		select {
		case s.reconnected <- struct{}{}:
		default:
		}
	}
}

// feed returns the handler's error, or nil when the subscription ends.
func (s *Subscription) feed() error {
	for {
		conn := s.conn.Load()
		s.feeding = conn
		for d, ok := conn.next(s.life); ok; d, ok = conn.next(s.life) {
			if err := s.handle(s.life, d.message); err != nil {
				return err
			}
			// Not bound by s.life, which the handler may have just ended. If this is lost, the message comes again.
			if d.packetID != 0 && conn.write(conn.life, &packets.Puback{PacketID: d.packetID, Properties: &packets.Properties{}}) != nil {
				break
			}
		}
		select {
		case <-s.reconnected:
		case <-s.life.Done():
			return nil
		}
	}
}

// connect bears FORBIDDEN for the time of grace: a node that the center forgot is in its groups only once it has reported again.
func (s *Subscription) connect(ctx context.Context, grace time.Duration) (*brokerConn, error) {
	var forbiddenAt time.Time
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		conn, err := s.attempt(ctx)
		if err == nil {
			return conn, nil
		}
		// One that has been connected waits for a certificate to be put right.
		over := s.messenger.final(err) || errors.Is(err, ErrTLS) && s.conn.Load() == nil
		if protocol.ReasonOf(err) == protocol.Forbidden {
			if forbiddenAt.IsZero() {
				forbiddenAt = time.Now()
			}
			over = time.Since(forbiddenAt) >= grace
		}
		if over || sleep(ctx, jittered(pause)) != nil {
			return nil, withEnd(ctx, err)
		}
	}
}

func (s *Subscription) attempt(ctx context.Context) (*brokerConn, error) {
	conn, err := s.messenger.dial(ctx, s.clientID)
	if err != nil {
		return nil, err
	}
	for topics := range slices.Chunk(s.topics, maxFilters) {
		pk := &packets.Subscribe{Properties: &packets.Properties{}}
		for _, topic := range topics {
			pk.Subscriptions = append(pk.Subscriptions, packets.SubOptions{Topic: topic, QoS: 1})
		}
		if err := conn.request(ctx, func(id uint16) packets.Packet { pk.PacketID = id; return pk }); err != nil {
			conn.close()
			s.messenger.client.blame(conn)
			return nil, err
		}
	}
	return conn, nil
}
