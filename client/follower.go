package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// longPoll also bounds how long a paused or cut-off replica can keep a mirror behind.
	longPoll = 10 * time.Second
	// shortPoll is used while somebody waits for a rev.
	shortPoll = 50 * time.Millisecond
	// feedPatience outlasts the wait of a replica that is behind the cursor.
	feedPatience = 3 * time.Second
)

var errInterrupted = errors.New("the poll was interrupted")

// follower reads the feed into a draft, and publishes the draft whenever it is whole. One goroutine drives it.
type follower struct {
	mirror *Mirror
	client *Client
	log    *slog.Logger

	req   protocol.ChangesRequest // of the next page
	draft *records
	dirty bool // the draft is not what was last published
	whole bool // the last page had no more after it
}

// advance takes in one page. It fails only if ctx ends or the center refuses for good, or on ErrTLS before the first view.
func (f *follower) advance(ctx context.Context) error {
	var trouble error
	for {
		page, rev, err := f.read(ctx)
		switch {
		case err == nil:
			if trouble != nil {
				f.log.Info("the mirror is following again")
			}
			return f.take(page, rev)
		case ctx.Err() != nil:
			if err = cmp.Or(trouble, err); !errors.Is(err, ctx.Err()) {
				err = fmt.Errorf("%w (%w)", err, ctx.Err())
			}
			return err
		case errors.Is(err, errInterrupted):
			continue
		case protocol.ReasonOf(err) == protocol.CursorExpired:
			f.log.Warn("the mirror's cursor has expired, so it reads the whole state again")
			f.req.Cursor, f.draft, f.dirty = "", &records{}, true
		case refused(err), errors.Is(err, ErrTLS) && f.mirror.View() == nil:
			return err
		case trouble == nil:
			f.log.Warn("the mirror is waiting", "cause", err)
		}
		trouble, f.whole = err, false
		_ = sleep(ctx, max(jittered(maxNodePause), adviceIn(err))) // the next read reports the end of ctx
	}
}

func (f *follower) read(ctx context.Context) (_ protocol.Changes, rev int64, _ error) {
	var meta Meta
	req, opts := f.req, []Option{Into(&meta), within(feedPatience)}
	switch {
	case req.Cursor == "" && f.mirror.View() != nil:
		// With no cursor to hold it back, a replica that lags could take the mirror into the past.
		opts = append(opts, Strong(), within(heldPatience))
	case !f.whole:
	case f.mirror.waiters.Load() > 0:
		req.WaitMs = shortPoll.Milliseconds()
	default:
		req.WaitMs = longPoll.Milliseconds()
		var end func()
		ctx, end = f.interruptible(ctx)
		defer end()
	}
	page, err := f.client.Changes(ctx, req, opts...)
	if err != nil && errors.Is(context.Cause(ctx), errInterrupted) {
		f.whole, err = false, errInterrupted
	}
	return page, meta.Rev, err
}

// interruptible's end waits for its goroutine, which could otherwise swallow the interrupt of a later poll.
func (f *follower) interruptible(ctx context.Context) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-f.mirror.interrupt:
			cancel(errInterrupted)
		case <-ctx.Done():
		}
	})
	return ctx, func() { cancel(nil); watcher.Wait() }
}

func (f *follower) take(page protocol.Changes, rev int64) error {
	for _, change := range page.Items {
		if err := f.draft.apply(change); err != nil {
			return fmt.Errorf("apply the change to %s %s: %w", change.Kind, protocol.Quote(change.ID), err)
		}
		f.dirty = true
	}
	if f.req.Cursor, f.whole = page.NextCursor, !page.HasMore; f.whole {
		f.publish(rev)
	}
	return nil
}

func (f *follower) publish(rev int64) {
	old, v := f.mirror.View(), &View{rev: rev, kinds: f.req.Kinds, replaced: make(chan struct{})}
	switch {
	case old == nil || f.dirty:
		v.records, f.dirty = f.draft.copy(), false
	case rev > old.rev:
		v.records = old.records
	default:
		return
	}
	if f.mirror.view.Store(v); old != nil {
		close(old.replaced)
	}
}
