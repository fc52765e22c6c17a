package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// sender makes the call of a report.
type sender func(context.Context, *Client, ...Option) error

func senderOf[Req, Reply any](route protocol.Route[Req, Reply], req Req) sender {
	return func(ctx context.Context, c *Client, opts ...Option) error {
		_, err := Do(ctx, c, route, req, opts...)
		return err
	}
}

// report is a statement about the node that supersedes the last one on its subject.
type report struct {
	subject string
	send    sender
	// vital is set if the node should stop rather than live without it.
	vital bool
	// again, if set, runs in the reporter's goroutine once the report is
	// accepted, and gives what to repeat in its place: nil for nothing.
	again func() sender
}

func newReport[Req, Reply any](subject string, route protocol.Route[Req, Reply], req Req, address func(*Req)) (report, error) {
	req, err := checkedCopy(req, address)
	return report{subject: subject, send: senderOf(route, req)}, err
}

type submission struct {
	report
	result chan<- error // has room for the result
}

// reporter sends a node's reports one at a time, and remembers the last that
// was accepted on each subject, for a center that has forgotten them.
type reporter struct {
	client   *Client
	lifeline *lifeline
	queue    chan submission
	accepted []report
	// summaries are those that the center should hold, oldest first.
	summaries []protocol.SummaryInfo
}

func newReporter(c *Client, l *lifeline) *reporter {
	return &reporter{client: c, lifeline: l, queue: make(chan submission)}
}

// run returns when ctx ends, or when a vital report that was once accepted is refused.
func (r *reporter) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.lifeline.rejoined:
			if err := r.repeat(ctx); err != nil {
				return fmt.Errorf("report again: %w", err)
			}
		case s := <-r.queue:
			err := r.deliver(ctx, s.report)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err == nil {
				r.remember(s.report)
			}
			s.result <- err
		}
	}
}

func (r *reporter) remember(rep report) {
	r.forget(rep.subject)
	if rep.again != nil {
		rep.send = rep.again()
	}
	if rep.send != nil {
		r.accepted = append(r.accepted, rep)
	}
}

func (r *reporter) forget(subject string) {
	r.accepted = slices.DeleteFunc(r.accepted, func(old report) bool { return old.subject == subject })
}

func (r *reporter) repeat(ctx context.Context) error {
	for _, old := range slices.Clone(r.accepted) {
		switch err := r.deliver(ctx, old); {
		case err == nil:
		case old.vital || ctx.Err() != nil:
			return err
		default:
			r.lifeline.cfg.Logger.Warn("the center refuses a repeated report, so it is dropped", "report", old.subject, "cause", err)
			r.forget(old.subject)
		}
	}
	return nil
}

// deliver tries until the report is accepted or refused. Getting a session is the lifeline's job.
func (r *reporter) deliver(ctx context.Context, rep report) error {
	log := troubleLog{Logger: r.lifeline.cfg.Logger}
	for {
		var err error
		if token := r.lifeline.session(); token != "" {
			var meta Meta
			err = rep.send(ctx, r.client, Bearer(token), Into(&meta))
			for _, warning := range meta.Warnings {
				log.Warn("the center warns about a report", "warning", warning)
			}
			if err == nil || refused(err) && !disowned(err) {
				return err
			}
			log.note(ctx, err)
		}
		if err := sleep(ctx, max(jittered(maxNodePause), adviceIn(err))); err != nil {
			return err
		}
	}
}
