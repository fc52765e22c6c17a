package fsm

import (
	"iter"
	"maps"
	"time"
)

const tombstoneLife = 7 * 24 * time.Hour

// Kind is a kind of record whose changes can be followed.
type Kind uint8

// The kinds.
const (
	KindNode Kind = iota
	KindSkill
	KindKB
	KindScene
	KindAgent
	KindConfig
	kindCount = iota
)

func (k Kind) key() string { return string([]byte{'a' + byte(k)}) }

// Position is a place in the order of changes.
type Position struct {
	Rev  int64  `cbor:"1,keyasint"`
	Kind Kind   `cbor:"2,keyasint"`
	ID   string `cbor:"3,keyasint"`
}

// EndOf is the position after every change at rev.
func EndOf(rev int64) Position { return Position{Rev: rev + 1} }

func (p Position) feedKey() string { return numberKey(p.Rev) + p.Kind.key() + p.ID }

// Mark is the last change to a record. With DeletedAt it is a tombstone.
type Mark struct {
	At        Position `cbor:"1,keyasint"`
	DeletedAt int64    `cbor:"2,keyasint,omitempty"`
}

func (m *Mark) key() string { return m.At.Kind.key() + m.At.ID }
func (*Mark) free()         {}

func (m *Mark) index(tx *txn, present bool) {
	key := m.At.feedKey()
	tx.feed.set(tx, key, m, present)
	if m.DeletedAt != 0 {
		tx.tombstones.set(tx, key, m, present)
	}
}

func (tx *txn) touch(kind Kind, id string) { tx.mark(kind, id, 0) }
func (tx *txn) bury(kind Kind, id string)  { tx.mark(kind, id, max(1, tx.now())) }

func (tx *txn) mark(kind Kind, id string, deletedAt int64) {
	tx.marks.put(tx, &Mark{At: Position{tx.Rev(), kind, id}, DeletedAt: deletedAt})
	tx.tally.touched[kind] = true
}

// RevOf is the rev of a record's last change, or 0 if there is no such record.
func (s *State) RevOf(kind Kind, id string) int64 {
	if m := s.marks.get(kind.key() + id); m != nil && m.DeletedAt == 0 {
		return m.At.Rev
	}
	return 0
}

// Changes lists, in order, the last change to each record that comes after a position.
func (s *State) Changes(after Position) iter.Seq[*Mark] {
	return func(yield func(*Mark) bool) {
		for _, m := range s.feed.from(after.feedKey() + "\x00") {
			if !yield(m) {
				return
			}
		}
	}
}

// Changed is closed once a later State has a change of that kind.
func (s *State) Changed(kind Kind) <-chan struct{} { return s.changed[kind] }

// Horizon is the last rev with a change of that kind that Changes does not list, or 0: a restore, or a deletion long ago.
func (s *State) Horizon(kind Kind) int64 { return s.meta.Ledger.Horizons[kind] }

func (s *State) dueTombstone(now int64, keep int) *Mark {
	oldest := s.tombstones.first("")
	if oldest != nil && (s.tombstones.len() > keep || oldest.DeletedAt+tombstoneLife.Milliseconds() <= now) {
		return oldest
	}
	return nil
}

func (tx *txn) collect(tombstone *Mark) {
	tx.marks.remove(tx, tombstone)
	horizons := map[Kind]int64{}
	maps.Copy(horizons, tx.meta.Ledger.Horizons)
	horizons[tombstone.At.Kind] = max(tombstone.At.Rev, tx.Horizon(tombstone.At.Kind))
	tx.meta.Ledger.Horizons = horizons
}
