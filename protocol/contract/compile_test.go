package contract_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

func compiled(t *testing.T, schema string) *contract.Compiled {
	t.Helper()
	c, err := (&contract.Contract{InputSchema: js(schema)}).Compile()
	if err != nil {
		t.Fatalf("%.200s: %v", schema, err)
	}
	return c
}

// repeated joins copies of a text, in which <i> counts from 0 and <next> from 1.
func repeated(count int, format string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = strings.NewReplacer("<i>", fmt.Sprint(i), "<next>", fmt.Sprint(i+1)).Replace(format)
	}
	return strings.Join(parts, ",")
}

func doubling(depth int, format string) string {
	return `{'$ref':'#/$defs/0','$defs':{` + repeated(depth, format) + fmt.Sprintf(`,'%d':{}}}`, depth)
}

// It is not parallel, so that the allocations are its own.
func TestHostileSchemasAreRefusedCheaply(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "s.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for schema, want := range map[string]string{
		`{'$ref':'` + server.URL + `'}`:                                                       "never fetched",
		`{'$schema':'` + server.URL + `'}`:                                                    "never fetched",
		`{'$id':'` + server.URL + `/a','$ref':'b'}`:                                           "never fetched",
		`{'$ref':'file://` + filepath.ToSlash(file) + `'}`:                                    "never fetched",
		`{'$ref':'s.json'}`:                                                                   `"s.json"`,
		`{'$ref':'http://json-schema.org/draft-07/schema#'}`:                                  "never fetched",
		`{'$ref':'#/$defs/none'}`:                                                             "$defs/none",
		`{'anyOf':[{'$ref':'#'}]}`:                                                            "without end",
		`{'properties':{'a':{'type':'text'}}}`:                                                "/properties/a/type",
		`{'maximum':1e999999999}`:                                                             "exponent",
		`{'allOf':[` + repeated(10_000, `{}`) + `]}`:                                          "over the limit of 5000",
		`{'allOf':[` + repeated(300, `{'pattern':'<i>x{999}'}`) + `]}`:                        "patterns that expand",
		doubling(60, `'<i>':{'allOf':[{'$ref':'#/$defs/<next>'},{'$ref':'#/$defs/<next>'}]}`): "expand to over",
		doubling(60, `'<i>':{'properties':{'a':{'$ref':'#/$defs/<next>'},'b':{'$ref':'#/$defs/<next>'}}}`): "expand to over",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := (&contract.Contract{OutputSchema: js(schema)}).Compile()
		runtime.ReadMemStats(&after)
		if protocol.ReasonOf(err) != protocol.InvalidField || !strings.HasPrefix(err.Error(), "outputSchema ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", schema, err, want)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 64<<20 {
			t.Errorf("%.80s took %d bytes", schema, used)
		}
	}
}

func TestRealSchemasGetInWithAWarning(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ schema, warning, valid, invalid string }{
		{`{'items':[{'type':'string'}]}`, "draft-07", `['a',1]`, `[1]`},
		{`{'minimum':1,'exclusiveMinimum':true}`, "draft-04", `2`, `1`},
		{`{'type':'string','pattern':'^(?!x)'}`, "not enforced", `'x'`, `1`},
		{`{'type':'object','patternProperties':{'^(?!x)':{'type':'string'}}}`, "not enforced", `{'x':1}`, `1`},
	} {
		got := compiled(t, c.schema)
		if len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], c.warning) || got.Input.Check(js(c.valid)) != nil || got.Input.Check(js(c.invalid)) == nil {
			t.Errorf("%s: %q, %v, %v", c.schema, got.Warnings, got.Input.Check(js(c.valid)), got.Input.Check(js(c.invalid)))
		}
	}
}

func TestCheckListsEveryProblemAtItsPlace(t *testing.T) {
	t.Parallel()
	s := compiled(t, `{'required':['a/b'],'additionalProperties':false,'properties':{'a/b':{},'n':{'items':{'maximum':3}},
		'o':{'anyOf':[{'type':'string'},{'type':'null'}]},'p':{'anyOf':[{'type':'string','maxLength':1},{'type':'null'}]}}}`).Input
	want := `[{/a~1b is required} {/n/1 maximum: got 4, want 3} {/o must be string or null} {/p maxLength: got 2, want 1} {/x is not a known property}]`
	if got := fmt.Sprint(s.Check(js(`{'n':[1,4],'o':1,'p':'ab','x':1}`))); got != want {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(s.Check(js(`{'n':[1e99999999999]}`))); !strings.Contains(got, "exponent") {
		t.Errorf("a huge number gave %s", got)
	}
}

func TestCheckThatWouldTakeForEverIsRefused(t *testing.T) {
	t.Parallel()
	s := compiled(t, `{'allOf':[{'items':{'$ref':'#'}},{'items':{'$ref':'#'}}]}`).Input
	nested := func(depth int) protocol.JSON { return js(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if got := fmt.Sprint(s.Check(nested(5)), s.Check(nested(60))); got != "[] [{ checking it would take over 2000000 steps}]" {
		t.Errorf("got %s", got)
	}
}

func TestPatternThatWouldTakeForEverIsNotRun(t *testing.T) {
	t.Parallel()
	s := compiled(t, `{'pattern':'`+strings.Repeat("[a-z]{0,1000}", 40)+`!'}`).Input
	if got := fmt.Sprint(s.Check(js(`'` + strings.Repeat("a", 100_000) + `'`))); !strings.Contains(got, "steps") {
		t.Errorf("got %s", got)
	}
}

func TestProofThatWouldTakeForEverIsABreak(t *testing.T) {
	t.Parallel()
	branches := func(bound int) *contract.Contract {
		return &contract.Contract{InputSchema: js(`{'allOf':[` + repeated(200, `{'anyOf':[{'required':['a<i>']},{'maxProperties':`+fmt.Sprint(bound)+`}]}`) + `]}`)}
	}
	if got := kinds(contract.Changes(branches(1), branches(2))); got != "UNPROVEN!" {
		t.Errorf("got %s", got)
	}
}
