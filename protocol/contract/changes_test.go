package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// js lets a test write JSON with single quotes.
func js(text string) protocol.JSON { return protocol.JSON(strings.ReplaceAll(text, "'", `"`)) }

// kinds shows each change as its path and kind, with ! for a break.
func kinds(changes []protocol.ContractChange) string {
	var out []string
	for _, c := range changes {
		_, path, _ := strings.Cut(c.Path, "Schema")
		out = append(out, strings.TrimSpace(path+" "+c.Kind+map[bool]string{true: "!"}[c.Breaking]))
	}
	return strings.Join(out, ", ")
}

const (
	tree   = `{'$defs':{'n':{'properties':{'v':{'type':'%s'},'kids':{'items':{'$ref':'#/$defs/n'}}}}},'$ref':'#/$defs/n'}`
	tagged = `{'oneOf':[{'type':'object','required':['t'],'properties':{'t':{'const':'a'}%s}},{'type':'object','required':['t'],'properties':{'t':{'const':'b'}}}]}`
)

// union is as pydantic writes one, with a tag that has a default. A variant is its tag's letter, then other properties.
func union(keyword string, variants ...string) string {
	for i, v := range variants {
		variants[i] = fmt.Sprintf(`{'type':'object','properties':{'t':{'const':'%s','default':'%[1]s'}%s}}`, v[:1], v[1:])
	}
	return fmt.Sprintf(`{'%s':[%s]}`, keyword, strings.Join(variants, ","))
}

