package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func (c *center) startMirror(link http.RoundTripper, cfg client.MirrorConfig) (_ *client.Mirror, stop func()) {
	c.t.Helper()
	cl := connect(c.t, client.Config{AppToken: c.Credentials.AppToken, HTTPClient: &http.Client{Transport: link}}, c.URLs()...)
	ctx, cancel := context.WithCancel(c.t.Context())
	cfg.Logger = slog.New(slog.NewTextHandler(c.t.Output(), nil))
	m, err := client.StartMirror(ctx, cl, cfg)
	stop = func() { cancel(); must(c.t, m.Wait()) }
	must(c.t, err)
	c.t.Cleanup(stop)
	return m, stop
}

// reached is the mirror's view once it has every write so far.
func (c *center) reached(m *client.Mirror) *client.View {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	v, err := m.Reach(ctx, c.rev())
	must(c.t, err)
	return v
}

// populate enrols five nodes of different weights, labels and versions, with a scene and a roster.
func (c *center) populate() {
	read := []protocol.Capability{{CapabilityID: "read"}}
	var session client.Option
	for i, version := range []string{"1.0.0", "1.1.0", "1.1.0", "2.0.0", "2.0.0"} {
		session = client.Bearer(c.enrol(i, protocol.NodeSettings{Weight: new(50 + 100*i), Labels: map[string]string{"zone": fmt.Sprint(i % 2)}}))
		send(c, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: fmt.Sprint("studio-", i), Skills: []protocol.Declaration{
			{SkillID: "scan", Version: version, Instructions: new("Scan."), Capabilities: read},
			{SkillID: "skim", Version: "1.0.0", Capabilities: read, Deprecation: &protocol.Deprecation{Message: "scan instead"}},
		}[:1+i%2]}, session)
	}
	bindings := []protocol.CapabilityBinding{{CapabilityID: "read", SkillID: "skim", Priority: 1}, {CapabilityID: "read", SkillID: "scan", Version: "2", Priority: 2}}
	send(c, protocol.RouteReportScenes, protocol.SceneReport{NodeID: "studio-4", Scenes: []protocol.SceneInfo{{SceneID: "intake", CapabilityBindings: bindings}}}, session)
	agents := []protocol.AgentInfo{{AgentID: "ann", NodeID: "studio-1"}, {AgentID: "bob", Enabled: new(false)}}
	send(c, protocol.RouteReportRoster, protocol.RosterReport{NodeID: "studio-4", Agents: agents}, session)
}

func TestAMirrorResolvesAsTheServerDidWithAllReplicasStopped(t *testing.T) {
	c := startCenter(t, 3, lasting)
	m, _ := c.startMirror(&http.Transport{}, client.MirrorConfig{PageSize: 3})
	c.populate()
	_, err := c.admin.EditNode(t.Context(), protocol.UpdateNodeRequest{NodeID: "studio-2", Draining: new(true)})
	must(t, err)
	_, err = c.admin.SetPolicy(t.Context(), protocol.PolicyRequest{SkillID: "planned", DefaultVersion: new("1")})
	must(t, err)
	at := client.MinRev(c.reached(m).Rev())

	outcome := func(found protocol.Resolution, err error) string {
		refusal, _ := errors.AsType[*protocol.Error](err)
		return jsonOf(t, found) + jsonOf(t, refusal)
	}
	var requests []protocol.ResolveRequest
	var want []string
	chosen := map[string]bool{}
	for _, req := range []protocol.ResolveRequest{
		{SkillID: "scan"}, {SkillID: "scan", Version: "2"}, {SkillID: "scan", Version: "3"}, {SkillID: "scan", Version: "latest"},
		{SkillID: "skim"}, {SkillID: "scan", Labels: map[string]string{"zone": "0"}}, {SkillID: "planned"}, {},
		{CapabilityID: "read"}, {CapabilityID: "write"}, {CapabilityID: "read", SceneID: "intake"}, {SkillID: "scan", SceneID: "intake"},
		{CapabilityID: "read", SceneID: "intake", Exclude: []string{"studio-3", "studio-4"}}, {SkillID: "scan", SceneID: "none"},
		{AgentID: "ann"}, {AgentID: "bob"}, {AgentID: "eve"},
	} {
		for key := range 16 {
			req.AffinityKey, req.Explain = fmt.Sprint("user", key), key%2 == 0
			found, err := c.admin.Resolve(t.Context(), req, at)
			requests, want, chosen[found.NodeID] = append(requests, req), append(want, outcome(found, err)), true
		}
	}
	if !chosen["studio-0"] || !chosen["studio-1"] || !chosen["studio-3"] || !chosen["studio-4"] {
		t.Fatalf("the server chose only among %v", chosen)
	}

	leader := c.Leader()
	for i := range c.Replicas {
		c.Stop((leader + 1 + i) % len(c.Replicas))
	}
	for i, req := range requests {
		if got := outcome(m.Resolve(req)); got != want[i] {
			t.Fatalf("for %+v the mirror gave\n%s\nand the server\n%s", req, got, want[i])
		}
	}
	heavier := 0
	for range 2000 {
		found, err := m.Resolve(protocol.ResolveRequest{SkillID: "scan"})
		if must(t, err); found.NodeID == "studio-1" {
			heavier++
		}
	}
	if heavier < 1300 || heavier > 1700 {
		t.Errorf("the node with three quarters of the weight got %d of 2000 calls", heavier)
	}
}

