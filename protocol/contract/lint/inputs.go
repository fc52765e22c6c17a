package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

const (
	maxParameters = 7
	scalar        = schema.Boolean | schema.Number | schema.String
)

func tooManyParameters(s *subject, found report) {
	if n := len(s.in.Members); n > maxParameters {
		found(inputField, "has %d parameters; an agent copes best with %d or fewer", n, maxParameters)
	}
}

func missingDescription(s *subject, found report) {
	if strings.TrimSpace(valueOf(s.Description)) == "" {
		found("description", "the skill has no description")
	}
	for _, p := range s.inputs {
		_, fixed := p.Keyword("const")
		if p.Name != "" && !fixed && strings.TrimSpace(p.Description()) == "" {
			found(inputField+p.Path, "has no description")
		}
	}
}

// optionalWithoutDefault spares cursors and idempotency keys, for which no value can stand in.
func optionalWithoutDefault(s *subject, found report) {
	for _, p := range s.in.Members {
		_, has := p.Keyword("default")
		isScalar := p.Kinds&scalar != 0 && p.Kinds&^(scalar|schema.Null) == 0
		if isScalar && !p.Required && !has && !isCursor(p) && !isKey(p) && schema.DeprecationOf(p.Nodes) == nil {
			found(inputField+p.Path, "is optional, and has no default")
		}
	}
}

func invalidDefault(s *subject, found report) {
	checked := map[*schema.Node]bool{}
	s.eachPlace(func(path string, p *schema.Place) {
		for _, n := range p.Nodes {
			if checked[n] {
				continue
			}
			checked[n] = true
			if value, has := n.Raw["default"]; has {
				refused(found, path, "the default", n.Check(value))
			}
			examples := n.ExampleValues()
			for i, value := range examples[:min(len(examples), maxExamples)] {
				refused(found, path, "example "+strconv.Itoa(i+1), n.Check(value))
			}
		}
	})
	for i, example := range s.Examples[:min(len(s.Examples), maxExamples)] {
		if example.Arguments != nil {
			refused(found, "examples["+strconv.Itoa(i)+"].arguments", "the example", s.compiled.Input.Check(example.Arguments))
		}
	}
}

// maxExamples is how many of one list are checked.
const maxExamples = 100

func refused(found report, path, what string, problems []protocol.Problem) {
	if len(problems) > 0 {
		found(path, "%s breaks its schema: %s", what, strings.TrimSpace(problems[0].Path+" "+problems[0].Message))
	}
}

func (s *subject) eachPlace(visit func(path string, p *schema.Place)) {
	for _, p := range s.inputs {
		visit(inputField+p.Path, p)
	}
	for _, p := range s.out.All() {
		visit(outputField+p.Path, p)
	}
}

func unboundedInput(s *subject, found report) {
	for _, p := range s.inputs {
		var open schema.Kinds
		for _, f := range p.Forms {
			open |= unbounded(f)
		}
		if open != 0 {
			found(inputField+p.Path, "takes any %s, with no limit", open)
		}
	}
}

// unbounded is the kinds that a form allows at any size.
func unbounded(f schema.Form) (open schema.Kinds) {
	some := func(is func(*schema.Node) bool) bool { return slices.ContainsFunc(f.Nodes, is) }
	if some(func(n *schema.Node) bool { return n.Values != nil || n.FormatName != "" }) {
		return 0
	}
	if !some(func(n *schema.Node) bool { return n.MaxLength != nil || n.Pattern != nil }) {
		open |= schema.String
	}
	if schema.BoundOf(f.Nodes, schema.Upper).At == nil && schema.BoundOf(f.Nodes, schema.Lower).At == nil {
		open |= schema.Number
	}
	if !some(func(n *schema.Node) bool { return n.MaxItems != nil || n.Items != nil && n.Items.Kinds == 0 }) {
		open |= schema.Array
	}
	return open & f.Kinds
}

func bareDeprecation(s *subject, found report) {
	check := func(path string, mark *protocol.Deprecation) {
		if mark == nil {
			return
		}
		var lacks []string
		if strings.TrimSpace(mark.Message) == "" {
			lacks = append(lacks, "no reason")
		}
		if strings.TrimSpace(mark.Replacement) == "" {
			lacks = append(lacks, "no replacement")
		}
		if lacks != nil {
			found(path, "is deprecated with %s", strings.Join(lacks, " and "))
		}
	}
	if valueOf(s.Deprecation) != (protocol.Deprecation{}) { // an empty one clears the mark
		check("deprecation", s.Deprecation)
	}
	s.eachPlace(func(path string, p *schema.Place) { check(path, schema.DeprecationOf(p.Nodes)) })
}
