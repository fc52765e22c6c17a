package console_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestAnEmptyListSaysWhatToRunAndAFullOneCanBeSearched(t *testing.T) {
	t.Parallel()
	b := signedIn(t)
	lists := []struct{ path, next, query, item string }{
		{"/nodes", "skillcenter node", "ZONE=eu+stu", "studio-1"}, {"/skills", "skillcenter import", "old", "old.tool"},
		{"/knowledge", "/kb", "manu", "kb1"}, {"/scenes", "/scene", "DESK", "scene1"}, {"/roster", "/roster", "lead", "agent1"},
		{"/deprecated", `"deprecation"`, "builtin-app", "old.tool"},
	}
	for _, l := range lists {
		b.get(l.path).shows("card empty", l.next).lacks("Nothing matches")
	}
	cfg := client.NodeConfig{Skills: []protocol.Declaration{{SkillID: "old.tool", Deprecation: &protocol.Deprecation{Message: "Gone soon."}}}}
	cfg.Labels = map[string]string{"zone": "EU"}
	node := b.startNode("studio", cfg)
	_, err := b.admin.Resolve(t.Context(), protocol.ResolveRequest{SkillID: "old.tool"})
	if err := errors.Join(err,
		node.SetKBs(t.Context(), []protocol.ReportedKB{{KBInfo: protocol.KBInfo{KBID: "kb1", Name: "Manuals"}}}),
		node.SetScenes(t.Context(), []protocol.SceneInfo{{SceneID: "scene1", Name: "Help desk"}}),
		node.SetRoster(t.Context(), []protocol.AgentInfo{{AgentID: "agent1", Role: "lead"}}, 1),
	); err != nil {
		t.Fatal(err)
	}
	for _, l := range lists {
		replicatest.Eventually(t, l.path+" to find "+l.item, func() bool { return strings.Contains(b.get(l.path+"?q="+l.query).text, l.item) })
		b.get(l.path + "?q=nonesuch").shows("Nothing matches")
	}
	b.get("/nodes?status=OFFLINE").shows("Nothing matches")
	b.get("/knowledge?temperature=HOT").shows("kb1")
	b.get("/skills/old.tool/deprecated").shows("Gone soon.", "builtin-app")
	replicatest.Eventually(t, "the plot to show a live node", func() bool { return strings.Contains(b.get("").text, "Live nodes<b>1</b>") })
}

func TestBadInputIsNamed(t *testing.T) {
	t.Parallel()
	b := signedIn(t)
	b.declare(protocol.Declaration{SkillID: "s"})
	for path, want := range map[string]string{
		"/nodes?status=SLEEPY": "status", "/nodes?cursor=x": "cursor", "/nodes/gone-1": "there is no node gone-1", "/skills?q=%ff": "is not UTF-8",
		"/skills/s/history?from=9": "no version of s", "/skills?%zz": "cannot be read", "/assets/x": "there is no file",
		"/skils": `there is no page "/console/skils"`,
	} {
		if p := b.get(path).shows("That did not work", want); p.StatusCode < 400 || p.StatusCode >= 500 {
			t.Errorf("%s gave %s", path, p.Status)
		}
	}
	b.get("/try?id=s&labels=zone").shows("not key=value")
}

func TestTheBrowsersLanguageIsUsedUntilOneIsChosen(t *testing.T) {
	t.Parallel()
	b := stranger(t)
	b.header.Set("Accept-Language", "fr, zh-CN;q=0.9, en;q=0.8")
	b.get("").shows("管理令牌")
	b.post("/preferences", "language", "en").shows(signInForm)
}

const anyText = `{"properties": {"a": {"type": "string"}}}`

func TestTheEditorPublishesOnlyTheVersionThatItShowed(t *testing.T) {
	t.Parallel()
	b := signedIn(t)
	b.declare(protocol.Declaration{
		SkillID: "s", Version: "2", InputSchema: protocol.JSON(anyText), Tags: []string{"kept"},
		Adapters: []protocol.Adapter{{From: "^1"}}, Examples: []protocol.Example{{Name: "old"}},
	})
	const breaking = "{\r\n\"required\": [\"c\"]\r\n}"
	b.post("/editor", "skillId", "s", "opened", "2.0.0", "inputSchema", breaking, "publish", "2.1.0").shows("3.0.0 breaks callers of 2.0.0", `"required": ["c"]`)
	if versions := b.skill("s", "").Versions; len(versions) != 1 {
		t.Fatalf("the versions are %v", versions)
	}
	b.post("/editor", "skillId", "s", "opened", "2.0.0", "inputSchema", breaking, "publish", "3.0.0").shows("Published.")
	if s := b.skill("s", ""); s.Version != "3.0.0" || len(s.Tags) != 1 || len(s.Adapters)+len(s.Examples) > 0 {
		t.Errorf("the new line is %+v", s)
	}
}

