package client_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them can run at once than there are cores.
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	m.Run()
}

// center is a real cluster, and a view of it through strong reads.
type center struct {
	*replicatest.Cluster
	t     *testing.T
	admin *client.Client
}

func startCenter(t *testing.T, n int, tune ...func(*replica.Config)) *center {
	t.Parallel()
	c := replicatest.Start(t, n, append([]func(*replica.Config){func(cfg *replica.Config) { cfg.NodeTTL = 2 * time.Second }}, tune...)...)
	return &center{c, t, connect(t, client.Config{AdminToken: c.Credentials.AdminToken, RetryFor: time.Minute}, c.URLs()...)}
}

func (c *center) node() protocol.Node {
	c.t.Helper()
	n, err := c.admin.Node(c.t.Context(), "ocr-9001", client.Strong())
	if protocol.ReasonOf(err) != protocol.NotFound {
		must(c.t, err)
	}
	return n
}

func (c *center) waitUntilProvides(skillID string) {
	c.t.Helper()
	replicatest.Eventually(c.t, "a live node with "+skillID, func() bool {
		n := c.node()
		return n.Status.Live() && len(n.Skills) == 1 && n.Skills[0].SkillID == skillID
	})
}

func (c *center) config(skillID string) client.NodeConfig {
	cfg := client.NodeConfig{ActivationCode: c.Credentials.ActivationCode, Skills: skills(skillID)}
	cfg.SysID, cfg.Port, cfg.Endpoint = "ocr", new(9001), new("http://ocr.example:9001")
	cfg.Logger = slog.New(slog.NewTextHandler(c.t.Output(), nil))
	return cfg
}

func skills(id string) []protocol.Declaration {
	return []protocol.Declaration{{SkillID: id, Version: "1.0.0", Instructions: new("Do it.")}}
}

// wire is a node's link to the center. It counts the requests, and can tamper with them.
type wire struct {
	http.Transport
	before func(step string, r *http.Request) error
	after  func(step string, body []byte) ([]byte, error)

	mu    sync.Mutex
	steps []string
	token string
}

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	step := path.Base(r.URL.Path)
	if w.before != nil {
		if err := w.before(step, r); err != nil {
			return nil, err
		}
	}
	resp, err := w.Transport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	resp.Body.Close()
	w.mu.Lock()
	if w.steps = append(w.steps, step); step == "heartbeat" {
		w.token = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	w.mu.Unlock()
	if err == nil && w.after != nil {
		body, err = w.after(step, body)
	}
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func (w *wire) seen() (steps []string, token string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.steps), w.token
}

func (w *wire) count(step string) int {
	steps, _ := w.seen()
	return len(slices.DeleteFunc(steps, func(s string) bool { return s != step }))
}

func (w *wire) waitForMore(t *testing.T, n int, step string) {
	t.Helper()
	want := w.count(step) + n
	replicatest.Eventually(t, fmt.Sprintf("%d more of %s", n, step), func() bool { return w.count(step) >= want })
}

// tryNode gives the node only the first replica's address.
func (c *center) tryNode(ctx context.Context, w *wire, cfg client.NodeConfig) (*client.Node, error) {
	cl, err := client.New(client.Config{Addrs: c.URLs()[:1], HTTPClient: &http.Client{Transport: w}})
	if err != nil {
		return nil, err
	}
	return client.StartNode(ctx, cl, cfg)
}

func (c *center) startNode(w *wire, cfg client.NodeConfig) (_ *client.Node, stop func()) {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.t.Context())
	n, err := c.tryNode(ctx, w, cfg)
	stop = func() { cancel(); must(c.t, n.Wait()) }
	must(c.t, err)
	c.t.Cleanup(stop)
	return n, stop
}

func TestANodeRunsTheFiveStepsAndLogsOut(t *testing.T) {
	c, w := startCenter(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Hour }), &wire{}
	cfg := c.config("scan")
	cfg.Load = func() (float64, int) { return math.Inf(1), 4 }
	n, stop := c.startNode(w, cfg)
	if steps, _ := w.seen(); !slices.Equal(slices.Compact(steps), []string{"register", "activate", "login", "heartbeat", "skills"}) {
		t.Errorf("the steps were %v", steps)
	}
	if found, err := c.admin.Resolve(t.Context(), protocol.ResolveRequest{SkillID: "scan"}); err != nil || found.NodeID != n.ID() {
		t.Errorf("resolved to %+v, %v", found, err)
	}
	replicatest.Eventually(t, "the load, cut to its range", func() bool { n := c.node(); return n.Load == 1 && n.ActiveTasks == 4 })
	if stop(); c.node().Status != protocol.Offline {
		t.Errorf("after the logout the node is %s", c.node().Status)
	}
	if err := n.SetSkills(t.Context(), nil); !errors.Is(err, client.ErrNodeStopped) {
		t.Errorf("a late report gave %v", err)
	}
}

