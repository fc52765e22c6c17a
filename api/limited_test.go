package api_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
)

// incidental is what differs between two clusters that hold the same.
var incidental = regexp.MustCompile(`"(requestId|rev|\w+At|nextCursor)":("[^"]*"|\d+)|mqtt://[\d.:]+`)

// limitedWorld fills a cluster, and returns a caller who may see only pub.*. Text between « and » is about other skills.
func limitedWorld(t *testing.T, withSecrets bool) caller {
	c, admins := start(t, 1)
	host := admins[0].bearer(enrol(c, admins, "studio").session)
	for _, report := range [][2]string{
		{"skills", `{"skills":[«{"skillId":"secret","version":"7","name":"text","category":"kind","tags":["t"],"sceneId":"x","downloadUrl":"http://d.test",
			"capabilities":[{"capabilityId":"x"},{"capabilityId":"secret"}]},»
			{"skillId":"pub.x","version":"1","name":"text","category":"kind","tags":["t"],"sceneId":"x","capabilities":[{"capabilityId":"x"}],
			"deprecation":{«"replacement":"secret@7",»"message":"old"}}]}`},
		{"kb", `{"kbs":[{"kbId":"x","bindings":[«{"type":"SKILL","targetId":"secret"},»{"type":"SKILL","targetId":"pub.x"}]}]}`},
		{"scene", `{"scenes":[{"sceneId":"x","capabilityBindings":[«{"capabilityId":"x","skillId":"secret","priority":9},{"capabilityId":"secret","skillId":"secret"},»
			{"capabilityId":"x","skillId":"pub.x"}]}],"routes":[«{"path":"/s","skillId":"secret"},»{"path":"/p","skillId":"pub.x"}]}`},
		{"roster", `{"agents":[{"agentId":"x","skillIds":[«"secret",»"pub.x"]}]}`},
	} {
		body := strings.NewReplacer("«", "", "»", "").Replace(report[1])
		if !withSecrets {
			body = regexp.MustCompile(`«[^»]*»`).ReplaceAllString(report[1], "")
		}
		host.send("PUT /api/sc/node/studio-1/"+report[0], body).succeeds()
	}
	return admins[0].bearer(must(admins[0], protocol.RouteCreateToken, protocol.TokenRequest{Name: "n", Role: "APP", Skills: []string{"pub.*"}}).Token)
}

// probesOf puts each name in each place of a route's path and query, with bodies that name them too.
func probesOf(route api.Route) (probes [][2]string) {
	for _, name := range []string{"secret", "pub.x", "x", "studio-1", "kind", "text", "t", "true"} {
		path := pathParameter.ReplaceAllString(strings.Replace(route.Path, "{version}", "latest", 1), name)
		for _, f := range protocol.Fields(route.Request) {
			if f.In == protocol.InQuery {
				probes = append(probes, [2]string{path + "?" + f.Name + "=" + name, ""})
			}
		}
		for _, body := range []string{
			``, `{"skillId":"%"}`, `{"skillId":"%","version":"9"}`, `{"skillId":"%","sceneId":"x"}`, `{"agentId":"%"}`, `{"nodeId":"%"}`, `{"query":"%","tags":["%"]}`,
			`{"capabilityId":"%","explain":true}`, `{"capabilityId":"%","sceneId":"x","explain":true}`, `{"capabilityId":"%","exclude":["studio-1"]}`,
		} {
			if body == "" || route.Method == "POST" && route.Read || route.Name == string(protocol.RouteCall) && !strings.Contains(body, "agent") && name == "secret" {
				probes = append(probes, [2]string{path, strings.ReplaceAll(body, "%", name)})
			}
		}
	}
	return probes
}

func TestLimitedTokenCannotTellWhetherOtherSkillsExist(t *testing.T) {
	t.Parallel()
	with, without := limitedWorld(t, true), limitedWorld(t, false)
	sawItsOwn := map[string]bool{}
	for _, route := range api.Routes() {
		for _, probe := range probesOf(route) {
			a, b := with.send(route.Method+" "+probe[0], probe[1]), without.send(route.Method+" "+probe[0], probe[1])
			if a.code != b.code || incidental.ReplaceAllString(a.text, "") != incidental.ReplaceAllString(b.text, "") {
				t.Errorf("with the body %s\n%s\nbut without the other skills\n%s", probe[1], a, b)
			}
			if a.code == 200 && strings.Contains(a.text, "pub.x") {
				sawItsOwn[route.Name] = true
			}
		}
	}
	if len(sawItsOwn) < 18 {
		t.Errorf("the probes found the token's own skill only through %v", sawItsOwn)
	}
	with.send(string(protocol.RouteClone), `{"nodeId":"studio-1"}`).fails(protocol.Forbidden, "")
	with.send(string(protocol.RouteChanges), "").fails(protocol.Forbidden, "")
}
