package schema

import (
	"maps"
	"slices"
)

// Use is a value's use of a property that is deprecated. Its path is as in a change.
type Use struct{ Path, Message, Replacement string }

// Completion fills the defaults into a valid value, and notes the deprecated properties that the value has.
type Completion struct {
	// Room is how many bytes of defaults may still be added. Once it is negative, no more are.
	Room int
	Uses []Use

	prover
}

// Complete changes the value in place. It goes into the objects and arrays that the value
// has, and of an anyOf or oneOf into the first branch that takes it.
func (c *Completion) Complete(n *Node, value any) {
	c.steps = maxCheckSteps
	c.complete(present(n), value, "")
}

func (c *Completion) applying(nodes []*Node, value any) []*Node {
	return reach(nodes, func(n *Node) []*Node {
		next := slices.Clone(n.All)
		for _, branches := range [][]*Node{n.AnyOf, n.OneOf} {
			if i := slices.IndexFunc(branches, func(b *Node) bool { return c.accepts(value, present(b)) }); i >= 0 {
				next = append(next, branches[i])
			}
		}
		return next
	})
}

func (c *Completion) complete(nodes []*Node, value any, path string) {
	if len(nodes) == 0 || c.Room < 0 {
		return
	}
	switch v := value.(type) {
	case []any:
		nodes = c.applying(nodes, v)
		for i, item := range v {
			c.complete(Gather(nodes, func(n *Node) []*Node { return n.Item(i) }), item, path+AnyItem)
		}
	case map[string]any:
		nodes = c.applying(nodes, v)
		member := func(name string) []*Node { return Gather(nodes, func(n *Node) []*Node { return n.Member(name) }) }
		for _, name := range slices.Sorted(maps.Keys(v)) {
			step := AnyMember
			if declared := Property(nodes, name); declared != nil {
				step = "." + name
				c.noteDeprecated(declared, path+step)
			}
			c.complete(member(name), v[name], path+step)
		}
		if c.steps < 0 {
			return
		}
		for _, name := range Names(nodes) {
			if _, given := v[name]; !given {
				c.fill(v, name, member(name))
			}
		}
	}
}

func (c *Completion) fill(object map[string]any, name string, nodes []*Node) {
	for _, n := range Certain(nodes...) {
		if c.steps--; n.Default != nil && c.Room >= 0 && c.accepts(*n.Default, nodes) {
			object[name] = *n.Default
			c.Room -= len(Text(name)) + len(":,") + len(Text(*n.Default))
			return
		}
	}
}

func (c *Completion) noteDeprecated(nodes []*Node, path string) {
	for _, n := range Certain(nodes...) {
		if n.Raw["deprecated"] != true || len(c.Uses) >= MaxProblems {
			continue
		}
		use := Use{Path: path[1:]}
		mark, _ := n.Raw["x-deprecation"].(map[string]any)
		use.Message, _ = mark["message"].(string)
		use.Replacement, _ = mark["replacement"].(string)
		if !slices.Contains(c.Uses, use) {
			c.Uses = append(c.Uses, use)
		}
		return
	}
}