func TestANodeStaysLiveWhileItsReplicaIsPausedAndTheLeaderStops(t *testing.T) {
	c := startCenter(t, 3, func(cfg *replica.Config) { cfg.NodeTTL = 4 * time.Second })
	var paused atomic.Bool
	w := &wire{before: func(_ string, r *http.Request) error {
		if paused.Load() && "http://"+r.URL.Host == c.URLs()[0] {
			<-r.Context().Done()
		}
		return context.Cause(r.Context())
	}}
	n, _ := c.startNode(w, c.config("scan"))
	before := c.node()
	paused.Store(true)
	w.waitForMore(t, 2, "heartbeat")
	c.Stop(c.Leader())
	w.waitForMore(t, 4, "heartbeat")
	if after := c.node(); after.Status != protocol.Active || after.Rev != before.Rev {
		t.Errorf("the node changed from %+v to %+v", before, after)
	}
	must(t, n.SetSkills(t.Context(), skills("crop")))
	c.waitUntilProvides("crop")
}

func TestAForgottenNodeJoinsAndReportsItsLatestSkills(t *testing.T) {
	for _, audit := range []bool{false, true} {
		t.Run(fmt.Sprint("audit=", audit), func(t *testing.T) {
			c, w := startCenter(t, 1, func(cfg *replica.Config) { cfg.Audit = audit }), &wire{}
			n, _ := c.startNode(w, c.config("scan"))
			latest := skills("crop")
			must(t, n.SetSkills(t.Context(), latest))
			latest[0].Instructions = new("Do something else.")
			if err := n.SetSkills(t.Context(), latest); protocol.ReasonOf(err) != protocol.VersionConflict {
				t.Fatalf("a changed contract gave %v", err)
			}
			_, token := w.seen()
			gone, err := client.Do(t.Context(), c.admin, protocol.RouteDeleteNode, protocol.NodeRequest{NodeID: n.ID()}, client.Bearer(token))
			if err != nil || !gone.Deleted {
				t.Fatalf("delete: %v, %v", gone, err)
			}
			c.waitUntilProvides("crop")
		})
	}
}

func TestANodeJoinsACenterThatLostAllItsData(t *testing.T) {
	var old replica.Config
	c := startCenter(t, 1, func(cfg *replica.Config) { old = *cfg })
	_, stop := c.startNode(&wire{}, c.config("scan"))
	c.Stop(0)
	replicatest.Start(t, 1, func(cfg *replica.Config) { cfg.Secret, cfg.HTTPAddr = old.Secret, c.Replicas[0].HTTPAddr() })
	c.waitUntilProvides("scan")
	stop()
}

func TestANodeLogsInAgainWhenItsSessionEnds(t *testing.T) {
	c, w := startCenter(t, 1), &wire{}
	c.startNode(w, c.config("scan"))
	_, token := w.seen()
	activated := c.node().ActivatedAt
	_, err := client.Do(t.Context(), c.admin, protocol.RouteLogout, protocol.LogoutRequest{}, client.Bearer(token))
	must(t, err)
	if c.waitUntilProvides("scan"); c.node().ActivatedAt != activated {
		t.Error("the node activated again, though its credential was good")
	}
}

func TestANodeRenewsItsSessionBeforeItExpires(t *testing.T) {
	c := startCenter(t, 1)
	w := &wire{after: func(_ string, body []byte) ([]byte, error) {
		soon := fmt.Appendf(nil, `"expiresAt":%d`, time.Now().Add(time.Second).UnixMilli())
		return regexp.MustCompile(`"expiresAt":\d+`).ReplaceAll(body, soon), nil
	}}
	c.startNode(w, c.config("scan"))
	_, first := w.seen()
	replicatest.Eventually(t, "a heartbeat with a new token", func() bool { _, token := w.seen(); return token != first })
}

