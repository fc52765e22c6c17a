package contract

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
)

// role is what a JSON value is to the schema that holds it.
type role uint8

const (
	data         role = iota
	wording           // left out
	oneSchema         // one schema
	schemaOrList      // one schema, or an array of them
	namedSchemas      // an object whose values are schemas
)

func (r role) ofMember(name string) role {
	switch r {
	case oneSchema, schemaOrList:
		return keywordRole(name)
	case namedSchemas:
		return oneSchema
	default:
		return data
	}
}

func (r role) ofItem() role {
	if r == schemaOrList {
		return oneSchema
	}
	return data
}

// keywordRole is part of the digest: a change here changes digests that are stored.
func keywordRole(keyword string) role {
	switch keyword {
	case "title", "description", "examples", "$comment", "deprecated", "x-deprecation":
		return wording
	case "additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if",
		"items", "not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties":
		return schemaOrList
	case "$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties":
		return namedSchemas
	}
	return data
}

// canonicalSchema is nil for an absent schema.
func canonicalSchema(text protocol.JSON) []byte {
	if len(text) == 0 {
		return nil
	}
	canonical, err := appendValue(nil, jsontext.NewDecoder(bytes.NewBuffer(text)), oneSchema)
	if err != nil {
		panic("contract: a schema did not come through Of: " + err.Error())
	}
	return canonical
}

func appendValue(out []byte, in *jsontext.Decoder, r role) ([]byte, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		members, err := readMembers(in, r)
		return appendObject(out, members), err
	case '[':
		return appendItems(out, in, r.ofItem())
	case '"':
		return appendString(out, token.String()), nil
	case '0':
		return appendNumber(out, token.String()), nil
	default:
		return append(out, token.String()...), nil
	}
}

func appendItems(out []byte, in *jsontext.Decoder, r role) (_ []byte, err error) {
	out = append(out, '[')
	for first := true; in.PeekKind() != ']'; first = false {
		if !first {
			out = append(out, ',')
		}
		if out, err = appendValue(out, in, r); err != nil {
			return nil, err
		}
	}
	_, err = in.ReadToken()
	return append(out, ']'), err
}

// member is a name and the canonical text of its value.
type member struct {
	name string
	text []byte
}

func readMembers(in *jsontext.Decoder, r role) ([]member, error) {
	var members []member
	for {
		token, err := in.ReadToken()
		if err != nil || token.Kind() == '}' {
			return members, err
		}
		name := token.String()
		inner := r.ofMember(name)
		text, err := appendValue(nil, in, inner)
		if err != nil {
			return nil, err
		}
		if inner != wording {
			members = append(members, member{name, text})
		}
	}
}

func appendObject(out []byte, members []member) []byte {
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	out = append(out, '{')
	for i, m := range members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendString(out, m.name), ':'), m.text...)
	}
	return append(out, '}')
}

func appendString(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // it objects only to invalid UTF-8, which Check and Of refuse
	return out
}
