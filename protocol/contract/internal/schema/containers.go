package schema

import (
	"fmt"
	"maps"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// The steps of a path to any item of an array, and to any member that has no name of its own.
const (
	AnyItem   = "[]"
	AnyMember = ".*"
)

func (p *prover) arrayGaps(f form, n *Node) []gap {
	gaps := sizeGaps(f, n, "Items", 0)
	_, most := Size(f.all, Array)
	if n.UniqueItems && (most == nil || *most > 1) && !slices.ContainsFunc(f.all, func(m *Node) bool { return m.UniqueItems }) {
		gaps = append(gaps, gap{"", ofBounds, "uniqueItems", absent, "true"})
	}
	rest := len(n.Prefix) // from here on, all items are alike
	for _, m := range slices.Concat(f.all, f.peers) {
		rest = max(rest, len(m.Prefix))
	}
	for i := 0; i <= rest && (most == nil || i < *most) && p.spend(len(f.peers)); i++ {
		step := AnyItem
		if i < rest {
			step = fmt.Sprintf("[%d]", i)
		}
		gaps = add(gaps, step, p.fits(f.part(func(m *Node) []*Node { return m.Item(i) }), n.Item(i))...)
	}
	return gaps
}

func (p *prover) objectGaps(f form, n *Node) []gap {
	declared, required := f.declared(), Required(f.all)
	gaps := sizeGaps(f, n, "Properties", len(required))
	for _, name := range n.Required {
		if !has(required, name) {
			gaps = add(gaps, "."+name, gap{aspect: ofRequired})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.Needs)) {
		along := Gather(f.all, func(m *Node) []string { return m.Needs[name] })
		for _, needed := range n.Needs[name] {
			if p.mayHave(f, declared, name) && !has(required, needed) && !slices.Contains(along, needed) {
				gaps = add(gaps, "."+needed, gap{aspect: ofRequired, keyword: " with " + protocol.Quote(name)})
			}
		}
	}
	for _, name := range sorted(slices.Concat(declared, Names(present(n)))) {
		if p.spend(n.costOfFinding(name)) && p.mayHave(f, declared, name) {
			gaps = add(gaps, "."+name, p.fits(f.member(name), n.Member(name))...)
		}
	}
	return add(gaps, "", p.restGaps(f, n)...)
}

// restGaps is about the members that neither side names.
func (p *prover) restGaps(f form, n *Node) (gaps []gap) {
	anyRest := func(m *Node) []*Node {
		nodes := present(m.Extra)
		for _, patterned := range m.Patterns {
			nodes = append(nodes, patterned.Node)
		}
		return nodes
	}
	fits := func(all []*Node, target *Node) {
		found := p.fits(source{all, Gather(f.peers, anyRest)}, present(target))
		if len(found) > 0 && target.Kinds == 0 {
			gaps = add(gaps, "", gap{aspect: ofExtra})
		} else {
			gaps = add(gaps, AnyMember, found...)
		}
	}
	// Such a member satisfies extras, or the schema of one of these patterns.
	extras := Gather(f.all, func(m *Node) []*Node { return present(m.Extra) })
	var patterns []Patterned
	if i := slices.IndexFunc(f.all, func(m *Node) bool { return len(m.Patterns) > 0 }); i >= 0 {
		extras, patterns = present(f.all[i].Extra), f.all[i].Patterns
	}
	for _, want := range n.Patterns {
		if i := p.find(patterns, want); i >= 0 {
			fits(present(patterns[i].Node), want.Node)
			continue
		}
		fits(extras, want.Node)
		for _, have := range patterns {
			fits(present(have.Node), want.Node)
		}
	}
	fits(extras, n.Extra)
	for _, have := range patterns {
		if p.find(n.Patterns, have) < 0 {
			fits(present(have.Node), n.Extra)
		}
	}
	return gaps
}

// find gives the place of the same pattern, or -1.
func (p *prover) find(among []Patterned, like Patterned) int {
	p.spend(len(among))
	return slices.IndexFunc(among, func(other Patterned) bool { return other.Name.String() == like.Name.String() })
}
