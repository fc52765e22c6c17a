package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// report is a statement about the node that replaces the last one on its route.
type report struct {
	route string
	send  func(context.Context, *Client, ...Option) error
}

func newReport[Req, Reply any](route protocol.Route[Req, Reply], req Req, address func(*Req)) (report, error) {
	req, err := checkedCopy(req, address)
	return report{string(route), func(ctx context.Context, c *Client, opts ...Option) error {
		_, err := Do(ctx, c, route, req, opts...)
		return err
	}}, err
}

type submission struct {
	report
	result chan<- error // has room for the result
}

// reporter sends a node's reports one at a time, and remembers the last that
// was accepted on each route, for a center that has forgotten them.
type reporter struct {
	client   *Client
	lifeline *lifeline
	queue    chan submission
	accepted []report
}

func newReporter(c *Client, l *lifeline) *reporter {
	return &reporter{client: c, lifeline: l, queue: make(chan submission)}
}

// run returns when ctx ends, or when a report that was once accepted is refused.
func (r *reporter) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.lifeline.rejoined:
			for _, old := range r.accepted {
				if err := r.deliver(ctx, old); err != nil {
					return fmt.Errorf("report again: %w", err)
				}
			}
		case s := <-r.queue:
			err := r.deliver(ctx, s.report)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err == nil {
				r.accepted = slices.DeleteFunc(r.accepted, func(old report) bool { return old.route == s.route })
				r.accepted = append(r.accepted, s.report)
			}
			s.result <- err
		}
	}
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
