package schema

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxProofSteps bounds one proof, and maxForms the combinations of branches that it tells apart at one place.
	maxProofSteps = 1_000_000
	maxForms      = 256
	maxGaps       = 100
)

// aspect is the way in which one schema allows more than another.
type aspect string

const (
	ofType     aspect = "TYPE"
	ofEnum     aspect = "ENUM"
	ofBounds   aspect = "BOUNDS"
	ofPattern  aspect = "PATTERN"
	ofRequired aspect = "REQUIRED"
	ofExtra    aspect = "EXTRA_PROPERTIES"
	unproven   aspect = "UNPROVEN"
)

// gap is a place where the source may have a value that the target refuses.
// Of the keyword, source and target are what each has. An enum's source lists the values refused.
type gap struct {
	path                    string
	aspect                  aspect
	keyword, source, target string
}

// source is some values: those that satisfy all its nodes, and have no member that nothing declares.
type source struct {
	all []*Node
	// peers may declare members at this place too, being in other branches on the way here.
	peers []*Node
}

// prover shows that a source's values are valid for a target. It may fail to, but never shows what is false.
type prover struct {
	steps      int
	identities map[[2]*Node]bool
	// known has the gaps of each goal. One that is still open has none, which is how recursion ends.
	known map[string][]gap
	// assumed lists the goals that have no gaps so far. A goal that fails takes back those that came after it.
	assumed []string
}

// gapsBetween is empty if every value of one schema, using only its declared properties, is valid for the other.
func gapsBetween(from, to *Node) []gap {
	p := &prover{steps: maxProofSteps, identities: map[[2]*Node]bool{}, known: map[string][]gap{}}
	gaps := p.fits(source{present(from), present(from)}, present(to))
	if p.steps < 0 {
		return []gap{{aspect: unproven, keyword: "a schema this intricate"}}
	}
	return gaps
}

func (p *prover) spend(steps int) bool {
	p.steps -= steps
	return p.steps >= 0
}

func keyOf(lists ...[]*Node) string {
	var key strings.Builder
	for _, nodes := range lists {
		for _, n := range nodes {
			fmt.Fprintf(&key, "%p", n)
		}
		key.WriteByte('|')
	}
	return key.String()
}

func (p *prover) fits(from source, target []*Node) []gap {
	if len(target) == 0 {
		return nil
	}
	from.all, from.peers = Certain(from.all...), Possible(from.peers...)
	goal := keyOf(from.all, from.peers, target)
	if gaps, is := p.known[goal]; is || !p.spend(len(from.peers)+len(target)) {
		return gaps
	}
	mark := len(p.assumed)
	p.known[goal], p.assumed = nil, append(p.assumed, goal)
	gaps := p.eachFormFits(from, target)
	if len(gaps) > 0 {
		for _, doubtful := range p.assumed[mark:] {
			if len(p.known[doubtful]) == 0 {
				delete(p.known, doubtful)
			}
		}
		p.known[goal], p.assumed = gaps, p.assumed[:mark]
	}
	return gaps
}

func (p *prover) eachFormFits(from source, target []*Node) (gaps []gap) {
	if !slices.ContainsFunc(target, func(n *Node) bool { return !p.includes(from.all, n) }) {
		return nil
	}
	have, want := p.kindsOf(from.all), p.kindsOf(target)
	var refused []any
	for _, f := range p.formsOf(from) {
		kinds := f.kinds
		if values, finite := f.values(); finite {
			kinds = 0
			for _, value := range values {
				if p.steps < 0 || p.accepts(value, target) || !p.accepts(value, f.all) {
					continue
				}
				if kind := KindOf(value); kind&want == 0 {
					kinds |= kind
				} else if len(refused) < maxGaps {
					refused = append(refused, value)
				}
			}
		}
		if kinds&^want != 0 {
			gaps = add(gaps, "", gap{"", ofType, "type", have.String(), want.String()})
		}
		for kind := range (kinds & want).Each() {
			for _, n := range target {
				gaps = add(gaps, "", p.formFits(f.as(kind), n)...)
			}
		}
	}
	if refused != nil {
		gaps = add(gaps, "", gap{aspect: ofEnum, source: listOf(refused)})
	}
	return gaps
}

// add puts gaps under a step of the path.
func add(gaps []gap, step string, more ...gap) []gap {
	for _, g := range more {
		if g.path = step + g.path; len(gaps) < maxGaps && !slices.Contains(gaps, g) {
			gaps = append(gaps, g)
		}
	}
	return gaps
}

func listOf(values []any) string {
	text := Text(values)
	return shorten(text[1 : len(text)-1])
}

