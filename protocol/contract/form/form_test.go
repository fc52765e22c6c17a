package form_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/contract/form"
)

func sample(t testing.TB) form.Form {
	compiled, err := (&contract.Contract{InputSchema: protocol.JSON(`{"required": ["a", "b"], "properties": {
		"a": {"type": "string"},
		"b": {"type": "object", "properties": {"n": {"type": ["integer", "null"], "default": 3}}},
		"c": {"type": "object", "required": ["s"], "properties": {"s": {"type": "string"}, "t": {"type": "boolean"}}},
		"d": {"anyOf": [{"enum": ["x", 1]}, {"type": "null"}]},
		"e": {"type": "array"}}}`)}).Compile()
	if err != nil {
		t.Fatal(err)
	}
	return form.Of(compiled.Input)
}

func TestEachMemberGetsAFieldOfItsKind(t *testing.T) {
	var got []string
	for _, f := range sample(t) {
		got = append(got, fmt.Sprint(f.Name(), " ", f.Kind, " ", f.Required(), f.Choices, f.Default))
	}
	const want = `a text true []|b.n number false []3|c.s text false []|c.t choice false [true false]|d choice false ["x" 1]|e json false []`
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestTextsBecomeArguments(t *testing.T) {
	for texts, want := range map[string]string{
		"|||||":                                  `{"a":"","b":{}}`,
		`x "| 9007199254740993 |s|false|"x"|[1]`: `{"a":"x \"","b":{"n":9007199254740993},"c":{"s":"s","t":false},"d":"x","e":[1]}`,
		"|1,5||||":                               "b.n must be a number",
		`|"1"||||`:                               "b.n must be a number",
		"|||||[":                                 "e is not valid JSON",
	} {
		arguments, err := sample(t).Arguments(strings.Split(texts, "|"))
		if string(arguments) != want && (err == nil || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%s gave %s, %v", texts, arguments, err)
		}
	}
}

func TestArgumentsThatTheFieldsCannotHoldAreNoticed(t *testing.T) {
	for _, arguments := range []string{`{"a":"","b":{},"z":1}`, `{"a":7,"b":{}}`, `{"a":"","b":{},"d":"y"}`, `{"a":"","b":{},"c":{"s":""}}`, `[]`} {
		if _, whole := sample(t).Texts(protocol.JSON(arguments)); whole {
			t.Errorf("the fields are said to hold %s", arguments)
		}
	}
}

func FuzzArgumentsFillTheFormAgain(f *testing.F) {
	fields := sample(f)
	f.Add("a\n", "1e3", "", `[{"x": null}]`)
	f.Fuzz(func(t *testing.T, a, n, s, e string) {
		arguments, err := fields.Arguments([]string{a, n, s, "true", "1", e})
		if err != nil {
			return
		}
		if _, err := contract.Canonical(arguments); err != nil {
			return
		}
		if texts, whole := fields.Texts(arguments); !whole || texts[0] != a {
			t.Errorf("%s filled the form with %q", arguments, texts)
		}
	})
}