func TestALostActivationReplyIsNotMistakenForARival(t *testing.T) {
	c := startCenter(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Hour })
	w := &wire{}
	w.after = func(step string, body []byte) ([]byte, error) {
		if step == "activate" && w.count(step) == 1 {
			return nil, io.ErrUnexpectedEOF
		}
		return body, nil
	}
	cfg := c.config("scan")
	cfg.Endpoint = nil
	c.startNode(w, cfg)
	c.waitUntilProvides("scan")
}

func TestADisplacedNodeStandsByUntilItsSuccessorIsGone(t *testing.T) {
	for name, endpoint := range map[string]string{"by takeover": "http://other.example:9001", "by the same endpoint": ""} {
		t.Run(name, func(t *testing.T) {
			c, old := startCenter(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = 4 * time.Second }), &wire{}
			first, second := c.config("old"), c.config("new")
			first.Takeover = true
			if endpoint != "" {
				second.Endpoint, second.Takeover = &endpoint, true
			}
			c.startNode(old, first)
			activations := old.count("activate")
			_, stopSuccessor := c.startNode(&wire{}, second)
			old.waitForMore(t, 3, "register")
			if n := old.count("activate") - activations; n != 0 {
				t.Fatalf("the displaced node tried to activate %d times", n)
			}
			c.waitUntilProvides("new")
			stopSuccessor()
			c.waitUntilProvides("old")
		})
	}
}

func TestANodeWaitsOutAnIDThatIsInUse(t *testing.T) {
	c, w := startCenter(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Hour }), &wire{}
	_, stopHolder := c.startNode(&wire{}, c.config("old"))
	cfg := c.config("new")
	cfg.Endpoint = new("http://other.example:9001")
	ended := make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		n, err := c.tryNode(ctx, w, cfg)
		if err == nil {
			err = n.Wait()
		}
		ended <- err
	}()
	w.waitForMore(t, 2, "activate")
	c.waitUntilProvides("old")
	stopHolder()
	w.waitForMore(t, 1, "skills")
	c.waitUntilProvides("new")
	cancel()
	if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestAnUnhealthyNodeIsNotLive(t *testing.T) {
	c, w := startCenter(t, 1), &wire{}
	var checks atomic.Int64
	var sick atomic.Bool
	cfg := c.config("scan")
	cfg.Healthy = func(context.Context) error {
		if checks.Add(1) == 2 && w.count("register") > 0 {
			t.Error("the node registered before it was healthy")
		}
		if checks.Load() == 1 || sick.Load() {
			return protocol.Errorf(protocol.Forbidden, "a hook's error is no refusal")
		}
		return nil
	}
	c.startNode(w, cfg)
	sick.Store(true)
	replicatest.Eventually(t, "the node to expire", func() bool { return c.node().Status == protocol.Offline })
	sick.Store(false)
	c.waitUntilProvides("scan")
}

func TestARefusedStartLeavesNoLiveNode(t *testing.T) {
	c := startCenter(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Hour })
	_, stop := c.startNode(&wire{}, c.config("scan"))
	stop()
	for want, spoil := range map[protocol.Reason]func(*client.NodeConfig){
		protocol.MissingField:    func(cfg *client.NodeConfig) { cfg.Port = nil },
		protocol.InvalidField:    func(cfg *client.NodeConfig) { cfg.Skills[0].Version = "latest" },
		protocol.Unauthenticated: func(cfg *client.NodeConfig) { cfg.ActivationCode = "not the activation code" },
		protocol.VersionConflict: func(cfg *client.NodeConfig) { cfg.Skills[0].Instructions = new("Other.") },
	} {
		cfg := c.config("scan")
		spoil(&cfg)
		if _, err := c.tryNode(t.Context(), &wire{}, cfg); protocol.ReasonOf(err) != want || c.node().Status.Live() {
			t.Errorf("want %s: got %v, and the node is %s", want, err, c.node().Status)
		}
	}
}

func TestAWalkGivesEveryItemOnceAndCanBeRepeated(t *testing.T) {
	c := startCenter(t, 1)
	cfg, want := c.config("a"), []string{"a", "b", "c", "d", "e"}
	for _, id := range want[1:] {
		cfg.Skills = append(cfg.Skills, skills(id)...)
	}
	c.startNode(&wire{}, cfg)
	walk := c.admin.Skills(t.Context(), protocol.ListSkillsRequest{Paging: protocol.Paging{PageSize: 2}})
	for range 2 {
		var got []string
		for skill, err := range walk {
			must(t, err)
			got = append(got, skill.SkillID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("walked %v", got)
		}
	}
}
