package contract_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

func exampleFor(t *testing.T, schema string) string {
	t.Helper()
	compiled, err := (&contract.Contract{OutputSchema: protocol.JSON(schema)}).Compile()
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	value, _ := compiled.Output.Example()
	return string(value)
}

func TestExamplesArePlausibleOrAbsent(t *testing.T) {
	t.Parallel()
	const none = ""
	for _, c := range [][2]string{
		{`{"type":"integer","maximum":9,"examples":[12,7],"default":3}`, `7`},
		{`{"type":"integer","default":3}`, `3`},
		{`{"enum":["a","b"],"default":"c"}`, `"a"`},
		{`{"anyOf":[{"type":"null"},{"type":"string","format":"date"}],"default":null}`, `"2025-01-15"`},
		{`{"type":"string","pattern":"^[A-Z]{2}-\\d+$"}`, `"AB-456"`},
		{`{"type":"string","pattern":"^x+$","minLength":5}`, `"xxxxx"`},
		{`{"type":"string","maxLength":2}`, `"ex"`},
		{`{"type":"string","format":"email","pattern":"^(?!\\.).+@.+$"}`, `"ada@example.com"`},
		{`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`, `0.5`},
		{`{"type":"integer","exclusiveMinimum":10,"multipleOf":2.5}`, `15`},
		{`{"type":"array","items":{"type":"integer"},"minItems":3,"uniqueItems":true}`, `[1,2,3]`},
		{`{"type":"array","prefixItems":[{"type":"boolean"},{"const":2}],"items":false}`, `[true,2]`},
		{`{"type":"object","properties":{"homeUrl":{"type":"string"},"more":{}},"required":["homeUrl"]}`, `{"homeUrl":"https://example.com/page"}`},
		{`{"type":"object","additionalProperties":{"type":"boolean"}}`, `{"key1":true}`},
		{`{"type":"object","properties":{"a":{"const":1},"b":{"const":2}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`, `{"a":1}`},
		{`{"type":"object","properties":{"a":{"const":1},"b":{"const":2}},"required":["a"],"if":{"required":["a"]},"then":{"required":["b"]}}`, `{"a":1,"b":2}`},
		{`{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#"}}},"required":["kids"]}`, `{"kids":[]}`},
		{`{"type":"object","properties":{"self":{"$ref":"#"}},"required":["self"]}`, none},
		{`{"type":"integer","minimum":2,"maximum":1}`, none},
		{`{"type":"string","pattern":"^(?=a)b"}`, none},
		{`{"type":"string","minLength":1000000000}`, none},
		{`{"type":"object","minProperties":1000000000}`, none},
		{strings.Repeat(`{"type":"array","minItems":1000,"items":`, 20) + `{}` + strings.Repeat(`}`, 20), none},
	} {
		if got := exampleFor(t, c[0]); got != c[1] {
			t.Errorf("%.200s: got %.200s, want %s", c[0], got, c[1])
		}
	}
}

func TestExampleOfADeadEndIsGivenUp(t *testing.T) {
	t.Parallel()
	defs := `"d12":false`
	for i := range 12 {
		defs += fmt.Sprintf(`,"d%d":{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/d%d"}},"anyOf":[{},{},{},{},{},{}]}`, i, i+1)
	}
	if got := exampleFor(t, `{"$ref":"#/$defs/d0","$defs":{`+defs+`}}`); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestEveryRealToolHasAnExample(t *testing.T) {
	t.Parallel()
	const folder = "../../../shared/data/mcp-tools"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the real tools are absent:", err)
	}
	tools := skillfile.Collect(skillfile.Options{PrefixFromFile: true}, folder)
	if len(tools.Skills) < 789 {
		t.Fatalf("read %d tools; failures: %v", len(tools.Skills), tools.Failures)
	}
	for _, tool := range tools.Skills {
		terms, err := contract.Of(&tool.Declaration)
		if err != nil {
			t.Fatal(tool.SkillID, err)
		}
		compiled, err := terms.Compile()
		if err != nil {
			t.Fatal(tool.SkillID, err)
		}
		for _, s := range []*contract.Schema{compiled.Input, compiled.Output} {
			value, found := s.Example()
			if again, _ := s.Example(); !found || s.Check(value) != nil || string(again) != string(value) {
				t.Errorf("%s: got %s, and then %s", tool.SkillID, value, again)
			}
		}
	}
}
