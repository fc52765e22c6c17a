package contract_test

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

func digest(schema string) string {
	return (&contract.Contract{OutputSchema: protocol.JSON(schema)}).Digest()
}

func constant(value string) string { return digest(`{"const":` + value + `}`) }

func TestWordingCountsOnlyWhereItIsData(t *testing.T) {
	t.Parallel()
	schemas := []string{`%s`, `{"properties":{"const":{"items":{"$defs":{"enum":%s}}}}}`, `{"items":[true,%s]}`}
	for keyword := range strings.FieldsSeq("additionalItems additionalProperties contains contentSchema else if items not propertyNames then unevaluatedItems unevaluatedProperties") {
		schemas = append(schemas, `{"`+keyword+`":%s}`)
	}
	for keyword := range strings.FieldsSeq("allOf anyOf oneOf prefixItems") {
		schemas = append(schemas, `{"`+keyword+`":[%s]}`)
	}
	data := []string{`{"const":%s}`, `{"default":%s}`, `{"enum":[%s]}`, `{"default":{"items":%s}}`, `{"x-own":%s}`, `{"dependentRequired":%s}`, `{"allOf":[[%s]]}`}
	for keyword := range strings.FieldsSeq("$defs definitions dependencies dependentSchemas patternProperties properties") {
		schemas = append(schemas, `{"`+keyword+`":{"title":%s}}`)
		data = append(data, `{"`+keyword+`":%s}`)
	}
	for word := range strings.FieldsSeq("title description examples $comment deprecated x-deprecation") {
		for _, place := range slices.Concat(schemas, data) {
			worded := fmt.Sprintf(place, `{"`+word+`":{}}`)
			if counts := digest(worded) != digest(fmt.Sprintf(place, `{}`)); counts != slices.Contains(data, place) {
				t.Errorf("%s: %s counts: %v", worded, word, counts)
			}
		}
	}
}

func TestValuesAreEqualOnlyWithinAGroup(t *testing.T) {
	t.Parallel()
	nines, zeros := strings.Repeat("9", 100_000), strings.Repeat("0", 100_000)
	seen := map[string]int{}
	for group, spellings := range [][]string{
		{"0", "-0", "0.000", "0e999999999", "-0E-" + nines},
		{"1", "1.0", "10e-1", "0.01E+2", "1e0", "1e-" + zeros},
		{"-1"}, {`"1"`}, {"[1]"}, {"true"}, {"null"}, {`"null"`},
		{"9007199254740992"}, {"9007199254740993", "9.007199254740993e15"},
		{"0.1"}, {"0.10000000000000000000000001"},
		{"1e999999999", "10e999999998"}, {"1e-999999999"},
		{"1e1" + zeros, "10e" + nines}, {"1e" + nines, "0.1e1" + zeros}, {"1e-" + nines, "10e-1" + zeros},
		{"1e99999999999999999", "0.1e100000000000000000"},
		{`"é/"`, `"\u00E9\/"`}, {`"e\u0301/"`},
		{`{"a":1,"b":2}`, "{ \"\\u0062\" : 2,\r\n\"a\":1 }"}, {"[1,2]"}, {"[2,1]"}, {"[12]"}, {"[]"}, {"{}"},
	} {
		want := constant(spellings[0])
		if other, repeated := seen[want]; repeated {
			t.Errorf("groups %d and %d have one digest", other, group)
		}
		seen[want] = group
		for _, spelling := range spellings {
			if constant(spelling) != want {
				t.Errorf("%.40s differs from %.40s", spelling, spellings[0])
			}
		}
	}
}

