// Package form turns an input schema into fields that a person can fill in, and their texts into arguments.
//
// A number keeps every digit that was typed. What has no field of its own kind, such as a list, is typed as JSON.
// Whether the arguments are valid is left to the schema.
package form

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// Kind says how a field's text is read.
type Kind string

// The kinds. The text of all but Text is JSON.
const (
	Text   Kind = "text"
	Number Kind = "number"
	Choice Kind = "choice"
	JSON   Kind = "json"
)

// maxChoices is the longest enum that is offered as a Choice.
const maxChoices = 200

// Field is one argument, or a member of one. An empty text leaves it out, unless it is a Required Text.
type Field struct {
	// Path has the names that lead to it.
	Path                       []string
	Kind                       Kind
	Type, Description, Default string
	Choices                    []string
	// needed is how many steps of the path, from its start, are required.
	needed int
}

// Required reports whether it and all that enclose it are.
func (f Field) Required() bool { return f.needed == len(f.Path) }

// Name is the path, with dots.
func (f Field) Name() string { return strings.Join(f.Path, ".") }

// Form has the members of one object next to each other.
type Form []Field

// Of lists the required fields first.
func Of(input *contract.Schema) Form { return membersOf(input.Outline().Root, nil, 0) }

func membersOf(object *schema.Place, path []string, needed int) (form Form) {
	for _, p := range object.Members {
		f := Field{
			Path: append(slices.Clip(path), p.Name), Kind: JSON, Type: p.Kinds.String(), Description: p.Description(), needed: needed,
		}
		if p.Required && needed == len(path) {
			f.needed++
		}
		if value, has := p.Keyword("default"); has {
			f.Default = schema.Text(value)
		}
		switch kinds := p.Kinds &^ schema.Null; {
		case kinds == schema.Object && len(p.Members) > 0 && len(p.Parts) == 0:
			form = append(form, membersOf(p, f.Path, f.needed)...)
			continue
		case kinds == schema.Boolean:
			f.Kind, f.Choices = Choice, []string{"true", "false"}
		case choicesOf(p) != nil:
			f.Kind, f.Choices = Choice, choicesOf(p)
		case kinds == schema.String:
			f.Kind = Text
		case kinds != 0 && kinds&^schema.Number == 0:
			f.Kind = Number
		}
		form = append(form, f)
	}
	return form
}

// choicesOf is nil unless every way to be valid, but null, lists its values.
func choicesOf(p *schema.Place) (choices []string) {
	for _, f := range p.Forms {
		at := slices.IndexFunc(f.Nodes, func(n *schema.Node) bool { return n.Values != nil })
		if at < 0 && f.Kinds == schema.Null {
			continue
		}
		if at < 0 || len(choices)+len(f.Nodes[at].Values) > maxChoices {
			return nil
		}
		for _, value := range f.Nodes[at].Values {
			choices = append(choices, schema.Text(value))
		}
	}
	return choices
}

// Arguments takes a text for each field. The error is a *protocol.Error that names the field.
func (form Form) Arguments(texts []string) (protocol.JSON, error) { return form.object(texts, 0) }

func (form Form) object(texts []string, depth int) (protocol.JSON, error) {
	members := map[string]protocol.JSON{}
	for start, end := 0, 0; start < len(form); start = end {
		first := form[start]
		for end < len(form) && form[end].Path[depth] == first.Path[depth] {
			end++
		}
		var value protocol.JSON
		var err error
		if len(first.Path) == depth+1 {
			value, err = first.read(texts[start])
		} else if value, err = form[start:end].object(texts[start:end], depth+1); string(value) == "{}" && first.needed <= depth {
			value = nil
		}
		if err != nil {
			return nil, err
		}
		if value != nil {
			members[first.Path[depth]] = value
		}
	}
	return protocol.Marshal(members)
}

func (f Field) read(text string) (protocol.JSON, error) {
	if f.Kind == Text {
		if text == "" && !f.Required() {
			return nil, nil
		}
		quoted, err := jsontext.AppendQuote(nil, text)
		if err != nil {
			return nil, protocol.Invalid(f.Name(), "is not UTF-8")
		}
		return quoted, nil
	}
	switch value := protocol.JSON(strings.TrimSpace(text)); {
	case len(value) == 0:
		return nil, nil
	case f.Kind == Number && (value.Kind() != '0' || !value.IsValid()):
		return nil, protocol.Invalid(f.Name(), "must be a number, such as 12 or -0.5")
	case !value.IsValid():
		return nil, protocol.Invalid(f.Name(), "is not valid JSON")
	default:
		return value, nil
	}
}

// Texts fills the form from arguments. It reports whether those texts would give the same arguments back.
func (form Form) Texts(arguments protocol.JSON) (texts []string, whole bool) {
	for _, f := range form {
		value := arguments
		for _, name := range f.Path {
			var members map[string]protocol.JSON
			_ = protocol.Unmarshal(value, &members) // what is not an object has none
			value = members[name]
		}
		text := string(value)
		if f.Kind == Text {
			unquoted, _ := jsontext.AppendUnquote(nil, value)
			text = string(unquoted)
		} else if f.Kind == Choice && !slices.Contains(f.Choices, text) {
			text = ""
		}
		texts = append(texts, text)
	}
	again, err := form.Arguments(texts)
	want, errWant := contract.Canonical(arguments)
	got, errGot := contract.Canonical(again)
	return texts, err == nil && errWant == nil && errGot == nil && bytes.Equal(want, got)
}
