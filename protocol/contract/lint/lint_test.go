package lint_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/lint"
)

// check takes the members of a declaration, with ' for ".
func check(t *testing.T, members string) ([]lint.Finding, error) {
	t.Helper()
	var d protocol.Declaration
	if err := protocol.Unmarshal([]byte("{"+strings.ReplaceAll(members, "'", `"`)+"}"), &d); err != nil {
		t.Fatalf("%s: %v", members, err)
	}
	return lint.Check(&d)
}

func in(properties string) string { return `'inputSchema':{'properties':{` + properties + `}}` }
func out(properties string) string {
	return `'outputSchema':{'type':'object','properties':{` + properties + `}}`
}

func named(names string) string {
	return in(`'` + strings.Join(strings.Fields(names), `':{'type':'string'},'`) + `':{'type':'string'}`)
}

func TestEachRuleFiresOnlyWhereItShould(t *testing.T) {
	t.Parallel()
	const batch = `'skillId':'delete_users','inputSchema':{'properties':{'ids':{'type':'array'}},'required':['ids']},`
	for _, c := range []struct{ rule, path, fires, quiet string }{
		{"too-many-parameters", "inputSchema", named("a b c d e f g h"), named("a b c d e f g")},
		{"missing-description", "description", `'description':' '`, `'description':'Greets'`},
		{"missing-description", "inputSchema.to[].name", `'description':'d',` + in(`'to':{'description':'d','items':{'properties':{'name':{}}}}`),
			`'description':'d','inputSchema':{'properties':{'to':{'$ref':'#/$defs/to'}},'$defs':{'to':{'description':'d'}}}`},
		{"optional-without-default", "inputSchema.size", in(`'size':{'type':['integer','null']}`),
			in(`'size':{'type':'integer','default':1},'tags':{'type':'array'},'cursor':{'type':'string'}`)},
		{"invalid-default", "inputSchema.size", in(`'size':{'minimum':1,'default':0}`), in(`'size':{'minimum':1,'default':1,'examples':[2]}`)},
		{"invalid-default", "outputSchema.size", out(`'size':{'type':'integer','examples':[1,'2']}`), out(`'size':{'examples':[1,'2']}`)},
		{"invalid-default", "examples[0].arguments", named("city") + `,'examples':[{'arguments':{'city':1}}]`, named("city") + `,'examples':[{'name':'n'}]`},
		{"mixed-naming", "inputSchema.pageSize", named("pageSize sort_by user_id"), named("pageSize sortBy name _meta")},
		{"cryptic-name", "inputSchema.usrName", named("usrName"), named("userName userID htmlURL fileURLs x 城市")},
		{"cryptic-name", "inputSchema.q", named("q"), named("id to topK")},
		{"flat-group", "inputSchema", named("street city zipCode"), named("city date")},
		{"flat-group", "inputSchema", named("font_size font_name font_color"), named("include_a include_b include_c")},
		{"unbounded-input", "inputSchema.tags[]", in(`'tags':{'type':'array','maxItems':3,'items':{'type':'string'}}`),
			in(`'a':{'anyOf':[{'type':'string','maxLength':9},{'type':'null'}]},'b':{'type':'string','format':'uri'},'c':{'enum':[1]},'d':{'type':'number','maximum':1}`)},
		{"unstructured-output", "outputSchema", named("city"), `'instructions':'Be kind.'`},
		{"unstructured-output", "outputSchema", `'outputSchema':{'type':'string'}`, `'outputSchema':{'type':'string','format':'date'}`},
		{"unstructured-output", "outputSchema.result", out(`'result':{'type':'string'}`), out(`'slug':{'type':'string'}`)},
		{"unpaged-list", "outputSchema.items", out(`'items':{'type':'array'}`), out(`'items':{'type':'array'}`) + "," + named("pageSize")},
		{"unpaged-list", "inputSchema", `'skillId':'list_users',` + named("team"), `'skillId':'list_users',` + out(`'users':{'type':'array','maxItems':9}`)},
		{"no-partial-result", "inputSchema.ids", batch + out(`'status':{}`), batch + out(`'results':{'type':'array','items':{'properties':{'status':{}}}}`)},
		{"no-partial-result", "inputSchema.ids", batch + out(`'error':{'type':'string'}`), batch + out(`'failed':{'type':'array'}`)},
		{"not-idempotent", "idempotent", `'skillId':'mail.send',` + named("to"), `'skillId':'mail.send',` + named("to idempotency_key")},
		{"not-idempotent", "idempotent", `'annotations':{'readOnlyHint':false},` + named("to"), `'skillId':'mail.send','idempotent':true,` + named("to")},
		{"not-idempotent", "idempotent", `'skillId':'create_list',` + named("to"), `'skillId':'get_post',` + named("to")},
		{"bare-deprecation", "deprecation", `'deprecation':{'message':'old'}`, `'deprecation':{'message':'old','replacement':'new'}`},
		{"bare-deprecation", "inputSchema.old", in(`'old':{'deprecated':true}`),
			`'deprecation':{},` + in(`'old':{'deprecated':true,'x-deprecation':{'message':'m','replacement':'new'}}`)},
	} {
		of := func(members string) []lint.Finding {
			findings, err := check(t, members)
			if err != nil {
				t.Fatalf("%s: %v", members, err)
			}
			return slices.DeleteFunc(findings, func(f lint.Finding) bool { return f.Rule != c.rule })
		}
		if got := of(c.fires); len(got) != 1 || got[0].Path != c.path || got[0].Message == "" || got[0].Fix == "" {
			t.Errorf("%s: want %s at %s, got %+v", c.fires, c.rule, c.path, got)
		}
		if got := of(c.quiet); len(got) != 0 {
			t.Errorf("%s: got %+v", c.quiet, got)
		}
	}
}

func TestInstructionsAloneHaveNoFaults(t *testing.T) {
	t.Parallel()
	if got, err := check(t, `'skillId':'create-list','description':'d','instructions':'Be kind.'`); got != nil || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRecursiveSchemaIsFaultedOnce(t *testing.T) {
	t.Parallel()
	got, err := check(t, `'description':'d',`+in(`'parent':{'$ref':'#'}`)+","+out(`'done':{}`))
	if len(got) != 1 || got[0].Path != "inputSchema.parent" || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBrokenSchemaIsAnError(t *testing.T) {
	t.Parallel()
	if _, err := check(t, in(`'a':{'type':'text'}`)); protocol.ReasonOf(err) != protocol.InvalidField {
		t.Errorf("got %v", err)
	}
}
