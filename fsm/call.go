package fsm

import (
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// Call is one use of the gateway. It is pending while it has Work.
type Call struct {
	ID string `cbor:"1,keyasint"`
	// Owner is who may read it, and the scope of its Key. Fingerprint is of the request that a repeat must match.
	Owner       string `cbor:"2,keyasint"`
	Key         string `cbor:"3,keyasint,omitempty"`
	Fingerprint []byte `cbor:"4,keyasint,omitempty"`
	// KeepMs is for how long it is remembered after EndedAt.
	KeepMs int64 `cbor:"5,keyasint"`

	// Row and NodeID are those of the last of its Attempts.
	Attempts int    `cbor:"6,keyasint,omitempty"`
	Row      Row    `cbor:"7,keyasint,omitzero"`
	NodeID   string `cbor:"8,keyasint,omitempty"`
	// Seq counts the attempts and endings of all calls, and is that of this one's last.
	Seq int64 `cbor:"9,keyasint,omitempty"`

	Work    *Work `cbor:"10,keyasint,omitzero"`
	EndedAt int64 `cbor:"11,keyasint,omitempty"`
	Failed  bool  `cbor:"12,keyasint,omitempty"`
}

// Work is what it takes to run a call, and to run it again.
type Work struct {
	Caller string `cbor:"1,keyasint"`
	// Target is the JSON of resolve's fields. Arguments are as the caller sent them.
	Target     []byte `cbor:"2,keyasint"`
	Arguments  []byte `cbor:"3,keyasint"`
	AgentID    string `cbor:"4,keyasint,omitempty"`
	DeadlineAt int64  `cbor:"5,keyasint,omitempty"`

	// Attempt is the last. It runs unless RetryAt is set, and Cause then says why it ended.
	Attempt Attempt `cbor:"6,keyasint,omitzero"`
	RetryAt int64   `cbor:"7,keyasint,omitempty"`
	Cause   string  `cbor:"8,keyasint,omitempty"`
	// Tried lists the nodes of the earlier attempts.
	Tried []string `cbor:"9,keyasint,omitempty"`
}

// Attempt is a call given to one process: the one that holds the node's calls topic with that client id.
type Attempt struct {
	NodeID   string `cbor:"1,keyasint"`
	ClientID string `cbor:"2,keyasint"`
	Row      Row    `cbor:"3,keyasint,omitzero"`
	// Arguments are set if defaults or an adapter have changed them.
	Arguments    []byte            `cbor:"4,keyasint,omitempty"`
	RenameResult map[string]string `cbor:"5,keyasint,omitempty"`
	// Idempotent stays set only while every attempt's version is.
	Idempotent bool `cbor:"6,keyasint,omitempty"`
}

func (c *Call) key() string { return c.ID }

// Running reports whether a node has the call now.
func (c *Call) Running() bool { return c.Work != nil && c.Work.RetryAt == 0 }

func (c *Call) index(tx *txn, present bool) {
	sign := 1
	if !present {
		sign = -1
	}
	if c.Key != "" {
		tx.callsByKey.set(tx, joinKey(c.Owner, c.Key), c, present)
		Backlog{Messages: sign}.addTo(tx, &tx.keysByOwner, c.Owner)
	}
	tx.callEvents.set(tx, numberKey(c.Seq), c, present)
	if c.Work == nil {
		tx.schedule(chore{at: c.EndedAt + c.KeepMs, callID: c.ID}, present)
		if c.Key == "" {
			tx.unkeyed.set(tx, numberKey(c.Seq), c, present)
		}
		return
	}
	tx.pending.set(tx, joinKey(c.NodeID, numberKey(c.Seq)), c, present)
	Backlog{sign, int64(sign * len(c.Work.Arguments))}.addTo(tx, &tx.workByOwner, c.Owner)
}

// Call is nil if there is none, or it has been forgotten.
func (s *State) Call(id string) *Call { return s.calls.get(id) }

// CallByKey is nil if the owner has no call with that key.
func (s *State) CallByKey(owner, key string) *Call { return s.callsByKey.get(joinKey(owner, key)) }

// PendingCalls lists them by node.
func (s *State) PendingCalls() iter.Seq[*Call] { return s.pending.under("") }

// NextCall is the first pending call whose last attempt was given to a node after that Seq, or nil.
func (s *State) NextCall(nodeID string, after int64) *Call {
	if c := s.pending.first(joinKey(nodeID, numberKey(after+1))); c != nil && c.NodeID == nodeID {
		return c
	}
	return nil
}

// CallEvents lists in order the calls that have had an attempt, or have ended, since that Seq.
func (s *State) CallEvents(after int64) iter.Seq2[string, *Call] {
	return s.callEvents.from(numberKey(after + 1))
}

// CallCounts counts what the gateway holds.
func (s *State) CallCounts() protocol.CallCounts {
	return protocol.CallCounts{Pending: s.pending.len(), Ended: s.calls.len() - s.pending.len(), Keys: s.callsByKey.len(), OutcomeBytes: s.tally.outcomeBytes}
}

// StartCall makes a call, with its first attempt and its deadline, unless its key has one. It sets Result.Call to either.
type StartCall struct {
	Call      Call    `cbor:"1,keyasint"`
	Attempt   Attempt `cbor:"2,keyasint"`
	TimeoutMs int64   `cbor:"3,keyasint"`
}

func (c *StartCall) apply(tx *txn) *protocol.Error {
	call, work := c.Call, *c.Call.Work
	if tx.result.Call = tx.CallByKey(call.Owner, call.Key); tx.result.Call != nil {
		return nil
	}
	switch backlog := tx.workByOwner.get(call.Owner); {
	case call.Key != "" && tx.keysByOwner.get(call.Owner).Messages >= protocol.MaxCallerKeys:
		return protocol.Errorf(protocol.QuotaExceeded, "one caller may have at most %d idempotency keys kept", protocol.MaxCallerKeys).
			WithHint("wait for the oldest to leave the idempotency window").WithDetails(protocol.Details{Limit: protocol.MaxCallerKeys})
	case backlog.Messages >= protocol.MaxCallerCalls || backlog.Bytes+int64(len(work.Arguments)) > protocol.MaxCallerBytes:
		return protocol.Errorf(protocol.QuotaExceeded, "one caller may have at most %d calls, or %d bytes of arguments, pending", protocol.MaxCallerCalls, protocol.MaxCallerBytes)
	}
	work.DeadlineAt = tx.now() + c.TimeoutMs
	return tx.assign(call, work, c.Attempt)
}

// assign refuses, and sets Result.Outdated, if the process that was chosen can no longer be given calls.
func (tx *txn) assign(call Call, work Work, a Attempt) *protocol.Error {
	n, h := tx.Node(a.NodeID), tx.Holder(a.NodeID, protocol.CallsTopic)
	if h == nil || h.ClientID != a.ClientID || !n.Status.Live() || n.Draining {
		tx.result.Outdated = true
		return protocol.Errorf(protocol.NoProvider, "node %s has stopped taking calls", a.NodeID)
	}
	tx.meta.Ledger.CallSeq++
	work.Attempt, work.RetryAt, work.Cause = a, 0, ""
	call.Work, call.Attempts, call.Row, call.NodeID, call.Seq = &work, call.Attempts+1, a.Row, a.NodeID, tx.meta.Ledger.CallSeq
	tx.calls.put(tx, &call)
	tx.result.Call = &call
	return nil
}
