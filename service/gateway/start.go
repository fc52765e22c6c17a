package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

const (
	// maxChoices is how often a provider is chosen again because it left before the call was committed.
	maxChoices = 16
	// reconnectTime is how long a call waits for a live provider that may be moving between replicas.
	reconnectTime = time.Second
)

// start is a request on its way to being a call.
type start struct {
	*Gateway
	who  Caller
	req  *protocol.CallRequest
	call fsm.Call
}

// Start commits a call, or finds the one that has its key. The request must have passed protocol.Check.
func (g *Gateway) Start(ctx context.Context, who Caller, req *protocol.CallRequest) (*fsm.Call, []Notice, error) {
	if req.AgentID != "" && !who.May("") {
		return nil, nil, protocol.Errorf(protocol.Forbidden, "a token that is limited to some skills cannot call an agent").WithField("agentId")
	}
	s := &start{Gateway: g, who: who, req: req}
	if err := s.describe(); err != nil {
		return nil, nil, err
	}
	patience := time.Now().Add(min(reconnectTime, time.Duration(cmp.Or(req.TimeoutMs, reconnectTime.Milliseconds()))*time.Millisecond))
	for choices, synced := 1, false; ; {
		advanced, state := g.cluster.Advanced(), g.cluster.State()
		chosen, err := chooser{g, state, who.View, req.ResolveRequest, s.call.Work.Arguments}.choose(anyRow)
		if first := state.CallByKey(who.Owner, req.IdempotencyKey); first != nil {
			return first, chosen.notices, s.match(first)
		}
		switch {
		case err == nil:
			result, err := s.commit(ctx, chosen)
			if choices++; !result.Outdated || choices > maxChoices {
				return result.Call, chosen.notices, err
			}
		case !synced: // a refusal stands only if this replica is current: the key, for one, may have a call already
			if err := g.cluster.Sync(ctx); err != nil {
				return nil, nil, err
			}
			synced = true
		case !mayReconnect(err) || !waitFor(ctx, advanced, patience):
			return nil, nil, err
		}
	}
}

func mayReconnect(err error) bool {
	refusal, is := errors.AsType[*protocol.Error](err)
	return is && slices.ContainsFunc(refusal.Details.Excluded, func(e protocol.Exclusion) bool { return e.Why == protocol.WhyUnsubscribed })
}

func waitFor(ctx context.Context, event <-chan struct{}, until time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	select {
	case <-event:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (s *start) describe() error {
	target, arguments := s.req.ResolveRequest, s.req.Arguments
	if target.Explain = false; arguments == nil {
		arguments = protocol.JSON("{}")
	}
	work := &fsm.Work{Caller: s.who.Name, Arguments: arguments, AgentID: target.AgentID}
	s.call = fsm.Call{ID: "call-" + strings.ToLower(rand.Text()), Owner: s.who.Owner, Key: s.req.IdempotencyKey, KeepMs: unkeyedLife.Milliseconds(), Work: work}
	var err error
	if work.Target, err = protocol.Marshal(target); err != nil || s.call.Key == "" {
		return err
	}
	// How long a repeat waits, and whether it does, is no part of what it asks for.
	content, err := contract.Canonical(slices.Concat([]byte("["), work.Target, []byte(","), arguments, []byte("]")))
	sum := sha256.Sum256(content)
	s.call.Fingerprint, s.call.KeepMs = sum[:], s.cfg.Window.Milliseconds()
	return err
}

func (s *start) commit(ctx context.Context, chosen choice) (fsm.Result, error) {
	timeoutMs := cmp.Or(s.req.TimeoutMs, chosen.timeoutMs, protocol.DefaultCallTimeout.Milliseconds())
	result, err := s.cluster.Propose(ctx, fsm.As(s.who.Actor, &fsm.StartCall{Call: s.call, Attempt: chosen.Attempt, TimeoutMs: timeoutMs}))
	switch {
	case protocol.ReasonOf(err) == protocol.OutcomeUnknown:
		return result, unknownOutcome(&s.call, "the call may or may not have been made")
	case err != nil:
		return result, err
	}
	return result, s.match(result.Call)
}

func (s *start) match(first *fsm.Call) error {
	if !s.who.May(first.Row.SkillID) { // another token of the same name made it
		return protocol.Errorf(protocol.Forbidden, "the key %s was used for a call that this token may not see", protocol.Quote(first.Key)).WithField("idempotencyKey")
	}
	if bytes.Equal(first.Fingerprint, s.call.Fingerprint) {
		return nil
	}
	return protocol.Errorf(protocol.IdempotencyMismatch, "the key %s was used for a call with other content", protocol.Quote(first.Key)).
		WithField("idempotencyKey").WithHint("use a new key for a new call").WithDetails(protocol.Details{CallID: first.ID})
}

// unknownOutcome advises a retry only where that cannot run the call twice.
func unknownOutcome(c *fsm.Call, message string) error {
	err := protocol.Errorf(protocol.OutcomeUnknown, "%s", message).WithDetails(protocol.Details{CallID: c.ID})
	if c.Key != "" {
		return err.WithHint("send it again with the same key, to any replica")
	}
	err.Retry = protocol.Retry{}
	return err.WithHint("read /gateway/calls/" + c.ID + " on any replica; with an Idempotency-Key it would be safe to send again")
}
