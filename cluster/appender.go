package cluster

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// maxEntryBytes ends a log entry, or a forwarded batch; a larger command travels alone.
	maxEntryBytes = 512 << 10
	// maxUncommitted bounds the bytes of commands that the leader holds, and the
	// bytes that a replica waits for. Past it, writes are RATE_LIMITED.
	maxUncommitted = 8 << 20
	// urgentReserve is further room, for liveness and the leader's own commands.
	urgentReserve = 4 << 20
	// commandOverhead is counted for each command, so that tiny ones are bounded too.
	commandOverhead = 256
)

func cost(body []byte) int { return len(body) + commandOverhead }

// hasRoom always admits a command when nothing else is held, however large it is.
func hasRoom(held int, body []byte, urgent bool) bool {
	limit := maxUncommitted
	if urgent {
		limit += urgentReserve
	}
	return held == 0 || held+cost(body) <= limit
}

// verdict is what became of one copy of a command. The numbers travel between replicas.
type verdict uint8

const (
	// taken: it will be appended unless the leadership ends first.
	taken verdict = iota + 1
	// refused and overloaded: it will never be appended.
	refused
	overloaded
	// lost: there was no reply.
	lost
)

// appender is the leader's queue of commands for the log.
type appender struct {
	wake signal
	// landed is closed once the entry last given to Raft has been applied here. After a failure it never is.
	landed atomic.Pointer[chan struct{}]

	mu             sync.Mutex
	urgent, normal []fsm.Proposal
	held           int // bytes queued or in flight
}

func newAppender() *appender { return &appender{wake: newSignal()} }

func (a *appender) offer(b batch) []verdict {
	verdicts := make([]verdict, len(b.Commands))
	a.mu.Lock()
	for i, cmd := range b.Commands {
		if !hasRoom(a.held, cmd.Body, cmd.Urgent) {
			verdicts[i] = overloaded
			continue
		}
		p := fsm.Proposal{Origin: b.Origin, Seq: cmd.Seq, Floor: b.Floor, SeenRev: cmd.SeenRev, Body: cmd.Body}
		if cmd.Urgent {
			a.urgent = append(a.urgent, p)
		} else {
			a.normal = append(a.normal, p)
		}
		a.held += cost(cmd.Body)
		verdicts[i] = taken
	}
	a.mu.Unlock()
	a.wake.raise()
	return verdicts
}

// take removes one entry's worth of commands.
func (a *appender) take() (proposals []fsm.Proposal, size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, queue := range []*[]fsm.Proposal{&a.urgent, &a.normal} {
		n := fitting(*queue, maxEntryBytes-size, func(p fsm.Proposal) int { return cost(p.Body) })
		for _, p := range (*queue)[:n] {
			proposals, size = append(proposals, p), size+cost(p.Body)
		}
		clear((*queue)[:n])
		*queue = (*queue)[n:]
	}
	return proposals, size
}

func (a *appender) release(size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held -= size
}

// appendAll feeds Raft until the leadership ends. What is then still queued is
// dropped: each origin sees the leader change, and sends its commands again.
//
// One entry is in flight at a time, so all that arrives meanwhile shares the next one, and its syncs.
func (l *Leadership) appendAll() {
	for l.appender.wake.wait(l.ctx) {
		for proposals, size := l.appender.take(); len(proposals) > 0; proposals, size = l.appender.take() {
			landed := make(chan struct{})
			l.appender.landed.Store(&landed)
			if !l.commit(fsm.Entry{
				Format: l.c.State().Format(), Time: time.Now().UnixMilli(),
				Budget: l.c.cfg.StateBudget, Proposals: proposals,
			}.Encode()) {
				return
			}
			close(landed)
			l.appender.release(size)
		}
	}
}

// commit waits out a transfer that fails. Raft's other errors all end the leadership.
func (l *Leadership) commit(entry []byte) bool {
	for {
		err := l.c.await(l.ctx, func() raft.Future { return l.c.raft.Apply(entry, 0) })
		if !errors.Is(err, raft.ErrLeadershipTransferInProgress) || !sleep.For(l.ctx, retryPause) {
			return err == nil
		}
	}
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
