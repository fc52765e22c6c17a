package schema

import (
	"fmt"
	"maps"
	"slices"
)

// ownText is equal for two nodes only if they ask the same of a value, given that their children do.
func (n *Node) ownText() string {
	var sources, others []string
	for _, p := range n.Patterns {
		sources = append(sources, p.Name.String())
	}
	for _, o := range n.others {
		others = append(others, o.keyword, o.name)
	}
	if n.Pattern != nil {
		sources = append(sources, "", n.Pattern.String())
	}
	return Text([]any{
		n.Kinds, n.Enum != nil, n.Values, n.Const != nil && n.Enum != nil && slices.ContainsFunc(n.Enum.Values, func(v any) bool { return equal(v, *n.Const) }),
		n.FormatName, n.Format != nil, n.Pattern != nil, sources, others, n.Needs, sorted(slices.Clone(n.Required)), slices.Sorted(maps.Keys(n.Properties)),
		[]*int{n.MinLength, n.MaxLength, n.MinItems, n.MaxItems, n.MinProperties, n.MaxProperties, n.MinContains, n.MaxContains}, n.UniqueItems,
		fmt.Sprint(n.Minimum, n.ExclusiveMinimum, n.Maximum, n.ExclusiveMaximum, n.MultipleOf),
		len(n.All), len(n.AnyOf), len(n.OneOf), len(n.Prefix), n.Items != nil, n.Extra != nil,
	})
}

// identical reports whether two nodes are the same but for wording and defaults, through all their references.
func (p *prover) identical(a, b *Node) bool {
	pair := [2]*Node{a, b}
	if known, is := p.identities[pair]; is || a.own != b.own {
		return known
	}
	seen := map[[2]*Node]bool{pair: true}
	for queue := [][2]*Node{pair}; len(queue) > 0; queue = queue[1:] {
		x, y := queue[0][0], queue[0][1]
		if !p.spend(1) || x.own != y.own {
			p.identities[pair] = false
			return false
		}
		theirs := y.children()
		for i, child := range x.children() {
			if next := [2]*Node{child, theirs[i]}; !seen[next] && !p.identities[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	maps.Copy(p.identities, seen)
	return true
}
