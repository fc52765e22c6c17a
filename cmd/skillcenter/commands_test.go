package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestASidecarsSkillsCanBeListedAndResolved(t *testing.T) {
	t.Parallel()
	sh := newShell(t).at(replicatest.Start(t, 1))
	sh.write("skills/scan.yaml", "skillId: ocr.scan\nversion: 1.10\ndescription: Reads images\ncapabilities: [{capabilityId: read}]\ncolour: red\n")
	sh.write("crop.json", `[{"skillId": "img.crop", "version": "2.0.0", "deprecation": {"message": "use img.cut"}}]`)
	node := sh.start("node", "--sys-id", "ocr", "--port", "9001", "--instance", "a", "--endpoint", "http://ocr.example:9001",
		"--label", "zone=eu,west", "--weight", "7", "--skills", "skills", "crop.json")
	if node.prints("ocr-9001~a is live"); !strings.Contains(node.stderr.String(), "scan.yaml: line 1: unknown field colour") {
		t.Errorf("no warning in %q", &node.stderr)
	}

	sh.start("status").exits(0, "sc1", "leader", "1 live", "2 in the catalog")
	sh.start("nodes").exits(0, "ocr-9001~a", "ACTIVE", "zone=eu,west")
	sh.start("resolve", "ocr.scan@^1.10", "--label", "zone=eu,west", "--strong").exits(0, "http://ocr.example:9001", "ocr.scan@1.10.0")
	if got := decoded[protocol.Page[protocol.Node]](sh.start("nodes", "--json", "--status", "active")); len(got.Items) != 1 || got.Items[0].Weight != 7 {
		t.Errorf("nodes: %+v", got)
	}
	if got := sh.start("skills", "images").exits(0, "ocr.scan", "1.10.0").stdout.String(); strings.Contains(got, "img.crop") {
		t.Errorf("the search gave %s", got)
	}
	sh.start("skills", "--live=false", "--json").exits(0, `"items": []`)
	if got := decoded[protocol.Resolution](sh.start("resolve", "--capability", "read", "--json")); got.SkillID != "ocr.scan" {
		t.Errorf("by capability: %+v", got)
	}
	if p := sh.start("resolve", "img.crop").exits(0); !strings.Contains(p.stderr.String(), "use img.cut") {
		t.Errorf("no warning in %q", &p.stderr)
	}
	sh.start("resolve", "nothing").exits(1, "NOT_FOUND")
	sh.start("resolve", "ocr.scan@latest").exits(1, "INVALID_FIELD", "\nhint: use a form like")
	node.terminate()
	sh.start("resolve", "ocr.scan").exits(1, "NO_PROVIDER", "excluded ocr-9001~a: OFFLINE")
}

func TestASidecarFollowsItsCheckAndCanTakeOver(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer service.Close()
	sh := newShell(t).at(replicatest.Start(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = 2 * time.Second }))
	nodesAre := func(want ...protocol.NodeStatus) {
		t.Helper()
		replicatest.Eventually(t, "the nodes' statuses", func() bool {
			got := decoded[protocol.Page[protocol.Node]](sh.start("nodes", "--json")).Items
			return len(got) == len(want) && (len(got) == 0 || got[0].Status == want[0])
		})
	}
	first := sh.start("node", "--sys-id", "ocr", "--port", "0", "--check", service.URL)
	first.prints("is live")
	down.Store(true)
	nodesAre(protocol.Offline)
	down.Store(false)
	nodesAre(protocol.Online)

	second := sh.start("node", "--sys-id", "ocr", "--port", "0", "--takeover", "--ephemeral")
	second.prints("is live")
	first.terminate()
	if n := decoded[protocol.Page[protocol.Node]](sh.start("nodes", "--json")).Items[0]; !n.Ephemeral || !n.Status.Live() {
		t.Errorf("the displaced sidecar's exit left %+v", n)
	}
	second.terminate()
	nodesAre()
}

