package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// A client makes up keys for so many calls a second, after a burst: a thirteenth of what one caller may keep.
	ownKeyRate, ownKeyBurst = 10, 1000
	// callPoll is how long one read waits for a call to end, and so how long a paused replica can hide that.
	callPoll = 5 * time.Second
)

// Call runs a skill and, unless req.Async is set, waits for its outcome, on
// another replica if need be. It never makes the call twice.
//
// The error of a call that failed has its id in Details.CallID. If Details.Source
// is protocol.SourceSkill the error is the skill's own, and its reason means what
// the skill says. Otherwise, protocol.OutcomeUnknown means that the call may have
// been made, and an error without a CallID that it was not.
func (c *Client) Call(ctx context.Context, req protocol.CallRequest, opts ...Option) (protocol.CallRecord, error) {
	e := c.newErrand(req, opts)
	record, err := e.send(ctx, e.opening())
	record, err = e.finish(ctx, record, err)
	if into := optionsOf(opts).meta; into != nil {
		*into = e.meta
	}
	return record, err
}

// GetCall reads one of this caller's calls, waiting for it to end for up to
// protocol.MaxWait. A call that failed is a record with an Error.
func (c *Client) GetCall(ctx context.Context, callID string, wait time.Duration, opts ...Option) (protocol.CallRecord, error) {
	return Do(ctx, c, protocol.RouteGetCall, protocol.GetCallRequest{CallID: callID, WaitMs: wait.Milliseconds()}, opts...)
}

// Batch makes calls side by side, each as Call does. After an error, none of them was made.
func (c *Client) Batch(ctx context.Context, req protocol.BatchRequest, opts ...Option) (out protocol.BatchResult, err error) {
	errands, opening := make([]*errand, len(req.Calls)), protocol.BatchRequest{Calls: slices.Clone(req.Calls)}
	for i, call := range req.Calls {
		errands[i] = c.newErrand(call, opts)
		opening.Calls[i] = errands[i].opening()
	}
	first, err := Do(ctx, c, protocol.RouteBatch, opening, opts...)
	if err != nil && !undecided(err) {
		return out, err
	}
	records, errs := make([]protocol.CallRecord, len(errands)), slices.Repeat([]error{err}, len(errands))
	var all sync.WaitGroup
	for i, e := range errands {
		if at := slices.IndexFunc(first.Succeeded, func(s protocol.BatchSuccess) bool { return s.Index == i }); at >= 0 {
			records[i] = first.Succeeded[at].CallRecord
		} else if at := slices.IndexFunc(first.Failed, func(f protocol.BatchFailure) bool { return f.Index == i }); at >= 0 {
			errs[i] = first.Failed[at].Error
		}
		all.Go(func() { records[i], errs[i] = e.finish(ctx, records[i], errs[i]) })
	}
	all.Wait()
	for i, err := range errs {
		if err == nil {
			out.Succeeded = append(out.Succeeded, protocol.BatchSuccess{Index: i, CallRecord: records[i]})
			continue
		}
		failure, coded := errors.AsType[*protocol.Error](err)
		if !coded {
			failure = protocol.Errorf(protocol.NotReady, "%v", err)
		}
		out.Failed = append(out.Failed, protocol.BatchFailure{Index: i, Error: failure})
	}
	return out, nil
}

// errand is one call on its way to an outcome.
type errand struct {
	client *Client
	req    protocol.CallRequest
	ownKey bool
	opts   []Option
	meta   Meta
}

func (c *Client) newErrand(req protocol.CallRequest, opts []Option) *errand {
	e := &errand{client: c, req: req, opts: opts, ownKey: req.IdempotencyKey == "" && c.ownKeys.Allow()}
	if e.ownKey {
		e.req.IdempotencyKey = "go-" + rand.Text()
	}
	return e
}

// opening waits for the outcome only if a key can find the call again. Without one, it gets the call's id first.
func (e *errand) opening() protocol.CallRequest {
	req := e.req
	req.Async = req.Async || req.IdempotencyKey == ""
	return req
}

