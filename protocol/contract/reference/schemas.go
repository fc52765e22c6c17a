package reference

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// Contract is the part of a page about the schemas. Each Heading, Header and Text in it is a stock phrase.
func Contract(s protocol.Skill) []Block {
	var p page
	p.contract(s)
	return p.Blocks
}

func (p *page) contract(s protocol.Skill) {
	if s.InputSchema == nil && s.OutputSchema == nil {
		p.say("This version declares no parameters and no result.")
		return
	}
	compiled, err := contract.OfSkill(&s).Compile()
	if err != nil {
		p.add(Block{Warning: "The schemas cannot be shown: " + err.Error()})
		return
	}
	p.add(Block{Heading: "Parameters"})
	if len(compiled.Warnings) > 0 {
		p.add(Block{Warning: clip(strings.Join(compiled.Warnings, "\n"))})
	}
	p.fields(compiled.Input, "arguments")
	p.add(Block{Heading: "Example"})
	p.example(compiled.Input)
	p.saved(s.Examples, compiled.Input)
	if p.add(Block{Heading: "Result"}); s.OutputSchema == nil {
		p.say("The result has no schema.")
	} else {
		p.fields(compiled.Output, "result")
		p.example(compiled.Output)
	}
	p.errors()
}

func (p *page) example(s *contract.Schema) {
	if value, found := s.Example(); found {
		p.json(value)
	} else {
		p.say("No valid example could be generated.")
	}
}

// saved shows the author's cases whose arguments are valid.
func (p *page) saved(examples []protocol.Example, input *contract.Schema) {
	for _, e := range examples[:min(len(examples), maxExamples)] {
		if e.Arguments != nil && len(e.Arguments) <= maxJSON && input.Check(e.Arguments) == nil {
			p.add(Block{Subheading: cmp.Or(clip(e.Name), "A saved case")})
			p.json(e.Arguments)
		}
	}
}

// json indents a value, unless its depth would make that too long.
func (p *page) json(value protocol.JSON) {
	if indented := slices.Clone(value); indented.Indent(jsontext.WithIndent("  ")) == nil && len(indented) <= maxJSON {
		value = indented
	}
	p.add(Block{JSON: string(value)})
}

func (p *page) fields(s *contract.Schema, whole string) {
	outline := s.Outline()
	name := func(place *schema.Place) string {
		if path, isMember := strings.CutPrefix(place.Path, "."); isMember {
			return clip(path)
		}
		return clip(whole + place.Path)
	}
	table := Block{Header: []string{"Name", "Type", "Required", "Default", "Limits", "Description"}}
	for _, place := range outline.Root.All() {
		limits, about := limitsOf(place), place.Description()
		if mark := schema.DeprecationOf(place.Nodes); mark != nil {
			about = deprecation(mark) + "\n" + about
		}
		if place.Repeats != nil {
			about += "\nHas the same form as " + name(place.Repeats) + "."
		}
		// The row of an array already gives the type of its items.
		implied := place.Parent == nil && place.Kinds == schema.Object || strings.HasSuffix(place.Path, schema.AnyItem) && place.Name == ""
		if implied && limits+about == "" {
			continue
		}
		var required, usual string
		if place.Name != "" {
			required = yesNo(place.Required)
		}
		if value, has := place.Keyword("default"); has {
			usual = clip(schema.Text(value))
		}
		table.Rows = append(table.Rows, []Cell{
			{Code: name(place)}, {Text: typeOf(place)}, {Text: required, Stock: true}, {Code: usual}, {Text: limits}, {Text: clip(strings.TrimSpace(about))},
		})
	}
	if len(table.Rows) == 0 {
		p.say("No properties are declared.")
	} else {
		p.add(table)
	}
	if outline.Cut {
		p.say("The schema is too large to show whole.")
	}
}

func typeOf(place *schema.Place) string {
	text := place.Kinds.String()
	if len(place.Parts) == 1 && place.Kinds&schema.Object == 0 && strings.HasSuffix(place.Parts[0].Path, schema.AnyItem) {
		items := place.Parts[0].Kinds.String()
		if strings.Contains(items, " ") {
			items = "(" + items + ")"
		}
		return strings.Replace(text, "array", "array of "+items, 1)
	}
	return text
}

func limitsOf(place *schema.Place) string {
	var choices []string
	for size, i := 0, 0; i < len(place.Forms) && size <= maxCell; i++ {
		if text := strings.Join(formLimits(place.Forms[i]), "; "); text != "" && !slices.Contains(choices, text) {
			choices, size = append(choices, text), size+len(text)
		}
	}
	return clip(strings.Join(choices, "\nor "))
}

func formLimits(f schema.Form) (limits []string) {
	add := func(is bool, format string, args ...any) {
		if is {
			limits = append(limits, clip(fmt.Sprintf(format, args...)))
		}
	}
	if f.Kinds&schema.Number != 0 {
		low, high := schema.BoundOf(f.Nodes, schema.Lower), schema.BoundOf(f.Nodes, schema.Upper)
		add(low.At != nil, "minimum %s", low)
		add(high.At != nil, "maximum %s", high)
	}
	for kind := range f.Kinds.Each() {
		if unit := map[schema.Kinds]string{schema.String: "length", schema.Array: "items", schema.Object: "properties"}[kind]; unit != "" {
			switch least, most := schema.Size(f.Nodes, kind); {
			case least != nil && most != nil:
				add(true, "%s %d to %d", unit, *least, *most)
			case least != nil:
				add(true, "%s at least %d", unit, *least)
			case most != nil:
				add(true, "%s at most %d", unit, *most)
			}
		}
	}
	for _, n := range f.Nodes {
		if values := schema.Text(n.Values[:min(len(n.Values), maxCell)]); len(n.Values) > 0 {
			add(true, "%s %s", map[bool]string{true: "exactly", false: "one of"}[len(n.Values) == 1], strings.ReplaceAll(values[1:len(values)-1], `","`, `", "`))
		}
		add(n.FormatName != "" && f.Kinds != schema.Null, "format %s", n.FormatName)
		add(n.Pattern != nil && f.Kinds&schema.String != 0, "pattern %s", n.Pattern)
		add(n.MultipleOf != nil, "a multiple of %s", schema.Decimal(n.MultipleOf))
		add(n.UniqueItems, "no item twice")
	}
	return limits
}