func TestUsersTextNeverSteersTheTerminal(t *testing.T) {
	t.Parallel()
	const text = "a\x1b[2J\u009b\u202e\x7f\r\n\tb"
	sh := newShell(t).at(replicatest.Start(t, 1))
	skill, err := protocol.Marshal(protocol.Declaration{SkillID: "s", Version: "1", Name: new(text), Deprecation: &protocol.Deprecation{Message: text}})
	must(t, err)
	sh.write("s.json", string(skill))
	sh.start("node", "--sys-id", "n", "--port", "1", "--label", text+"="+text, "--skills", "s.json").prints("is live")
	listed := sh.start("skills", "--json")
	if got := decoded[protocol.Page[protocol.SkillEntry]](listed).Items[0].Name; got != text {
		t.Errorf("--json changed the text to %q", got)
	}
	for _, p := range []*process{
		listed, sh.start("skills").exits(0, `a\x1b[2J`), sh.start("nodes").exits(0), sh.start("resolve", "s").exits(0),
		sh.start("resolve", text).exits(1), sh.start("nodes", "--"+text).exits(2), sh.start(text).exits(2),
		sh.start("node", "--sys-id", "n", "--port", "2", "--skills", text).exits(1),
	} {
		if all := p.stdout.String() + p.stderr.String(); strings.ContainsAny(all, "\x1b\u009b\u202e\x7f\r\t") {
			t.Errorf("%q printed %q", p.cmd.Args[1:], all)
		}
	}
}

func TestFailuresExit1AndWrongUsageExits2(t *testing.T) {
	t.Parallel()
	cluster := replicatest.Start(t, 1)
	bare := newShell(t).with("SC_ADDR=" + cluster.URLs()[0])
	sh := bare.at(cluster)
	for _, args := range []string{
		"statsu", "status extra", "nodes --nope", "resolve", "resolve @1", "resolve a --label x", "status --addr ftp://x",
		"node", "node --sys-id a", "node --sys-id a --port 1 --weight 0", "node --sys-id a --port 1 stray",
		"node --sys-id a --port 1 --check nowhere", "completion", "completion dos",
	} {
		sh.start(strings.Fields(args)...).exits(2, "--help")
	}
	bare.start("status").exits(1, "no cluster secret", "hint: set SC_ADMIN_TOKEN")
	bare.start("env").exits(1, "no cluster secret")
	bare.with("SC_SECRET="+secret).start("skills").exits(1, "UNAUTHENTICATED", "hint: check that SC_APP_TOKEN")
	bare.with("SC_SECRET="+secret).start("node", "--sys-id", "a", "--port", "1").exits(1, "activate")
	bare.with("SC_ADMIN_TOKEN=" + cluster.Credentials.AdminToken).start("skills").exits(0)
	sh.write("bad.yaml", "name: no id")
	sh.start("node", "--sys-id", "a", "--port", "1", "--skills", "bad.yaml").exits(1, "bad.yaml: line 1: not a known format")
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	sh.start("status", "--addr", other.URL).exits(1, "not skillcenter's", "hint: name a running replica")
}

func TestEnvIsSafeToEval(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh to evaluate the output")
	}
	const token = `it's $(echo no) "so" \ ` + "`echo no`;x"
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	sh := newShell(t).with("SC_ADDR="+down.URL, "SC_PUBLIC_ADDR=http://a.example:1, b.example:2", "SC_APP_TOKEN="+token, "SC_DATA_DIR=data")
	sh.write("data/secret", "\uFEFF"+secret+"\r\n")
	p := sh.start("env").exits(0, "export SC_MQTT_URLS=''\n")
	if !strings.Contains(p.stderr.String(), "SC_MQTT_URLS is empty") {
		t.Errorf("no warning in %q", &p.stderr)
	}
	exports := p.stdout.String()
	got, err := exec.CommandContext(t.Context(), "sh", "-c", `eval "$1"; printf '%s|' "$SC_ADDR" "$SC_APP_TOKEN" "$SC_ADMIN_TOKEN"`, "sh", exports).Output()
	if want := "http://a.example:1,http://b.example:2|" + token + "|" + protocol.Secret(secret).Credentials().AdminToken + "|"; string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	if got := decoded[map[string]string](sh.start("env", "--json", "--addr", down.Listener.Addr().String())); got["SC_ADDR"] != down.URL {
		t.Errorf("--addr gave %v", got["SC_ADDR"])
	}
	sh.with("SC_ADMIN_TOKEN=a\x1bb").start("env").exits(2, "SC_ADMIN_TOKEN")
}

