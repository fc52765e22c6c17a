package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestOnlySubscribedProvidersAreCandidates(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.node("deaf", `{'skillId':'s'}`)
	equal(t, "the exclusions", c.refusal(`{'skillId':'s','timeoutMs':1}`, protocol.NoProvider).Details.Excluded, "[{deaf-1 UNSUBSCRIBED}]")
	c.refusal(`{'skillId':'other'}`, protocol.NotFound)
	w := c.node("keen", `{'skillId':'s','timeoutMs':3000000}`).work(0)
	for range 10 {
		id := c.begin(`{'skillId':'s'}`)
		in := w.take()
		equal(t, "the call", fmt.Sprint(in.CallID == id, in.Attempt, in.SkillID, in.Version, string(in.Arguments)), "true 1s1.0.0{}")
	}
}

func TestArgumentsAreCheckedAsSentThenCompleted(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	w := c.node("n", `{'skillId':'s','inputSchema':{'required':['id'],'properties':{'id':{'type':'integer','default':1},'size':{'maximum':9,'default':5},
		'broken':{'type':'string','default':null},'rows':{'items':{'anyOf':[{'type':'null'},{'properties':{'unit':{'default':'kg'}}}]}}}}},
		{'skillId':'either','inputSchema':{'maxProperties':1,'properties':{'a':{'default':1},'b':{'default':2}}}},
		{'skillId':'swelling','inputSchema':{'properties':{'rows':{'items':{'properties':{'a':{'default':'`+strings.Repeat("a", 100_000)+`'}}}}}}}`).work(0)
	equal(t, "the problems", c.refusal(`{'skillId':'s','arguments':{'size':10}}`, protocol.InvalidArguments).Details.Problems, "[{/id is required} {/size maximum: got 10, want 9}]")
	c.refusal(`{'skillId':'s','arguments':[]}`, protocol.InvalidArguments)
	sized := func(n int) string {
		return `{'skillId':'either','arguments':{'c':'` + strings.Repeat("a", n-len(`{'c':''}`)) + `'}}`
	}
	c.refusal(sized(protocol.MaxArgumentBytes+1), protocol.TooLarge)
	c.refusal(`{'skillId':'swelling','arguments':{'rows':[`+strings.Repeat("{},", 100_000)+`{}]}}`, protocol.TooLarge)

	c.begin(`{'skillId':'s','arguments':{'id':12345678901234567890123,'rows':[{},null,{'unit':'<g>'}]}}`)
	equal(t, "the first call to arrive", w.take().Arguments, `{'id':12345678901234567890123,'rows':[{'unit':'kg'},null,{'unit':'<g>'}],'size':5}`)
	c.begin(`{'skillId':'either'}`)
	equal(t, "arguments that the defaults would break", w.take().Arguments, `{}`)
	c.begin(sized(protocol.MaxArgumentBytes))
	equal(t, "the size of the largest", len(w.take().Arguments), "1048576")
}

func TestNewArgumentGoesToAProviderThatKnowsIt(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.node("old", `{'skillId':'s','version':'1.0','inputSchema':{'additionalProperties':false}}`).work(0)
	c.node("later", `{'skillId':'s','version':'2.0','inputSchema':{}}`).work(0)
	w := c.node("new", `{'skillId':'s','version':'1.1','inputSchema':{'additionalProperties':false,'properties':{'a':{}}}}`).work(0)
	for range 10 {
		c.begin(`{'skillId':'s','arguments':{'a':1}}`)
		equal(t, "the version", w.take().Version, "1.1.0")
	}
	c.refusal(`{'skillId':'s','arguments':{'b':1}}`, protocol.InvalidArguments)
}

