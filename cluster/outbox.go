package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
)

const shedTime = 100 * time.Millisecond

// write is a command that this replica has taken and not yet answered.
type write struct {
	body    []byte
	seenRev int64
	urgent  bool
	pinned  bool // to one leadership, so never forwarded

	seq    uint64
	queued bool
	// copies counts those sent and not refused. At zero, it certainly has not been applied.
	copies int

	done   chan struct{}
	result fsm.Result
	err    error
}

// outbox holds this replica's writes until its own state machine applies them.
// The machine skips a second copy, so a write may be sent any number of times.
type outbox struct {
	origin uint64
	wake   signal

	mu      sync.Mutex
	waiting map[uint64]*write
	queue   []*write // to be sent; may hold some already answered
	next    uint64
	floor   uint64 // the lowest seq in waiting, or next
	held    int
	// shedUntil is shedTime after a write last found no room, here or at the leader.
	shedUntil time.Time
}

func newOutbox() *outbox {
	var origin [8]byte
	_, _ = rand.Read(origin[:]) // never fails
	return &outbox{
		origin: binary.BigEndian.Uint64(origin[:]), wake: newSignal(),
		waiting: map[uint64]*write{}, next: 1, floor: 1,
	}
}

func (o *outbox) add(w *write) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !hasRoom(o.held, w.body, w.urgent) {
		return o.overflow()
	}
	w.seq, w.done = o.next, make(chan struct{})
	o.next++
	o.waiting[w.seq] = w
	o.held += cost(w.body)
	o.enqueue(w)
	return nil
}

func (o *outbox) overflow() error {
	o.shedUntil = time.Now().Add(shedTime)
	return errOverloaded()
}

// Shed is RATE_LIMITED for a moment after any write was. With it, a front
// can refuse a large write before it has spent anything on reading it.
func (c *Cluster) Shed() error {
	c.outbox.mu.Lock()
	defer c.outbox.mu.Unlock()
	if time.Now().Before(c.outbox.shedUntil) {
		return errOverloaded()
	}
	return nil
}

func (o *outbox) enqueue(w *write) {
	if !w.queued && !w.pinned {
		w.queued = true
		o.queue = append(o.queue, w)
		o.wake.raise()
	}
}

func (o *outbox) heldBytes() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.held
}

func (o *outbox) answered(w *write) bool { return o.waiting[w.seq] == nil }

func (o *outbox) answer(w *write, result fsm.Result, err error) {
	if o.answered(w) {
		return
	}
	delete(o.waiting, w.seq)
	o.held -= cost(w.body)
	for o.floor < o.next && o.waiting[o.floor] == nil {
		o.floor++
	}
	w.body, w.result, w.err = nil, result, err
	close(w.done)
}

// wait gives up when either context ends, saying whether the write may yet apply.
func (o *outbox) wait(ctx, alive context.Context, w *write) (fsm.Result, error) {
	select {
	case <-w.done:
		return w.result, w.err
	case <-ctx.Done():
	case <-alive.Done():
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if w.copies == 0 {
		o.answer(w, fsm.Result{}, errNoLeader())
	} else {
		o.answer(w, fsm.Result{}, errUnknown())
	}
	// With no leader nothing drains the queue.
	for len(o.queue) > 0 && o.answered(o.queue[0]) {
		o.queue = o.queue[1:]
	}
	return w.result, w.err
}

// take removes one batch from the queue.
func (o *outbox) take() []*write {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := fitting(o.queue, maxEntryBytes, func(w *write) int { return cost(w.body) })
	writes := o.queue[:n:n]
	o.queue = o.queue[n:]
	for _, w := range writes {
		w.queued = false
	}
	return writes
}

// lend makes a copy of each write that is still waiting. The batch's verdicts go to settle.
func (o *outbox) lend(writes []*write) batch {
	o.mu.Lock()
	defer o.mu.Unlock()
	b := batch{Origin: o.origin, Floor: o.floor, Commands: make([]command, 0, len(writes))}
	for _, w := range writes {
		if !o.answered(w) {
			w.copies++
			b.Commands = append(b.Commands, command{Seq: w.seq, SeenRev: w.seenRev, Urgent: w.urgent, Body: w.body})
		}
	}
	return b
}

// settle records what became of a batch, and reports whether any of it is to be sent again.
func (o *outbox) settle(b batch, verdicts []verdict) (again bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, cmd := range b.Commands {
		w, v := o.waiting[cmd.Seq], verdicts[i]
		if w == nil || v == taken {
			continue
		}
		if v == refused || v == overloaded {
			w.copies--
		}
		if v == overloaded && w.copies == 0 {
			o.answer(w, fsm.Result{}, o.overflow())
			continue
		}
		o.enqueue(w)
		again = true
	}
	return again
}

// resendAll queues every waiting write, in order, for a new leader.
func (o *outbox) resendAll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, w := range o.waiting {
		o.enqueue(w)
	}
	slices.SortFunc(o.queue, func(a, b *write) int { return cmp.Compare(a.seq, b.seq) })
}

func (o *outbox) applied(results []fsm.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, r := range results {
		w := o.waiting[r.Seq]
		switch {
		case r.Origin != o.origin || w == nil:
		case r.Err != nil:
			o.answer(w, r, r.Err)
		default:
			o.answer(w, r, nil)
		}
	}
}

// overtaken answers the writes that a snapshot covered: their results never reach this replica.
func (o *outbox) overtaken(state *fsm.State) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for seq, w := range o.waiting {
		if state.Applied(o.origin, seq) {
			o.answer(w, fsm.Result{}, errUnknown())
		}
	}
}