func TestEnvNamesTheBrokersAndStatusCountsWhatWaitsThere(t *testing.T) {
	t.Parallel()
	cluster := replicatest.Start(t, 1)
	sh := newShell(t).at(cluster)
	env := decoded[map[string]string](sh.with("SC_PUBLIC_ADDR=http://127.0.0.1:1").start("env", "--json"))
	if env["SC_MQTT_URLS"] != cluster.Replicas[0].MQTTURL() {
		t.Fatalf("SC_MQTT_URLS is %q", env["SC_MQTT_URLS"])
	}
	sh.start("node", "--sys-id", "ocr", "--port", "1").prints("is live")
	c, err := client.New(client.Config{Addrs: cluster.URLs(), Brokers: []string{env["SC_MQTT_URLS"]}, AppToken: env["SC_APP_TOKEN"]})
	must(t, err)
	defer c.Close()
	for range 2 {
		must(t, c.Send(t.Context(), "ocr-1", protocol.Message{}))
	}
	sh.start("status").exits(0, "2 waiting in 1 inboxes; 0 dead letters")
}

func TestVersionHelpAndCompletion(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.start("version").exits(0, "protocol 1")
	sh.start("version", "--json").exits(0, `"protocol": "1"`)
	sh.start("completion", "bash").exits(0, "__start_skillcenter")
	sh.start("serve", "--help").exits(0, "for MQTT clients", "(default 1GiB)")
	sh.start().exits(0, "resolve")
}

func leftNothing(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("the demo left %v, %v", left, err)
	}
}

func TestDemoOnceTellsItsStoryAndCleansUp(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	out := sh.start("demo", "--once").exits(0).stdout.String()
	story := regexp.MustCompile(`(?s)count-9001 registered.*(sc\d) resolved text.count.*(sc\d) is stopped.*(sc\d) resolved text.count.*(sc\d) is back`).FindStringSubmatch(out)
	if story == nil || story[1] == story[2] || story[3] == story[2] || story[4] != story[2] {
		t.Errorf("the demo printed:\n%s", out)
	}
	if !regexp.MustCompile(`(?s)ran text.count.*"words":6.* is stopped.*ran text.count.*"words":6.* is back`).MatchString(out) {
		t.Errorf("no call was made before and after the leader stopped:\n%s", out)
	}
	if way := regexp.MustCompile(`(?s)(sc\d) queued "(.*?)".*got "(.*?)" from (sc\d)`).FindStringSubmatch(out); way == nil || way[1] == way[4] || way[2] != way[3] {
		t.Errorf("no message passed between replicas:\n%s", out)
	}
	leftNothing(t, sh.dir)
}

func TestDemoKeepsServingThoughItsPortIsTaken(t *testing.T) {
	t.Parallel()
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	sh := newShell(t)
	demo := sh.start("demo", "--http", taken.Listener.Addr().String())
	demo.prints("Ctrl-C")
	demo.prints(`SC_MQTT_URLS='(mqtt://127.0.0.1:\d+,?){3}'`)
	user := sh.with("SC_ADDR="+demo.prints(`SC_ADDR='(.*)'`), "SC_ADMIN_TOKEN="+demo.prints(`SC_ADMIN_TOKEN='(.*)'`))
	user.start("resolve", "text.count", "--label", "zone=eu", "--explain").exits(0, "count-9001", "count-9002 LABELS")
	user.start("status").exits(0, "sc1", "sc2", "sc3", "5 live")
	jar, _ := cookiejar.New(nil)
	link := demo.prints(`(http://\S+/console/sign-in\S+)`)
	replicatest.Eventually(t, "the console to count the demo's own traffic", func() bool {
		resp, err := (&http.Client{Jar: jar}).Get(link)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		page, _ := io.ReadAll(resp.Body)
		link, _, _ = strings.Cut(link, "/console")
		link += "/console/deprecated"
		return strings.Contains(string(page), "text.length")
	})
	user.start("test", "text.count").exits(0, "ok    saved     Only the long words", "ok    invalid   text above maxLength", " 0 failed")
	user.start("test", "temperature.convert").exits(0, "ok    saved     Boiling water", " 0 failed")
	user.start("test", "text.slug").exits(0, "ok    boundary  title at maxLength", " 0 failed")
	demo.terminate()
	leftNothing(t, sh.dir)
}
