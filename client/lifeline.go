package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// firstInterval stands in for the heartbeat interval until the center has named it.
	firstInterval = 5 * time.Second
	minInterval   = 50 * time.Millisecond
	// maxNodePause is the longest wait after a failure, unless the center asks for more.
	maxNodePause = 500 * time.Millisecond
	// maxRefAge is how long an account reference is reused, well within its life.
	maxRefAge = time.Minute
	maxLeave  = 5 * time.Second
)

// setback is a failure that the node gets past by itself, whatever its reason says.
type setback struct{ error }

// lifeline holds a node's account and session, and sends its heartbeats.
// One goroutine drives it; others use only session and rejoined.
type lifeline struct {
	client *Client
	cfg    NodeConfig
	log    troubleLog

	token atomic.Value // string; empty while there is no session
	// rejoined fires when a lost session has been replaced: the center may have lost reports too.
	rejoined chan struct{}

	ref       string // of an activation that has not succeeded yet
	refAt     time.Time
	activated bool // ever
	account   protocol.Account
	renewAt   time.Time
	interval  time.Duration
	next      time.Time // when the next step is due
}

func newLifeline(c *Client, cfg NodeConfig) *lifeline {
	return &lifeline{client: c, cfg: cfg, log: troubleLog{Logger: cfg.Logger}, rejoined: make(chan struct{}, 1), interval: firstInterval}
}

func (l *lifeline) session() string {
	token, _ := l.token.Load().(string)
	return token
}

// join returns once a heartbeat is acknowledged.
func (l *lifeline) join(ctx context.Context) error {
	var last error
	for sleep(ctx, time.Until(l.next)) == nil {
		began := time.Now()
		err := l.step(ctx)
		if errors.Is(err, ErrTLS) && !l.activated {
			return err // a node that has joined waits for a certificate to be put right
		}
		l.log.note(ctx, err)
		switch {
		case err == nil:
			// From when it was sent, and early rather than late: two in a row may then be lost.
			l.next = began.Add(jittered(l.interval))
			return nil
		case refused(err):
			return err
		case ctx.Err() == nil || last == nil:
			last = err
		}
		l.next = time.Now().Add(max(jittered(min(l.interval/4, maxNodePause)), min(adviceIn(err), l.interval)))
	}
	if last != nil && !errors.Is(last, ctx.Err()) {
		return fmt.Errorf("%w (%w)", last, ctx.Err())
	}
	return ctx.Err()
}

// keep heartbeats until ctx ends or the center refuses the node for good.
func (l *lifeline) keep(ctx context.Context) error {
	for {
		if err := l.join(ctx); err != nil {
			return err
		}
		if time.Now().After(l.renewAt) {
			// The old session still works, so a failure only means another try after the next heartbeat.
			renewal, cancel := context.WithTimeout(ctx, l.interval)
			l.log.note(ctx, l.login(renewal))
			cancel()
		}
	}
}

// step does whichever of the steps up to a heartbeat are not done.
func (l *lifeline) step(ctx context.Context) error {
	if err := l.checkHealth(ctx); err != nil {
		return setback{fmt.Errorf("not healthy: %w", err)}
	}
	if l.account == (protocol.Account{}) {
		if err := l.activate(ctx); err != nil {
			return err
		}
	}
	if l.session() == "" {
		if err := l.login(ctx); err != nil {
			return err
		}
		select {
		case l.rejoined <- struct{}{}:
		default:
		}
	}
	return l.heartbeat(ctx)
}

func (l *lifeline) checkHealth(ctx context.Context) error {
	if l.cfg.Healthy == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.interval)
	defer cancel()
	return l.cfg.Healthy(ctx)
}

func (l *lifeline) activate(ctx context.Context) error {
	// After an unknown outcome the id may be live under this reference, so only it can activate again.
	if l.ref == "" || time.Since(l.refAt) > maxRefAge {
		registration, err := Do(ctx, l.client, protocol.RouteRegister, l.cfg.RegisterRequest, within(min(l.interval, heldPatience)))
		if err != nil {
			return fmt.Errorf("register: %w", err)
		}
		// The center would let this process through if its successor has the same endpoint.
		if l.activated && registration.Status.Live() {
			return protocol.Errorf(protocol.NodeIDInUse, "another process has taken over node %s", registration.NodeID)
		}
		l.ref, l.refAt = registration.AccountRef, time.Now()
	}
	activation, err := Do(ctx, l.client, protocol.RouteActivate, protocol.ActivateRequest{
		AccountRef: l.ref, ActivationCode: l.cfg.ActivationCode, Takeover: l.cfg.Takeover && !l.activated,
	})
	if protocol.ReasonOf(err) != protocol.OutcomeUnknown {
		l.ref = ""
	}
	if err != nil {
		return fmt.Errorf("activate: %w", err)
	}
	l.account, l.activated = activation.AgentAccount, true
	l.setInterval(activation.Bootstrap.HeartbeatIntervalMs)
	return nil
}

