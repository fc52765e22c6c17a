package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	markup = `"'></textarea></pre><i id=planted><script>document.title='run'</script>`
	link   = "javascript:document.title='run'"
)

func TestWhatANodeOrSkillSuppliedShowsAsText(t *testing.T) {
	u := newUser(t, 1)
	quoted := string(must(protocol.Marshal(markup))(t))
	cfg := client.NodeConfig{Skills: []protocol.Declaration{{
		SkillID: "odd", Name: new(markup), Description: new(markup), Instructions: new(markup), DownloadURL: new(link), Tags: []string{link}, Author: new(markup),
		InputSchema: fmt.Appendf(nil, `{"properties": {%s: {"type": "string", "description": %[1]s, "default": %[1]s}, "pick": {"enum": [%[1]s]}}}`, quoted),
		Deprecation: &protocol.Deprecation{Message: markup, Replacement: link},
		Examples:    []protocol.Example{{Name: markup, Arguments: protocol.JSON("{}")}},
	}}}
	cfg.Name, cfg.Labels, cfg.Endpoint = new(markup), map[string]string{"zone": markup}, new("http://odd.example/?<i/id=planted>")
	node := u.startNode("studio", cfg)
	must(node.Serve(t.Context(), client.WorkerConfig{Handle: func(context.Context, *protocol.Invocation) (client.Reply, error) {
		return client.Reply{Result: protocol.JSON(`{"page":"<i id=planted>"}`)}, nil
	}}))(t)
	if err := errors.Join(
		node.SetKBs(t.Context(), []protocol.ReportedKB{{KBInfo: protocol.KBInfo{KBID: "kb", Name: markup}, Address: protocol.Address{Endpoint: link}}}),
		node.SetScenes(t.Context(), []protocol.SceneInfo{{SceneID: "scene", Description: markup}}),
		node.SetRoster(t.Context(), []protocol.AgentInfo{{AgentID: "agent", Name: markup}}, 1),
	); err != nil {
		t.Fatal(err)
	}
	u.signIn(u.Credentials.AdminToken)
	isInert := func() {
		t.Helper()
		if found := u.eval(`[...document.querySelectorAll('#planted, script:not([src]), [href]:not([href^="/console"], [href^="#"])')].map(e => e.outerHTML).join()`); found != "" {
			t.Errorf("%s has %s", u.eval("location.href"), found)
		}
	}
	for path, want := range map[string]string{
		"/nodes": markup, "/nodes/studio-1": "<i/id=planted>", "/skills": markup, "/skills/odd": link, "/skills/odd/providers": markup,
		"/skills/odd/lint": markup, "/skills/odd/history": markup, "/knowledge": link, "/scenes": markup, "/roster": markup,
	} {
		u.open(path)
		u.sees("main", want)
		isInert()
	}
	u.open("/editor?skillId=odd")
	if isInert(); u.eval("document.querySelector('[name=instructions]').value") != markup {
		t.Error("the editor has other instructions than the skill")
	}
	u.open("/try?id=odd")
	u.click("[value=call]")
	u.sees("#result", "<i id=planted>")
	isInert()

	// Should anything ever get into a page, its policy still runs no script but the console's own.
	u.eval(`String(document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})))`)
	if u.eval("String(window.ran)") != "undefined" {
		t.Error("an inline script ran")
	}
}

// The other page differs only in its port, so the browser sends the cookie with its form.
func TestAnotherSitesFormIsRefused(t *testing.T) {
	u := newUser(t, 1)
	u.startNode("ocr", client.NodeConfig{})
	u.signIn(u.Credentials.AdminToken)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method=post action="%s/console/nodes/ocr-1/drain"><button>Go</button></form>`, u.URLs()[0])
	}))
	defer other.Close()
	u.do(chromedp.Navigate(other.URL))
	u.click("button")
	u.sees("main", "FORBIDDEN", "another site")
	if must(client.Do(t.Context(), u.admin, protocol.RouteGetNode, protocol.NodeRequest{NodeID: "ocr-1"}))(t).Draining {
		t.Error("the node was drained")
	}
}
