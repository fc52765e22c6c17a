package skillfile

import (
	"cmp"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skillcenter/skillcenter/protocol"
)

// skillDepth is the level of a skill in a request, where nesting is limited.
const skillDepth = 3

// tree is what the values of one file share.
type tree struct {
	converter
	objects map[*yaml.Node]map[string]*yaml.Node
	// err is the first problem since takeError, so that a format reads as a plain list of its fields.
	err error
}

func newTree() *tree {
	return &tree{converter: converter{budget: 2 * maxFileBytes}, objects: map[*yaml.Node]map[string]*yaml.Node{}}
}

func (t *tree) note(err error) { t.err = cmp.Or(t.err, err) }

func (t *tree) takeError() (err error) {
	err, t.err = t.err, nil
	return err
}

// value is a part of a file. It has no node if it is absent or null.
type value struct {
	tree *tree
	node *yaml.Node
	name string // for messages
}

func (t *tree) at(n *yaml.Node, name string) value {
	if n == nil {
		return value{tree: t, name: name}
	}
	n = target(n)
	const perVisit = 16
	if t.budget -= perVisit; t.budget < 0 || n.ShortTag() == "!!null" {
		n = nil
	}
	return value{t, n, name}
}

func (v value) present() bool  { return v.node != nil }
func (v value) isObject() bool { return v.present() && v.node.Kind == yaml.MappingNode }
func (v value) isList() bool   { return v.present() && v.node.Kind == yaml.SequenceNode }
func (v value) isText() bool   { return v.present() && v.node.Kind == yaml.ScalarNode }

func (v value) refuse(problem string) { v.tree.note(flaw(v.node, "%s %s", v.name, problem)) }

// fields has each member under its own name and, unless another has that, under its name in lower case.
func (v value) fields() map[string]*yaml.Node {
	fields, known := v.tree.objects[v.node]
	if known || !v.isObject() {
		return fields
	}
	members, err := v.tree.members(v.node, 0)
	if err != nil {
		v.tree.note(err)
		return nil
	}
	fields = map[string]*yaml.Node{}
	for _, m := range members {
		fields[m.name] = m.value
		if lower := strings.ToLower(m.name); fields[lower] == nil {
			fields[lower] = m.value
		}
	}
	v.tree.objects[v.node] = fields
	return fields
}

// get is the first of some dotted paths that is present, in any letter case.
func (v value) get(paths ...string) value {
	for _, path := range paths {
		found := v
		for name := range strings.SplitSeq(path, ".") {
			fields := found.fields()
			found = v.tree.at(cmp.Or(fields[name], fields[strings.ToLower(name)]), path)
		}
		if found.present() {
			return found
		}
	}
	return value{tree: v.tree}
}

func (v value) has(paths ...string) bool { return v.get(paths...).present() }

// text is a scalar as it is written, so that 1.10 keeps its zero.
func (v value) text() string {
	if v.isText() {
		v.tree.note(v.tree.spend(v.node, 0))
		return v.node.Value
	}
	if v.present() {
		v.refuse("must be text")
	}
	return ""
}

// word is text without the white space round it.
func (v value) word() string { return strings.TrimSpace(v.text()) }

// label is a word, the name of an object, or a list of those: the ways to write an author or a licence.
func (v value) label() string {
	var labels []string
	for _, item := range v.oneOrMore() {
		if item.isObject() {
			item = item.get("name", "organization", "type")
		}
		labels = append(labels, item.word())
	}
	return strings.Join(labels, ", ")
}

func (v value) isTrue() bool { return v.isText() && strings.EqualFold(v.node.Value, "true") }

// items leaves out those that are null.
func (v value) items() (items []value) {
	if !v.isList() {
		if v.present() {
			v.refuse("must be a list")
		}
		return nil
	}
	name := "an item of " + v.name
	items = make([]value, 0, len(v.node.Content))
	for _, n := range v.node.Content {
		if item := v.tree.at(n, name); item.present() {
			items = append(items, item)
		} else if v.tree.budget < 0 {
			return nil
		}
	}
	return items
}

func (v value) oneOrMore() []value {
	if v.present() && !v.isList() {
		return []value{v}
	}
	return v.items()
}

// tags are a list, or one text with commas.
func (v value) tags() (tags []string) {
	seen := map[string]bool{"": true}
	add := func(tag string) {
		if tag = strings.TrimSpace(tag); !seen[tag] {
			seen[tag], tags = true, append(tags, tag)
		}
	}
	if v.isText() {
		for tag := range strings.SplitSeq(v.text(), ",") {
			add(tag)
		}
		return tags
	}
	for _, item := range v.items() {
		add(item.text())
	}
	return tags
}

// json is free-form JSON that lies some levels inside a skill.
func (v value) json(levels int) protocol.JSON { return v.jsonFor(nil, levels) }

func (v value) jsonFor(t reflect.Type, levels int) protocol.JSON {
	if !v.present() {
		return nil
	}
	v.tree.out = nil
	if err := v.tree.value(v.node, t, skillDepth+levels); err != nil {
		v.tree.note(err)
		return nil
	}
	return v.tree.out
}

// optional leaves a field that a file does not have as it is in the catalog.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