func TestMovingThePointKeepsANumber(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		digits := rapid.StringMatching(`[1-9][0-9]{0,30}`).Draw(t, "digits")
		power, _ := new(big.Int).SetString(rapid.StringMatching(`-?1?(0{0,25}|9{0,25})[0-9]{1,2}`).Draw(t, "power"), 10)
		pad := strings.Repeat("0", rapid.IntRange(0, 150).Draw(t, "pad"))
		spell := func(mantissa string, by int) string {
			return constant(mantissa + "e" + new(big.Int).Add(power, big.NewInt(int64(by))).String())
		}
		want := spell(digits, 0)
		if spell(digits+pad, -len(pad)) != want || spell("0."+pad+digits, len(pad+digits)) != want {
			t.Fatal("one number has two digests")
		}
		if spell(digits+pad, 1-len(pad)) == want {
			t.Fatal("two numbers have one digest")
		}
	})
}

func TestOfAddsTheTypeAndKeepsTheText(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		`{}`:                           `{"type":"object"}`,
		`  { }  `:                      `  {"type":"object" }  `,
		`{"z":1.50,"a":"\u00e9"}`:      `{"type":"object","z":1.50,"a":"\u00e9"}`,
		`{"properties":{"type":{}}}`:   `{"type":"object","properties":{"type":{}}}`,
		`{"z":1,"typ\u0065":"object"}`: `{"z":1,"typ\u0065":"object"}`,
		`{"type":["null","object"]}`:   `{"type":["null","object"]}`,
	} {
		d := protocol.Declaration{InputSchema: protocol.JSON(given), OutputSchema: protocol.JSON(`{}`)}
		c, err := contract.Of(&d)
		if err != nil || string(c.InputSchema) != want || string(c.OutputSchema) != `{}` || string(d.InputSchema) != given {
			t.Errorf("%s: got %+v, %v; want %s", given, c, err, want)
		}
	}
	if c, err := contract.Of(&protocol.Declaration{SkillID: "s", Name: new("n")}); c != nil || err != nil {
		t.Errorf("with no contract field: got %+v, %v", c, err)
	}
}

func TestOfRefusesWhatIsNotAnObjectSchema(t *testing.T) {
	t.Parallel()
	refused := func(field string, d protocol.Declaration) {
		_, err := contract.Of(&d)
		if e, ok := errors.AsType[*protocol.Error](err); !ok || e.Reason != protocol.InvalidField || e.Field != field {
			t.Errorf("%s%s: got %v, want INVALID_FIELD of %s", d.InputSchema, d.OutputSchema, err, field)
		}
	}
	for _, broken := range []string{``, `[]`, `true`, `{`, `{}{}`, `{"a":{"b":1,"b":2}}`, "{\"a\":\"\xff\"}"} {
		refused("inputSchema", protocol.Declaration{InputSchema: protocol.JSON(broken)})
		refused("outputSchema", protocol.Declaration{OutputSchema: protocol.JSON(broken)})
	}
	for _, other := range []string{`"string"`, `["array"]`, `null`, `7`, `{}`} {
		refused("inputSchema", protocol.Declaration{InputSchema: protocol.JSON(`{"type":` + other + `}`)})
	}
}

func FuzzDigest(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"type":"string"}`, `{"b":[1e999999999,-0.10,"\ud83d\ude00"],"a":{"title":null}}`,
		`{"properties":{"description":{"description":"d","anyOf":[{"title":"t"},false]}}}`, `{"const":10E-99999999999999999999}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := contract.Of(&protocol.Declaration{InputSchema: text})
		if err != nil && protocol.ReasonOf(err) != protocol.InvalidField {
			t.Fatalf("error %v is not INVALID_FIELD", err)
		}
		if c == nil {
			return
		}
		rewritten := c.InputSchema.Clone()
		if err := rewritten.Format(jsontext.ReorderRawObjects(true), jsontext.SpaceAfterComma(true), jsontext.EscapeForHTML(true)); err != nil {
			t.Fatalf("%s: %v", c.InputSchema, err)
		}
		again, err := contract.Of(&protocol.Declaration{InputSchema: rewritten})
		if err != nil || again.Digest() != c.Digest() {
			t.Fatalf("%s and %s differ: %v", c.InputSchema, rewritten, err)
		}
	})
}
