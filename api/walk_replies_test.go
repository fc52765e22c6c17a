package api_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

// tour uses routes with success, and holds each request and reply against the document.
type tour struct {
	t           *testing.T
	doc         *document
	admin, host caller
	visited     map[string]bool
}

func (w *tour) as(c caller, route api.Route, request tree) *reply {
	w.t.Helper()
	want := http.StatusOK
	if route.Name == download {
		want = http.StatusFound
	}
	r := c.walk(route, request)
	if r.code != want {
		w.t.Fatalf("%s, want %d", r, want)
	}
	if err := w.doc.allows(route, request); err != nil {
		w.t.Errorf("the document forbids a request to %s: %.600v", route.Name, err)
	}
	w.doc.describes(route, r)
	w.visited[route.Name] = true
	return r
}

// visit sends the least request that has the given fields.
func (w *tour) visit(route api.Route, given tree) *reply {
	w.t.Helper()
	return w.as(entitled(route, w.admin, w.host), route, least(route, given))
}

// fill sends every field of a route's body.
func fill[Req, Reply any](w *tour, name protocol.Route[Req, Reply], given tree) Reply {
	w.t.Helper()
	route := routeNamed(w.t, name)
	return dataOf[Reply](w.visit(route, merged(whole(route.Request), given)))
}

func see[Req, Reply any](w *tour, name protocol.Route[Req, Reply], given tree) Reply {
	w.t.Helper()
	return dataOf[Reply](w.visit(routeNamed(w.t, name), given))
}

// join brings up a node that has every field set, and provides the skill.
func (w *tour) join(code string, given tree) {
	w.t.Helper()
	registration := fill(w, protocol.RouteRegister, merged(tree{"sysId": "studio", "nodeId": nil, "ephemeral": false}, given))
	account := fill(w, protocol.RouteActivate, tree{"accountRef": registration.AccountRef, "activationCode": code}).AgentAccount
	login := fill(w, protocol.RouteLogin, tree{"accountId": account.AccountID, "credential": account.Credential})
	w.host = w.admin.bearer(login.SessionToken)
	own := tree{"nodeId": login.NodeID}
	fill(w, protocol.RouteHeartbeat, own)
	declaration := whole(reflect.TypeFor[protocol.Declaration]())
	fill(w, protocol.RouteReportSkills, merged(own, tree{"skills": []any{declaration}}))
}

// populate leaves a record of each kind with every field set, under the ids that sample gives.
func (w *tour) populate(code string) {
	w.t.Helper()
	w.join(code, tree{"instance": "gone"})
	see(w, protocol.RouteLogout, nil)
	w.join(code, tree{"instance": "spare"})
	w.join(code, tree{"instance": nil})
	fill(w, protocol.RouteUpdateNode, tree{"draining": false, "ephemeral": false})
	fill(w, protocol.RouteEditNode, tree{"draining": false, "ephemeral": false})
	fill(w, protocol.RouteReportKBs, nil)
	scene := merged(whole(reflect.TypeFor[protocol.SceneInfo]()), tree{"maxMembers": 9})
	fill(w, protocol.RouteReportScenes, tree{"scenes": []any{scene}})
	fill(w, protocol.RouteReportRoster, nil)
	fill(w, protocol.RouteReportSummaries, nil)
	fill(w, protocol.RouteSetPolicy, tree{"allowedNodes": []any{"*"}})
	fill(w, protocol.RouteSetConfig, nil)

	second := tree{"skillId": "second", "version": "1.0.0"}
	conflicting := tree{"skillId": walkID, "version": "1.0.0", "inputSchema": tree{"required": []any{"new"}}}
	see(w, protocol.RouteApplySkills, tree{"skills": []any{second, conflicting}, "provide": true})
	see(w, protocol.RouteApplySkills, tree{"withdraw": []any{second}})

	// Audit mode lets this through, and counts it.
	w.as(w.admin.anonymous(), routeNamed(w.t, protocol.RouteListNodes), tree{"pageSize": 1})
	see(w, protocol.RouteResolve, tree{"capabilityId": walkID, "explain": true})
	see(w, protocol.RouteResolve, tree{"agentId": walkID})
}

// publish makes the older SDK's writes.
func (w *tour) publish() {
	w.t.Helper()
	for _, name := range []string{"POST /api/v1/skills", "PUT /api/v1/skills/{skillId}/metadata"} {
		route := routeNamed(w.t, name)
		w.visit(route, merged(whole(route.Request), tree{"skillId": "published"}))
	}
	w.visit(routeNamed(w.t, "DELETE /api/v1/skills/{skillId}"), tree{"skillId": "published"})
	for _, name := range []string{"POST /api/v1/scenes/{sceneId}/join", "POST /api/v1/scenes/{sceneId}/leave"} {
		w.visit(routeNamed(w.t, name), tree{"agentId": "guest"})
		w.visit(routeNamed(w.t, name), tree{"sceneId": "unknown"})
	}
}

