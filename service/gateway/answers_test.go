package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	pay  = `{'skillId':'pay'}`
	both = pay + `,{'skillId':'look','idempotent':true}`
	busy = `'error':{'code':'RAT900','reason':'BUSY','message':'m','retry':{'retryable':true%s}}`
)

func TestOnlyTheFirstAnswerOfTheAssignedNodeCounts(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	w, other := c.node("n", pay).work(0), c.node("other", `{'skillId':'other'}`).work(0)
	id := c.begin(pay)
	in := w.take()
	other.answer(in, `'result':'forged'`)
	w.answer(protocol.Invocation{CallID: id, Attempt: 2}, `'result':'early'`)
	w.answer(protocol.Invocation{CallID: "none", Attempt: 1}, `'result':'stray'`)
	w.answer(in, `not JSON`)
	w.answer(in, `'result':'first','content':[{'type':'image','data':'<>','n':1.50}]`)
	w.answer(in, `'result':'second'`)
	equal(t, "the content", c.ends(id, `'first' after 1`).Content, `[{'type':'image','data':'<>','n':1.50}]`)
	if _, err := try(c, 0, protocol.RouteGetCall, protocol.GetCallRequest{CallID: id}, client.Bearer(other.session)); protocol.ReasonOf(err) != protocol.NotFound {
		t.Errorf("another caller got %v", err)
	}
}

func TestWrongAnswerOrNoneFailsTheCall(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.node("n", `{'skillId':'pay','outputSchema':{'type':'string'}}`)
	w := n.work(0)
	for _, fields := range []string{
		`'result':'\ud83d'`, `'result':'','result':''`,
		`'result':1`, `'content':[]`, `'error':'text'`, `'result':'','content':{}`, `'result':'` + strings.Repeat("a", protocol.MaxPayloadBytes) + `'`,
	} {
		id := c.begin(pay)
		w.answer(w.take(), fields)
		c.ends(id, "PROVIDER_FAILED after 1")
	}
	id := c.refusal(`{'skillId':'pay','timeoutMs':500}`, protocol.DeadlineExceeded).Details.CallID
	w.answer(protocol.Invocation{CallID: id, Attempt: 1}, `'result':'late'`)
	c.ends(id, "DEADLINE_EXCEEDED after 1")

	n.connect(0, "small", packets.Properties{MaximumPacketSize: new(uint32(500))})
	c.refusal(`{'skillId':'pay','arguments':{'a':'`+strings.Repeat("a", 500)+`'}}`, protocol.ProviderFailed)
	equal(t, "the pending calls", do(c, 0, protocol.RouteStats, protocol.Empty{}).Calls.Pending, "0")
}

func TestSkillsOwnErrorKeepsItsFieldsAndMapsByPrefix(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	w := c.node("n", `{'skillId':'pay','deprecation':{'message':'m'}}`).work(0)
	for code, status := range map[string]string{"CLI005": "400", "BIZ900": "409", "RAT900": "429", "SRV002": "502", "X": "502"} {
		id := c.begin(`{'skillId':'pay','idempotencyKey':'` + code + `'}`)
		w.answer(w.take(), `'content':[1],'error':{'code':'`+code+`','reason':'UNAUTHENTICATED','message':'m','hint':'h','retry':{'afterMs':5}}`)
		// It has no version header, and its key is in a header.
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, c.URLs()[0]+"/gateway/calls", strings.NewReader(`{"skillId":"pay"}`))
		req.Header = http.Header{"Authorization": {"Bearer " + c.Credentials.AppToken}, protocol.HeaderIdempotencyKey: {code}}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		got, _ := protocol.Marshal(parse[protocol.Envelope[protocol.Empty]](t, string(body)).Error)
		equal(t, "the reply", fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("Deprecation") != "", " ", string(got)), status+` true {'code':'`+code+
			`','reason':'UNAUTHENTICATED','message':'m','hint':'h','retry':{'retryable':false,'afterMs':5},'details':{'callId':'`+id+`','source':'SKILL','content':[1]}}`)
	}
}

func TestRetryableErrorIsTriedAgainElsewhereWithinItsLimits(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	a := c.node("a", pay).work(0)
	for extra, attempts := range map[string]int{"": 3, ",'maxAttempts':2": 2, ",'afterMs':60000": 1} {
		id := c.begin(pay)
		for range attempts {
			a.answer(a.take(), fmt.Sprintf(busy, extra))
		}
		c.ends(id, fmt.Sprint("BUSY after ", attempts))
	}
	id := c.begin(pay)
	first, b, asked := a.take(), c.node("b", pay).work(0), time.Now()
	a.answer(first, fmt.Sprintf(busy, ",'afterMs':400"))
	second := b.take()
	if waited := time.Since(asked); waited < 399*time.Millisecond {
		t.Errorf("it waited only %s", waited)
	}
	a.answer(first, `'result':1`)
	b.answer(second, `'result':2`)
	equal(t, "the node", c.ends(id, "2 after 2").NodeID, "b-1")
}

func TestLostNodesCallsMoveOnlyIfTheyWereIdempotentWhenMade(t *testing.T) {
	t.Parallel()
	for how, lose := range map[string]func(*worker){
		"offline": func(w *worker) {
			do(w.center, 0, protocol.RouteLogout, protocol.LogoutRequest{}, client.Bearer(w.session))
		},
		"deleted": func(w *worker) { do(w.center, 0, protocol.RouteEvictNode, protocol.NodeRequest{NodeID: w.id}) },
		"absent":  func(w *worker) { _ = w.conn.Close() },
		"replaced": func(w *worker) {
			w.connect(0, "another", packets.Properties{}).echo(func() { w.t.Error("the new process got the old one's call") })
		},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			c := start(t, 1)
			doomed := c.node("doomed", both).work(0)
			paid, looked := c.begin(pay), c.begin(`{'skillId':'look'}`)
			doomed.take()
			doomed.take()
			heir := c.node("heir", `{'skillId':'pay','idempotent':true},{'skillId':'look'}`).work(0)
			lose(doomed)
			in := heir.take()
			equal(t, "the call that moved", in.SkillID, "look")
			heir.answer(in, `'result':1`)
			c.ends(looked, "1 after 2")
			c.ends(paid, "PROVIDER_LOST after 1")
		})
	}
}

func TestLostCallMovesToAProviderWithAnAdapter(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	old := c.node("old", `{'skillId':'s','version':'1','idempotent':true}`).work(0)
	heir := c.node("heir", `{'skillId':'s','version':'2','adapters':[{'from':'^1','renameArguments':{'a':'b'},'renameResult':{'b':'a'}}]}`).work(0)
	id := c.begin(`{'skillId':'s','version':'^1','arguments':{'a':1}}`)
	old.take()
	do(c, 0, protocol.RouteEvictNode, protocol.NodeRequest{NodeID: old.id})
	in := heir.take()
	equal(t, "the arguments", in.Arguments, "{'b':1}")
	heir.answer(in, `'result':{'b':2}`)
	c.ends(id, "{'a':2} after 2")
}
