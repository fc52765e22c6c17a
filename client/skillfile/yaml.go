package skillfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/skillcenter/skillcenter/protocol"
)

// splitYAML is splitJSON for YAML. Each document of the file may have any of the three forms.
func splitYAML(text []byte) (entries []entry, ignored []string, err error) {
	c := converter{budget: maxFileBytes}
	empty := true
	for d := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := d.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
			continue
		}
		empty = false
		skills, beside, err := c.skillsIn(target(doc.Content[0]))
		if err != nil {
			return nil, nil, err
		}
		if ignored = append(ignored, beside...); len(entries)+len(skills) > protocol.MaxReportItems {
			return nil, nil, errTooMany
		}
		for _, skill := range skills {
			c.out = nil
			if err := c.value(skill, reflect.TypeFor[protocol.Declaration](), 0); err != nil {
				return nil, nil, err
			}
			entries = append(entries, entry{skill.Line, c.out})
		}
	}
	if empty {
		return nil, nil, errEmpty
	}
	return entries, ignored, nil
}

// converter writes YAML nodes as JSON. Going by nodes keeps the text of
// numbers, but leaves aliases and merge keys to us.
type converter struct {
	out []byte
	// budget bounds the work on one file, which aliases can make exponential.
	budget int
}

type member struct {
	name  string
	value *yaml.Node
}

func flaw(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", n.Line, fmt.Errorf(format, args...))
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (c *converter) skillsIn(root *yaml.Node) (skills []*yaml.Node, ignored []string, err error) {
	if root.Kind == yaml.SequenceNode {
		return root.Content, nil, nil
	}
	if root.Kind != yaml.MappingNode {
		return []*yaml.Node{root}, nil, nil
	}
	members, err := c.members(root, 0)
	if err != nil {
		return nil, nil, err
	}
	var list *yaml.Node
	for _, m := range members {
		if m.name == "skills" {
			list = target(m.value)
		} else {
			ignored = append(ignored, m.name)
		}
	}
	if list == nil || slices.Contains(ignored, "skillId") {
		return []*yaml.Node{root}, nil, nil
	}
	if list.Kind != yaml.SequenceNode {
		return nil, nil, flaw(list, "%w", errNotAList)
	}
	return list.Content, ignored, nil
}

func (c *converter) spend(n *yaml.Node, depth int) error {
	const perNode = 8
	if c.budget -= perNode + len(n.Value); c.budget < 0 {
		return flaw(n, "the file is too large once its aliases are expanded")
	}
	if depth > protocol.MaxDepth {
		return flaw(n, "it nests deeper than the limit of %d levels", protocol.MaxDepth)
	}
	return nil
}

// members lists a mapping's own keys, then those that it merges and does not have.
func (c *converter) members(n *yaml.Node, depth int) (members []member, err error) {
	var merged []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := target(pair[0]), target(pair[1])
		switch err := c.spend(key, depth); {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, flaw(key, "a key must be text")
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case seen[key.Value]:
			return nil, flaw(key, "the key %s is given twice", protocol.Quote(key.Value))
		default:
			seen[key.Value] = true
			members = append(members, member{key.Value, value})
		}
	}
	for _, from := range merged {
		if err := c.spend(from, depth); err != nil {
			return nil, err
		}
		if target(from).Kind != yaml.MappingNode {
			return nil, flaw(from, "<< must name a mapping")
		}
		more, err := c.members(target(from), depth+1)
		if err != nil {
			return nil, err
		}
		for _, m := range more {
			if !seen[m.name] {
				seen[m.name] = true
				members = append(members, m)
			}
		}
	}
	return members, nil
}

// value writes a node that is meant to be a t; nil stands for free-form JSON.
func (c *converter) value(n *yaml.Node, t reflect.Type, depth int) error {
	n = target(n)
	if err := c.spend(n, depth); err != nil {
		return err
	}
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch n.Kind {
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i, item := range n.Content {
			c.separate(i)
			if err := c.value(item, inner(t, ""), depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
	case yaml.MappingNode:
		members, err := c.members(n, depth)
		if err != nil {
			return err
		}
		c.out = append(c.out, '{')
		for i, m := range members {
			c.separate(i)
			if c.out, err = jsontext.AppendQuote(c.out, m.name); err != nil {
				return flaw(n, "%w", err)
			}
			c.out = append(c.out, ':')
			if err := c.value(m.value, inner(t, m.name), depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, '}')
	default:
		if err := c.scalar(n, t != nil && t.Kind() == reflect.String); err != nil {
			return flaw(n, "%w", err)
		}
	}
	return nil
}

func (c *converter) separate(index int) {
	if index > 0 {
		c.out = append(c.out, ',')
	}
}

// inner is the type of t's items, or of its member of that name.
func inner(t reflect.Type, name string) reflect.Type {
	switch {
	case t == nil || t == reflect.TypeFor[protocol.JSON]():
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return t.Elem()
	case t.Kind() == reflect.Struct:
		for _, f := range protocol.Fields(t) {
			if f.Name == name {
				return f.Type
			}
		}
	}
	return nil
}

// scalar writes the node's own text where text is wanted, whatever it looks like.
func (c *converter) scalar(n *yaml.Node, wantText bool) (err error) {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		c.out = append(c.out, "null"...)
	case !strings.HasPrefix(tag, "!!"):
		err = fmt.Errorf("the tag %s is not supported; if it is text, quote it", protocol.Quote(tag))
	case tag == "!!bool" && !wantText:
		var b bool
		err = n.Decode(&b)
		c.out = strconv.AppendBool(c.out, b)
	case (tag == "!!int" || tag == "!!float") && !wantText:
		var digits string
		digits, err = number(n)
		c.out = append(c.out, digits...)
	default:
		c.out, err = jsontext.AppendQuote(c.out, n.Value)
	}
	return err
}

func number(n *yaml.Node) (string, error) {
	text := strings.TrimPrefix(strings.ReplaceAll(n.Value, "_", ""), "+")
	if v := jsontext.Value(text); v.Kind() == '0' && v.IsValid() {
		return text, nil
	}
	if digits := strings.TrimPrefix(text, "-"); strings.HasPrefix(digits, "0") && strings.Trim(digits, "0123456789") == "" {
		return "", fmt.Errorf("%s may be octal, decimal or text: drop the leading zero, or quote it", protocol.Quote(n.Value))
	}
	if whole, ok := new(big.Int).SetString(text, 0); ok {
		return whole.String(), nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(f, 0) || math.IsNaN(f) {
		return "", fmt.Errorf("%s is not a number that JSON can hold", protocol.Quote(n.Value))
	}
	return strconv.FormatFloat(f, 'g', -1, 64), nil
}
