package cluster

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

// pause waits for d, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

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

// fitting is how many leading items fit in limit bytes: at least one, if there is one.
func fitting[T any](items []T, limit int, size func(T) int) int {
	for i, item := range items {
		if limit -= size(item); limit < 0 && i > 0 {
			return i
		}
	}
	return len(items)
}

// maxBatch bounds the callers that wait for a batcher's next round.
const maxBatch = 32768

var errBatchFull = errors.New("too many requests are waiting")

// batcher shares one exchange among concurrent callers. A caller's round always
// starts after it arrived, which is what makes a shared read linearizable.
type batcher[In, Out any] struct {
	exchange func([]In) (Out, error)
	wake     signal
	mu       sync.Mutex
	next     *round[In, Out]
}

type round[In, Out any] struct {
	in   []In
	done chan struct{}
	out  Out
	err  error
}

func newBatcher[In, Out any](exchange func([]In) (Out, error)) *batcher[In, Out] {
	return &batcher[In, Out]{exchange: exchange, wake: newSignal()}
}

// join returns the outcome of the next round, and the position of in within it.
func (b *batcher[In, Out]) join(ctx context.Context, in In) (out Out, position int, err error) {
	b.mu.Lock()
	if b.next == nil {
		b.next = &round[In, Out]{done: make(chan struct{})}
	}
	r := b.next
	if position = len(r.in); position == maxBatch {
		b.mu.Unlock()
		return out, 0, errBatchFull
	}
	r.in = append(r.in, in)
	b.mu.Unlock()
	b.wake.raise()
	select {
	case <-r.done:
		return r.out, position, r.err
	case <-ctx.Done():
		return out, 0, ctx.Err()
	}
}

func (b *batcher[In, Out]) run(ctx context.Context) {
	for b.wake.wait(ctx) {
		runtime.Gosched() // the callers that are ready to run join this round, and not the next
		b.mu.Lock()
		r := b.next
		b.next = nil
		b.mu.Unlock()
		if r != nil {
			r.out, r.err = b.exchange(r.in)
			close(r.done)
		}
	}
}
