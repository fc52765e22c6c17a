package api_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

// oldSDK sends what the older SDK does: a Bearer, and no version.
func oldSDK(via caller, token string) caller {
	return via.bearer(token).with(protocol.HeaderProtocol, "")
}

func (r *reply) isBare(code int, want string) {
	r.t.Helper()
	if r.has(protocol.HeaderProtocol, ""); r.code != code || code < 400 && r.text != want || !strings.Contains(r.text, want) || r.Status != "" {
		r.t.Errorf("%s, want a bare %d %s", r, code, want)
	}
}

var flatSkillID = regexp.MustCompile(`"skillId":"([^"]*)"`)

func TestOlderSDKFindsSkills(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	admins[0].send(apply, `{"skills":[
		{"skillId":"ocr","version":"1","name":"old"},
		{"skillId":"ocr","version":"2","name":"Read <TEXT>","category":"图像","subCategory":"a/b","sceneId":"versions","tags":["x","y"],
		 "capabilities":[{"capabilityId":"read"}],"instructions":"not shown"},
		{"skillId":"scene","description":"text","category":"图像","tags":["x"]},{"skillId":"search"}]}`).succeeds()
	app := oldSDK(admins[0], c.Credentials.AppToken)
	for request, want := range map[string]string{
		"GET skills": "ocr scene search", "GET skills/scene/versions": "ocr", "GET skills/capability/read": "ocr",
		"GET skills/category/图像": "ocr scene", "GET skills/category/%E5%9B%BE%E5%83%8F": "ocr scene", "GET skills/category/图像/a%2Fb": "ocr",
		"GET skills/scene": "scene", "GET skills/search": "search", "GET skills/search/manifest": "search",
		`POST skills/search {"query":"teXt"}`: "ocr scene", `POST skills/search {"query":"ocr"}`: "", `POST skills/tags/search {"tags":["y","x"]}`: "ocr",
	} {
		words := append(strings.Fields(request), "")
		r := app.send(words[0]+" /api/v1/"+words[1], words[2])
		var ids []string
		for _, match := range flatSkillID.FindAllStringSubmatch(r.text, -1) {
			ids = append(ids, match[1])
		}
		if r.code != http.StatusOK || strings.Join(ids, " ") != want {
			t.Errorf("%s, want %q", r, want)
		}
	}
	app.send("GET /api/v1/skills/ocr", "").isBare(200, `{"skillId":"ocr","name":"Read <TEXT>","description":"","version":"2.0.0","sceneId":"versions",`+
		`"category":"图像","subCategory":"a/b","tags":["x","y"],"author":"","license":"","downloadUrl":"","checksum":""}`)
	app.send("GET /api/v1/skills/ocr/versions", "").isBare(200, `["2.0.0","1.0.0"]`)
	app.send("GET /api/v1/skills/category/none", "").isBare(200, `[]`)
	app.send("GET /api/v1/categories", "").isBare(200, `[{"id":"图像","name":"图像","skillCount":2}]`)
	app.send("GET /api/v1/skills/absent", "").isBare(404, "NOT_FOUND")
	app.send("GET /api/v1/skills/", "").isBare(404, "NOT_FOUND")
	app.send("PATCH /api/v1/skills/ocr", "").has("Allow", "DELETE, GET").isBare(405, "METHOD_NOT_ALLOWED")
}

func TestOlderSDKPublishesDescribesAndDeletes(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	host, admin := oldSDK(admins[0], enrol(c, admins, "a", skill("busy")).session), oldSDK(admins[0], c.Credentials.AdminToken)
	flat := func(name, author string) string {
		return `{"skillId":"s","name":"` + name + `","description":"","version":"1.0.0","sceneId":"","category":"","subCategory":"",` +
			`"tags":["t"],"author":"` + author + `","license":"","downloadUrl":"","checksum":""}`
	}
	host.send("POST /api/v1/skills", `{"skillId":"s","name":"one","version":"","sceneId":"","tags":["t"]}`).isBare(200, flat("one", ""))
	admin.send("POST /api/v1/skills", `{"skillId":"s","name":"","version":"1.0.0","tags":[],"author":"team"}`).isBare(200, flat("one", "team"))
	host.send("PUT /api/v1/skills/s/metadata", `{"name":"{two","author":""}`).isBare(200, flat(`\u007btwo`, ""))
	host.send("PUT /api/v1/skills/absent/metadata", `{"name":"x"}`).isBare(404, "NOT_FOUND")
	host.send("POST /api/v1/skills", `{"skillId":"s","version":"latest"}`).isBare(400, `"field":"version"`)

	admins[0].send("PUT /api/sc/admin/skills/s/policy", `{"allowedNodes":["b-*"]}`).succeeds()
	host.send("PUT /api/v1/skills/s/metadata", `{"name":"x"}`).isBare(403, "FORBIDDEN")
	host.send("POST /api/v1/skills", `{"skillId":"s"}`).isBare(403, `"field":"skillId"`)
	host.send("DELETE /api/v1/skills/s", "").isBare(403, "FORBIDDEN")
	admin.send("DELETE /api/v1/skills/busy", "").isBare(409, "IN_USE")
	admin.send("DELETE /api/v1/skills/s", "").isBare(200, "{}")
	admin.send("GET /api/v1/skills/s", "").isBare(404, "NOT_FOUND")
}

