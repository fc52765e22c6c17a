package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/skillcenter/skillcenter/protocol"
)

// builder turns the validator's schemas, which differ by draft, into nodes.
type builder struct {
	doc   any
	nodes map[*jsonschema.Schema]*Node
	err   error
	// A dynamic reference means what a plain one does, unless the schema embeds others.
	dynamic, embeds bool
}

func build(doc any, compiled *jsonschema.Schema) (*Node, error) {
	b := &builder{doc: doc, nodes: map[*jsonschema.Schema]*Node{}}
	root := b.node(compiled)
	switch {
	case b.err != nil:
		return nil, b.err
	case b.dynamic && b.embeds:
		return nil, errors.New("has both a dynamic reference and a nested $id, which is not supported")
	}
	// A loop is sought first, since it would hide from the count.
	done := map[*Node]bool{}
	for _, n := range reach([]*Node{root}, (*Node).children) {
		if loops(n, done) {
			return nil, fmt.Errorf("refers to itself without end at %s", protocol.Quote(strings.TrimPrefix(n.Location, home)))
		}
	}
	if expanded(root, (*Node).children, map[*Node]int{}) > MaxExpanded || anyExpandsInPlace(done) {
		return nil, fmt.Errorf("has references that expand to over %d subschemas", MaxExpanded)
	}
	return root, nil
}

func loops(n *Node, done map[*Node]bool) bool {
	if finished, seen := done[n]; seen {
		return !finished
	}
	done[n] = false
	done[n] = !slices.ContainsFunc(n.beside(), func(next *Node) bool { return loops(next, done) })
	return !done[n]
}

// anyExpandsInPlace finds what the count from the root can miss, having stopped where the schema recurs.
func anyExpandsInPlace(nodes map[*Node]bool) bool {
	sizes := map[*Node]int{}
	for n := range nodes {
		if expanded(n, (*Node).beside, sizes) > MaxExpanded {
			return true
		}
	}
	return false
}

func expanded(n *Node, next func(*Node) []*Node, sizes map[*Node]int) int {
	if sizes[n] == 0 {
		sizes[n] = 1
		size := 1
		for _, child := range next(n) {
			size = min(size+expanded(child, next, sizes), MaxExpanded+1)
		}
		sizes[n] = size
	}
	return sizes[n]
}

func (b *builder) node(s *jsonschema.Schema) *Node {
	if s == nil || b.nodes[s] != nil {
		return b.nodes[s]
	}
	n := &Node{Schema: s, Raw: b.raw(s.Location), Kinds: AnyKind}
	if b.nodes[s] = n; b.err != nil {
		return n
	}
	b.embeds = b.embeds || s.ID != "" && len(b.nodes) > 1
	b.dynamic = b.dynamic || s.DynamicRef != nil || s.RecursiveRef != nil
	n.readValues()
	n.clampSizes()
	n.All, n.AnyOf, n.OneOf = b.list(append([]*jsonschema.Schema{s.Ref, s.RecursiveRef}, s.AllOf...)), b.list(s.AnyOf), b.list(s.OneOf)
	if s.DynamicRef != nil {
		n.All = append(n.All, b.node(s.DynamicRef.Ref))
	}
	for _, o := range []struct {
		keyword string
		schema  *jsonschema.Schema
	}{{"not", s.Not}, {"if", s.If}, {"then", s.Then}, {"else", s.Else}, {"contains", s.Contains}, {"propertyNames", s.PropertyNames}} {
		b.other(n, o.keyword, "", o.schema)
	}
	b.members(n)
	b.items(n)
	n.own = n.ownText()
	return n
}

func (b *builder) list(schemas []*jsonschema.Schema) (nodes []*Node) {
	for _, s := range schemas {
		nodes = append(nodes, present(b.node(s))...)
	}
	return nodes
}

func (b *builder) other(n *Node, keyword, name string, s *jsonschema.Schema) {
	if s != nil {
		n.others = append(n.others, other{keyword, name, b.node(s)})
	}
}

// loose takes a field of the validator's that may be a schema or a boolean.
func (b *builder) loose(field any) *Node {
	if allowed, is := field.(bool); is {
		field = &jsonschema.Schema{Bool: &allowed}
	}
	s, _ := field.(*jsonschema.Schema)
	return b.node(s)
}

// unevaluated is the plain rest of an object or array if nothing else can evaluate a part of it.
func (b *builder) unevaluated(n *Node, keyword string, s *jsonschema.Schema) *Node {
	if len(n.beside()) == 0 && n.Contains == nil {
		return b.node(s)
	}
	b.other(n, keyword, "", s)
	return nil
}

func (b *builder) members(n *Node) {
	s := n.Schema
	n.Properties, n.Needs = map[string]*Node{}, map[string][]string{}
	for name, property := range s.Properties {
		n.Properties[name] = b.node(property)
	}
	for name, property := range s.PatternProperties {
		if _, is := name.(unenforced); is { // it matches every name, and so must ask nothing of them
			property = &jsonschema.Schema{Bool: new(true)}
			s.PatternProperties[name] = property
		}
		n.Patterns = append(n.Patterns, Patterned{name, b.node(property)})
	}
	slices.SortFunc(n.Patterns, func(a, b Patterned) int { return cmp.Compare(a.Name.String(), b.Name.String()) })
	maps.Copy(n.Needs, s.DependentRequired)
	for _, name := range slices.Sorted(maps.Keys(s.Dependencies)) {
		switch dependency := s.Dependencies[name].(type) {
		case []string:
			n.Needs[name] = slices.Concat(n.Needs[name], dependency)
		case *jsonschema.Schema:
			b.other(n, "dependentSchemas", name, dependency)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.DependentSchemas)) {
		b.other(n, "dependentSchemas", name, s.DependentSchemas[name])
	}
	if n.Extra = b.loose(s.AdditionalProperties); n.Extra == nil {
		n.Extra = b.unevaluated(n, "unevaluatedProperties", s.UnevaluatedProperties)
	}
}

func (b *builder) items(n *Node) {
	s := n.Schema
	if prefix, is := s.Items.([]*jsonschema.Schema); is {
		n.Prefix, n.Items = b.list(prefix), b.loose(s.AdditionalItems)
	} else {
		n.Prefix, n.Items = b.list(s.PrefixItems), cmp.Or(b.loose(s.Items), b.node(s.Items2020))
	}
	if n.Items == nil {
		n.Items = b.unevaluated(n, "unevaluatedItems", s.UnevaluatedItems)
	}
}

// raw finds a subschema's JSON. One that was made from a boolean has no location.
func (b *builder) raw(location string) map[string]any {
	base, fragment, _ := strings.Cut(location, "#")
	pointer, err := url.PathUnescape(fragment)
	if location == "" {
		return nil
	} else if base != home || err != nil { // the validator has the drafts' own schemas built in
		b.err = fmt.Errorf("%w: %s", errElsewhere, protocol.Quote(base))
		return nil
	}
	at := b.doc
	for _, step := range strings.Split(pointer, "/")[1:] {
		switch v := at.(type) {
		case map[string]any:
			at = v[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		case []any:
			index, _ := strconv.Atoi(step) // the validator has followed this pointer
			at = v[index]
		}
	}
	object, _ := at.(map[string]any)
	return object
}
