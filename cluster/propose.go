package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

// maxCommandBytes is the largest command; a longer one is TOO_LARGE.
const maxCommandBytes = 16 << 20

// methodForward hands commands to the leader. The reply comes when they are
// queued, and holds no results: the origin gets those from its own state machine.
const methodForward peer.Method[batch, []verdict] = "cluster.forward"

type batch struct {
	Origin   uint64    `cbor:"1,keyasint"`
	Floor    uint64    `cbor:"2,keyasint"`
	Commands []command `cbor:"3,keyasint"`
}

type command struct {
	Seq     uint64 `cbor:"1,keyasint"`
	SeenRev int64  `cbor:"2,keyasint"`
	Urgent  bool   `cbor:"3,keyasint,omitempty"`
	Body    []byte `cbor:"4,keyasint"`
}

func (b batch) all(v verdict) []verdict { return slices.Repeat([]verdict{v}, len(b.Commands)) }

// Propose commits a command and returns once this replica has applied it. The
// error is a *protocol.Error: the command's own refusal; NO_LEADER, RATE_LIMITED
// or TOO_LARGE if it will never apply; OUTCOME_UNKNOWN if it may.
func (c *Cluster) Propose(ctx context.Context, cmd fsm.Command) (fsm.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, holdTime)
	defer cancel()
	// Until then its rev is so old that the command could be refused as out of date.
	if !c.waitCaughtUp(ctx) || ctx.Err() != nil {
		return fsm.Result{}, errNoLeader()
	}
	_, revives := cmd.(*fsm.Revive)
	_, dequeues := cmd.(*fsm.Dequeue) // small, and what lets a flood of messages drain
	urgent := revives || dequeues
	w := &write{body: fsm.Encode(cmd), seenRev: c.State().Rev(), urgent: urgent}
	if len(w.body) > maxCommandBytes {
		return fsm.Result{}, protocol.Errorf(protocol.TooLarge, "the write takes %d bytes, and the limit is %d", len(w.body), maxCommandBytes)
	}
	if err := c.outbox.add(w); err != nil {
		return fsm.Result{}, err
	}
	return c.outbox.wait(ctx, c.ctx, w)
}

// forward sends the outbox to each leader in turn.
func (c *Cluster) forward(ctx context.Context) {
	for ctx.Err() == nil {
		v := c.view.Load()
		if v.leader != "" {
			c.outbox.resendAll()
			c.forwardTo(v)
		}
		<-v.ctx.Done()
	}
}

func (c *Cluster) forwardTo(v *view) {
	for v.ctx.Err() == nil {
		writes := c.outbox.take()
		if len(writes) == 0 {
			c.outbox.wake.wait(v.ctx)
			continue
		}
		b := c.outbox.lend(writes)
		verdicts, err := askLeader(c, v, methodForward, c.takeForward, b)
		if errors.Is(err, peer.ErrNotSent) {
			verdicts = b.all(refused)
		} else if err != nil || len(verdicts) != len(b.Commands) {
			verdicts = b.all(lost)
		}
		if c.outbox.settle(b, verdicts) {
			sleep.For(v.ctx, retryPause)
		}
	}
}

func (c *Cluster) takeForward(_ context.Context, b batch) ([]verdict, error) {
	if l, _ := c.leadership(); l != nil {
		return l.appender.offer(b), nil
	}
	return b.all(refused), nil
}
