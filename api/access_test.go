package api_test

import (
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// pathTo names the node hidden-1, or the skill of that id, wherever a route takes an id.
func pathTo(route api.Route) string { return pathParameter.ReplaceAllString(route.Path, "hidden-1") }

// guarded is every route with an envelope but the three that come before a session.
func guarded() []api.Route {
	return slices.DeleteFunc(api.Routes(), func(route api.Route) bool {
		return route.Bare || route.Name == register || route.Name == string(protocol.RouteActivate) || route.Name == string(protocol.RouteLogin)
	})
}

func TestEachRowOfTheTableAgreesWithItsTypes(t *testing.T) {
	t.Parallel()
	for _, route := range api.Routes() {
		var fields []string
		for _, f := range protocol.Fields(route.Request) {
			if f.In == protocol.InPath {
				fields = append(fields, "{"+f.Name+"}")
			}
		}
		if !slices.Equal(fields, pathParameter.FindAllString(route.Path, -1)) {
			t.Errorf("%s has a request with the path fields %v", route.Name, fields)
		}
		if route.Method == http.MethodGet && !route.Read || !route.Bare && route.Reply.Kind() != reflect.Struct || route.Summary == "" {
			t.Errorf("%s must be a read if it is a GET, reply with an object, and have a summary", route.Name)
		}
		if strings.HasPrefix(route.Path, "/api/sc/admin/") != (route.Tier == service.Admin || route.Tier == service.Inspector) {
			t.Errorf("%s has the tier %v", route.Name, route.Tier)
		}
	}
}

// disguises are the ways of bending a path that have slipped past other servers' filters.
func disguises(path string) []string {
	bent := []string{
		path + "/", path + "/.", path + "/..", path + "%2f", path + ";/health", "/" + path,
		"/health/.." + path, "/api/sc/node/login/../../../.." + path, "/api/sc/node/login%2f..%2f..%2f..%2f.." + path,
	}
	for i := 1; i < len(path); i++ {
		if path[i] == '/' {
			for _, slash := range []string{"//", "/./", "/x/../", "%2f", "%2F", "%252f"} {
				bent = append(bent, path[:i]+slash+path[i+1:])
			}
		}
	}
	return bent
}

// Nacos 4701.
func TestNoRouteGivesDataWithoutACredentialHoweverItsPathIsBent(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	enrol(c, admins, "hidden", skill("hidden-1"))
	defer unchanged(admins[0])()
	stranger := admins[0].anonymous()
	const body = `{"skillId":"hidden-1","nodeId":"hidden-1","skills":[],"draining":true}`
	for _, route := range guarded() {
		line := route.Method + " " + pathTo(route)
		stranger.send(line, body).fails(protocol.Unauthenticated, "")
		stranger.bearer("wrong").with(protocol.HeaderAdminToken, "wrong").send(line, body).fails(protocol.Unauthenticated, "")
		for _, path := range disguises(pathTo(route)) {
			r := stranger.send(route.Method+" "+path, body)
			if r.Data != nil || r.Error == nil || !slices.Contains([]int{401, 404, 405}, r.code) {
				t.Errorf("%s, want a refusal", r)
			}
		}
	}
}

func TestAnEncodedSlashNeverLeadsToAnotherRoute(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	host := admins[0].bearer(enrol(c, admins, "a", skill("kept")).session)
	defer unchanged(admins[0])()
	host.send("PUT /api/sc/node/a-1%2fskills", `{"skills":[]}`).fails(protocol.InvalidField, "nodeId")
	host.send("GET /api/sc/app/skills%2Fkept", "").fails(protocol.NotFound, "")
	host.send(`GET /api/sc/app/skills%2Fkept"`, "").fails(protocol.NotFound, "")
}

func TestAStrangerIsRefusedBeforeItsBodyIsRead(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	stranger := admins[0].anonymous()
	stranger.dial().say(stranger.head(apply, 100<<10)).reply().fails(protocol.Unauthenticated, "")
	stranger.send(apply+"?unknown=1", "{").fails(protocol.Unauthenticated, "")
}

// Nacos 10060.
func TestOneClustersCredentialsAreWorthlessOnAnother(t *testing.T) {
	t.Parallel()
	a, onA := start(t, 1)
	b, onB := start(t, 1)
	foreign := enrol(a, onA, "hidden", skill("hidden-1"))
	native := enrol(b, onB, "hidden", skill("hidden-1"))
	defer unchanged(onB[0])()

	stranger := onB[0].anonymous()
	for _, route := range guarded() {
		for _, visitor := range []caller{
			stranger.bearer(foreign.session), stranger.bearer(a.Credentials.AppToken),
			stranger.with(protocol.HeaderAdminToken, a.Credentials.AdminToken),
		} {
			visitor.send(route.Method+" "+pathTo(route), `{"skills":[]}`).fails(protocol.Unauthenticated, "")
		}
	}
	ask(stranger, protocol.RouteActivate, protocol.ActivateRequest{AccountRef: foreign.ref, ActivationCode: b.Credentials.ActivationCode}).
		fails(protocol.InvalidField, "accountRef")
	for _, r := range []*reply{
		ask(stranger, protocol.RouteLogin, foreign.account),
		ask(stranger, protocol.RouteActivate, protocol.ActivateRequest{AccountRef: native.ref, ActivationCode: a.Credentials.ActivationCode}),
	} {
		if r.code != http.StatusUnauthorized {
			t.Errorf("%s, want 401", r)
		}
	}
}