func TestCallerOfVersion1WorksThroughAnAdapter(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	w := c.node("n", `{'skillId':'s','version':'2','inputSchema':{'additionalProperties':false,'required':['fullName','mode'],'properties':{'fullName':{},'mode':{},'size':{'default':2}}},
		'outputSchema':{'required':['greeting']},
		'adapters':[{'from':'^1','renameArguments':{'name':'fullName'},'setArguments':{'mode':'v1'},'dropArguments':['debug'],'renameResult':{'greeting':'text'}}]}`).work(0)
	call := func(version, want string) {
		t.Helper()
		id := c.begin(`{'skillId':'s','version':'` + version + `','arguments':{'name':'A','debug':true}}`)
		in := w.take()
		equal(t, "the arguments", in.Version+string(in.Arguments), want)
		w.answer(in, `'result':{'greeting':'hi','n':1}`)
		c.ends(id, `{'n':1,'text':'hi'} after 1`)
	}
	for _, version := range []string{"^1", "1.4.2", ">1.0.0 <2"} {
		call(version, `2.0.0{'fullName':'A','mode':'v1','size':2}`)
	}
	c.refusal(`{'skillId':'s','version':'^3'}`, protocol.NoProvider)

	old := c.node("old", `{'skillId':'s','version':'1','inputSchema':{'required':['name'],'properties':{'size':{'default':1}}}}`)
	call("^1", `2.0.0{'fullName':'A','mode':'v1','size':1}`)
	equal(t, "the problems", c.refusal(`{'skillId':'s','version':'^1'}`, protocol.InvalidArguments).Details.Problems, "[{/name is required}]")
	direct := old.work(0)
	c.begin(`{'skillId':'s','version':'^1','arguments':{'name':'A'}}`)
	equal(t, "the version, once it has a provider", direct.take().Version, "1.0.0")
}

func TestDeprecatedUseIsWarnedOfAndCounted(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.node("n", `{'skillId':'old','deprecation':{'message':'retired'}},
		{'skillId':'s','inputSchema':{'properties':{'a':{'deprecated':true,'default':1,'x-deprecation':{'message':'vague','replacement':'b'}}}}}`).work(0)
	for request, want := range map[string]string{
		`{'skillId':'old'}`:                   "[old@1.0.0 is deprecated: retired]",
		`{'skillId':'s'}`:                     "[]",
		`{'skillId':'s','arguments':{'a':2}}`: "[the argument 'a' of s@1.0.0 is deprecated: vague; use b]",
	} {
		var meta client.Meta
		c.begin(request, client.Into(&meta))
		equal(t, request, meta.Warnings, want)
	}
	var counts []string
	for _, use := range do(c, 0, protocol.RouteDeprecations, protocol.Paging{}).Items {
		counts = append(counts, fmt.Sprint(use.SkillID, "@", use.Version, " ", use.Argument, " ", use.Count))
	}
	equal(t, "the counts", strings.Join(counts, ","), "old@1.0.0  1,s@1.0.0 a 1")
}

func TestBatchSucceedsInPartAndEachCallCountsAgainstTheRate(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.node("n", `{'skillId':'s','inputSchema':{'required':['n']}},{'skillId':'secret'}`).work(0).echo(func() {})
	outcomes := func(calls string, opts ...client.Option) (out []string) {
		result := do(c, 0, protocol.RouteBatch, parse[protocol.BatchRequest](t, `{'calls':[`+calls+`]}`), opts...)
		for _, s := range result.Succeeded {
			out = append(out, fmt.Sprint(s.Index, s.Result))
		}
		for _, f := range result.Failed {
			out = append(out, fmt.Sprint(f.Index, f.Error.Reason))
		}
		return out
	}
	const good = `{'skillId':'s','arguments':{'n':1}}`
	equal(t, "the outcomes", outcomes(good+`,{'skillId':'s'},{'skillId':'bad id'},`+good), "[0 {'n':1} 3 {'n':1} 1INVALID_ARGUMENTS 2INVALID_FIELD]")
	token := do(c, 0, protocol.RouteCreateToken, parse[protocol.TokenRequest](t, `{'name':'slow','role':'APP','skills':['s'],'ratePerSecond':0.001}`)).Token
	equal(t, "the outcomes", outcomes(`{'skillId':'secret'},`+good, client.Bearer(token)), "[0NOT_FOUND 1RATE_LIMITED]")
	if c.refusal(good, protocol.RateLimited, client.Bearer(token)).Retry.AfterMs == 0 {
		t.Error("it does not say how long to wait")
	}
}
