package api_test

import (
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestVersionIsCheckedBeforeCredentials(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	for _, version := range []string{"", "2", "0", "10", "11.0", "1.", "v1", "2.1", "\xff"} {
		for _, line := range []string{"GET /api/sc/admin/stats", "POST /api/sc/node/register", "GET /api/sc/unknown"} {
			r := admins[0].anonymous().with(protocol.HeaderProtocol, version).send(line, "").fails(protocol.ProtocolMismatch, "")
			if !slices.Equal(r.Error.Details.Supported, []string{"1"}) {
				t.Errorf("%s, want the supported versions", r)
			}
		}
	}
	for _, version := range []string{"1", "1.0", "1.27"} {
		admins[0].with(protocol.HeaderProtocol, version).send("GET /api/sc/admin/stats", "").succeeds()
	}
}

func TestUnknownRoutesAndMethodsGetAnEnvelope(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	for _, line := range []string{
		"GET /", "GET /api/sc/", "GET /gateway/unknown", "GET /api/sc/app/skills/", "GET /api/sc/APP/skills",
		"POST /api/sc/node/hearbeat", "GET /api/sc/app/\xff", "GET /health/",
	} {
		admins[0].send(line, "").fails(protocol.NotFound, "")
	}
	for line, allow := range map[string]string{
		"GET /api/sc/app/resolve":        "POST",
		"OPTIONS /api/sc/app/skills":     "GET",
		"DELETE /api/sc/app/skills/a":    "GET",
		"PUT /api/sc/node/register":      "POST",
		"GET /api/sc/node/a-1~b":         "DELETE, PUT",
		"POST /api/sc/node/ocr-1/skills": "PUT",
		"POST /ready":                    "GET, HEAD",
	} {
		admins[0].send(line, "").fails(protocol.MethodNotAllowed, "").has("Allow", allow)
	}
}

func TestRetiredPathsNameTheirSuccessors(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	for line, successor := range map[string]string{
		"POST /api/sc/nodes/register": "/api/sc/node/",
		"GET /api/sc/skills/a":        "/api/sc/app/skills",
		"POST /api/sc/roster/sync":    "/api/sc/node/{nodeId}/roster",
		"GET /api/sc/kb":              "/api/sc/app/kb",
		"POST /api/sc/scene":          "/api/sc/node/{nodeId}/scene",
		"POST /api/sc/clone":          "/api/sc/app/clone",
	} {
		for _, version := range []string{"1", ""} {
			r := admins[0].with(protocol.HeaderProtocol, version).send(line, "").fails(protocol.NotFound, "")
			if !strings.Contains(r.Error.Hint, successor) {
				t.Errorf("%s, want a hint of %s", r, successor)
			}
		}
	}
}

func TestAReplicaWithoutALeaderIsHealthyButNotReady(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 2)
	probe := func(path string, want int) {
		t.Helper()
		for _, method := range []string{"GET ", "HEAD "} {
			if r := admins[0].anonymous().with(protocol.HeaderProtocol, "").send(method+path, ""); r.code != want {
				t.Errorf("%s, want %d", r, want)
			}
		}
	}
	probe("/ready", http.StatusOK)
	c.Stop(c.Follower())
	c.Stop(0)
	c.Stop(1)
	c.Restart(0)
	probe("/health", http.StatusOK)
	probe("/ready", http.StatusServiceUnavailable)
	admins[0].send("GET /api/sc/app/skills/a", "").fails(protocol.NotReady, "").has("Retry-After", "1")
	admins[0].send("GET /api/sc/admin/cluster", "").succeeds()
}

func TestBodiesAreJSONHoweverTheyAreLabelledOrSaved(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	for _, contentType := range []string{"", "text/plain", "application/x-www-form-urlencoded"} {
		admins[0].with("Content-Type", contentType).send("POST /api/sc/node/register", "\uFEFF{\"sysId\":\"a\",\r\n\"port\":1}\r\n").succeeds()
	}
}

func TestUnknownBodyFieldsAreNamedInWarnings(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	for typo, r := range map[string]*reply{
		"wieght": admins[0].send("POST /api/sc/node/register", `{"sysId":"a","port":1,"wieght":5}`).succeeds(),
		"sysid":  admins[0].send("POST /api/sc/node/register", `{"sysid":"a","port":1}`).fails(protocol.MissingField, "sysId"),
	} {
		if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], typo) {
			t.Errorf("%s, want a warning about %s", r, typo)
		}
	}
	if r := admins[0].send("GET /api/sc/app/skills", "").succeeds(); strings.Contains(r.text, "warnings") || !strings.Contains(r.text, `"items":[]`) {
		t.Errorf("%s, want an empty list and no warnings", r)
	}
}

