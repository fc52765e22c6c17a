package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// DefaultConcurrency is how many calls a worker runs at once, unless it is told.
	DefaultConcurrency = 16
	// What may wait for its turn to run. More is answered as busy.
	maxQueuedCalls, maxQueuedBytes = 1024, 64 << 20
	// busyAttempts is how often the center may offer a call to workers that are busy.
	busyAttempts = 10
	// clockStep is how far this machine's clock may be set back without a call running twice.
	clockStep = 10 * time.Second
)

// WorkerConfig says how a node runs calls. Handle is required.
type WorkerConfig struct {
	Handle Func
	// Concurrency is how many calls run at once. Zero means DefaultConcurrency.
	Concurrency int
	// Grace is how long a worker that is stopping waits for its calls. Zero means protocol.DefaultCallTimeout.
	Grace time.Duration
}

// Worker runs the calls that the center gives to a node, each attempt at most once.
type Worker struct {
	node *Node
	cfg  WorkerConfig
	sub  *Subscription // set before subscribed is closed

	// slots has a value for each Func that has not returned, and held for each call that is not yet answered.
	slots, held         chan struct{}
	queued, queuedBytes atomic.Int64
	overdue             atomic.Int64 // Funcs that have outlived their deadline
	taken               atomic.Int64 // ever
	refusing            atomic.Bool
	seen                sync.Map // of attemptID
	calls               sync.WaitGroup

	subscribed, done chan struct{}
	err              error // set before done is closed
}

type attemptID struct {
	callID  string
	attempt int
}

// Serve takes the node's calls. It returns once it is subscribed, and waits for an unreachable cluster.
//
// When ctx or the node's own context ends, the worker drains the node, finishes
// the calls that it has been given, unsubscribes and undoes the drain. The node
// logs out only after that.
func (n *Node) Serve(ctx context.Context, cfg WorkerConfig) (*Worker, error) {
	switch {
	case cfg.Handle == nil:
		return nil, protocol.Missing("handle")
	case cfg.Concurrency < 0:
		return nil, protocol.Invalid("concurrency", "must not be negative")
	case n.wanted.Err() != nil || !n.serving.TryRLock():
		return nil, ErrNodeStopped
	}
	cfg.Concurrency, cfg.Grace = cmp.Or(cfg.Concurrency, DefaultConcurrency), cmp.Or(cfg.Grace, protocol.DefaultCallTimeout)
	w := &Worker{
		node: n, cfg: cfg, subscribed: make(chan struct{}), done: make(chan struct{}),
		slots: make(chan struct{}, cfg.Concurrency), held: make(chan struct{}, cfg.Concurrency+2*maxQueuedCalls),
	}
	wanted, release := alsoUntil(ctx, n.wanted)
	life, unsubscribe := context.WithCancel(context.WithoutCancel(ctx))
	giveUp := context.AfterFunc(wanted, unsubscribe)
	sub, err := n.messenger.subscribe(life, w.take, []string{protocol.NodeTopics(n.id).Calls})
	if giveUp(); err != nil {
		release()
		unsubscribe()
		n.serving.RUnlock()
		return nil, err
	}
	w.sub = sub
	close(w.subscribed)
	go func() {
		defer close(w.done)
		defer n.serving.RUnlock()
		defer release()
		w.err = w.run(wanted, unsubscribe)
	}()
	return w, nil
}

// Wait returns once the worker has stopped: nil if a context ended, else a refusal, ErrTakenOver or
// ErrNodeStopped. It does not wait for a Func that ignores the end of its context.
func (w *Worker) Wait() error {
	<-w.done
	return w.err
}

