package skillfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/skillcenter/skillcenter/protocol"
)

var errExpands = errors.New("the file is too large once its aliases are expanded")

var yamlProblem = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// parseYAML lists the documents that are not empty.
func parseYAML(text []byte) (roots []*yaml.Node, err error) {
	for d := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := d.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			line, problem := 0, err.Error()
			if parts := yamlProblem.FindStringSubmatch(problem); parts != nil {
				line, _ = strconv.Atoi(parts[1]) // 0 if the parser names none
				problem = parts[2]
			}
			return nil, lineError{line, errors.New("not valid YAML: " + problem)}
		}
		if len(doc.Content) > 0 && doc.Content[0].ShortTag() != "!!null" {
			roots = append(roots, doc.Content[0])
		}
	}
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
	return lineError{n.Line, fmt.Errorf(format, args...)}
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (c *converter) spend(n *yaml.Node, depth int) error {
	const perNode = 8
	if c.budget -= perNode + len(n.Value); c.budget < 0 {
		return flaw(n, "%w", errExpands)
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
			if t != nil && t.Kind() == reflect.Struct && inner(t, m.name) == nil {
				c.out = append(c.out, "null"...) // an unknown field is named in a warning, whatever it holds
			} else if err := c.value(m.value, inner(t, m.name), depth+1); err != nil {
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
