package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// startStudio runs the node studio-PORT, with one version of the skill scan.
func startStudio(t *testing.T, c *replicatest.Cluster, port int, version string) *client.Node {
	t.Helper()
	cl, err := client.New(client.Config{Addrs: c.URLs()})
	must(t, err)
	cfg := client.NodeConfig{ActivationCode: c.Credentials.ActivationCode, Skills: []protocol.Declaration{{SkillID: "scan", Version: version}}}
	cfg.SysID, cfg.Port = "studio", &port
	n, err := client.StartNode(t.Context(), cl, cfg)
	must(t, err)
	t.Cleanup(func() { must(t, n.Wait()) })
	return n
}

func (p *process) warned(text string) {
	p.t.Helper()
	if got := p.stderr.String(); !strings.Contains(got, text) || text == "" && got != "" {
		p.t.Errorf("%q: want the warning %q, got %q", p.cmd.Args[1:], text, got)
	}
}

func TestDrainPromoteScenesAndAgentsSteerResolve(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 1)
	sh := newShell(t).at(c)
	startStudio(t, c, 1, "1.0.0")
	n := startStudio(t, c, 2, "2.0.0")
	must(t, n.SetRoster(t.Context(), []protocol.AgentInfo{{AgentID: "ann"}}, 1))
	must(t, n.SetScenes(t.Context(), []protocol.SceneInfo{{
		SceneID: "intake", CapabilityBindings: []protocol.CapabilityBinding{{CapabilityID: "read", SkillID: "scan", Version: "2"}},
	}}))
	sh.start("resolve", "--agent", "ann").exits(0, "studio-2", "ann")
	sh.start("resolve", "--capability", "read", "--scene", "intake").exits(0, "scan@2.0.0")
	sh.start("resolve", "--capability", "--agent", "ann").exits(2, "only one of")

	sh.start("promote", "scan", "2").exits(0, "defaults to 2").warned("")
	sh.start("resolve", "scan").exits(0, "studio-2")
	sh.start("drain", "studio-2").exits(0, "is draining")
	sh.start("resolve", "scan").exits(0, "studio-1")
	sh.start("drain", "studio-2", "--undo").exits(0, "is not draining")
	sh.start("resolve", "scan").exits(0, "studio-2")
	sh.start("promote", "scan", "").exits(0, "no default version")
	sh.start("resolve", "scan").exits(0, "studio-1")

	sh.start("promote", "scan", "3").exits(0).warned("no live node provides scan@3")
	sh.start("promote", "sacn", "2").exits(0).warned("no live node provides sacn@2")
	sh.start("promote", "scan", "latest").exits(1, "INVALID_FIELD")
	sh.start("drain", "studio-3").exits(1, "NOT_FOUND")
}

func TestTokensAreCreatedListedAndRevoked(t *testing.T) {
	t.Parallel()
	sh := newShell(t).at(replicatest.Start(t, 1))
	app := decoded[protocol.MintedToken](sh.start("token", "create", "bill\x1b[2Jing", "--skills", "ocr.*,img.*", "--rate", "50.5", "--expires", "2099-01-31T01:00:00+01:00", "--json"))
	sh.start("token", "list").exits(0, protocol.BuiltinAdmin, app.TokenID, `bill\x1b[2Jing`, "ocr.*,img.*", "50.5", "2099-01-31T00:00:00Z")
	sh.with("SC_APP_TOKEN=" + app.Token).start("skills").exits(0)
	sh.start("token", "revoke", app.TokenID).exits(0, "is revoked")
	sh.with("SC_APP_TOKEN="+app.Token).start("skills").exits(1, "UNAUTHENTICATED")
	sh.start("token", "revoke", app.TokenID).exits(0, "No token has the id")

	code := strings.Fields(sh.start("token", "create", "fleet", "--role", "activation", "--nodes", "ocr-*", "--expires", "1h").exits(0).stdout.String())
	fleet := sh.with("SC_ACTIVATION_CODE=" + code[3])
	fleet.start("node", "--sys-id", "img", "--port", "1").exits(1, "FORBIDDEN")
	node := fleet.start("node", "--sys-id", "ocr", "--port", "1")
	node.prints("is live")
	sh.start("token", "revoke", code[1], "--cascade").exits(0)
	sh.start("status").exits(0, "0 live")

	for _, args := range []string{"", "mint", "create", "create a --role root", "create a --skills=", "create a --expires 0", "create a --expires soon", "create a --rate NaN"} {
		sh.start(strings.Fields("token "+args)...).exits(2, "--help")
	}
}

