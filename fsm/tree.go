package fsm

import (
	"encoding/binary"
	"iter"
	"strings"

	"github.com/tidwall/btree"
)

// treeDegree keeps nodes small, since every entry copies those on the paths that it writes.
const treeDegree = 12

// tree is an ordered map that shares its nodes with those of earlier states. Each V has
// the B-tree compiled again in every package that imports this one, so records share one: see index.
type tree[V any] struct {
	m btree.Map[string, V]
	// generation is that of the only state whose transaction may write m in place.
	generation uint64
}

func (t *tree[V]) get(key string) V {
	v, _ := t.m.Get(key)
	return v
}

func (t *tree[V]) len() int { return t.m.Len() }

// from walks, in order, the keys from start on.
func (t *tree[V]) from(start string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) { t.m.Ascend(start, yield) }
}

// under walks, in order, the keys that have a prefix.
func (t *tree[V]) under(prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		t.m.Ascend(prefix, func(key string, v V) bool { return strings.HasPrefix(key, prefix) && yield(v) })
	}
}

// set stores v, or if present is false removes the key, and returns what was there. The tree must not be being walked.
func (t *tree[V]) set(tx *txn, key string, v V, present bool) (old V) {
	if t.generation != tx.generation {
		if t.m.Len() == 0 {
			t.m = *btree.NewMap[string, V](treeDegree)
		}
		t.m, t.generation = *t.m.Copy(), tx.generation
	}
	former, was := t.write(key, v, present)
	tx.undo = append(tx.undo, func() { t.write(key, former, was) })
	return former
}

func (t *tree[V]) write(key string, v V, present bool) (old V, was bool) {
	if present {
		return t.m.Set(key, v)
	}
	return t.m.Delete(key)
}

// joinKey makes a key that sorts by each part in turn. Only the last may hold a zero byte.
// With "" as the last part it is a prefix.
func joinKey(parts ...string) string { return strings.Join(parts, "\x00") }

// numberKey sorts as n does, which is not negative.
func numberKey(n int64) string {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], uint64(n))
	return string(b[:])
}