func TestJoinsSurviveAReportAndARefusalIsA200(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	session := enrol(c, admins, "a").session
	report := func(name string) {
		admins[0].bearer(session).send("PUT /api/sc/node/a-1/scene",
			`{"scenes":[{"sceneId":"desk","name":"`+name+`","sceneGroupId":"g","maxMembers":2,"participants":[{"participantId":"host"}]}]}`).succeeds()
	}
	host := oldSDK(admins[0], session)
	report("one")
	for range 2 {
		host.send("POST /api/v1/scenes/desk/join", `{"agentId":"x"}`).isBare(200, `{"success":true,"sceneGroupId":"g"}`)
	}
	report("two")
	host.send("GET /api/v1/scenes", "").isBare(200, `[{"sceneId":"desk","name":"two","description":"","maxMembers":2,"memberCount":2}]`)
	host.send("POST /api/v1/scenes/desk/join", `{"agentId":"y"}`).isBare(200, `{"success":false,"error":"scene desk is full: it takes 2 members"}`)
	host.send("POST /api/v1/scenes/none/join", `{"agentId":"y"}`).isBare(200, `{"success":false,"error":"no node reports a scene none"}`)
	host.send("POST /api/v1/scenes/desk/leave", `{"agentId":"x"}`).isBare(200, `{"success":true,"sceneGroupId":"g"}`)
	host.send("GET /api/v1/scenes/desk", "").isBare(200, `{"sceneId":"desk","name":"two","description":"","maxMembers":2,"memberCount":1}`)
}

func TestDownloadRedirectsOnlyToAWebURL(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	admins[0].send(apply, `{"skills":[{"skillId":"s","version":"1","downloadUrl":"https://files.test/1.zip"},
		{"skillId":"s","version":"2","downloadUrl":"https://files.test/新 2.zip"},{"skillId":"none"},
		{"skillId":"script","downloadUrl":"javascript:alert(1)"},{"skillId":"split","downloadUrl":"https://files.test/\r\nSet-Cookie: a=b"}]}`).succeeds()
	app := oldSDK(admins[0], c.Credentials.AppToken)
	for path, want := range map[string]string{"s/1.0.0": "https://files.test/1.zip", "s/latest": "https://files.test/%E6%96%B0%202.zip"} {
		app.send("GET /download/"+path, "").has("Location", want).isBare(302, `{"downloadUrl":"`+want+`"}`)
	}
	for _, path := range []string{"s/3.0.0", "none/latest", "script/latest", "split/latest", "absent/latest"} {
		app.send("GET /download/"+path, "").has("Location", "").isBare(404, "NOT_FOUND")
	}
}

func TestAnonymousReadsOpenOnlyTheOlderSDKsReads(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1, func(cfg *replica.Config) { cfg.SDKAnonymousReads = true })
	stranger := admins[0].anonymous()
	stranger.send("GET /api/v1/skills", "").isBare(200, "[]")
	stranger.send("POST /api/v1/skills/search", `{"query":"x"}`).isBare(200, "[]")
	stranger.send("POST /api/v1/skills", `{"skillId":"x"}`).isBare(401, "UNAUTHENTICATED")
	stranger.bearer("wrong").send("GET /api/v1/skills", "").isBare(401, "UNAUTHENTICATED")
	stranger.send("GET /api/sc/app/skills", "").fails(protocol.Unauthenticated, "")
}
