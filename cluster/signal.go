package cluster

import (
	"context"
	"time"
)

// signal wakes one goroutine. Wake-ups merge, and the last is never lost.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait reports false if ctx ended first.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-s:
		return true
	}
}

// waitAtMost also returns, with true, after d.
func (s signal) waitAtMost(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