var pairs = []struct{ old, next, asInput, asOutput string }{
	{`{'type':'object'}`, `{'type':'object','title':'t'}`, "", ""},
	{`{'required':['a','b']}`, `{'required':['b','a']}`, "REWRITTEN", "REWRITTEN"},
	{`{'properties':{}}`, `{'properties':{'a':{'type':'string'}}}`, ".a PROPERTY_ADDED", ".a PROPERTY_ADDED"},
	{`{'additionalProperties':false}`, `{'additionalProperties':false,'properties':{'a':{}}}`, ".a PROPERTY_ADDED", ".a PROPERTY_ADDED!"},
	{`{}`, `{'properties':{'a':{}},'required':['a']}`, ".a PROPERTY_ADDED!", ".a PROPERTY_ADDED"},
	{`{'properties':{'a':{}}}`, `{}`, ".a PROPERTY_REMOVED!", ".a PROPERTY_REMOVED!"},
	{`{'properties':{'a':{}}}`, `{'properties':{'a':{}},'required':['a']}`, ".a NOW_REQUIRED!", ".a NOW_REQUIRED"},
	{`{'properties':{'a':{}},'required':['a']}`, `{'properties':{'a':{'default':1}}}`, ".a DEFAULT_CHANGED, .a NOW_OPTIONAL", ".a NOW_OPTIONAL!"},
	{`{'properties':{'a':{'default':1}}}`, `{'properties':{'a':{'default':2}}}`, ".a DEFAULT_CHANGED!", "REWRITTEN"},
	{`{'properties':{'a':{}}}`, `{'properties':{'a':{'default':2}}}`, ".a DEFAULT_CHANGED!", "REWRITTEN"},
	{`{}`, `{'additionalProperties':false}`, "EXTRA_PROPERTIES_NARROWED!", "EXTRA_PROPERTIES_NARROWED"},
	{`{'additionalProperties':{'type':'string'}}`, `{'additionalProperties':{'type':'string'},'properties':{'n':{'type':'integer'}}}`, ".n PROPERTY_ADDED!", ".n PROPERTY_ADDED!"},
	{`{'type':'integer'}`, `{'type':'number'}`, "TYPE_WIDENED", "TYPE_WIDENED!"},
	{`{'type':'string'}`, `{'type':'boolean'}`, "TYPE_NARROWED!", "TYPE_WIDENED!"},
	{`{'type':['string','null']}`, `{'anyOf':[{'type':'string'},{'type':'null'}]}`, "REWRITTEN", "REWRITTEN"},
	{`{'type':'string'}`, `{'oneOf':[{'type':'string'},{'type':'object'}]}`, "TYPE_WIDENED", "TYPE_WIDENED!"},
	{`{'type':'integer'}`, `{'oneOf':[{'type':'integer'},{'type':'number'}]}`, "UNPROVEN!, TYPE_WIDENED", "TYPE_WIDENED!"},
	{`{'enum':['a','b']}`, `{'enum':['b','c']}`, "ENUM_NARROWED!, ENUM_WIDENED", "ENUM_WIDENED!, ENUM_NARROWED"},
	{`{'enum':['a']}`, `{'type':'string'}`, "ENUM_WIDENED", "ENUM_WIDENED!"},
	{`{'type':'integer','exclusiveMinimum':0}`, `{'type':'integer','minimum':1}`, "REWRITTEN", "REWRITTEN"},
	{`{'maximum':9007199254740993}`, `{'maximum':9007199254740992}`, "BOUNDS_NARROWED!", "BOUNDS_NARROWED"},
	{`{'multipleOf':0.2}`, `{'multipleOf':0.1}`, "BOUNDS_WIDENED", "BOUNDS_WIDENED!"},
	{`{'pattern':'a'}`, `{'pattern':'b'}`, "PATTERN_NARROWED!", "PATTERN_WIDENED!"},
	{`{'format':'uri'}`, `{}`, "PATTERN_WIDENED", "PATTERN_WIDENED!"},
	{`{'items':{'maxLength':2}}`, `{'items':{'maxLength':1}}`, "[] BOUNDS_NARROWED!", "[] BOUNDS_NARROWED"},
	{`{'items':[{'type':'string'}]}`, `{'prefixItems':[{'type':'string'}]}`, "REWRITTEN", "REWRITTEN"},
	{`{'allOf':[{'minimum':1},{'maximum':2}]}`, `{'minimum':1,'maximum':3}`, "BOUNDS_WIDENED", "BOUNDS_WIDENED!"},
	{`{'not':{'const':1}}`, `{'not':{'const':2}}`, "UNPROVEN!", "UNPROVEN!"},
	{`{'if':{'required':['a']},'then':{'required':['b']}}`, `{'if':{'required':['a']},'then':{'required':['b']},'properties':{'c':{}}}`, ".c PROPERTY_ADDED", ".c PROPERTY_ADDED"},
	{`{'properties':{'a':{},'b':{}}}`, `{'properties':{'a':{},'b':{}},'dependentRequired':{'a':['b']}}`, ".b NOW_REQUIRED!", ".b NOW_REQUIRED"},
	{fmt.Sprintf(tree, "integer"), fmt.Sprintf(tree, "number"), ".kids[].v TYPE_WIDENED, .v TYPE_WIDENED", ".kids[].v TYPE_WIDENED!, .v TYPE_WIDENED!"},
	{`{'maxLength':18446744073709551615}`, `{'maxLength':5}`, "BOUNDS_NARROWED!", "BOUNDS_NARROWED"},
	{`{'patternProperties':{'^x':{'properties':{'a':{}}}}}`, `{'patternProperties':{'^x':{}}}`, ".*.a PROPERTY_REMOVED!", ".*.a PROPERTY_REMOVED!"},
	{`{'anyOf':[{'type':'null'},{'type':'object','required':['a'],'properties':{'a':{}}}]}`, `{'anyOf':[{'type':'null'},{'type':'object','properties':{'a':{'default':1}}}]}`,
		".a DEFAULT_CHANGED, .a NOW_OPTIONAL", ".a NOW_OPTIONAL!"},
	{union("anyOf", "a,'x':{'default':1}", "b,'x':{'default':1}"), union("anyOf", "a,'x':{'default':2}", "b,'x':{'default':1}"), ".x DEFAULT_CHANGED!", "REWRITTEN"},
	{union("anyOf", "a,'x':{}", "b,'x':{}"), union("anyOf", "b,'x':{}", "a"), ".x PROPERTY_REMOVED!", ".x PROPERTY_REMOVED!"},
	{union("anyOf", "a", "b"), union("anyOf", "c", "a", "b"), ".t ENUM_WIDENED", ".t ENUM_WIDENED!"},
	{union("oneOf", "a", "b"), union("oneOf", "a,'x':{'type':'string'}", "b"), ".x PROPERTY_ADDED", "UNPROVEN!, .x PROPERTY_ADDED"},
	{`{'enum':[` + repeated(7000, `'v<i>'`) + `]}`, `{'enum':[` + repeated(7001, `'v<i>'`) + `]}`, "ENUM_WIDENED", "ENUM_WIDENED!"},
	{fmt.Sprintf(tagged, ""), fmt.Sprintf(tagged, ",'x':{'type':'string'}"), ".x PROPERTY_ADDED", ".x PROPERTY_ADDED"},
}