func (p *prover) includes(nodes []*Node, n *Node) bool {
	return p.spend(len(nodes)/16) && slices.ContainsFunc(nodes, func(m *Node) bool { return p.identical(m, n) })
}

func (p *prover) accepts(value any, nodes []*Node) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool {
		return p.steps < 0 || !n.affordable(value, &p.steps) || n.Validate(value) != nil
	})
}

// kindsOf is KindsOf, at its price.
func (p *prover) kindsOf(nodes []*Node) Kinds {
	sizes := map[*Node]int{}
	for _, n := range nodes {
		if !p.spend(expanded(n, (*Node).beside, sizes)) {
			return 0
		}
	}
	return KindsOf(nodes...)
}

// formFits takes a form of one kind.
func (p *prover) formFits(f form, n *Node) (gaps []gap) {
	switch {
	case !p.spend(1) || p.includes(f.all, n):
		return nil
	case f.kinds&(Null|Boolean) != 0:
		values, _ := f.values()
		if refused := slices.DeleteFunc(slices.Clone(values), func(v any) bool { return p.accepts(v, present(n)) }); len(refused) > 0 {
			return []gap{{aspect: ofEnum, source: listOf(refused)}}
		}
		return nil
	case n.Values != nil:
		return []gap{{"", ofEnum, "enum", absent, n.listed}}
	case n.Kinds&f.kinds == 0:
		return []gap{{"", ofType, "type", f.kinds.String(), n.Kinds.String()}}
	case f.kinds == String:
		gaps = stringGaps(f, n)
	case f.kinds == Array:
		gaps = p.arrayGaps(f, n)
	case f.kinds == Object:
		gaps = p.objectGaps(f, n)
	default:
		gaps = numberGaps(f, n)
	}
	for _, part := range n.All {
		gaps = add(gaps, "", p.formFits(f, part)...)
	}
	return add(gaps, "", slices.Concat(p.branchGaps(f, n.AnyOf, false), p.branchGaps(f, n.OneOf, true), p.otherGaps(f, n))...)
}

// branchGaps gives those of the branch that comes nearest.
func (p *prover) branchGaps(f form, branches []*Node, onlyOne bool) (nearest []gap) {
	if len(branches) == 0 || slices.ContainsFunc(f.all, func(m *Node) bool {
		return slices.EqualFunc(m.OneOf, branches, p.identical) || !onlyOne && slices.EqualFunc(m.AnyOf, branches, p.identical)
	}) {
		return nil
	}
	open := slices.DeleteFunc(slices.Clone(branches), func(n *Node) bool { return p.disjoint(f, n) })
	if onlyOne && len(open) > 1 {
		open = slices.DeleteFunc(open, func(n *Node) bool { return p.stillRefuses(f, n, slices.Index(branches, n)) })
	}
	if onlyOne && len(open) > 1 {
		return []gap{{aspect: unproven, keyword: "a oneOf whose branches may overlap"}}
	}
	nearest = []gap{{aspect: ofType, source: "one of the forms of " + f.kinds.String()}}
	for i, n := range open {
		gaps := p.formFits(f, n)
		if len(gaps) == 0 {
			return nil
		}
		if i == 0 || len(gaps) < len(nearest) {
			nearest = gaps
		}
	}
	return nearest
}

// stillRefuses is about a oneOf that both sides have. The form's values fail the source's other
// branches, and so they fail the target's branch in such a place if that takes no more.
func (p *prover) stillRefuses(f form, branch *Node, place int) bool {
	return slices.ContainsFunc(f.all, func(m *Node) bool {
		chosen := slices.IndexFunc(m.OneOf, func(n *Node) bool { return slices.Contains(f.all, n) })
		return p.spend(len(m.OneOf)) && chosen >= 0 && chosen != place && place < len(m.OneOf) &&
			len(p.fits(source{present(branch), f.peers}, m.OneOf[place:place+1])) == 0
	})
}

// otherGaps asks that the source has the same conditions, which is all that is proved of them.
func (p *prover) otherGaps(f form, n *Node) []gap {
	if len(n.others) == 0 || slices.ContainsFunc(f.all, func(m *Node) bool {
		return Text([]*int{m.MinContains, m.MaxContains}) == Text([]*int{n.MinContains, n.MaxContains}) &&
			slices.EqualFunc(m.others, n.others, func(a, b other) bool {
				return a.keyword == b.keyword && a.name == b.name && !strings.HasPrefix(a.keyword, "unevaluated") && p.identical(a.Node, b.Node)
			})
	}) {
		return nil
	}
	var keywords []string
	for _, o := range n.others {
		keywords = append(keywords, o.keyword)
	}
	return []gap{{aspect: unproven, keyword: "a change to or beside " + strings.Join(slices.Compact(keywords), ", ")}}
}
