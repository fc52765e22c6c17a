package fsm

import (
	"iter"
	"slices"
)

// record is a pointer to something stored, which is never changed once it is.
type record interface {
	key() string
	// index adds the record to the derived indexes, or removes it from them.
	index(tx *txn, present bool)
}

// bookkeeping is a record that the center keeps for itself, in bounded number
// or one to a user's record. It does not count against the budget.
type bookkeeping interface{ free() }

type row struct {
	record record
	size   int64 // only in a table
}

// index is a tree of records of one type. Its look-ups give nil for none.
type index[R record] struct{ rows tree[row] }

func (x *index[R]) get(key string) R {
	r, _ := x.rows.get(key).record.(R)
	return r
}

// first has the lowest key from start on.
func (x *index[R]) first(start string) (none R) {
	for _, r := range x.from(start) {
		return r
	}
	return none
}

func (x *index[R]) len() int { return x.rows.len() }

func (x *index[R]) from(start string) iter.Seq2[string, R] {
	return func(yield func(string, R) bool) {
		x.rows.from(start)(func(key string, r row) bool { return yield(key, r.record.(R)) })
	}
}

func (x *index[R]) under(prefix string) iter.Seq[R] {
	return func(yield func(R) bool) {
		x.rows.under(prefix)(func(r row) bool { return yield(r.record.(R)) })
	}
}

func (x *index[R]) set(tx *txn, key string, r R, present bool) {
	x.rows.set(tx, key, row{record: r}, present)
}

// table holds records by their own keys. Only put and remove may write it.
type table[R record] struct{ index[R] }

func (t *table[R]) all() iter.Seq[R] { return t.under("") }

func (t *table[R]) put(tx *txn, r R) { tx.put(&t.rows, r) }

func (t *table[R]) remove(tx *txn, r R) {
	tx.release(t.rows.set(tx, r.key(), row{}, false))
}

func (t *table[R]) clear(tx *txn) {
	for _, r := range slices.Collect(t.all()) {
		t.remove(tx, r)
	}
}

func (tx *txn) put(rows *tree[row], r record) {
	next, key := row{record: r}, r.key()
	if _, free := r.(bookkeeping); !free {
		next.size = storedSize(r)
	}
	tx.release(rows.set(tx, key, next, true))
	tx.tally.bytes += next.size
	r.index(tx, true)
}

func (tx *txn) release(old row) {
	if old.record != nil {
		tx.tally.bytes -= old.size
		old.record.index(tx, false)
	}
}
