package console_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// browser keeps cookies and follows redirects, and runs no script.
type browser struct {
	*replicatest.Cluster
	t      testing.TB
	http   *http.Client
	header http.Header
	admin  *client.Client
}

// page has its character references decoded.
type page struct {
	*http.Response
	t    testing.TB
	text string
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func stranger(t testing.TB, tune ...func(*replica.Config)) *browser {
	b := &browser{t: t, Cluster: replicatest.Start(t, 1, tune...), header: http.Header{}}
	b.http = &http.Client{Jar: must(cookiejar.New(nil))(t), Transport: new(http.Transport)}
	b.admin = must(client.New(client.Config{Addrs: b.URLs(), AppToken: b.Credentials.AppToken, AdminToken: b.Credentials.AdminToken}))(t)
	t.Cleanup(b.admin.Close)
	t.Cleanup(b.http.CloseIdleConnections)
	return b
}

func signedIn(t testing.TB, tune ...func(*replica.Config)) *browser {
	b := stranger(t, tune...)
	b.post("/sign-in", "token", b.Credentials.AdminToken).shows("Replicas")
	return b
}

func (b *browser) send(method, address, body string) page {
	b.t.Helper()
	req := must(http.NewRequestWithContext(b.t.Context(), method, address, strings.NewReader(body)))(b.t)
	req.Header = b.header.Clone()
	resp := must(b.http.Do(req))(b.t) //nolint:bodyclose // on the next line
	defer resp.Body.Close()
	return page{resp, b.t, html.UnescapeString(string(must(io.ReadAll(resp.Body))(b.t)))}
}

func (b *browser) get(path string) page {
	b.t.Helper()
	return b.send(http.MethodGet, b.URLs()[0]+"/console"+path, "")
}

// post takes names and values in turn.
func (b *browser) post(path string, fields ...string) page {
	b.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return b.send(http.MethodPost, b.URLs()[0]+"/console"+path, form.Encode())
}

func (p page) shows(wants ...string) page {
	p.t.Helper()
	for _, want := range wants {
		if !strings.Contains(p.text, want) {
			_, main, _ := strings.Cut(p.text, "<main")
			p.t.Fatalf("%s (%s) lacks %q:\n%.5000s", p.Request.URL, p.Status, want, main)
		}
	}
	return p
}

func (p page) lacks(unwanted string) {
	p.t.Helper()
	if strings.Contains(p.text, unwanted) {
		p.t.Errorf("%s shows %q", p.Request.URL, unwanted)
	}
}

func (b *browser) declare(skills ...protocol.Declaration) {
	b.t.Helper()
	if applied := must(client.Do(b.t.Context(), b.admin, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: skills}))(b.t); len(applied.Failed) > 0 {
		b.t.Fatal(applied.Failed[0].Error)
	}
}

func (b *browser) skill(id, version string) protocol.SkillDetail {
	b.t.Helper()
	return must(b.admin.Skill(b.t.Context(), id, version))(b.t)
}

func (b *browser) startNode(sysID string, cfg client.NodeConfig) *client.Node {
	b.t.Helper()
	cfg.SysID, cfg.Port, cfg.ActivationCode = sysID, new(1), b.Credentials.ActivationCode
	node := must(client.StartNode(b.t.Context(), b.admin, cfg))(b.t)
	b.t.Cleanup(func() { _ = node.Wait() })
	return node
}
