package schema

import "slices"

// form is a source with one branch chosen of each anyOf and oneOf. Between them its forms have all its values.
type form struct {
	source
	kinds Kinds
}

// formsOf takes a source whose nodes are closed under Certain. Past maxForms it leaves branches
// unchosen, which gives a form more values than the source has, and so only makes a proof harder.
func (p *prover) formsOf(from source) (forms []form) {
	var choose func(all []*Node, at int)
	// Each node has two places: its anyOf, then its oneOf.
	choose = func(all []*Node, at int) {
		kinds := AnyKind
		for _, n := range all {
			kinds &= n.Kinds
		}
		if kinds == 0 || !p.spend(len(all)) {
			return
		}
		for ; at < 2*len(all) && len(forms) < maxForms; at++ {
			if branches := [][]*Node{all[at/2].AnyOf, all[at/2].OneOf}[at%2]; len(branches) > 0 {
				for _, n := range branches {
					added := slices.DeleteFunc(Certain(n), func(m *Node) bool { return slices.Contains(all, m) })
					choose(slices.Concat(all, added), at+1)
				}
				return
			}
		}
		forms = append(forms, form{source{all, from.peers}, kinds})
	}
	choose(from.all, 0)
	return forms
}

func (f form) as(kind Kinds) form { return form{f.source, kind} }

// values includes every value of a form that has few enough to list.
func (f form) values() (values []any, finite bool) {
	for _, n := range f.all {
		if n.Values != nil {
			return n.Values, true
		}
	}
	if f.kinds&Null != 0 {
		values = append(values, nil)
	}
	if f.kinds&Boolean != 0 {
		values = append(values, false, true)
	}
	return values, f.kinds&^(Null|Boolean) == 0
}

func (f form) part(of func(*Node) []*Node) source {
	return source{Gather(f.all, of), Gather(f.peers, of)}
}

func (f form) member(name string) source {
	return f.part(func(n *Node) []*Node { return n.Member(name) })
}

// declared lists the members that anything at this place names.
func (f form) declared() []string {
	return sorted(slices.Concat(Names(f.peers), Required(f.peers), Gather(f.peers, func(n *Node) (names []string) {
		for name, needed := range n.Needs {
			names = append(append(names, name), needed...)
		}
		return names
	})))
}

// isMapKey reports whether a name that is not declared is provided for all the same, as a map's keys are.
func (f form) isMapKey(name string) bool {
	return slices.ContainsFunc(f.member(name).peers, func(n *Node) bool { return n.Bool == nil })
}

// mayHave takes the form's declared members.
func (p *prover) mayHave(f form, declared []string, name string) bool {
	for _, n := range slices.Concat(f.all, f.peers) {
		p.spend(n.costOfFinding(name))
	}
	return p.steps >= 0 && (has(declared, name) || f.isMapKey(name)) && p.kindsOf(f.member(name).all) != 0
}

// disjoint reports whether it is certain that no value of a form of one kind is valid for a node.
func (p *prover) disjoint(f form, n *Node) bool {
	if p.kindsOf(present(n))&f.kinds == 0 {
		return true
	}
	if f.kinds != Object {
		return false
	}
	target := Certain(n)
	declared, theirs := f.declared(), Required(target)
	if !p.spend(len(declared)) || slices.ContainsFunc(theirs, func(name string) bool { return !p.mayHave(f, declared, name) }) {
		return true
	}
	// A member that both would have, such as a discriminator, may tell them apart.
	return slices.ContainsFunc(sorted(slices.Concat(theirs, Required(f.all))), func(name string) bool {
		wanted := Gather(target, func(m *Node) []*Node { return m.Member(name) })
		return !slices.ContainsFunc(p.formsOf(source{all: Certain(f.member(name).all...)}), func(member form) bool {
			if values, finite := member.values(); finite {
				return slices.ContainsFunc(values, func(v any) bool { return p.accepts(v, wanted) })
			}
			return member.kinds&p.kindsOf(wanted) != 0
		})
	})
}
