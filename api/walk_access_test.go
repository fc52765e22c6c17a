package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
)

// The credentials that open some route, by the document's names for them.
const (
	session     = "session"
	appToken    = "appToken"
	adminToken  = "adminToken"
	adminBearer = "adminBearer"
)

// opens is who may use a route, as the protocol states it. It must not look at the route's tier.
func opens(t *testing.T, route api.Route) []string {
	under := func(prefix string) bool { return strings.HasPrefix(route.Path, prefix) }
	switch {
	case route.Name == register || route.Name == string(protocol.RouteActivate) || route.Name == string(protocol.RouteLogin):
		return nil
	case route.Name == apply:
		return []string{adminToken, session}
	case under("/api/sc/node/"):
		return []string{session}
	case under("/api/sc/app/") || under("/gateway/"):
		return []string{adminToken, appToken, session}
	case under("/api/sc/admin/"):
		return []string{adminToken}
	case !under("/api/v1/") && !under("/download/"):
		t.Fatalf("nothing says who may use %s", route.Name)
		return nil
	case route.Method == http.MethodGet || strings.HasSuffix(route.Path, "/search"):
		return []string{adminBearer, appToken, session}
	case route.Method == http.MethodDelete:
		return []string{adminBearer}
	default:
		return []string{adminBearer, session}
	}
}

type visitor struct {
	caller
	kind string
	// refusal is what a route that is not for this kind says.
	refusal protocol.Reason
}

func TestEveryRouteRefusesEachWrongKindOfCredential(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	admin, nobody, secrets := admins[0], admins[0].anonymous(), c.Credentials
	own, other := enrol(c, admins, "studio", skill(walkID)), enrol(c, admins, "other")
	limited := must(admin, protocol.RouteCreateToken, protocol.TokenRequest{Name: "few", Role: protocol.RoleApp, Skills: []string{walkID}}).Token
	inHeader := func(token string) caller { return nobody.with(protocol.HeaderAdminToken, token) }
	const unknown, forbidden = protocol.Unauthenticated, protocol.Forbidden
	visitors := []visitor{
		{nobody, "nothing", unknown},
		{nobody.bearer("wrong"), "an unknown Bearer", unknown},
		{inHeader("wrong"), "an unknown admin token", unknown},
		{nobody.bearer(secrets.ActivationCode), "the activation code", unknown},
		{inHeader(secrets.ActivationCode), "the activation code as the admin token", unknown},
		{nobody.bearer(own.account.Credential), "an account's credential", unknown},
		{inHeader(own.session), "a session as the admin token", unknown},
		{inHeader(secrets.AppToken), "the app token as the admin token", forbidden},
		{nobody.bearer(own.session), session, forbidden},
		{nobody.bearer(secrets.AppToken), appToken, forbidden},
		{nobody.bearer(limited), appToken, forbidden},
		{inHeader(secrets.AdminToken), adminToken, forbidden},
		{nobody.bearer(secrets.AdminToken), adminBearer, forbidden},
	}
	doc := documentOf(admin)
	defer unchanged(admin)()

	for _, route := range api.Routes() {
		allowed := opens(t, route)
		if stated := doc.schemes(route); !slices.Equal(stated, allowed) {
			t.Errorf("the document opens %s to %q, want %q", route.Name, stated, allowed)
		}
		if allowed == nil {
			continue
		}
		request := least(route, nil)
		for _, v := range visitors {
			switch isAdmin := v.kind == adminToken || v.kind == adminBearer; {
			case slices.Contains(allowed, v.kind):
				// A broken body is noticed only after the credential has passed, and changes nothing.
				line, _ := encode(t, route, request)
				refuses(route, v.kind, v.on(route).send(line, "{"), protocol.MalformedBody, "")
			case isAdmin && !strings.HasPrefix(route.Path, "/api/sc/admin/") && !slices.Equal(allowed, []string{session}):
				// Only the admin tier insists on where an admin token travels.
			default:
				refuses(route, v.kind, v.walk(route, request), v.refusal, "")
			}
		}
		namesNode := slices.ContainsFunc(fieldsOf(route), func(f protocol.Field) bool { return f.Name == "nodeId" })
		if namesNode && strings.HasPrefix(route.Path, "/api/sc/node/") {
			r := nobody.bearer(other.session).walk(route, least(route, tree{"nodeId": own.id}))
			refuses(route, "another node's session", r, forbidden, "nodeId")
		}
		if route.Name == string(protocol.RouteClone) || route.Name == string(protocol.RouteChanges) {
			refuses(route, "a limited token", nobody.bearer(limited).walk(route, request), forbidden, "")
		}
	}

	// The routes that come before a session take their credential in the body.
	for _, wrong := range []string{"wrong", secrets.AppToken, secrets.AdminToken, limited, own.session, other.account.Credential} {
		ask(admin, protocol.RouteActivate, protocol.ActivateRequest{AccountRef: own.ref, ActivationCode: wrong}).fails(unknown, "activationCode")
	}
	for _, wrong := range []string{"wrong", secrets.AppToken, secrets.AdminToken, secrets.ActivationCode, own.session, other.account.Credential} {
		if r := ask(admin, protocol.RouteLogin, protocol.Account{AccountID: own.id, Credential: wrong}); r.code != http.StatusUnauthorized {
			t.Errorf("%s, want 401", r)
		}
	}
}

func refuses(route api.Route, given string, r *reply, reason protocol.Reason, field string) {
	r.t.Helper()
	if e := refusalIn(route, r); e == nil || e.Reason != reason || e.Field != field || r.code != reason.Kind().HTTP {
		r.t.Errorf("with %s, %s, want %s in the field %q", given, r, reason, field)
	}
}

func (d *document) schemes(route api.Route) (names []string) {
	for _, choice := range *d.operation(route).Security {
		if len(choice) == 0 {
			names = append(names, "nothing")
		}
		for name := range choice {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
