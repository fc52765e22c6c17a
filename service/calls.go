package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
	"github.com/skillcenter/skillcenter/service/gateway"
)

// DefaultIdempotencyWindow is how long a key is kept after its call ends.
const DefaultIdempotencyWindow = gateway.DefaultWindow

// stopGrace is how long a replica that is stopping goes on waiting for calls to end.
const stopGrace = 3 * time.Second

// FollowCalls wakes those who wait for calls, until stop is closed. It must outlast every request.
func (s *Service) FollowCalls(stop <-chan struct{}) { s.gateway.Follow(stop) }

// viewOf is the state as a caller may see it.
func (s *Service) viewOf(who caller) gateway.View {
	return func(state *fsm.State) selection.Source { return source{&Call{s: s, state: state, who: who}} }
}

// owner is shared by tokens of one name, so that keys outlive a rotation.
func (who *caller) owner() string {
	switch {
	case who.nodeID != "":
		return "node:" + who.nodeID
	case who.token != nil:
		return "token:" + who.actor.Name
	case who.unproven:
		return anonymous
	}
	return "subject:" + who.actor.Name
}

// caller keeps a token that is limited to some skills from agents, which may do anything.
func (c *Call) caller() gateway.Caller {
	may := func(skillID string) bool { return !c.who.limited() || skillID != "" && c.who.sees(skillID) }
	return gateway.Caller{Actor: c.who.actor, Owner: c.who.owner(), View: c.s.viewOf(c.who), May: may}
}

// Invoke makes a call, and unless it is async waits for its outcome.
func (c *Call) Invoke(ctx context.Context, req *protocol.CallRequest) (_ protocol.CallRecord, err error) {
	defer func() {
		c.state = c.s.cluster.State()
		c.s.calls.add(err)
	}()
	call, notices, err := c.s.gateway.Start(ctx, c.caller(), req)
	if err != nil {
		return protocol.CallRecord{}, err
	}
	c.noteAll(notices)
	if req.Async {
		return gateway.Record(c.s.cluster.State(), call.ID)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.s.life, func() { time.AfterFunc(stopGrace, cancel) })()
	return c.s.gateway.Finish(ctx, call)
}

func (c *Call) noteAll(notices []gateway.Notice) {
	for _, n := range notices {
		name := n.Version.SkillID + "@" + n.Version.Version
		if a := n.Argument; a == nil {
			c.noteDeprecated(name, "", c.deprecationView(n.Version.About.Deprecation))
		} else {
			c.noteDeprecated(name, a.Path, &protocol.Deprecation{Message: a.Message, Replacement: a.Replacement, DeprecatedAt: n.Version.UpdatedAt})
		}
	}
}

// GetCall reads one of the caller's calls.
func (c *Call) GetCall(ctx context.Context, req *protocol.GetCallRequest) (protocol.CallRecord, error) {
	defer func() { c.state = c.s.cluster.State() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := c.s.gateway.Find(ctx, c.caller(), req.CallID); err != nil {
		return protocol.CallRecord{}, err
	}
	defer context.AfterFunc(c.s.life, cancel)()
	return c.s.gateway.Look(ctx, req.CallID, time.Duration(req.WaitMs)*time.Millisecond)
}

// InvokeBatch makes calls side by side. Each counts against the token's rate.
func (c *Call) InvokeBatch(ctx context.Context, req *protocol.BatchRequest) (out protocol.BatchResult, err error) {
	type item struct {
		call   Call
		record protocol.CallRecord
		err    error
	}
	items := make([]item, len(req.Calls))
	var all sync.WaitGroup
	for i := range items {
		it := &items[i]
		it.call, it.err = Call{s: c.s, state: c.state, who: c.who}, protocol.CheckAt(fmt.Sprintf("calls[%d]", i), &req.Calls[i])
		if it.err == nil && i > 0 { // the request has paid for the first
			it.err = c.s.rates.take(c.state, c.who.token)
		}
		if it.err == nil {
			all.Go(func() { it.record, it.err = it.call.Invoke(ctx, &req.Calls[i]) })
		}
	}
	all.Wait()
	c.state = c.s.cluster.State()
	for i, it := range items {
		if refusal, is := errors.AsType[*protocol.Error](it.err); is {
			out.Failed = append(out.Failed, protocol.BatchFailure{Index: i, Error: refusal})
		} else if it.err != nil {
			return out, it.err
		} else {
			out.Succeeded = append(out.Succeeded, protocol.BatchSuccess{Index: i, CallRecord: it.record})
		}
		if c.Deprecation == nil {
			c.Deprecation = it.call.Deprecation
		}
		for _, warning := range it.call.Warnings {
			if !slices.Contains(c.Warnings, warning) {
				c.warn("%s", warning)
			}
		}
	}
	return out, nil
}

// Offered is the version of a skill to describe to a caller who names none: the lowest that
// is callable, in the line that such a call would use. It is false if none is callable.
func (c *Call) Offered(skillID string) (protocol.Skill, bool) {
	version := gateway.Offered(c.state, c.s.viewOf(c.who), skillID)
	if version == "" {
		return protocol.Skill{}, false
	}
	return c.wholeSkill(c.state.Version(skillID, version)), true
}
