package contract_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/skillcenter/skillcenter/protocol/contract"
)

type object = map[string]any

// maker draws from so few names and values that schemas often say something of them.
type maker struct{ *rand.Rand }

func among[T any](m maker, values ...T) T { return values[m.IntN(len(values))] }

func (m maker) name() string { return among(m, "a", "b", "ab") }

func (m maker) scalar() any {
	return among[any](m, nil, true, false, -1, 0, 1, 2, 3, 0.5, 1.5, "", "a", "b", "ab", "abb")
}

func (m maker) schema(depth int) any {
	s := object{}
	switch m.IntN(14) {
	case 0:
		return m.IntN(3) > 0
	case 1, 2, 3, 4, 5:
		s["type"] = among[any](m, "object", "object", "array", "string", "integer", "number", "boolean", []any{"string", "null"})
	}
	for range m.IntN(3) {
		m.addKeyword(s, depth)
	}
	return s
}

func (m maker) addKeyword(s object, depth int) {
	inner := func() any {
		if m.IntN(8) == 0 {
			return object{"$ref": "#"}
		}
		return m.schema(depth - 1)
	}
	choices := 12
	if depth > 0 {
		choices = 30
	}
	switch choice := m.IntN(choices); choice {
	case 0, 1:
		s["type"] = among[any](m, "object", "array", "string", "integer", "number", "null", []any{"integer", "string"}, []any{"object", "null"})
	case 2:
		s["enum"] = []any{m.scalar(), among[any](m, "c", 7, object{}, []any{1})}
	case 3:
		s["const"] = m.scalar()
	case 4, 5:
		s[among(m, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")] = among(m, -1, -0.5, 0, 1, 1.5, 2)
	case 6:
		s["multipleOf"] = among(m, 0.5, 1, 2)
	case 7:
		s[among(m, "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")] = m.IntN(3)
	case 8:
		s["pattern"], s["uniqueItems"] = among(m, "^a", "b$"), m.IntN(2) == 0
	case 9, 10:
		s["required"] = []any{m.name()}
	case 11:
		s["dependentRequired"] = object{m.name(): []any{m.name()}}
	case 12, 13:
		s[among(m, "additionalProperties", "additionalProperties", "unevaluatedProperties")] = among(m, false, inner())
	case 14:
		s["patternProperties"] = object{among(m, "^a", "b$"): inner()}
	case 15, 16:
		s[among(m, "items", "items", "contains", "unevaluatedItems")] = inner()
	case 17:
		s["prefixItems"] = []any{inner()}
	case 18, 19, 20, 21:
		s[among(m, "anyOf", "oneOf", "allOf")] = []any{m.schema(depth - 1), m.schema(depth - 1)}
	case 22:
		s[among(m, "not", "if", "then", "else")] = m.schema(depth - 1)
	default:
		properties, _ := s["properties"].(object)
		s["properties"] = object{m.name(): inner()}
		maps.Copy(s["properties"].(object), properties)
	}
}

// subschemas lists those of the same value, or with inner set all that are objects.
func subschemas(schema any, inner bool) (found []object) {
	s, is := schema.(object)
	if !is {
		return nil
	}
	found = append(found, s)
	for _, keyword := range slices.Sorted(maps.Keys(s)) {
		var children []any
		switch value := s[keyword]; keyword {
		case "anyOf", "oneOf", "allOf", "prefixItems":
			children = value.([]any)
		case "properties", "patternProperties":
			for _, name := range slices.Sorted(maps.Keys(value.(object))) {
				children = append(children, value.(object)[name])
			}
		case "not", "if", "then", "else", "items", "contains", "additionalProperties", "unevaluatedProperties", "unevaluatedItems":
			children = []any{value}
		}
		if inner || slices.Contains([]string{"anyOf", "oneOf", "allOf"}, keyword) {
			for _, child := range children {
				found = append(found, subschemas(child, inner)...)
			}
		}
	}
	return found
}

func (m maker) mutate(root object) {
	s := among(m, subschemas(root, true)...)
	if keywords := slices.Sorted(maps.Keys(s)); len(keywords) > 0 && m.IntN(2) == 0 {
		delete(s, among(m, keywords...))
	} else {
		m.addKeyword(s, 1)
	}
}

// value has only the members that some branch of the schemas declares.
func (m maker) value(root object, schemas []any, depth int) any {
	var here []object
	for _, schema := range schemas {
		if here = append(here, subschemas(schema, false)...); slices.ContainsFunc(here, func(s object) bool { return s["$ref"] != nil }) {
			here = append(here, subschemas(root, false)...)
		}
	}
	switch m.IntN(2 + min(depth, 1)*3) {
	case 0, 1:
		return m.scalar()
	case 2:
		items, inside := []any{}, []any{}
		for _, s := range here {
			inside = append(inside, s["items"])
		}
		if slices.ContainsFunc(here, func(s object) bool { return s["prefixItems"] != nil }) {
			inside = nil
		}
		for range m.IntN(3) {
			items = append(items, m.value(root, inside, depth-1))
		}
		return items
	}
	members := object{}
	for range 3 {
		name, inside := m.name(), []any{}
		for _, s := range here {
			if properties, _ := s["properties"].(object); properties[name] != nil {
				inside = append(inside, properties[name])
			}
		}
		if len(inside) > 0 {
			members[name] = m.value(root, inside, depth-1)
		}
	}
	return members
}

func marshal(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// oracle is the validator alone, without our reading of a schema.
func oracle(t *testing.T, text []byte) *jsonschema.Schema {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
	c := jsonschema.NewCompiler()
	if err != nil || c.AddResource("mem:///s", doc) != nil {
		t.Fatal(err)
	}
	return c.MustCompile("mem:///s")
}

func TestCompatibleChangeKeepsEveryValueValid(t *testing.T) {
	t.Parallel()
	compatible, checked := 0, 0
	for seed := range uint64(2000) {
		m := maker{rand.New(rand.NewPCG(seed, 0))}
		var from, to object = object{}, nil
		for range 1 + m.IntN(3) {
			m.addKeyword(from, 3)
		}
		if err := json.Unmarshal(marshal(t, from), &to); err != nil {
			t.Fatal(err)
		}
		for range 1 + m.IntN(2) {
			m.mutate(to)
		}
		if m.IntN(2) == 0 {
			from, to = to, from
		}
		// Values go from an old input to the new, and from a new output to the old.
		a, b := marshal(t, from), marshal(t, to)
		changes := contract.Changes(&contract.Contract{InputSchema: a}, &contract.Contract{InputSchema: b})
		if seed%2 == 1 {
			changes = contract.Changes(&contract.Contract{OutputSchema: b}, &contract.Contract{OutputSchema: a})
		}
		if len(changes) == 0 || contract.Breaks(changes) {
			continue
		}
		compatible++
		source, target := oracle(t, a), oracle(t, b)
		for range 150 {
			if value := m.value(from, []any{from}, 3); source.Validate(value) == nil {
				if checked++; target.Validate(value) != nil {
					t.Fatalf("seed %d: %s is valid for\n%s\nand not for\n%s\nbut the changes are %v", seed, marshal(t, value), a, b, changes)
				}
			}
		}
	}
	if t.Logf("%d values of %d compatible pairs", checked, compatible); compatible < 500 || checked < 20_000 {
		t.Error("that is too few to show anything")
	}
}
