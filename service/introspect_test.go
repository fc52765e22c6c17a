package service_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

func TestIntrospectionAdmitsActiveTokensToTheAppTierAlone(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var asked []string
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := r.PostFormValue("token")
		mu.Lock()
		asked = append(asked, token)
		mu.Unlock()
		if _, password, _ := r.BasicAuth(); password != "pw" || token == "moved" {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, map[string]string{
			"good&+": `{"active":true,"sub":"billing"}`, "dead": `{"active":false}`, "old": `{"active":true,"exp":5}`, "odd": `{"active":"true"}`,
		}[token])
	}))
	defer endpoint.Close()
	c := start(t, 1, func(cfg *replica.Config) {
		cfg.IntrospectionURL = strings.Replace(endpoint.URL, "//", "//center:pw@", 1)
	})
	check := func(token string, want protocol.Reason) {
		t.Helper()
		_, err := try(c.bearer(0, token), protocol.RouteListNodes, protocol.ListNodesRequest{})
		equal(t, token, protocol.ReasonOf(err), want)
	}
	check("good&+", "")
	check("good&+", "")
	check("dead", protocol.Unauthenticated)
	check("old", protocol.Unauthenticated)
	check("odd", protocol.NotReady)
	check("moved", protocol.NotReady)

	n := c.node("a")
	n.logout()
	for _, own := range []string{n.session, n.session[:20], n.account.Credential, c.Credentials.ActivationCode, c.Credentials.AdminToken + "x"} {
		check(own, protocol.Unauthenticated)
	}
	refused(c.bearer(0, "good&+"), protocol.RouteApplySkills, protocol.ApplyRequest{}, protocol.Unauthenticated)
	endpoint.Close()
	check("new", protocol.NotReady)
	check(c.Credentials.AppToken, "")
	equal(t, "the tokens that left the cluster", asked, []string{"good&+", "dead", "old", "odd", "moved"})
}