func TestAdviceIsMirroredInHeaders(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	old := skill("old")
	old.Deprecation = &protocol.Deprecation{Message: "use new\r\nX-Injected: 1", SunsetAt: 4102444800000}
	n := enrol(c, admins, "a", old, skill("new"))
	declare(admins[0], skill("unprovided"))
	app := admins[0].anonymous().with("Authorization", "bearer  "+n.session)
	resolve := func(id string) *reply { return ask(app, protocol.RouteResolve, protocol.ResolveRequest{SkillID: id}) }

	r := resolve("old")
	since := dataOf[protocol.Resolution](r).Deprecation.DeprecatedAt
	r.has("Deprecation", "@"+strconv.FormatInt(since/1000, 10)).has("Sunset", "Fri, 01 Jan 2100 00:00:00 GMT").has("X-Injected", "")
	if since == 0 || len(r.Warnings) != 1 {
		t.Errorf("%s, want a time of deprecation and a warning", r)
	}
	resolve("new").succeeds().has("Deprecation", "").has("Sunset", "").has(protocol.HeaderStale, "")
	resolve("unprovided").fails(protocol.NoProvider, "").has("Retry-After", "1")
	app.anonymous().send("GET /api/sc/app/skills", "").fails(protocol.Unauthenticated, "").has("WWW-Authenticate", "Bearer").has("Retry-After", "")
}

// fileLog returns a logger, and a function that reads what it has written.
func fileLog(t *testing.T, level slog.Level) (*slog.Logger, func() string) {
	f, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return slog.New(slog.NewTextHandler(f, &slog.HandlerOptions{Level: level})), func() string {
		text, err := os.ReadFile(f.Name())
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

func TestRequestIDsAreEchoedIfShortAndPrintable(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	seen := map[string]bool{}
	for id, kept := range map[string]bool{`trace "7"`: true, "": false, strings.Repeat("x", 129): false, "a\tb": false, "é": false} {
		r := admins[0].with(protocol.HeaderRequestID, id).send("GET /api/sc/admin/stats", "").succeeds()
		if (r.RequestID == id) != kept || seen[r.RequestID] {
			t.Errorf("the id %q came back as %q", id, r.RequestID)
		}
		seen[r.RequestID] = true
	}
}

func TestTheLogHasRefusalsButNoSecretsAndSuccessesOnlyAtDebug(t *testing.T) {
	t.Parallel()
	log, logged := fileLog(t, slog.LevelDebug)
	c, admins := start(t, 1, func(cfg *replica.Config) { cfg.Logger = log })
	n := enrol(c, admins, "a")
	admins[0].with(protocol.HeaderRequestID, "good").send("GET /api/sc/admin/stats", "").succeeds()
	admins[0].with(protocol.HeaderRequestID, "bad").send("GET /api/sc/admin/stats?token="+n.session, "").fails(protocol.InvalidField, "token")
	c.Stop(0)
	text := logged()
	for _, want := range []string{"level=DEBUG msg=request requestId=good", "level=INFO msg=request requestId=bad"} {
		if !strings.Contains(text, want) {
			t.Errorf("the log lacks %q:\n%s", want, text)
		}
	}
	for _, secret := range []string{n.session, n.account.Credential, c.Credentials.AdminToken, c.Credentials.ActivationCode} {
		if strings.Contains(text, secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
}

func TestAFloodOfRefusalsDoesNotFillTheLog(t *testing.T) {
	t.Parallel()
	log, logged := fileLog(t, slog.LevelInfo)
	_, admins := start(t, 1, func(cfg *replica.Config) { cfg.Logger = log })
	sent := 0
	replicatest.Eventually(t, "refusals to go unlogged", func() bool {
		for range 100 {
			admins[0].send("GET /unknown", "").fails(protocol.NotFound, "")
			sent++
		}
		return strings.Count(logged(), "msg=request") < sent-50
	})
}

func TestAPanicIsLoggedAndAnsweredWithoutItsTrace(t *testing.T) {
	t.Parallel()
	log, logged := fileLog(t, slog.LevelError)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := api.New(nil, api.Config{Logger: log}) // without a service, every route panics
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()

	r := newCaller(t, "http://"+listener.Addr().String()).send("GET /api/sc/admin/stats", "").fails(protocol.Internal, "")
	if strings.Contains(r.text, ".go") || strings.Contains(r.text, "nil pointer") {
		t.Errorf("%s, which shows the cause", r)
	}
	replicatest.Eventually(t, "the cause to be logged", func() bool {
		return strings.Contains(logged(), r.RequestID) && strings.Contains(logged(), "nil pointer")
	})
	server.Shutdown(t.Context())
	if err := <-served; err != nil {
		t.Error(err)
	}
}
