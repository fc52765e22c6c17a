package schema

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// walk finds what no value can show: the properties that came and went, and their defaults.
type walk struct {
	prover
	direction Direction
	seen      map[string]bool
	changes   []protocol.ContractChange
}

func (w *walk) note(path, kind string, breaking bool, message string) {
	c := protocol.ContractChange{Path: path, Kind: kind, Breaking: breaking, Message: message}
	// Past the limit, only a first break still adds anything.
	if (len(w.changes) < maxGaps || len(w.changes) == maxGaps && breaking) && !slices.Contains(w.changes, c) {
		w.changes = append(w.changes, c)
	}
}

// variant is one form of an object or array, with the conditions that may add to it.
type variant struct{ certain, possible []*Node }

func (w *walk) variants(nodes []*Node, kind Kinds) (found []variant) {
	for _, f := range w.formsOf(source{all: Certain(nodes...)}) {
		if f.kinds&kind != 0 {
			conditions := Possible(Gather(f.all, (*Node).conditions)...)
			w.spend(len(conditions))
			found = append(found, variant{f.all, slices.Concat(f.all, conditions)})
		}
	}
	return found
}

// compare pairs each variant that values come from with the likest on the other side. So a new
// variant of an input, or one that an output drops, changes nothing about the others.
func (w *walk) compare(path string, old, next []*Node) {
	key := keyOf(old, next)
	if w.seen[key] || len(old)+len(next) == 0 || w.steps < 0 {
		return
	}
	w.seen[key] = true
	for _, kind := range []Kinds{Object, Array} {
		before, after := w.variants(old, kind), w.variants(next, kind)
		if w.direction == Input || len(after) == 0 {
			for i, v := range before {
				w.pair(path, kind, v, w.likest(v, i, after))
			}
			continue
		}
		for i, v := range after {
			w.pair(path, kind, w.likest(v, i, before), v)
		}
	}
}

// likest goes by the constants that tell variants apart, then by the names that they share, then by place.
func (w *walk) likest(v variant, place int, among []variant) (best variant) {
	if len(among) == 1 {
		return among[0]
	}
	names, most := Names(v.possible), [3]int{}
	for i, other := range among {
		score := [3]int{0, -len(Names(other.possible)), -max(i-place, place-i)}
		if !w.spend(len(names)*(len(v.possible)+len(other.possible)) - score[1]) {
			break
		}
		for _, name := range names {
			theirs := Property(other.possible, name)
			if theirs == nil {
				continue
			}
			score[1] += 3
			if tags := Gather(Certain(Property(v.possible, name)...), func(n *Node) []any { return n.Values }); len(tags) > 0 &&
				!slices.ContainsFunc(tags, func(tag any) bool { return w.accepts(tag, theirs) }) {
				score[0]--
			}
		}
		if i == 0 || slices.Compare(score[:], most[:]) > 0 {
			best, most = other, score
		}
	}
	return best
}

func (w *walk) pair(path string, kind Kinds, old, next variant) {
	inside := func(step string, of func(*Node) []*Node) {
		if w.spend(len(old.possible) + len(next.possible)) {
			w.compare(path+step, Gather(old.possible, of), Gather(next.possible, of))
		}
	}
	both := slices.Concat(old.possible, next.possible)
	if kind == Array {
		for i := range len(Gather(both, func(n *Node) []*Node { return n.Prefix })) {
			inside(fmt.Sprintf("[%d]", i), func(n *Node) []*Node { return n.Prefix[min(i, len(n.Prefix)):min(i+1, len(n.Prefix))] })
		}
		inside(AnyItem, func(n *Node) []*Node { return present(n.Items) })
		return
	}
	w.properties(path, old, next)
	inside(AnyMember, func(n *Node) []*Node { return present(n.Extra) })
	for _, p := range Gather(both, func(n *Node) []Patterned { return n.Patterns }) {
		inside(AnyMember, func(n *Node) []*Node {
			if i := w.find(n.Patterns, p); i >= 0 {
				return present(n.Patterns[i].Node)
			}
			return nil
		})
	}
}

func (w *walk) properties(path string, old, next variant) {
	required := Required(old.certain)
	for _, name := range Names(slices.Concat(old.possible, next.possible)) {
		if !w.spend(len(old.possible) + len(next.possible)) {
			return
		}
		switch before, after, at := Property(old.possible, name), Property(next.possible, name), path+"."+name; {
		case after == nil:
			w.note(at, propertyRemoved, true, "was removed")
		case before == nil:
			w.note(at, propertyAdded, false, "is new")
		default:
			if was, is := w.defaults(before), w.defaults(after); w.direction == Input && !slices.EqualFunc(was, is, equal) {
				w.note(at, defaultChanged, !has(required, name), fmt.Sprintf("default was %s, and is now %s", cmp.Or(listOf(was), absent), cmp.Or(listOf(is), absent)))
			}
			w.compare(at, before, after)
		}
	}
}

func (w *walk) defaults(nodes []*Node) []any {
	values := []any{}
	for _, n := range Possible(nodes...) {
		if w.spend(1+n.defaultCost) && n.Default != nil {
			values = append(values, *n.Default)
		}
	}
	return slices.CompactFunc(values, equal)
}