func TestAViewFindsARecordByItsID(t *testing.T) {
	c := startCenter(t, 1, lasting)
	m, _ := c.startMirror(&http.Transport{}, client.MirrorConfig{})
	c.populate()
	v := c.reached(m)
	if n, found := v.Node("studio-1"); !found || n.NodeID != "studio-1" {
		t.Errorf("the node is %+v", n)
	}
	if s, found := v.Scene("intake"); !found || s.SceneID != "intake" {
		t.Errorf("the scene is %+v", s)
	}
	if a, found := v.Agent("ann"); !found || a.AgentID != "ann" {
		t.Errorf("the agent is %+v", a)
	}
	if kb, found := v.KB("intake"); found {
		t.Errorf("a scene's id found the knowledge base %+v", kb)
	}
}

func TestAMirrorForgetsWhatTheCenterWithdrew(t *testing.T) {
	c := startCenter(t, 1, lasting)
	cfg := c.config("scan")
	cfg.Skills[0].Capabilities = []protocol.Capability{{CapabilityID: "read"}}
	n, _ := c.startNode(&wire{}, cfg)
	m, _ := c.startMirror(&http.Transport{}, client.MirrorConfig{})
	before := m.View()
	cfg.Skills[0].Capabilities = []protocol.Capability{}
	must(t, n.SetSkills(t.Context(), cfg.Skills))
	must(t, n.SetSkills(t.Context(), nil))
	after := c.reached(m)
	for reason, req := range map[protocol.Reason]protocol.ResolveRequest{protocol.NoProvider: {SkillID: "scan"}, protocol.NotFound: {CapabilityID: "read"}} {
		if _, err := after.Resolve(req); protocol.ReasonOf(err) != reason {
			t.Errorf("%+v gave %v", req, err)
		}
		if found, err := before.Resolve(req); found.NodeID != n.ID() {
			t.Errorf("the earlier view changed: %+v gave %v", req, err)
		}
	}
}

func TestAMirrorShowsNoHalfBuiltStateAfterItsCursorExpires(t *testing.T) {
	c := startCenter(t, 1, lasting)
	for _, key := range []string{"a", "b", "c", "d"} {
		c.setConfig(key, "1")
	}
	var cut atomic.Bool
	var mirror atomic.Pointer[client.Mirror]
	var walks atomic.Int64
	w := &wire{before: func(_ string, r *http.Request) error {
		if r.URL.Query().Get("cursor") == "" {
			walks.Add(1)
		}
		if m := mirror.Load(); m != nil {
			if got := slices.Collect(m.View().ConfigEntries()); len(got) != 4 && (len(got) != 3 || got[0].Key != "b") {
				t.Errorf("between two pages the mirror showed %+v", got)
			}
		}
		return nil
	}, after: func(_ string, body []byte) ([]byte, error) {
		if cut.Load() {
			return nil, errors.New("the link is cut")
		}
		return body, nil
	}}
	m, _ := c.startMirror(w, client.MirrorConfig{PageSize: 1})
	mirror.Store(m)
	cut.Store(true)
	c.deleteConfig("a")
	c.loseTombstones()
	cut.Store(false)
	if _, found := c.reached(m).ConfigEntry("global", "a"); found || walks.Load() != 2 {
		t.Errorf("after %d walks, the deleted entry is held: %v", walks.Load(), found)
	}
}

