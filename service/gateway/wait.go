package gateway

import (
	"context"
	"fmt"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// overtime is how long after its deadline a call is waited for. Only a leader can end it.
	overtime = 5 * time.Second
	// cutOffLooks is how many seconds running a replica may be stale before it sends a keyed caller elsewhere.
	cutOffLooks = 3
)

// Finish waits for a call to end. A call that failed gives its error.
func (g *Gateway) Finish(ctx context.Context, c *fsm.Call) (protocol.CallRecord, error) {
	for stale := 0; ; {
		record, err := g.Look(ctx, c.ID, time.Second)
		switch {
		case err != nil:
			return record, err
		case record.Error != nil:
			record.Error.Details.Content = record.Content
			return record, record.Error
		case record.State != protocol.CallPending:
			return record, nil
		}
		if stale++; !g.cluster.Stale() {
			stale = 0
		}
		if ctx.Err() != nil || now() > c.Work.DeadlineAt+overtime.Milliseconds() || c.Key != "" && stale >= cutOffLooks {
			return record, unknownOutcome(c, "this replica is stopping or cut off, and has not seen the call end")
		}
	}
}

// Find fails unless the caller has that call.
func (g *Gateway) Find(ctx context.Context, who Caller, callID string) error {
	if g.cluster.State().Call(callID) == nil { // it may have been made a moment ago, elsewhere
		if err := g.cluster.Sync(ctx); err != nil {
			return err
		}
	}
	if c := g.cluster.State().Call(callID); c == nil || c.Owner != who.Owner || !who.May(c.Row.SkillID) {
		return protocol.Errorf(protocol.NotFound, "this caller has no call %s", callID).
			WithHint(fmt.Sprintf("a call without a key is forgotten within %s of its end", unkeyedLife))
	}
	return nil
}

// Look gives a call once it has ended, or that time has passed.
func (g *Gateway) Look(ctx context.Context, callID string, wait time.Duration) (protocol.CallRecord, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	g.await(ctx, callID)
	return Record(g.cluster.State(), callID)
}

// Record is a call that is, or was, in the state.
func Record(state *fsm.State, callID string) (protocol.CallRecord, error) {
	c, ending := state.Call(callID), state.Ending(callID)
	if c == nil || c.Work == nil && ending == nil {
		return protocol.CallRecord{}, protocol.Errorf(protocol.ResultExpired, "the call has ended, and its outcome is no longer kept").
			WithHint("it is not run again under this key").WithDetails(protocol.Details{CallID: callID})
	}
	out := protocol.CallRecord{CallID: c.ID, State: protocol.CallPending, SkillID: c.Row.SkillID, Version: c.Row.Version, NodeID: c.NodeID, Attempts: c.Attempts}
	switch {
	case c.Work != nil:
		return out, nil
	case ending.Abandoned:
		out.State, out.Error = protocol.CallFailed, errLost("the cluster was restored or recovered during the call")
		out.Error.Details.CallID = c.ID
		return out, nil
	case c.Failed:
		out.State, out.Content = protocol.CallFailed, ending.Content
		return out, protocol.Unmarshal(ending.Error, &out.Error)
	}
	out.State, out.Result, out.Content = protocol.CallSucceeded, ending.Result, ending.Content
	return out, nil
}
