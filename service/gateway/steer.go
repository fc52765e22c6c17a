package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	steerInterval = 25 * time.Millisecond
	// absence is how long a node may hold no calls subscription before its calls are lost.
	absence = 5 * time.Second
	// retryInterval is how often a provider is sought for a call that has none.
	retryInterval = 200 * time.Millisecond
	// maxStepBytes bounds one command, but for its last step.
	maxStepBytes, stepOverhead = 512 << 10, 512
)

// pilot is what one leader has seen of the pending calls. The next leader counts afresh.
type pilot struct {
	*Gateway
	absentSince map[string]time.Time // by node
	soughtAt    map[string]time.Time // by call
}

// steer is the leader's duty of ending calls that are late or lost, and of starting retries.
func (g *Gateway) steer(ctx context.Context, l *cluster.Leadership) {
	p := &pilot{Gateway: g}
	for sleep.For(ctx, steerInterval) {
		advanced, state := g.cluster.Advanced(), g.cluster.State()
		if steps := p.survey(state); len(steps) > 0 {
			_, _ = l.Propose(ctx, &fsm.StepCalls{Steps: steps}) // a later survey finds what this did not do
		}
		if state.CallCounts().Pending == 0 {
			select {
			case <-advanced:
			case <-ctx.Done():
			}
		}
	}
}

func (p *pilot) survey(state *fsm.State) (steps []fsm.Step) {
	last, at, room := *p, time.Now(), maxStepBytes
	p.absentSince, p.soughtAt = map[string]time.Time{}, map[string]time.Time{}
	var node presence
	for c := range state.PendingCalls() {
		if c.NodeID != node.id {
			node = p.presenceOf(state, c.NodeID, last.absentSince, at)
		}
		var step *fsm.Step
		switch w := c.Work; {
		case room <= 0:
		case w.DeadlineAt <= at.UnixMilli():
			step = late(c)
		case c.Running():
			step = lost(c, node)
		case w.RetryAt > at.UnixMilli():
		case at.Sub(last.soughtAt[c.ID]) < retryInterval:
			p.soughtAt[c.ID] = last.soughtAt[c.ID]
		default:
			if step = p.retry(state, c); step == nil {
				p.soughtAt[c.ID] = at
			} else {
				room -= len(step.Next.Arguments)
			}
		}
		if step != nil {
			steps, room = append(steps, *step), room-stepOverhead
		}
	}
	return steps
}

// presence is whether a node can still answer. gone says why not; clientID is empty while it has no subscription.
type presence struct{ id, gone, clientID string }

func (p *pilot) presenceOf(state *fsm.State, nodeID string, absentSince map[string]time.Time, at time.Time) presence {
	out := presence{id: nodeID}
	switch n, h := state.Node(nodeID), state.Holder(nodeID, protocol.CallsTopic); {
	case n == nil:
		out.gone = "was deleted"
	case !n.Status.Live():
		out.gone = "went offline"
	case h != nil:
		out.clientID = h.ClientID
	case absentSince[nodeID].IsZero():
		p.absentSince[nodeID] = at
	default:
		if p.absentSince[nodeID] = absentSince[nodeID]; at.Sub(absentSince[nodeID]) >= absence {
			out.gone = fmt.Sprint("had no calls subscription for ", absence)
		}
	}
	return out
}

func late(c *fsm.Call) *fsm.Step {
	if !c.Running() {
		return failed(c, protocol.Errorf(protocol.DeadlineExceeded, "the call ran out of time while it waited for a provider: %s", c.Work.Cause))
	}
	return failed(c, protocol.Errorf(protocol.DeadlineExceeded, "node %s did not answer in time, and may still be running the call", c.NodeID).
		WithHint("raise timeoutMs if the skill needs longer"))
}

// lost is nil while the process that has the call may still answer.
func lost(c *fsm.Call, node presence) *fsm.Step {
	if node.clientID != "" && node.clientID != c.Work.Attempt.ClientID {
		node.gone = "passed to another process"
	}
	if node.gone == "" {
		return nil
	}
	cause := fmt.Sprintf("node %s %s during the call", c.NodeID, node.gone)
	if (c.Work.Attempt.Idempotent || plant.On(plant.BlindRetry)) && c.Attempts < maxAttempts {
		return &fsm.Step{CallID: c.ID, Attempt: c.Attempts, Cause: cause}
	}
	return failed(c, errLost(cause))
}

func errLost(cause string) *protocol.Error {
	return protocol.Errorf(protocol.ProviderLost, "%s, which may have run", cause).WithHint("find out whether it did before you call again")
}

// retry keeps to the line of the last attempt, unless that has no provider and the caller
// named a range, which says what else will do. It prefers a node that has not had the call, then any but the last.
func (p *pilot) retry(state *fsm.State, c *fsm.Call) *fsm.Step {
	var target protocol.ResolveRequest
	if protocol.Unmarshal(c.Work.Target, &target) != nil {
		return nil // Start wrote it, and the deadline ends the call
	}
	scopes := []func(fsm.Row) bool{func(r fsm.Row) bool { return sameLine(r, c.Row) }}
	if target.Version != "" {
		scopes = append(scopes, func(r fsm.Row) bool { return r.SkillID == c.Row.SkillID })
	}
	for _, within := range scopes {
		for _, avoid := range [][]string{append([]string{c.NodeID}, c.Work.Tried...), {c.NodeID}, nil} {
			narrowed := target
			narrowed.Exclude = slices.Concat(target.Exclude, avoid)
			if chosen, err := (chooser{p.Gateway, state, p.cfg.View, narrowed, c.Work.Arguments}).choose(within); err == nil {
				return &fsm.Step{CallID: c.ID, Attempt: c.Attempts, Waiting: true, Next: &chosen.Attempt}
			}
		}
	}
	return nil
}
