package schema

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Node is a subschema. Nodes form cycles where a schema recurs, but never without passing into a member or item.
type Node struct {
	// Schema has the keywords that hold no subschema, such as bounds. The fields below stand in for the others.
	*jsonschema.Schema
	// Raw is its own JSON, or nil for true and false.
	Raw map[string]any

	// Kinds is what its own type, enum and const allow. Values, if not nil, is its const or enum.
	Kinds  Kinds
	Values []any
	// FormatName is set whether or not the draft enforces formats.
	FormatName string

	// All is its $ref and its allOf.
	All, AnyOf, OneOf []*Node

	Properties map[string]*Node
	Patterns   []Patterned
	// Extra is for the other members, and nil if nothing is said of them.
	Extra *Node
	// Needs lists by member those that must come with it.
	Needs map[string][]string

	// Prefix is for an array's first items, and Items for the rest.
	Prefix []*Node
	Items  *Node

	// others are subschemas that are enforced, but that proofs can only compare for identity.
	others []other
	// own is the text of the keywords that hold no subschema.
	own string
	// listed is Values for a message. The costs are in steps of a check: of comparing a value with them, and with the default.
	listed                  string
	valuesCost, defaultCost int
}

// Patterned is the schema of the members whose names match.
type Patterned struct {
	Name jsonschema.Regexp
	*Node
}

type other struct {
	keyword, name string
	*Node
}

// inPlace reports whether it applies to the value itself, and not to a part.
func (o other) inPlace() bool {
	return slices.Contains([]string{"not", "if", "then", "else", "dependentSchemas"}, o.keyword)
}

// beside lists the nodes that apply, or may, to the same value.
func (n *Node) beside() []*Node { return slices.Concat(n.All, n.AnyOf, n.OneOf, n.conditions()) }

func (n *Node) conditions() (nodes []*Node) {
	for _, o := range n.others {
		if o.inPlace() {
			nodes = append(nodes, o.Node)
		}
	}
	return nodes
}

// children lists every subschema, in an order that depends only on the text.
func (n *Node) children() []*Node {
	nodes := slices.Concat(n.All, n.AnyOf, n.OneOf, n.Prefix, present(n.Items), present(n.Extra))
	for _, name := range slices.Sorted(maps.Keys(n.Properties)) {
		nodes = append(nodes, n.Properties[name])
	}
	for _, p := range n.Patterns {
		nodes = append(nodes, p.Node)
	}
	for _, o := range n.others {
		nodes = append(nodes, o.Node)
	}
	return nodes
}

func present(n *Node) []*Node {
	if n == nil {
		return nil
	}
	return []*Node{n}
}

// Member lists the node's own schemas for a member of an object.
func (n *Node) Member(name string) []*Node {
	nodes := present(n.Properties[name])
	for _, p := range n.Patterns {
		if p.Name.MatchString(name) {
			nodes = append(nodes, p.Node)
		}
	}
	if nodes == nil {
		return present(n.Extra)
	}
	return nodes
}

// Item lists the node's own schema, if any, for an item of an array.
func (n *Node) Item(index int) []*Node {
	if index < len(n.Prefix) {
		return present(n.Prefix[index])
	}
	return present(n.Items)
}

// Certain lists the nodes, and those that they bring in through $ref and allOf.
func Certain(nodes ...*Node) []*Node { return reach(nodes, func(n *Node) []*Node { return n.All }) }

// Possible is Certain, and every branch and condition too.
func Possible(nodes ...*Node) []*Node { return reach(nodes, (*Node).beside) }

func reach(from []*Node, next func(*Node) []*Node) (found []*Node) {
	seen := map[*Node]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n] {
			seen[n], found, queue = true, append(found, n), append(queue, next(n)...)
		}
	}
	return found
}

// Gather joins what a function gives for each node.
func Gather[T any](nodes []*Node, of func(*Node) []T) (all []T) {
	for _, n := range nodes {
		all = append(all, of(n)...)
	}
	return all
}

// KindsOf is what a value can be that satisfies all the nodes.
func KindsOf(nodes ...*Node) Kinds {
	kinds := AnyKind
	for _, n := range nodes {
		kinds &= n.Kinds & KindsOf(n.All...) & kindsOfAny(n.AnyOf) & kindsOfAny(n.OneOf)
	}
	return kinds
}

func kindsOfAny(branches []*Node) (kinds Kinds) {
	if len(branches) == 0 {
		return AnyKind
	}
	for _, n := range branches {
		kinds |= KindsOf(n)
	}
	return kinds
}

// Names lists in order the properties that the nodes themselves declare.
func Names(nodes []*Node) []string {
	return sorted(Gather(nodes, func(n *Node) []string { return slices.Collect(maps.Keys(n.Properties)) }))
}

// Required lists in order the members that the nodes themselves require.
func Required(nodes []*Node) []string {
	return sorted(Gather(nodes, func(n *Node) []string { return n.Required }))
}

// Property lists what the nodes themselves declare for a name.
func Property(nodes []*Node, name string) []*Node {
	return Gather(nodes, func(n *Node) []*Node { return present(n.Properties[name]) })
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func has(sortedNames []string, name string) bool {
	_, found := slices.BinarySearch(sortedNames, name)
	return found
}