// take waits only while the cluster is too slow to take even refusals.
func (w *Worker) take(ctx context.Context, m protocol.Message) error {
	<-w.subscribed
	var call protocol.Invocation
	if err := protocol.Unmarshal(m.Payload, &call); err != nil {
		return fmt.Errorf("read a call: %w", err)
	}
	id, deadline, from := attemptID{call.CallID, call.Attempt}, time.UnixMilli(call.DeadlineAt), w.sub.feeding
	if _, seen := w.seen.Load(id); seen {
		return nil
	}
	if time.Until(deadline) <= 0 {
		w.node.lifeline.cfg.Logger.Warn("a call came after its deadline; if many do, check this machine's clock", "call", call.CallID)
		return nil
	}
	select {
	case w.held <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	w.seen.Store(id, nil)
	w.taken.Add(1)
	admitted := w.admit(&call)
	w.calls.Go(func() {
		defer func() { <-w.held }()
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		// A connection brings an attempt once, and one that is made after the answer is committed
		// does not bring it at all. So a copy can still come only if there was a new one meanwhile.
		if w.send(ctx, w.answer(ctx, &call, admitted)) && w.sub.conn.Load() == from {
			w.seen.Delete(id)
		} else {
			forgetAt(deadline.Add(clockStep), &w.seen, id)
		}
	})
	return nil
}

func forgetAt(at time.Time, seen *sync.Map, id attemptID) {
	time.AfterFunc(time.Until(at), func() { seen.Delete(id) })
}

// admit puts a call in the queue, unless that is full or may never move.
func (w *Worker) admit(call *protocol.Invocation) bool {
	if w.refusing.Load() || w.overdue.Load() >= int64(w.cfg.Concurrency) || w.queued.Load() >= maxQueuedCalls || w.queuedBytes.Load() >= maxQueuedBytes {
		return false
	}
	w.enqueue(call, 1)
	return true
}

func (w *Worker) enqueue(call *protocol.Invocation, count int64) {
	w.queued.Add(count)
	w.queuedBytes.Add(count * int64(len(call.Arguments)))
}

// answer is nil if ctx ends first. A Func that hangs keeps its slot, so there are never more of them than slots.
func (w *Worker) answer(ctx context.Context, call *protocol.Invocation, admitted bool) []byte {
	if !admitted {
		busy := protocol.Errorf(protocol.RateLimited, "node %s is busy, and did not run the call", w.node.id)
		busy.Retry.MaxAttempts = busyAttempts
		return answerTo(call, Reply{}, Retry(busy))
	}
	select {
	case w.slots <- struct{}{}:
		w.enqueue(call, -1)
	case <-ctx.Done():
		w.enqueue(call, -1)
		return nil
	}
	answered := make(chan []byte)
	go func() {
		payload := w.invoke(ctx, call)
		<-w.slots
		select {
		case answered <- payload:
		case <-ctx.Done():
		}
	}()
	select {
	case payload := <-answered:
		return payload
	case <-ctx.Done():
		return nil
	}
}

func (w *Worker) invoke(ctx context.Context, call *protocol.Invocation) (payload []byte) {
	if ctx.Err() != nil {
		return nil
	}
	inTime := context.AfterFunc(ctx, func() { w.overdue.Add(1) })
	defer func() {
		if !inTime() {
			w.overdue.Add(-1)
		}
		if cause := recover(); cause != nil {
			w.node.lifeline.cfg.Logger.Error("a skill panicked", "skill", call.SkillID, "call", call.CallID, "cause", cause, "stack", string(debug.Stack()))
			payload = answerTo(call, Reply{}, errors.New("the skill panicked; its node's log has the cause"))
		}
	}()
	reply, err := w.cfg.Handle(ctx, new(*call))
	return answerTo(call, reply, err)
}

// send repeats an answer until the center has it, or ctx ends.
func (w *Worker) send(ctx context.Context, payload []byte) (acknowledged bool) {
	for ctx.Err() == nil {
		if w.sub.Publish(ctx, protocol.Message{Topic: protocol.NodeTopics(w.node.id).Results, Payload: payload}) == nil {
			return true
		}
		_ = sleep(ctx, jittered(maxNodePause))
	}
	return false
}
