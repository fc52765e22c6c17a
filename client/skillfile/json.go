package skillfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
)

var (
	errEmpty    = errors.New("the file is empty")
	errNotAList = errors.New("skills must be a list")
	errTooMany  = errors.New("the file has more skills than one report can hold")
)

// span is a value inside a JSON file.
type span struct {
	name  string // if it is a member of an object
	start int
	value jsontext.Value
}

// splitJSON finds a file's skills, and the names beside "skills" that it ignores.
func splitJSON(text []byte) (entries []entry, ignored []string, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil, errEmpty
	}
	line := func(offset int) int { return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n")) }
	var root span
	if err := json.Unmarshal(text, &root.value); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, nil, fmt.Errorf("line %d: not valid JSON: %w", line(int(syntax.ByteOffset)), syntax.Err)
		}
		return nil, nil, err
	}
	root.start = bytes.Index(text, root.value)
	if members := root.parts(); named(members, "skills") >= 0 && named(members, "skillId") < 0 {
		for _, m := range members {
			if m.name != "skills" {
				ignored = append(ignored, m.name)
			}
		}
		if root = members[named(members, "skills")]; root.value.Kind() != '[' {
			return nil, nil, fmt.Errorf("line %d: %w", line(root.start), errNotAList)
		}
	}
	skills := []span{root}
	if root.value.Kind() == '[' {
		skills = root.parts()
	}
	if len(skills) > protocol.MaxReportItems {
		return nil, nil, errTooMany
	}
	for _, skill := range skills {
		entries = append(entries, entry{line(skill.start), skill.withTextVersion()})
	}
	return entries, ignored, nil
}

func named(members []span, name string) int {
	return slices.IndexFunc(members, func(m span) bool { return m.name == name })
}

// parts are the members or items of a value, which is known to be valid.
func (s span) parts() (parts []span) {
	d := jsontext.NewDecoder(bytes.NewReader(s.value))
	open, _ := d.ReadToken()
	object := open.Kind() == '{'
	for !slices.Contains([]jsontext.Kind{0, ']', '}'}, d.PeekKind()) {
		var part span
		if object {
			name, _ := d.ReadToken()
			part.name = name.String()
		}
		value, _ := d.ReadValue()
		at := int(d.InputOffset()) - len(value)
		part.start, part.value = s.start+at, s.value[at:at+len(value)]
		parts = append(parts, part)
	}
	return parts
}

// withTextVersion puts quotes round a version that is written as a number.
func (s span) withTextVersion() []byte {
	members := s.parts()
	i := named(members, "version")
	if i < 0 || members[i].value.Kind() != '0' {
		return s.value
	}
	at, digits, quote := members[i].start-s.start, members[i].value, jsontext.Value(`"`)
	return slices.Concat(s.value[:at], quote, digits, quote, s.value[at+len(digits):])
}