func TestAMirrorWaitsForARevOrAChangeOfItsKinds(t *testing.T) {
	c := startCenter(t, 1, lasting)
	polls := make(chan struct{}, 1)
	m, stop := c.startMirror(&wire{before: func(_ string, r *http.Request) error {
		if r.URL.Query().Has("waitMs") && len(polls) == 0 {
			polls <- struct{}{}
		}
		return nil
	}}, client.MirrorConfig{Kinds: []protocol.Kind{"config"}})
	first := m.View()
	<-polls
	c.startNode(&wire{}, c.config("scan"))

	hurried, cancel := context.WithTimeout(t.Context(), 8*time.Second) // less than a long poll
	defer cancel()
	v, err := m.Reach(hurried, c.rev())
	if must(t, err); len(slices.Collect(v.Nodes())) != 0 || v.Rev() <= first.Rev() {
		t.Errorf("a mirror of config is at %d with %v", v.Rev(), heldBy(t, v))
	}
	if _, err := v.Resolve(protocol.ResolveRequest{SkillID: "scan"}); err == nil || protocol.ReasonOf(err) != "" {
		t.Errorf("a resolve without the nodes gave %v", err)
	}
	cancel()
	if _, err := m.Next(hurried, first); !errors.Is(err, context.Canceled) {
		t.Errorf("a change of another kind ended Next with %v", err)
	}
	c.setConfig("big", "123456789012345678901234567890")
	v, err = m.Next(t.Context(), first)
	must(t, err)
	if e, _ := v.ConfigEntry("global", "big"); string(e.Value) != "123456789012345678901234567890" {
		t.Errorf("the next view has %+v", e)
	}
	stop()
	if _, err := m.Next(t.Context(), v); !errors.Is(err, client.ErrMirrorStopped) {
		t.Errorf("waiting on a stopped mirror gave %v", err)
	}
}

func TestAMirrorFollowsACenterThatLostAllItsData(t *testing.T) {
	var old replica.Config
	c := startCenter(t, 1, func(cfg *replica.Config) { old = *cfg })
	for i := range 10 {
		c.setConfig("old", fmt.Sprint(i))
	}
	m, _ := c.startMirror(&http.Transport{}, client.MirrorConfig{})
	c.Stop(0)
	replicatest.Start(t, 1, func(cfg *replica.Config) { cfg.Secret, cfg.HTTPAddr = old.Secret, c.Replicas[0].HTTPAddr() })
	c.setConfig("new", "1")
	replicatest.Eventually(t, "only the new center's entry", func() bool {
		got := slices.Collect(m.View().ConfigEntries())
		return len(got) == 1 && got[0].Key == "new"
	})
}

func TestAMirrorStopsWhenItsTokenIsRevoked(t *testing.T) {
	c := startCenter(t, 1)
	minted, err := c.admin.CreateToken(t.Context(), protocol.TokenRequest{Name: "mirror", Role: protocol.RoleApp})
	must(t, err)
	cl := connect(t, client.Config{AppToken: minted.Token}, c.URLs()...)
	m, err := client.StartMirror(t.Context(), cl, client.MirrorConfig{})
	must(t, err)
	_, err = c.admin.RevokeToken(t.Context(), protocol.RevokeTokenRequest{TokenID: minted.TokenID})
	must(t, err)
	if _, err := m.Reach(t.Context(), c.rev()+1); !errors.Is(err, client.ErrMirrorStopped) || protocol.ReasonOf(m.Wait()) != protocol.Unauthenticated {
		t.Errorf("the wait gave %v", err)
	}
	if _, err := client.StartMirror(t.Context(), cl, client.MirrorConfig{}); protocol.ReasonOf(err) != protocol.Unauthenticated {
		t.Errorf("a new mirror gave %v", err)
	}
}
