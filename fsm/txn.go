package fsm

import (
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// txn makes the next State from one log entry.
type txn struct {
	*State
	term   uint64
	budget int64
	undo   []func()

	// Of the command being applied.
	by     Actor
	result Result
}

func begin(from *State) *txn {
	next := *from
	next.generation++
	next.meta.Origins = slices.Clone(from.meta.Origins)
	next.tally.touched = [kindCount]bool{}
	return &txn{State: &next}
}

func (tx *txn) now() int64 { return tx.meta.Time }

type savepoint struct {
	undo   int
	ledger ledger
	tally  tally
}

func (tx *txn) save() savepoint { return savepoint{len(tx.undo), tx.meta.Ledger, tx.tally} }

func (tx *txn) rollBack(to savepoint) {
	for _, undo := range slices.Backward(tx.undo[to.undo:]) {
		undo()
	}
	tx.undo, tx.meta.Ledger, tx.tally = tx.undo[:to.undo], to.ledger, to.tally
}

// attempt keeps what step did only if it succeeds and, should it grow the state, stays within limit.
func (tx *txn) attempt(limit int64, step func() *protocol.Error) *protocol.Error {
	before := tx.save()
	err := step()
	if err == nil && tx.tally.bytes > max(before.tally.bytes, limit) {
		err = protocol.Errorf(protocol.QuotaExceeded, "the write would take the state past its budget of %d bytes", limit).
			WithHint("delete something, or raise --state-budget").WithDetails(protocol.Details{Limit: limit})
	}
	if err != nil {
		tx.rollBack(before)
	}
	return err
}

// unbudgeted is a command that may pass even when the state is over its budget.
type unbudgeted interface{ alwaysFits() bool }

func (tx *txn) run(by Actor, cmd Command) Result {
	tx.by, tx.result, tx.undo = by, Result{Time: tx.now()}, tx.undo[:0]
	limit := tx.budget
	if u, ok := cmd.(unbudgeted); ok && u.alwaysFits() {
		limit = 1<<63 - 1
	}
	if tx.result.Err = tx.Confirm(by, tx.now()); tx.result.Err == nil {
		err := tx.attempt(limit, func() *protocol.Error { return cmd.apply(tx) })
		tx.result.Err = err
	}
	return tx.result
}

// checkRev is the condition of a write that takes ifRev. An absent record is at 0.
func checkRev(ifRev *int64, current int64) *protocol.Error {
	if ifRev == nil || *ifRev == current {
		return nil
	}
	return protocol.Errorf(protocol.RevConflict, "ifRev is %d, and the record is at rev %d", *ifRev, current).
		WithField("ifRev").WithHint("read it again, and decide again").WithDetails(protocol.Details{CurrentRev: &current})
}

// assign is a field of an update: nil leaves it as it is.
func assign[T any](field, update *T) {
	if update != nil {
		*field = *update
	}
}
