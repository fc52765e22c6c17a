package fsm

import (
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Step moves a call on, if it is still at that attempt. It does one of three things.
type Step struct {
	CallID  string `cbor:"1,keyasint"`
	Attempt int    `cbor:"2,keyasint"`
	// Waiting says whether that attempt must have ended, or must be running.
	Waiting bool `cbor:"3,keyasint,omitempty"`

	// End ends the call.
	End *Ending `cbor:"4,keyasint,omitzero"`
	// Next starts another attempt.
	Next *Attempt `cbor:"5,keyasint,omitzero"`
	// With neither, the call waits for a retry.
	WaitMs int64  `cbor:"6,keyasint,omitempty"`
	Cause  string `cbor:"7,keyasint,omitempty"`
}

// StepCalls takes each step that still applies, and ignores the others. So of
// an answer, a loss and a deadline, whichever is committed first is the one that counts.
type StepCalls struct {
	Steps []Step `cbor:"1,keyasint"`
}

// A call that was let in must be able to end.
func (*StepCalls) alwaysFits() bool { return true }

func (c *StepCalls) apply(tx *txn) *protocol.Error {
	for _, step := range c.Steps {
		found := tx.Call(step.CallID)
		if found == nil || found.Work == nil || found.Attempts != step.Attempt || found.Running() == step.Waiting {
			continue
		}
		switch call, work := *found, *found.Work; {
		case step.End != nil:
			tx.endCall(call, *step.End)
		case step.Next != nil:
			next := *step.Next
			next.Idempotent = next.Idempotent && work.Attempt.Idempotent
			work.Tried = append(slices.Clip(work.Tried), call.NodeID)
			_ = tx.assign(call, work, next) // if refused, it goes on waiting
		default:
			work.RetryAt, work.Cause, call.Work = tx.now()+step.WaitMs, step.Cause, &work
			tx.calls.put(tx, &call)
		}
	}
	return nil
}
