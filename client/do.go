package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// The pause between rounds doubles from minPause to maxPause, unless a replica asks for more.
	minPause = 50 * time.Millisecond
	maxPause = time.Second
	// maxDoublings bounds how patience grows when a round ends in silence, as it does on a slow link.
	maxDoublings = 3
)

// Do makes any call of the protocol. It fails over, and follows retry advice
// for up to Config.RetryFor. NO_PROVIDER, NODE_ID_IN_USE and QUOTA_EXCEEDED are
// returned at once: how long to wait for those is the caller's choice.
func Do[Req, Reply any](ctx context.Context, c *Client, route protocol.Route[Req, Reply], req Req, opts ...Option) (Reply, error) {
	o := optionsOf(opts)
	var a answer[Reply]
	switch r, err := prepare(c, route, &req, &o); {
	case err != nil:
		a.err = err
	case o.once:
		a = attempt[Reply](ctx, c, r, c.book.given[0], max(r.patience, heldPatience))
	case o.oneRound:
		single := &call[Reply]{client: c, request: r}
		single.round(ctx)
		a = single.best
	default:
		a = (&call[Reply]{client: c, request: r}).run(ctx)
	}
	if o.meta != nil {
		*o.meta = a.meta
	}
	c.book.learn(replicasIn(&a.data))
	c.brokers.learn(brokersIn(&a.data))
	return a.data, a.err
}

// call is one request on its way round the replicas.
type call[Reply any] struct {
	client  *Client
	request *request

	best      answer[Reply] // what to return if nothing better comes
	mismatch  error         // the last ErrTLS
	attempts  int
	doublings int
	advice    time.Duration // the longest wait that this round was asked for
}

func (c *call[Reply]) run(ctx context.Context) answer[Reply] {
	deadline := time.Now().Add(c.client.retryFor)
	for pause := minPause; !c.round(ctx); pause = min(2*pause, maxPause) {
		wait := c.advice + jittered(pause)
		if time.Until(deadline) < wait {
			break
		}
		if err := sleep(ctx, wait); err != nil {
			if !errors.Is(c.best.err, err) {
				c.best.err = fmt.Errorf("%w (%w)", c.best.err, err)
			}
			break
		}
	}
	c.best.err = besides(c.best.err, c.mismatch)
	return c.best
}

// round asks each replica in turn, and reports whether the call is over.
func (c *call[Reply]) round(ctx context.Context) (over bool) {
	book, patience := c.client.book, c.request.patience<<c.doublings
	c.advice = 0
	var stale *answer[Reply]
	for _, addr := range book.bestFirst() {
		if stale != nil && addr.shunned() {
			continue
		}
		a := attempt[Reply](ctx, c.client, c.request, addr.url, patience)
		if a.conclusive() && (!a.meta.Stale || c.request.write) {
			book.worked(addr.url)
			c.best = a
			return true
		}
		if a.conclusive() {
			book.failed(addr.url)
			if stale == nil || a.meta.Rev > stale.meta.Rev {
				stale = &a
			}
			continue
		}
		if over = c.note(a); a.throttled() {
			break // another replica would only spread the load that was refused
		}
		if !errors.Is(ctx.Err(), context.Canceled) { // a replica that used up the caller's deadline did fail
			book.failed(addr.url)
		}
		if errors.Is(a.err, errSilent) && patience == c.request.patience<<c.doublings {
			c.doublings = min(c.doublings+1, maxDoublings)
		}
		if over || ctx.Err() != nil {
			break
		}
	}
	if stale != nil {
		book.worked(stale.meta.Addr)
		c.best = *stale
	}
	return over || stale != nil || errors.Is(c.best.err, ErrTLS)
}

// note records a failed attempt, and reports whether it must be the last.
func (c *call[Reply]) note(a answer[Reply]) (last bool) {
	if a.weight() >= c.best.weight() {
		c.best = a
	}
	if errors.Is(a.err, ErrTLS) {
		c.mismatch = a.err
	}
	c.attempts++
	if a.refusal != nil {
		c.advice = max(c.advice, time.Duration(a.refusal.Retry.AfterMs)*time.Millisecond)
		last = a.refusal.Retry.MaxAttempts > 0 && c.attempts >= a.refusal.Retry.MaxAttempts
	}
	return last || protocol.ReasonOf(a.err) == protocol.OutcomeUnknown && !c.request.repeatable
}

// conclusive is whether asking again, here or elsewhere, would be pointless.
func (a *answer[Reply]) conclusive() bool {
	if a.refusal == nil {
		return a.err == nil
	}
	reason := a.refusal.Reason
	return ended(a.refusal) || !a.refusal.Retry.Retryable || reason == protocol.NoProvider || reason == protocol.NodeIDInUse || reason == protocol.QuotaExceeded
}

func (a *answer[Reply]) throttled() bool { return protocol.ReasonOf(a.err) == protocol.RateLimited }

// weight ranks failures by how much they tell. Above all, a write that may
// have been applied must never be reported as one that was not.
// ErrTLS ends a call, so it is the best only when there has been no other.
func (a *answer[Reply]) weight() int {
	switch {
	case protocol.ReasonOf(a.err) == protocol.OutcomeUnknown:
		return 3
	case a.refusal != nil:
		return 2
	case a.err != nil && !errors.Is(a.err, ErrTLS):
		return 1
	}
	return 0
}

// jittered is up to a fifth less than d, and never more.
func jittered(d time.Duration) time.Duration { return d - rand.N(d/5+1) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