func (l *lifeline) login(ctx context.Context) error {
	login, err := Do(ctx, l.client, protocol.RouteLogin, l.account, within(min(l.interval, heldPatience)))
	if disowned(err) {
		l.account = protocol.Account{}
		l.token.Store("")
		return setback{fmt.Errorf("log in: %w", err)}
	}
	if err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	l.token.Store(login.SessionToken)
	// The floor keeps a clock that runs a day ahead from logging in at every heartbeat.
	l.renewAt = time.Now().Add(max(time.Until(time.UnixMilli(login.ExpiresAt))/2, 3*l.interval))
	return nil
}

func (l *lifeline) heartbeat(ctx context.Context) error {
	var beat protocol.HeartbeatRequest
	if l.cfg.Load != nil {
		load, tasks := l.cfg.Load()
		beat.ActiveTasks = new(min(max(tasks, 0), math.MaxInt32))
		if !math.IsNaN(load) {
			beat.Load = new(min(max(load, 0), 1))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 3*l.interval)
	defer cancel()
	ack, err := Do(ctx, l.client, protocol.RouteHeartbeat, beat, Bearer(l.session()), within(l.hurry()))
	if disowned(err) {
		l.token.Store("")
		return setback{fmt.Errorf("heartbeat: %w", err)}
	}
	if err != nil {
		return fmt.Errorf("heartbeat: %w", err)
	}
	l.setInterval(ack.NextHeartbeatMs)
	return nil
}

// hurry is a patience that gets past two silent replicas within one interval.
func (l *lifeline) hurry() time.Duration { return min(l.interval/3, maxLeave/3) }

func (l *lifeline) setInterval(ms int64) {
	l.interval = max(time.Duration(ms)*time.Millisecond, minInterval)
}

// leave logs out, though ctx has ended. If it cannot, the TTL does the same later.
func (l *lifeline) leave(ctx context.Context) {
	if l.account == (protocol.Account{}) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxLeave)
	defer cancel()
	if l.session() == "" && l.login(ctx) != nil {
		return
	}
	_, err := Do(ctx, l.client, protocol.RouteLogout, protocol.LogoutRequest{}, Bearer(l.session()), within(maxLeave/3))
	if err != nil && !disowned(err) {
		l.log.Warn("could not log out; the node goes OFFLINE after the TTL", "error", err)
	}
}

// disowned is whether the center no longer knows the credential. In audit
// mode it lets the request through, and then misses the node's id.
func disowned(err error) bool {
	e, ok := errors.AsType[*protocol.Error](err)
	return ok && (e.Reason == protocol.Unauthenticated || e.Reason == protocol.NotFound || e.Reason == protocol.MissingField && e.Field == "nodeId")
}

// refused is whether trying again cannot help. A setback hides its reason, and so never is.
func refused(err error) bool {
	e, ok := errors.AsType[*protocol.Error](err)
	return ok && !e.Retry.Retryable && e.Reason != protocol.Internal
}

func adviceIn(err error) time.Duration {
	if e, ok := errors.AsType[*protocol.Error](err); ok {
		return time.Duration(e.Retry.AfterMs) * time.Millisecond
	}
	return 0
}

// troubleLog says each trouble once, and says when it is over.
type troubleLog struct {
	*slog.Logger
	last string
}

func (t *troubleLog) note(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil || refused(err): // the caller returns these
	case err == nil && t.last != "":
		t.Info("the node is live")
		t.last = ""
	case err != nil && err.Error() != t.last:
		t.last = err.Error()
		attrs := []slog.Attr{slog.String("cause", t.last)}
		if e, ok := errors.AsType[*protocol.Error](err); ok && e.Hint != "" {
			attrs = append(attrs, slog.String("hint", e.Hint))
		}
		t.LogAttrs(ctx, slog.LevelWarn, "the node is waiting", attrs...)
	}
}