func TestTheEditorRewordsTheVersionThatWasOpened(t *testing.T) {
	t.Parallel()
	b := signedIn(t)
	const instructions = "\r\nOne.\r\nTwo.\r\n"
	for _, version := range []string{"1", "2"} {
		b.declare(protocol.Declaration{SkillID: "s", Version: version, InputSchema: protocol.JSON(anyText), Instructions: new(instructions)})
	}
	b.get("/editor?skillId=s&version=1.0.0").shows("The contract of 1.0.0")
	b.post("/editor", "skillId", "s", "opened", "1.0.0", "inputSchema", anyText, "instructions", instructions, "description", "New.", "publish", "1.0.0")
	if first := b.skill("s", "1.0.0"); first.Description != "New." || first.Instructions != instructions || b.skill("s", "2.0.0").Description != "" {
		t.Errorf("the first version is %+v", first)
	}
	b.post("/editor", "skillId", "s", "opened", "1.0.0").shows("cannot be taken away")
	b.declare(protocol.Declaration{SkillID: "bare"})
	b.post("/editor", "skillId", "bare", "inputSchema", anyText).shows("It gives 1.0.0 its contract")
}

func TestACallFromTheConsoleHasTheLimitsOfTheAPI(t *testing.T) {
	t.Parallel()
	b := signedIn(t)
	node := b.startNode("echo", client.NodeConfig{Skills: []protocol.Declaration{{SkillID: "echo"}}})
	must(node.Serve(t.Context(), client.WorkerConfig{Handle: func(_ context.Context, call *protocol.Invocation) (client.Reply, error) {
		return client.Reply{Result: call.Arguments}, nil
	}}))(t)
	nested := func(depth int) string { return `{"z":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}" }
	for raw, want := range map[string]string{
		`{"n": 1e400}`: "SUCCEEDED", `{"n":"a","n":"b"}`: "no name repeated", `{}, "async": true`: "not valid JSON", "{\"n\":\"\xff\"}": "not UTF-8",
		nested(200): "FAILED", nested(9998): "FAILED",
	} {
		b.post("/try", "id", "echo", "version", "1.0.0", "raw", raw).shows(want).lacks("INTERNAL")
	}
	b.post("/try", "id", "echo", "action", "save", "name", "deep", "arguments", nested(200)).lacks("Saved the case")
	b.post("/editor", "skillId", "deep", "inputSchema", nested(200)).shows("The schema has errors")
}

func TestCasesSavedAtOnceAreAllKept(t *testing.T) {
	t.Parallel()
	b := signedIn(t)
	b.declare(protocol.Declaration{SkillID: "s"})
	var savers sync.WaitGroup
	for i := range 9 {
		savers.Go(func() {
			b.post("/try", "id", "s", "action", "save", "name", fmt.Sprint("case ", i%8), "arguments", "{}")
		})
	}
	if savers.Wait(); len(b.skill("s", "").Examples) != 8 {
		t.Errorf("of eight names, these are kept: %s", b.skill("s", "").Examples)
	}
}

// Each node provides a skill of its own, and one that all share.
func BenchmarkPagesAtTenThousand(b *testing.B) {
	nodes := 10_000
	if testing.Short() {
		nodes = 100
	}
	user := signedIn(b, func(cfg *replica.Config) { cfg.NodeTTL, cfg.Audit = time.Hour, true })
	var enrolling sync.WaitGroup
	for worker := range 50 {
		enrolling.Go(func() {
			for port := worker; port < nodes; port += 50 {
				if err := enrol(b.Context(), user, port); err != nil {
					b.Error(err)
				}
			}
		})
	}
	enrolling.Wait()
	for _, path := range []string{"/", "/nodes", "/nodes?q=999", "/skills", "/skills?q=files", "/skills?live=true", "/skills/shared/providers"} {
		b.Run(path[1:], func(b *testing.B) {
			for b.Loop() {
				if p := user.get(path); p.StatusCode != http.StatusOK {
					b.Fatal(p.Status)
				}
			}
		})
	}
}

func enrol(ctx context.Context, b *browser, port int) error {
	registration, errRegister := client.Do(ctx, b.admin, protocol.RouteRegister, protocol.RegisterRequest{SysID: "worker", Port: &port})
	_, errActivate := client.Do(ctx, b.admin, protocol.RouteActivate, protocol.ActivateRequest{AccountRef: registration.AccountRef, ActivationCode: b.Credentials.ActivationCode})
	skills := []protocol.Declaration{{SkillID: "shared"}, {SkillID: fmt.Sprint("skill", port), Description: new("Reads files.")}}
	_, errReport := client.Do(ctx, b.admin, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: registration.NodeID, Skills: skills}, client.Bearer("none"))
	return errors.Join(errRegister, errActivate, errReport)
}