// finish goes on from the reply to the opening.
func (e *errand) finish(ctx context.Context, record protocol.CallRecord, err error) (protocol.CallRecord, error) {
	if e.ownKey && detailsOf(err).Limit == protocol.MaxCallerKeys && protocol.ReasonOf(err) == protocol.QuotaExceeded {
		e.req.IdempotencyKey = ""
		record, err = e.send(ctx, e.opening())
	}
	switch id := detailsOf(err).CallID; {
	case !undecided(err):
	case e.req.IdempotencyKey != "":
		record, err = e.rejoin(ctx, err)
	case id != "":
		record, err = e.read(ctx, id, 0)
	default:
		err = e.unknown("", err)
	}
	for current := time.Now(); err == nil && !e.req.Async && record.State == protocol.CallPending; {
		next := time.Now().Add(minPause) // a replica that is stopping does not wait
		if record, err = e.read(ctx, record.CallID, callPoll); !e.meta.Stale {
			current = time.Now()
		}
		if err == nil && record.State == protocol.CallPending {
			if e.meta.Stale && time.Since(current) > e.client.retryFor {
				return record, e.unknown(record.CallID, errors.New("no replica has a leader"))
			}
			_ = sleep(ctx, time.Until(next)) // the next read reports the end of ctx
		}
	}
	if err == nil && !e.req.Async && record.Error != nil {
		record.Error.Details.Content = record.Content
		return protocol.CallRecord{}, record.Error
	}
	return record, err
}

// rejoin finds the call by its key, or makes it. A refusal now says nothing of the first copy, which may yet land.
func (e *errand) rejoin(ctx context.Context, first error) (protocol.CallRecord, error) {
	again := e.req
	again.Async = true
	record, err := e.send(ctx, again, repeatable())
	if err != nil && !ended(err) {
		err = e.unknown(cmp.Or(detailsOf(err).CallID, detailsOf(first).CallID), withEnd(ctx, errors.New(err.Error())))
	}
	return record, err
}

func (e *errand) send(ctx context.Context, req protocol.CallRequest, more ...Option) (protocol.CallRecord, error) {
	return Do(ctx, e.client, protocol.RouteCall, req, slices.Concat(e.opts, more, []Option{Into(&e.meta)})...)
}

// read keeps the warnings that came when the call was made.
func (e *errand) read(ctx context.Context, callID string, wait time.Duration) (protocol.CallRecord, error) {
	warnings := e.meta.Warnings
	record, err := e.client.GetCall(ctx, callID, wait, slices.Concat(e.opts, []Option{Into(&e.meta)})...)
	if e.meta.Warnings = warnings; err != nil && !ended(err) {
		err = e.unknown(callID, withEnd(ctx, errors.New(err.Error()))) // not wrapped: it may say that nothing was sent
	}
	return record, err
}

func (e *errand) unknown(callID string, cause error) error {
	err := protocol.Errorf(protocol.OutcomeUnknown, "the call may have run").WithDetails(protocol.Details{CallID: callID})
	if e.ownKey || e.req.IdempotencyKey == "" {
		err.Retry = protocol.Retry{} // the same request would be a new call
	}
	if e.req.IdempotencyKey != "" {
		err.Hint = "send it again with the key " + e.req.IdempotencyKey
	} else if callID != "" {
		err.Hint = "read the call " + callID + " later"
	}
	return fmt.Errorf("%w: %w", err, cause)
}

func detailsOf(err error) protocol.Details {
	if e, ok := errors.AsType[*protocol.Error](err); ok {
		return e.Details
	}
	return protocol.Details{}
}

// undecided is whether the center, and not a skill, says that the outcome is unknown.
func undecided(err error) bool {
	return protocol.ReasonOf(err) == protocol.OutcomeUnknown && detailsOf(err).Source != protocol.SourceSkill
}

// ended is whether an error is how a call came out, and so no trouble of the replica that reports it.
func ended(err error) bool {
	details := detailsOf(err)
	return details.Source == protocol.SourceSkill || details.CallID != "" && !undecided(err)
}
