package contract

import (
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

const (
	maxCases = 200
	// maxCaseLength is the longest text, and maxCaseItems the longest list, that a case is given.
	maxCaseLength, maxCaseItems = 1 << 17, 1 << 10
	maxCaseValues               = 8
)

// Case is arguments to try a skill with. Valid is the schema's own verdict on them.
type Case struct {
	Name      string
	Arguments protocol.JSON
	Valid     bool
}

// Cases are the Example, and up to 200 variations of it that each change one member: to
// each bound and just past it, to the values of an enum, to a wrong type, or to absent.
// Without an Example, they vary the empty object.
func (s *Schema) Cases() []Case {
	example, found := schema.Example(s.root)
	base, isObject := example.(map[string]any)
	m := &caseMaker{schema: s, seen: map[string]bool{}}
	if found && isObject {
		m.add("a typical call", base)
	} else {
		base = map[string]any{}
	}
	m.add("no arguments", map[string]any{})
	m.vary(s.Outline().Root, base, func(whole map[string]any) map[string]any { return whole })
	return m.cases
}

type caseMaker struct {
	schema *Schema
	cases  []Case
	seen   map[string]bool
}

func (m *caseMaker) add(name string, arguments map[string]any) {
	text := schema.Text(arguments)
	// Half the limit leaves room for defaults.
	if !m.seen[text] && len(m.cases) < maxCases && len(text) <= protocol.MaxArgumentBytes/2 {
		m.seen[text] = true
		m.cases = append(m.cases, Case{name, protocol.JSON(text), m.schema.Check(protocol.JSON(text)) == nil})
	}
}

// vary changes the members of an object. whole puts a changed copy of it back in the arguments.
func (m *caseMaker) vary(place *schema.Place, object map[string]any, whole func(map[string]any) map[string]any) {
	for _, member := range place.Members {
		if len(m.cases) >= maxCases {
			return
		}
		with := func(value any) map[string]any {
			changed := maps.Clone(object)
			changed[member.Name] = value
			return whole(changed)
		}
		name, without := strings.TrimPrefix(member.Path, "."), maps.Clone(object)
		delete(without, member.Name)
		m.add(name+" absent", whole(without))
		for _, v := range slices.Concat(listed(member), bounded(member), sized(member, object[member.Name]), mistyped(member)) {
			m.add(name+" "+v.name, with(v.value))
		}
		if inner, is := object[member.Name].(map[string]any); is {
			m.vary(member, inner, func(changed map[string]any) map[string]any { return with(changed) })
		}
	}
}

type variation struct {
	name  string
	value any
}

func listed(p *schema.Place) (out []variation) {
	values := schema.Gather(p.Nodes, func(n *schema.Node) []any { return n.Values })
	if len(values) > 0 {
		out = append(out, variation{"not in its enum", "none of these"})
	} else if p.Kinds == schema.Boolean {
		values = []any{true, false}
	}
	for _, value := range values[:min(len(values), maxCaseValues)] {
		out = append(out, variation{"is " + schema.Text(value), value})
	}
	return out
}

// edge is a number at or beside a bound.
type edge struct {
	name   string
	number *big.Rat
}

func (e edge) count(most int64) (n int, fits bool) {
	return int(e.number.Num().Int64()), e.number.Sign() >= 0 && e.number.Cmp(big.NewRat(most, 1)) <= 0
}

// around gives a keyword's number, and its neighbour on the other side of the bound.
func around(p *schema.Place, keyword string) []edge {
	raw, _ := p.Keyword(keyword)
	number, _ := raw.(json.Number)
	at, ok := new(big.Rat).SetString(number.String())
	if !ok {
		return nil
	}
	side, step := "above ", int64(1)
	if keyword == "exclusiveMaximum" || strings.HasPrefix(keyword, "min") {
		side, step = "below ", -1
	}
	return []edge{{"at " + keyword, at}, {side + keyword, new(big.Rat).Add(at, big.NewRat(step, 1))}}
}

func bounded(p *schema.Place) (out []variation) {
	for _, keyword := range []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum"} {
		for _, e := range around(p, keyword) {
			out = append(out, variation{e.name, json.Number(schema.Decimal(e.number))})
		}
	}
	return out
}

// sized makes a list by repeating the first item of the example's, if it has one.
func sized(p *schema.Place, example any) (out []variation) {
	items, _ := example.([]any)
	for _, e := range slices.Concat(around(p, "minLength"), around(p, "maxLength")) {
		if n, fits := e.count(maxCaseLength); fits {
			out = append(out, variation{e.name, strings.Repeat("a", n)})
		}
	}
	for _, e := range slices.Concat(around(p, "minItems"), around(p, "maxItems")) {
		if n, fits := e.count(maxCaseItems); fits && len(items) > 0 {
			out = append(out, variation{e.name, slices.Repeat(items[:1], n)})
		}
	}
	if p.Kinds&schema.String != 0 {
		out = append(out, variation{"empty", ""})
	}
	if p.Kinds&schema.Array != 0 {
		out = append(out, variation{"with no items", []any{}})
	}
	return out
}

func mistyped(p *schema.Place) []variation {
	switch {
	case p.Kinds&schema.String == 0:
		return []variation{{"of the wrong type", "text"}}
	case p.Kinds&schema.Boolean == 0:
		return []variation{{"of the wrong type", true}}
	}
	return nil
}
