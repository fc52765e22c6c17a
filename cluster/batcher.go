package cluster

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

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
