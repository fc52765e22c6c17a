package api_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

func TestMetricsCountWhatHappenedUnderLabelsOfTheirOwn(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	admin, app := admins[0], admins[0].bearer(c.Credentials.AppToken)
	enrol(c, admins, "canary", skill("canary"))
	must(app, protocol.RouteResolve, protocol.ResolveRequest{SkillID: "canary"})
	ask(app, protocol.RouteResolve, protocol.ResolveRequest{SkillID: "canary2"}).fails(protocol.NotFound, "skillId")
	app.send("GET /api/sc/app/skills/canary", "").succeeds()
	app.send("GET /canary", "").fails(protocol.NotFound, "")

	admin.anonymous().send("GET /metrics", "").fails(protocol.Unauthenticated, "")
	text := app.send("GET /metrics", "").text
	for _, line := range []string{
		`nodes{status="ACTIVE"} 1`, `resolves_total{outcome="succeeded"} 1`, `resolves_total{outcome="failed"} 1`, "raft_leader 1",
		`http_requests_total{outcome="NOT_FOUND",route="other"} 1`, `http_requests_total{outcome="OK",route="GET /api/sc/app/skills/{skillId}"} 1`,
	} {
		if !strings.Contains(text, "\nskillcenter_"+line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if strings.Contains(text, "canary") {
		t.Error("a client's text is in the metrics")
	}

	read := func(name string) string {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	for _, name := range regexp.MustCompile(`skillcenter_\w+`).FindAllString(read("../deploy/alerts.yml"), -1) {
		if !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("an alert uses %s, which is not served", name)
		}
	}
	for _, name := range regexp.MustCompile(`# TYPE skillcenter_(\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(read("../docs/monitoring.md"), "`"+name[1]+"`") {
			t.Errorf("the manual lacks the metric %s", name[1])
		}
	}
}

func TestMetricsAndProfilesNeedNoQuorum(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 2)
	c.Stop(1)
	c.Restart(0)
	admin := admins[0]
	admin.client.CloseIdleConnections()
	if r := admin.send("GET /metrics", ""); !strings.Contains(r.text, "\nskillcenter_ready 0\n") || strings.Contains(r.text, "skillcenter_nodes") {
		t.Errorf("%s, want a replica that is not ready, and no counts from its old state", r)
	}
	admin.anonymous().send("GET /debug/pprof/goroutine", "").fails(protocol.Unauthenticated, "")
	admin.bearer(c.Credentials.AppToken).send("GET /debug/pprof/goroutine", "").fails(protocol.Forbidden, "")
	admin.send("GET /debug/pprof/cmdline", "").fails(protocol.NotFound, "")
	if r := admin.send("GET /debug/pprof/goroutine?debug=1", ""); r.code != http.StatusOK || !strings.Contains(r.text, "goroutine profile") {
		t.Errorf("%s, want a profile", r)
	}
}
