package schema

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
)

const (
	// maxExampleSteps bounds the search for one example, and maxExampleBytes its text.
	maxExampleSteps = 500_000
	maxExampleBytes = 16 << 10
	maxExampleDepth = 32
	// An object is filled up to shownMembers with optional ones, above shownDepth.
	shownMembers = 3
	shownDepth   = 4
)

// maker proposes values, the most telling first, and keeps only what the validator accepts.
type maker struct {
	prover
	// open has the places that are being made, so that recursion takes its way out.
	open map[string]bool
}

// wish is a value to be made. Its name suggests what it holds, and nth tells it from its siblings in an array.
type wish struct {
	nodes []*Node
	name  string
	nth   int
}

// Example finds a value that is valid for the node.
func Example(root *Node) (value any, found bool) {
	m := &maker{prover{steps: maxExampleSteps}, map[string]bool{}}
	value, found = m.make(wish{nodes: present(root)})
	return value, found && root.Check(value) == nil
}

func (m *maker) make(w wish) (any, bool) {
	key := keyOf(w.nodes)
	if m.open[key] || len(m.open) >= maxExampleDepth || !m.spend(1) {
		return nil, false
	}
	m.open[key] = true
	defer delete(m.open, key)
	for value := range m.proposals(w) {
		size := len(Text(value))
		if !m.spend(1 + size/8) {
			break
		}
		if size <= maxExampleBytes && m.accepts(value, w.nodes) {
			return value, true
		}
	}
	return nil, false
}

func (m *maker) proposals(w wish) iter.Seq[any] {
	return func(yield func(any) bool) {
		offer := func(values ...any) bool {
			return !slices.ContainsFunc(values, func(v any) bool { return !yield(v) })
		}
		forms := m.formsOf(source{all: Certain(w.nodes...)})
		for _, f := range from(forms, w.nth) {
			if !offer(given(f.all, w.nth)...) {
				return
			}
			for _, kind := range []Kinds{String, Number, Boolean, Object, Array} {
				if f.kinds&kind != 0 && m.spend(len(f.all)) && !offer(m.invent(f.as(f.kinds&kind), w)...) {
					return
				}
			}
		}
		yield(nil)
	}
}

// from starts a list at its nth item, and wraps round.
func from[T any](list []T, nth int) []T {
	nth %= max(len(list), 1)
	return slices.Concat(list[nth:], list[:nth])
}

// given lists the author's own values. An empty default shows a reader nothing, so it is left out.
func given(nodes []*Node, nth int) []any {
	values := from(Gather(nodes, (*Node).ExampleValues), nth)
	if nth > 0 && nth >= len(values) {
		values = nil
	}
	for _, n := range nodes {
		if value, has := n.Raw["default"]; has && nth == 0 && !slices.Contains([]string{`null`, `""`, `[]`, `{}`}, Text(value)) {
			values = append(values, value)
		}
	}
	listed := Gather(nodes, func(n *Node) []any { return n.Values })
	return append(values, from(slices.DeleteFunc(listed, func(v any) bool { return v == nil }), nth)...)
}

// ExampleValues is the node's own examples keyword.
func (n *Node) ExampleValues() []any {
	values, _ := n.Raw["examples"].([]any)
	return values
}

func (m *maker) invent(f form, w wish) []any {
	switch f.kinds {
	case String:
		return m.texts(f.all, w)
	case Boolean:
		return from([]any{true, false}, w.nth)
	case Object:
		return m.objects(f.all, w)
	case Array:
		return m.arrays(f.all, w)
	}
	return numbers(f, w)
}

func (m *maker) arrays(nodes []*Node, w wish) (arrays []any) {
	least, most := sizeRange(nodes, Array)
	length := max(least, 1)
	var contained []*Node
	for _, n := range nodes {
		length = max(length, len(n.Prefix))
		for _, o := range n.others {
			if o.keyword == "contains" {
				contained = append(contained, o.Node)
			}
		}
	}
	items := []any{}
	for i := range min(length, most) {
		item, made := m.make(wish{append(Gather(nodes, func(n *Node) []*Node { return n.Item(i) }), contained...), w.name, w.nth + i})
		if !made {
			break
		}
		items = append(items, item)
	}
	return []any{items, []any{}}
}

// objects proposes one that shows some optional members, then smaller ones.
func (m *maker) objects(nodes []*Node, w wish) []any {
	object := map[string]any{}
	var put func(name string) bool
	put = func(name string) bool {
		if _, has := object[name]; has {
			return true
		}
		if !m.spend(len(nodes)) {
			return false
		}
		value, made := m.make(wish{Gather(nodes, func(n *Node) []*Node { return n.Member(name) }), name, w.nth})
		if !made {
			return false
		}
		object[name] = value
		needed := Gather(nodes, func(n *Node) []string { return n.Needs[name] })
		return !slices.ContainsFunc(needed, func(other string) bool { return !put(other) })
	}
	if slices.ContainsFunc(Required(nodes), func(name string) bool { return !put(name) }) {
		return nil
	}
	least, _ := sizeRange(nodes, Object)
	wanted := least
	if len(m.open) <= shownDepth && len(object) == 0 {
		wanted = max(least, shownMembers)
	}
	objects := []any{maps.Clone(object)}
	for _, name := range m.optionalNames(nodes, least) {
		if _, has := object[name]; !has && len(object) < wanted && put(name) {
			objects = append(objects, maps.Clone(object))
		}
	}
	slices.Reverse(objects)
	// A condition, such as if and then, may ask for more.
	for _, name := range Required(Possible(nodes...)) {
		put(name)
	}
	return append(objects, object)
}

// optionalNames has first those with an example, and last the deprecated. A map gets made-up keys.
func (m *maker) optionalNames(nodes []*Node, least int) []string {
	names, ranks := Names(nodes), map[string]int{}
	if !m.spend(len(names)*len(nodes)) || least > maxExampleBytes {
		return nil
	}
	for _, name := range names {
		declared := Property(nodes, name)
		if DeprecationOf(declared) != nil {
			ranks[name] = 1
		} else if Gather(declared, (*Node).ExampleValues) != nil {
			ranks[name] = -1
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(ranks[a], ranks[b]) })
	if len(names) == 0 && slices.ContainsFunc(nodes, func(n *Node) bool { return n.Extra != nil && n.Extra.Bool == nil }) {
		least = max(least, 1)
	}
	for i := range least {
		names = append(names, "key"+strconv.Itoa(i+1))
	}
	return names
}

func sizeRange(nodes []*Node, kind Kinds) (least, most int) {
	low, high := Size(nodes, kind)
	return *cmp.Or(low, new(0)), *cmp.Or(high, new(maxExampleBytes))
}
