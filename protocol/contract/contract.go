// Package contract is the part of a skill's version that never changes: its digest,
// the checks of values against it, and how it differs from another. It reads no
// file and no network, and its work is bounded whatever the input.
//
// Two contracts have the same digest exactly when they differ only in
// how they are written or in a schema's wording.
//
// # The digest
//
// It is "sha256:" and the lower-case hex SHA-256 of the canonical text of
//
//	{"inputSchema":…,"instructions":…,"outputSchema":…}
//
// without the members that are absent; empty instructions are absent, and in
// others each CRLF or CR is first made an LF. An inputSchema with no "type" first
// gains "type":"object". Canonical text is UTF-8 JSON with no white space, in which:
//
//   - An object's members are sorted by the UTF-8 bytes of their unescaped
//     names. An array keeps its order.
//   - A string is written as in RFC 8785: only \" \\ \b \f \n \r \t are short
//     escapes, other characters below U+0020 are \u00xx in lower case, and the
//     rest stand for themselves.
//   - A number is 0, or an optional "-", an integer that neither starts nor ends
//     with 0, and, unless the power of ten is 0, "e" and that power with no "+"
//     or leading 0. Nothing is rounded: 100 and 1.0E+2 are 1e2, and -0.50 is -5e-1.
//   - An object that is a schema lacks its wording: title, description,
//     examples, $comment, deprecated and x-deprecation.
//
// inputSchema and outputSchema are schemas. Within a schema, so are:
//
//   - the value, or each item if it is an array, of additionalItems,
//     additionalProperties, allOf, anyOf, contains, contentSchema, else, if,
//     items, not, oneOf, prefixItems, propertyNames, then, unevaluatedItems and
//     unevaluatedProperties;
//   - the value of each member of $defs, definitions, dependencies,
//     dependentSchemas, patternProperties and properties.
//
// Nothing else is a schema, so a property named "description" counts, as does
// all that is inside const, default, enum or an unknown keyword.
package contract

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// Contract is a version's interface. A schema is empty or, as Of ensures, a valid JSON object.
type Contract struct {
	InputSchema, OutputSchema protocol.JSON
	Instructions              string
}

// OfSkill is the contract of a version in the catalog, which the center has already checked.
func OfSkill(s *protocol.Skill) *Contract {
	return &Contract{InputSchema: s.InputSchema, OutputSchema: s.OutputSchema, Instructions: s.Instructions}
}

// Of is the contract of a declaration that has passed protocol.Check, or nil if
// it has no contract field. The error is a *protocol.Error whose Field is relative to d.
func Of(d *protocol.Declaration) (*Contract, error) {
	if d.InputSchema == nil && d.OutputSchema == nil && d.Instructions == nil {
		return nil, nil
	}
	c := &Contract{InputSchema: d.InputSchema, OutputSchema: d.OutputSchema}
	if d.Instructions != nil {
		c.Instructions = *d.Instructions
	}
	if err := checkObject("inputSchema", c.InputSchema); err != nil {
		return nil, err
	}
	if err := checkObject("outputSchema", c.OutputSchema); err != nil {
		return nil, err
	}
	if c.InputSchema != nil {
		var err error
		if c.InputSchema, err = withObjectType(c.InputSchema); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func checkObject(field string, schema protocol.JSON) error {
	if schema != nil && (schema.Kind() != '{' || !schema.IsValid()) {
		return protocol.Invalid(field, "must be a JSON object, in UTF-8 and with no name repeated")
	}
	return nil
}

// withObjectType splices the type into a copy, so that the author's order and spelling stay.
func withObjectType(schema protocol.JSON) (protocol.JSON, error) {
	var members map[string]protocol.JSON
	if err := protocol.Unmarshal(schema, &members); err != nil {
		return nil, protocol.Invalid("inputSchema", "is not valid JSON")
	}
	if declared, has := members["type"]; has {
		if !allowsObject(declared) {
			return nil, protocol.Invalid("inputSchema", "must describe an object, but its type is %s", protocol.Quote(string(declared))).
				WithHint(`use "type": "object", with a property for each argument`)
		}
		return schema, nil
	}
	added := `"type":"object"`
	if len(members) > 0 {
		added += ","
	}
	inside := bytes.IndexByte(schema, '{') + 1
	return slices.Concat(schema[:inside], protocol.JSON(added), schema[inside:]), nil
}

func allowsObject(declared protocol.JSON) bool {
	if declared.Kind() != '[' {
		declared = slices.Concat(protocol.JSON("["), declared, protocol.JSON("]"))
	}
	var types []string
	return protocol.Unmarshal(declared, &types) == nil && slices.Contains(types, "object")
}

// parts are the canonical members of the document that is digested, with no text if absent.
func (c *Contract) parts() [3]member {
	parts := [3]member{{name: inputField}, {name: outputField}, {name: "instructions"}}
	if c == nil {
		return parts
	}
	parts[0].text, parts[1].text = canonicalSchema(c.InputSchema), canonicalSchema(c.OutputSchema)
	if c.Instructions != "" {
		parts[2].text = appendString(nil, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(c.Instructions))
	}
	return parts
}

// Digest identifies the contract, as "sha256:<hex>".
func (c *Contract) Digest() string {
	parts := c.parts()
	present := slices.DeleteFunc(parts[:], func(m member) bool { return m.text == nil })
	sum := sha256.Sum256(appendObject(nil, present))
	return "sha256:" + hex.EncodeToString(sum[:])
}
