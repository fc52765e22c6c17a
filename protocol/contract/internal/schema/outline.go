package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/skillcenter/skillcenter/protocol"
)

// The limits on an outline. Shallow places are listed before any of these is reached.
const (
	maxPlaces       = 500
	maxPlaceDepth   = 8
	maxOutlineSteps = 500_000
)

// Outline is a schema as a reader sees it: a tree of places, with references followed and branches merged.
type Outline struct {
	Root *Place
	// Cut is set if the schema has more places than were listed.
	Cut bool
}

// Place is a value or a part of one.
type Place struct {
	// Path is empty for the root, and else like ".items[].name". Name is empty unless it is a named member.
	Path, Name string
	Required   bool
	Kinds      Kinds
	// Forms are the ways to be valid here, each with all the nodes that then apply. Nodes has those of every form.
	Forms []Form
	Nodes []*Node

	Parent *Place
	// Members has the required ones first. Parts are the items of an array and the values of a map.
	Members, Parts []*Place
	// Repeats is the enclosing place whose members this one has too, where a schema recurs.
	Repeats *Place

	depth int
}

// Form is one way to be valid at a place.
type Form struct {
	Nodes []*Node
	Kinds Kinds
}

// All lists a place and those within it, each before its own.
func (p *Place) All() []*Place {
	all := []*Place{p}
	for _, inner := range slices.Concat(p.Members, p.Parts) {
		all = append(all, inner.All()...)
	}
	return all
}

// Keyword is the value that the nearest node gives it.
func (p *Place) Keyword(name string) (value any, has bool) {
	for _, n := range p.Nodes {
		if value, has = n.Raw[name]; has {
			break
		}
	}
	return value, has
}

// Description is empty if there is none.
func (p *Place) Description() string {
	value, _ := p.Keyword("description")
	text, _ := value.(string)
	return text
}

// DeprecationOf reads the marks deprecated and x-deprecation. It is nil if no node has one.
func DeprecationOf(nodes []*Node) (mark *protocol.Deprecation) {
	for _, n := range nodes {
		if details, has := n.Raw["x-deprecation"].(map[string]any); has {
			message, _ := details["message"].(string)
			replacement, _ := details["replacement"].(string)
			return &protocol.Deprecation{Message: message, Replacement: replacement}
		}
		if n.Raw["deprecated"] == true {
			mark = &protocol.Deprecation{}
		}
	}
	return mark
}

type outliner struct {
	prover
	queue []*Place
	cut   bool
}

// OutlineOf works breadth first, so that one deep property cannot crowd out its siblings.
func OutlineOf(root *Node) Outline {
	o := &outliner{prover: prover{steps: maxOutlineSteps}}
	top := &Place{}
	o.fill(top, [][]*Node{{root}})
	for i := 0; i < len(o.queue); i++ {
		o.expand(o.queue[i])
	}
	return Outline{top, o.cut || o.steps < 0}
}

// fill takes what each form of the parent declares for the place.
func (o *outliner) fill(p *Place, declared [][]*Node) {
	seen := map[string]bool{}
	for _, nodes := range declared {
		if key := keyOf(nodes); len(nodes) > 0 && !seen[key] {
			seen[key] = true
			forms := o.formsOf(source{all: Certain(nodes...)})
			o.cut = o.cut || len(forms) >= maxForms
			for _, f := range forms {
				p.Forms, p.Kinds, p.Nodes = append(p.Forms, Form{f.all, f.kinds}), p.Kinds|f.kinds, append(p.Nodes, f.all...)
			}
		}
	}
	p.Nodes = Certain(p.Nodes...)
	o.queue = append(o.queue, p)
}

func (o *outliner) expand(p *Place) {
	if p.Repeats = p.repeated(); p.Repeats != nil {
		return
	}
	add := func(to *[]*Place, kind Kinds, step, name string, of func(*Node) []*Node) {
		var declared [][]*Node
		required := name != ""
		for _, f := range p.Forms {
			if f.Kinds&kind != 0 && o.spend(len(f.Nodes)) {
				declared = append(declared, Gather(f.Nodes, of))
				required = required && slices.ContainsFunc(f.Nodes, func(n *Node) bool { return slices.Contains(n.Required, name) })
			}
		}
		// A part that is only true or false has nothing to show.
		if !slices.ContainsFunc(slices.Concat(declared...), func(n *Node) bool { return n.Bool == nil || name != "" && *n.Bool }) {
			return
		}
		if len(o.queue) >= maxPlaces || p.depth >= maxPlaceDepth {
			o.cut, o.steps = true, 0
			return
		}
		inner := &Place{Path: p.Path + step, Name: name, Required: required, Parent: p, depth: p.depth + 1}
		o.fill(inner, declared)
		*to = append(*to, inner)
	}
	for _, name := range Names(p.Nodes) {
		add(&p.Members, Object, "."+shorten(name), name, func(n *Node) []*Node { return present(n.Properties[name]) })
	}
	rank := map[bool]int{true: -1}
	slices.SortStableFunc(p.Members, func(a, b *Place) int { return cmp.Compare(rank[a.Required], rank[b.Required]) })
	add(&p.Parts, Object, AnyMember, "", func(n *Node) []*Node {
		nodes := present(n.Extra)
		if len(n.Patterns) > 0 && (n.Extra == nil || n.Extra.Bool != nil) {
			nodes = present(n.Patterns[0].Node)
		}
		return nodes
	})
	prefix := 0
	for _, n := range p.Nodes {
		prefix = max(prefix, len(n.Prefix))
	}
	for i := range prefix {
		add(&p.Parts, Array, "["+strconv.Itoa(i)+"]", "", func(n *Node) []*Node { return n.Item(i) })
	}
	add(&p.Parts, Array, AnyItem, "", func(n *Node) []*Node { return present(n.Items) })
}

func (p *Place) repeated() *Place {
	structure := func(of *Place) []*Node {
		return slices.DeleteFunc(slices.Clone(of.Nodes), func(n *Node) bool { return len(n.Properties)+len(n.Prefix) == 0 && n.Items == nil && n.Extra == nil })
	}
	own := structure(p)
	for outer := p.Parent; outer != nil && len(own) > 0; outer = outer.Parent {
		if slices.Equal(own, structure(outer)) {
			return outer
		}
	}
	return nil
}