func TestConfigKeepsDigitsAndComparesRevs(t *testing.T) {
	t.Parallel()
	const big = "123456789012345678901234567890"
	sh := newShell(t).at(replicatest.Start(t, 1))
	sh.start("config", "set", "global", "quota", `{"n": `+big+`}`, "--if-rev", "0").exits(0, "global/quota is at rev")
	sh.start("config", "set", "global", "quota", "1", "--if-rev", "0").exits(1, "REV_CONFLICT")
	sh.start("config", "set", "global", "quota", "--vfs-path", "/etc/quota").exits(0)
	sh.start("config", "get", "global", "quota", "--json").exits(0, big, "/etc/quota")
	rev := sh.start("config", "get", "global", "quota").exits(0, big, "/etc/quota").prints(`Rev +(\d+)`)

	sh.start("config", "set", "type:ocr", "model", "large").exits(2, "is not JSON", "--string")
	sh.start("config", "set", "type:ocr", "model", "null").exits(2, "config delete")
	sh.start("config", "set", "type:ocr", "model").exits(2, "give a VALUE")
	sh.start("config", "set", "ocr", "model", "1").exits(1, "is not a config scope")
	sh.start("config", "set", "type:ocr", "model", "--string", "a\u009b\u202eb").exits(0)
	for _, args := range []string{"config get type:ocr model", "config list type:ocr", "watch --once", "watch --once --json"} {
		sh.start(strings.Fields(args)...).exits(0, `"a\u009b\u202eb"`)
	}

	sh.start("config", "delete", "global", "quota", "--if-rev", "0").exits(1, "REV_CONFLICT")
	sh.start("config", "delete", "global", "quota", "--if-rev", rev).exits(0, "is deleted")
	if left := decoded[protocol.Page[protocol.ConfigEntry]](sh.start("config", "list", "--json")).Items; len(left) != 1 || left[0].Key != "model" {
		t.Errorf("the config is %+v", left)
	}
}

func TestWatchFollowsThroughARestartAndResumes(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 1, func(cfg *replica.Config) { cfg.NodeTTL, cfg.MaxTombstones = time.Hour, 1 })
	sh := newShell(t).at(c)
	startStudio(t, c, 1, "1.0.0")
	sh.start("watch", "--kinds", "nodes").exits(1, "INVALID_FIELD")
	watch := sh.start("watch", "--kinds", "node,config")
	watch.prints(`NODE +studio-1 +ACTIVE skills=1`)
	c.Restart(0)
	sh.start("config", "set", "global", "a", "1").exits(0)
	watch.prints(`CONFIG global/a +1`)
	if strings.Contains(watch.terminate().stdout.String(), "SKILL") {
		t.Errorf("it printed another kind:\n%s", &watch.stdout)
	}
	cursor := regexp.MustCompile(`--cursor (\S+)`).FindStringSubmatch(watch.stderr.String())[1]

	sh.start("promote", "scan", "1").exits(0)
	sh.start("config", "delete", "global", "a").exits(0)
	resumed := sh.start("watch", "--cursor", cursor, "--json", "--once")
	if got := decoded[protocol.Change](resumed); got.ID != "global/a" || !got.Deleted || strings.Count(resumed.stdout.String(), "\n") != 1 {
		t.Errorf("it resumed with %s", &resumed.stdout)
	}

	sh.start("config", "set", "global", "b", "1").exits(0)
	sh.start("config", "delete", "global", "b").exits(0)
	replicatest.Eventually(t, "the cursor to expire", func() bool {
		resumed = sh.start("watch", "--cursor", cursor, "--once")
		<-resumed.exited
		return !resumed.cmd.ProcessState.Success()
	})
	resumed.exits(1, "CURSOR_EXPIRED", "without --cursor")
}