func TestChangesFollowTheTable(t *testing.T) {
	t.Parallel()
	for _, p := range pairs {
		if got := kinds(contract.Changes(&contract.Contract{InputSchema: js(p.old)}, &contract.Contract{InputSchema: js(p.next)})); got != p.asInput {
			t.Errorf("input %.300s to %.300s:\n got %s\nwant %s", p.old, p.next, got, p.asInput)
		}
		if got := kinds(contract.Changes(&contract.Contract{OutputSchema: js(p.old)}, &contract.Contract{OutputSchema: js(p.next)})); got != p.asOutput {
			t.Errorf("output %.300s to %.300s:\n got %s\nwant %s", p.old, p.next, got, p.asOutput)
		}
	}
}

func TestChangesSayWhatWasAndWhatIs(t *testing.T) {
	t.Parallel()
	old := &contract.Contract{InputSchema: js(`{'properties':{'n':{'maximum':100},'m':{'enum':['a','b']}}}`), OutputSchema: js(`{'type':'string'}`)}
	next := &contract.Contract{InputSchema: js(`{'properties':{'n':{'maximum':0.5},'m':{'enum':['a']}}}`), Instructions: "x"}
	want := `[{inputSchema.m ENUM_NARROWED true no longer allows "b"} {inputSchema.n BOUNDS_NARROWED true maximum was 100, and is now 0.5} ` +
		`{outputSchema TYPE_WIDENED true type was string, and is now any} {instructions INSTRUCTIONS_CHANGED false changed}]`
	if got := fmt.Sprint(contract.Changes(old, next)); got != want {
		t.Errorf("got %s", got)
	}
	if changes := contract.Changes(nil, &contract.Contract{OutputSchema: old.OutputSchema}); contract.Breaks(changes) {
		t.Errorf("a first output schema gave %v", changes)
	}
}

func TestBreakIsFoundAmongMoreChangesThanAreListed(t *testing.T) {
	t.Parallel()
	var added strings.Builder
	for i := range 500 {
		fmt.Fprintf(&added, `'a%d':{},`, i)
	}
	for _, last := range []string{`'y':{}`, `'z':{'type':'string'}`} {
		changes := contract.Changes(&contract.Contract{InputSchema: js(`{'properties':{'z':{}}}`)}, &contract.Contract{InputSchema: js(`{'properties':{` + added.String() + last + `}}`)})
		if !contract.Breaks(changes) || len(changes) > 301 {
			t.Errorf("%s: %d changes, and breaks is %v", last, len(changes), contract.Breaks(changes))
		}
	}
}

func FuzzChanges(f *testing.F) {
	for _, p := range pairs {
		f.Add([]byte(js(p.old)), []byte(js(p.next)), []byte(`{"a":1,"v":1.5,"t":"a"}`))
	}
	f.Fuzz(func(t *testing.T, a, b, value []byte) {
		old, oldErr := contract.Of(&protocol.Declaration{OutputSchema: a})
		next, nextErr := contract.Of(&protocol.Declaration{OutputSchema: b})
		if oldErr != nil || nextErr != nil {
			return
		}
		changes := contract.Changes(old, next)
		if (len(changes) == 0) != (old.Digest() == next.Digest()) {
			t.Fatalf("the digests disagree with %v", changes)
		}
		before, oldErr := old.Compile()
		after, nextErr := next.Compile()
		// A value with no object in it has no undeclared property.
		if oldErr == nil && nextErr == nil && after.Output.Check(value) == nil && !strings.Contains(string(value), "{") &&
			len(changes) > 0 && !contract.Breaks(changes) && before.Output.Check(value) != nil {
			t.Fatalf("%s is a new result, but the changes are %v", value, changes)
		}
	})
}