// fail provokes the errors that have details.
func (w *tour) fail() {
	w.t.Helper()
	for _, try := range []struct {
		caller
		route   api.Route
		request tree
		reason  protocol.Reason
	}{
		{w.admin.with(protocol.HeaderProtocol, "2"), routeNamed(w.t, protocol.RouteStats), nil, protocol.ProtocolMismatch},
		{w.admin, routeNamed(w.t, protocol.RouteListNodes), tree{"pageSize": 0}, protocol.InvalidField},
		{w.admin, routeNamed(w.t, protocol.RouteEditNode), tree{"ifRev": 1}, protocol.RevConflict},
		{w.admin, routeNamed(w.t, protocol.RouteResolve), tree{"labels": tree{"no": "such"}}, protocol.NoProvider},
	} {
		r := try.walk(try.route, least(try.route, try.request))
		if r.Error == nil || r.Error.Reason != try.reason {
			w.t.Errorf("%s, want %s", r, try.reason)
		}
		w.doc.describes(try.route, r)
	}
	for _, route := range api.Routes() {
		line, _ := encode(w.t, route, least(route, nil))
		r := entitled(route, w.admin, w.host).on(route).send(line, "[]")
		refuses(route, "a list for a body", r, protocol.MalformedBody, "")
		w.doc.describes(route, r)
	}
}

// unfilled lists the fields of replies that no reply of the tour has filled, as Component.field.
func (d *document) unfilled() (fields []string) {
	// A generic type has a component for each of its uses, and one use vouches for these fields.
	shared := map[string]bool{"warnings": false, "nextCursor": false}
	seen := map[*openapi3.Schema]bool{}
	var visit func(*openapi3.SchemaRef)
	visit = func(ref *openapi3.SchemaRef) {
		if ref == nil || seen[ref.Value] {
			return
		}
		seen[ref.Value] = true
		visit(ref.Value.Items)
		visit(ref.Value.AdditionalProperties.Schema)
		for name, property := range ref.Value.Properties {
			if filled, isShared := shared[name]; isShared {
				shared[name] = filled || d.filled[property]
			} else if !d.filled[property] {
				fields = append(fields, strings.TrimPrefix(ref.Ref, "#/components/schemas/")+"."+name)
			}
			visit(property)
		}
	}
	for _, route := range api.Routes() {
		for _, response := range d.operation(route).Responses.Map() {
			for _, media := range response.Value.Content {
				visit(media.Schema)
			}
		}
	}
	maps.DeleteFunc(shared, func(_ string, filled bool) bool { return filled })
	return slices.Sorted(slices.Values(slices.AppendSeq(fields, maps.Keys(shared))))
}

func TestEveryRoutesRealRepliesMatchTheDocument(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1, func(cfg *replica.Config) { cfg.Audit = true })
	w := &tour{t: t, doc: documentOf(admins[0]), admin: admins[0], host: admins[0].anonymous(), visited: map[string]bool{}}
	w.populate(c.Credentials.ActivationCode)
	token := fill(w, protocol.RouteCreateToken, tree{"role": protocol.RoleActivation})
	w.queue(c.Credentials.ActivationCode)
	called := w.call()
	w.publish()
	w.fail()

	// A read needs no step of its own. A write does, and fails the test until it has one.
	for _, route := range api.Routes() {
		if route.Read {
			r := w.visit(route, map[string]tree{string(protocol.RouteGetCall): {"callId": called}}[route.Name])
			var list []json.RawMessage
			if json.Unmarshal([]byte(r.text), &list) == nil && len(list) == 0 {
				t.Errorf("%s, want a list with something in it", r)
			}
		}
	}

	see(w, protocol.RouteRevokeToken, tree{"tokenId": token.TokenID})
	see(w, protocol.RouteDeleteConfig, nil)
	see(w, protocol.RouteDeleteSkill, tree{"skillId": "second"})
	see(w, protocol.RouteEvictNode, tree{"nodeId": walkNode + "~gone"})
	spare := see(w, protocol.RouteListSessions, tree{"nodeId": walkNode + "~spare"})
	see(w, protocol.RouteRevokeSession, tree{"sessionId": spare.Items[0].SessionID})
	see(w, protocol.RouteDeleteNode, nil)
	see(w, protocol.RouteRemoveReplica, nil)
	restore := routeNamed(t, protocol.RouteRestore)
	w.doc.describes(restore, w.admin.send(restore.Name+"?force=true", w.visit(routeNamed(t, protocol.RouteBackup), nil).text).succeeds())
	w.visited[restore.Name] = true

	for _, route := range api.Routes() {
		if !w.visited[route.Name] {
			t.Errorf("the tour has no step for %s", route.Name)
		}
	}
	// A list of skills has no contracts.
	never := []string{"SkillEntry.inputSchema", "SkillEntry.instructions", "SkillEntry.outputSchema"}
	if unfilled := w.doc.unfilled(); !slices.Equal(unfilled, never) {
		t.Errorf("no reply filled %q, want only %q", unfilled, never)
	}
}
