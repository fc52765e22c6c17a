package fsm

import "github.com/skillcenter/skillcenter/protocol"

// maxUnkeyed is how many ended calls without a key are remembered.
const maxUnkeyed = 100_000

// unkeyedShare of the outcomes' bytes is safe from keyed ones. Without it, in a store
// that those have filled, each ending would evict the last before its caller had read it.
const unkeyedShare = protocol.MaxOutcomeBytes / 4

// The prefixes of State.evictable.
const unkeyedTurn, keyedTurn = "0", "1"

// Ending is how a call ended, as JSON. It failed if it has an Error, or was Abandoned by a restore or a recovery.
type Ending struct {
	Result    []byte `cbor:"1,keyasint,omitempty"`
	Content   []byte `cbor:"2,keyasint,omitempty"`
	Error     []byte `cbor:"3,keyasint,omitempty"`
	Abandoned bool   `cbor:"4,keyasint,omitempty"`
}

// outcome is kept apart from its call, so that it can be evicted while the call's key stays.
type outcome struct {
	CallID string `cbor:"1,keyasint"`
	Ending Ending `cbor:"2,keyasint"`
	Keyed  bool   `cbor:"3,keyasint,omitempty"`
	Seq    int64  `cbor:"4,keyasint"`
}

func (o *outcome) key() string { return o.CallID }
func (*outcome) free()         {}

func (o *outcome) size() int64 {
	return int64(len(o.CallID) + len(o.Ending.Result) + len(o.Ending.Content) + len(o.Ending.Error))
}

func (o *outcome) index(tx *txn, present bool) {
	size := o.size()
	if !present {
		size = -size
	}
	turn := keyedTurn
	if !o.Keyed {
		turn = unkeyedTurn
		tx.tally.unkeyedBytes += size
	}
	tx.evictable.set(tx, turn+numberKey(o.Seq), o, present)
	tx.tally.outcomeBytes += size
}

// nextEvicted needs there to be an outcome.
func (tx *txn) nextEvicted() *outcome {
	if keyed := tx.evictable.first(keyedTurn); keyed != nil && tx.tally.unkeyedBytes <= unkeyedShare {
		return keyed
	}
	return tx.evictable.first(unkeyedTurn)
}

// Ending is nil for a call that has not ended, or whose outcome has been evicted.
func (s *State) Ending(callID string) *Ending {
	if o := s.outcomes.get(callID); o != nil {
		return &o.Ending
	}
	return nil
}

func (tx *txn) endCall(c Call, e Ending) {
	tx.meta.Ledger.CallSeq++
	o := &outcome{CallID: c.ID, Ending: e, Keyed: c.Key != "", Seq: tx.meta.Ledger.CallSeq}
	// Room is made first, so that the newest outcome is there for those who wait for it.
	for tx.tally.outcomeBytes+o.size() > protocol.MaxOutcomeBytes && tx.evictable.len() > 0 {
		tx.outcomes.remove(tx, tx.nextEvicted())
	}
	c.Work, c.EndedAt, c.Failed, c.Seq = nil, tx.now(), e.Error != nil || e.Abandoned, o.Seq
	tx.calls.put(tx, &c)
	tx.outcomes.put(tx, o)
	if tx.unkeyed.len() > maxUnkeyed {
		tx.forgetCall(tx.unkeyed.first("").ID)
	}
}

func (tx *txn) forgetCall(id string) {
	tx.calls.remove(tx, &Call{ID: id})
	tx.outcomes.remove(tx, &outcome{CallID: id})
}
