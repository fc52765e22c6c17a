package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/api/console"
	"github.com/skillcenter/skillcenter/replica"
)

const signInForm = "Admin token"

func TestEveryPageNeedsASignInEvenInAuditMode(t *testing.T) {
	t.Parallel()
	b := stranger(t, func(cfg *replica.Config) { cfg.Audit = true })
	for _, cookie := range []string{"", "sc_console=" + b.Credentials.AdminToken, "sc_console=" + strings.Repeat("A", 80)} {
		b.header.Set("Cookie", cookie)
		for _, p := range console.Pages() {
			if !p.Open {
				b.send(p.Method, b.URLs()[0]+strings.NewReplacer("{", "", "}", "").Replace(p.Path), "").shows(signInForm)
			}
		}
	}
}

func TestOnlyAnAdminTokenSignsIn(t *testing.T) {
	t.Parallel()
	b := stranger(t)
	for _, token := range []string{"", "wrong", b.Credentials.AppToken, b.Credentials.ActivationCode} {
		if p := b.post("/sign-in", "token", token).shows("not an admin token"); p.StatusCode != http.StatusForbidden {
			t.Errorf("a wrong token gave %s", p.Status)
		}
	}
	p := b.post("/sign-in", "token", " "+b.Credentials.AdminToken+"\r\n", "next", "/console/nodes?q=x").shows("Nothing matches")
	cookie := p.Request.Response.Cookies()[0]
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, b.Credentials.AdminToken) {
		t.Errorf("the cookie is %s", cookie)
	}
	if policy := p.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	b.post("/sign-out")
	b.get("").shows(signInForm)
}

func TestASignInLeadsOnlyToTheConsole(t *testing.T) {
	t.Parallel()
	b := stranger(t)
	b.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, next := range []string{"//other.example", "https://other.example/console/", "/console/../..//other.example", "/console/%2e%2e/x", `/console/\x`, "/console/\r\nX: y"} {
		if to := b.post("/sign-in", "token", b.Credentials.AdminToken, "next", next).Header.Get("Location"); to != "/console" {
			t.Errorf("%q led to %q", next, to)
		}
	}
}

func TestALinkSignsInOnce(t *testing.T) {
	t.Parallel()
	b := stranger(t)
	link := b.Replicas[0].SignInLink()
	b.send(http.MethodGet, link, "").shows("Replicas")
	b.post("/sign-out")
	b.send(http.MethodGet, link, "").shows("has been used")
	b.get("").shows(signInForm)
}

func TestAPassOpensNeitherTheAPINorAnotherCluster(t *testing.T) {
	t.Parallel()
	b, other := stranger(t), stranger(t)
	cookie := b.post("/sign-in", "token", b.Credentials.AdminToken).Request.Response.Cookies()[0]
	other.header.Set("Cookie", cookie.Name+"="+cookie.Value)
	other.get("").shows(signInForm)
	b.header = http.Header{"X-Sc-Protocol": {"1"}, "Authorization": {"Bearer " + cookie.Value}, "Cookie": other.header["Cookie"]}
	b.send(http.MethodGet, b.URLs()[0]+"/api/sc/app/nodes", "").shows("UNAUTHENTICATED")
}

func TestEveryPostFromAnotherSiteIsRefused(t *testing.T) {
	t.Parallel()
	b := signedIn(t)
	for _, b.header = range []http.Header{{"Origin": {"http://other.example"}}, {"Origin": {"null"}}, {"Sec-Fetch-Site": {"same-site"}}} {
		for _, p := range console.Pages() {
			if p.Method == http.MethodPost && b.send(p.Method, b.URLs()[0]+p.Path, "").shows("another site").StatusCode != http.StatusForbidden {
				t.Errorf("%s was not refused with %v", p.Path, b.header)
			}
		}
	}
}
