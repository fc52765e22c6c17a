package service_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func beat(n node) protocol.NodeStatus {
	n.t.Helper()
	return do(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}).Status
}

func TestStatusMachine(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	activation := c.activation(fields("ocr"))
	equal(t, "after register", c.getNode("ocr-1").Status, protocol.Registered)
	n := c.activate(activation)
	equal(t, "after activate", c.getNode(n.id).Status, protocol.Active)
	n.report(skill("scan", "1"))
	equal(t, "a heartbeat of an active node", beat(n), protocol.Active)

	spare := c.login(n.account)
	n.logout()
	equal(t, "after logout", c.getNode(n.id).Status, protocol.Offline)
	refused(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, protocol.Unauthenticated)
	refused(c.app, protocol.RouteResolve, protocol.ResolveRequest{SkillID: "scan"}, protocol.NoProvider)

	equal(t, "a heartbeat of an offline node", beat(spare), protocol.Online)
	equal(t, "the node resolved", do(c.app, protocol.RouteResolve, protocol.ResolveRequest{SkillID: "scan"}).NodeID, n.id)
	c.activate(activation)
	equal(t, "after activating again", c.getNode(n.id).Status, protocol.Active)
	refused(spare.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, protocol.Unauthenticated)
	refused(c.nobody(0), protocol.RouteLogin, n.account, protocol.Unauthenticated)
}

func TestSilentNodeGoesOfflineAndKeepsItsRowsAndSession(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Second })
	n := c.node("ocr", skill("scan", "1"))
	replicatest.Eventually(t, "expiry", func() bool { return c.getNode(n.id).Status == protocol.Offline })
	ack := do(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{Load: new(0.5), ActiveTasks: new(3)})
	equal(t, "the reply", ack, protocol.HeartbeatAck{Status: protocol.Online, NextHeartbeatMs: 333})
	if got := c.getNode(n.id); len(got.Skills) != 1 || got.Load != 0.5 || got.ActiveTasks != 3 || got.LastHeartbeatAt == 0 {
		t.Errorf("the node is %s", text(t, got))
	}
}

func TestRegisterCannotHijackANode(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	honest, forged := fields("ocr"), fields("ocr")
	honest.Endpoint, forged.Endpoint, forged.Name = new("http://honest"), new("http://forged"), new("forged")
	activation := c.activation(honest)
	hijack := c.activation(forged)
	c.activate(activation)
	if n := c.getNode("ocr-1"); n.Endpoint != "http://honest" || n.Name != "" {
		t.Errorf("activation applied fields that were not in its reference: %s", text(t, n))
	}

	before := c.hash().Hash
	equal(t, "the status that register gives", do(c.nobody(0), protocol.RouteRegister, forged).Status, protocol.Active)
	inUse := refused(c.nobody(0), protocol.RouteActivate, hijack, protocol.NodeIDInUse)
	if !inUse.Retry.Retryable || !strings.Contains(inUse.Hint, "instance") {
		t.Errorf("the refusal is %s", text(t, inUse))
	}
	hijack.Takeover, hijack.ActivationCode = true, c.Credentials.AppToken
	refused(c.nobody(0), protocol.RouteActivate, hijack, protocol.Unauthenticated)
	tampered := activation
	tampered.AccountRef = activation.AccountRef[:len(activation.AccountRef)-8] + "AAAAAAAA"
	equal(t, "the field", refused(c.nobody(0), protocol.RouteActivate, tampered, protocol.InvalidField).Field, "accountRef")
	equal(t, "the state", c.hash().Hash, before)

	c.activate(c.activation(honest)) // a restart on the same endpoint
	hijack.ActivationCode = c.Credentials.ActivationCode
	c.activate(hijack)
	equal(t, "the endpoint after a takeover", c.getNode("ocr-1").Endpoint, "http://forged")
}

func TestCopiesWithoutAnEndpointNeedAnInstance(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.node("pod")
	second := fields("pod")
	refused(c.nobody(0), protocol.RouteActivate, c.activation(second), protocol.NodeIDInUse)
	second.Instance, second.NodeID = "b", "pod-1"
	equal(t, "the field", refused(c.nobody(0), protocol.RouteRegister, second, protocol.InvalidField).Field, "nodeId")
	second.NodeID = "pod-1~b"
	activated := do(c.nobody(0), protocol.RouteActivate, c.activation(second))
	equal(t, "the bootstrap", activated.Bootstrap, protocol.Bootstrap{
		Protocol: "1", HeartbeatIntervalMs: 1_200_000, TTLMs: 3_600_000, ReplicaURLs: c.URLs(),
		Paths: protocol.Paths{
			Heartbeat: "/api/sc/node/heartbeat", Skills: "/api/sc/node/pod-1~b/skills", KB: "/api/sc/node/pod-1~b/kb",
			Scene: "/api/sc/node/pod-1~b/scene", Roster: "/api/sc/node/pod-1~b/roster", Summary: "/api/sc/node/pod-1~b/summary",
		},
		MQTT: protocol.MQTT{
			URLs:  []string{c.Replicas[0].MQTTURL()},
			Inbox: "ooder/node/pod-1~b/inbox", Calls: "ooder/node/pod-1~b/calls", Results: "ooder/node/pod-1~b/results",
		},
	})
}

func TestRegisterRefusesWhatActivateCouldNotCarry(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	req := fields("big")
	label := func(letter string) {
		req.Labels = map[string]string{}
		for i := range 32 {
			req.Labels[strconv.Itoa(i)] = strings.Repeat(letter, 256)
		}
	}
	label("語")
	refused(c.nobody(0), protocol.RouteRegister, req, protocol.TooLarge)
	label("x")
	equal(t, "the labels", c.getNode(c.activate(c.activation(req)).id).Labels, req.Labels)
}

func TestBadCredentialsNeverReachTheLog(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	a, b := c.node("a"), c.node("b")
	before := c.hash()
	for _, credential := range []string{"wrong", b.account.Credential, a.session, a.account.Credential[1:]} {
		refused(c.nobody(0), protocol.RouteLogin, protocol.Account{AccountID: a.id, Credential: credential}, protocol.Unauthenticated)
	}
	for i := range a.session {
		mistyped := a.session[:i] + map[bool]string{true: "B", false: "A"}[a.session[i] == 'A'] + a.session[i+1:]
		refused(c.bearer(0, mistyped), protocol.RouteLogout, protocol.LogoutRequest{}, protocol.Unauthenticated)
	}
	refused(c.bearer(0, a.account.Credential), protocol.RouteLogout, protocol.LogoutRequest{}, protocol.Unauthenticated)
	equal(t, "the state", c.hash(), before)
}

func TestSessionActsOnlyOnItsOwnNode(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	a, b := c.node("a"), c.node("b")
	refused(a.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{NodeID: b.id}, protocol.Forbidden)
	refused(a.user, protocol.RouteLogout, protocol.LogoutRequest{NodeID: b.id}, protocol.Forbidden)
	refused(a.user, protocol.RouteUpdateNode, protocol.UpdateNodeRequest{NodeID: b.id}, protocol.Forbidden)
	refused(a.user, protocol.RouteDeleteNode, protocol.NodeRequest{NodeID: b.id}, protocol.Forbidden)
	refused(a.user, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: b.id, Skills: []protocol.Declaration{}}, protocol.Forbidden)
	refused(a.user, protocol.RouteApplySkills, protocol.ApplyRequest{NodeID: b.id, Withdraw: []protocol.SkillRef{{SkillID: "x"}}}, protocol.Forbidden)
	refused(c.app, protocol.RouteHeartbeat, protocol.HeartbeatRequest{NodeID: b.id}, protocol.Forbidden)
	refused(a.user, protocol.RouteStats, protocol.Empty{}, protocol.Forbidden)
}

func TestUpdateLeavesClearsAndChecksTheRev(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	req := fields("ocr")
	req.Name, req.Endpoint, req.Labels = new("OCR"), new("http://ocr"), map[string]string{"zone": "a"}
	n := c.activate(c.activation(req))
	first := c.getNode(n.id)
	update := protocol.UpdateNodeRequest{NodeID: n.id, NodeSettings: req.NodeSettings, IfRev: &first.Rev}
	equal(t, "the node after a write of the same values", do(n.user, protocol.RouteUpdateNode, update), first)

	update.NodeSettings, update.Draining = protocol.NodeSettings{Name: new(""), Labels: map[string]string{}, Weight: new(5)}, new(true)
	got, want := do(n.user, protocol.RouteUpdateNode, update), first
	want.Name, want.Labels, want.Weight, want.Draining, want.Rev = "", nil, 5, true, c.hash().Rev
	equal(t, "the node", got, want)
	equal(t, "the current rev", refused(n.user, protocol.RouteUpdateNode, update, protocol.RevConflict).Details.CurrentRev, &got.Rev)
}

func TestDeleteCanBeRepeatedWithTheSessionThatItEnded(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	n, other := c.node("a", skill("scan", "1")), c.node("b")
	self := protocol.NodeRequest{NodeID: n.id}
	equal(t, "the first", do(n.user, protocol.RouteDeleteNode, self).Deleted, true)
	for at := range 3 {
		equal(t, "a repeat", do(c.bearer(at, n.session), protocol.RouteDeleteNode, self).Deleted, false)
	}
	refused(c.app, protocol.RouteGetNode, self, protocol.NotFound)
	equal(t, "the providers of its skill", c.getSkill("scan", "").Providers, nil)
	refused(c.nobody(0), protocol.RouteLogin, n.account, protocol.Unauthenticated)

	refused(n.user, protocol.RouteDeleteNode, protocol.NodeRequest{NodeID: other.id}, protocol.Unauthenticated)
	refused(n.user, protocol.RouteDeleteNode, protocol.NodeRequest{NodeID: "absent-1"}, protocol.Unauthenticated)
	c.node("a")
	refused(n.user, protocol.RouteDeleteNode, self, protocol.Unauthenticated)
}

func TestEphemeralNodeIsDeletedAtLogout(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	req := fields("job")
	req.Ephemeral = new(true)
	n := c.activate(c.activation(req))
	equal(t, "deleted", do(n.user, protocol.RouteLogout, protocol.LogoutRequest{}).Deleted, true)
	refused(c.app, protocol.RouteGetNode, protocol.NodeRequest{NodeID: n.id}, protocol.NotFound)
}

func TestAuditModeLetsUnprovenNodesAndAppsThroughButNotAdmins(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.Audit = true })
	old := node{user: c.nobody(0), id: do(c.nobody(0), protocol.RouteRegister, fields("old")).NodeID}
	refused(old.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, protocol.MissingField)
	refused(old.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{NodeID: "absent-1"}, protocol.NotFound)
	equal(t, "the status", do(old.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{NodeID: old.id}).Status, protocol.Online)
	old.report(skill("scan", "1"))
	equal(t, "the node resolved", do(c.bearer(0, "wrong"), protocol.RouteResolve, protocol.ResolveRequest{SkillID: "scan"}).NodeID, old.id)
	refused(old.user, protocol.RouteStats, protocol.Empty{}, protocol.Unauthenticated)

	// A client that has a session is still told when to log in again.
	n := c.node("new")
	n.logout()
	refused(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, protocol.Unauthenticated)
}

func TestNodeFiltersAndStats(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.activation(fields("waiting"))
	c.node("down", skill("a", "1"), skill("a", "2"), skill("b", "1")).logout()
	req := fields("up")
	req.PeerType = new("worker")
	c.activate(c.activation(req)).report(skill("a", "1"))
	for want, filter := range map[string]protocol.ListNodesRequest{
		"down-1 up-1 waiting-1": {}, "down-1": {Status: "offline"}, "up-1": {PeerType: "worker"},
		"waiting-1": {SysID: "waiting"}, "": {SysID: "up", Status: protocol.Online},
	} {
		ids := idsOf(do(c.app, protocol.RouteListNodes, filter).Items, func(n protocol.Node) string { return n.NodeID })
		equal(t, "the nodes", strings.Join(ids, " "), want)
	}
	stats := do(c.admin, protocol.RouteStats, protocol.Empty{})
	equal(t, "nodes", stats.Nodes, protocol.NodeCounts{Registered: 1, Active: 1, Offline: 1})
	equal(t, "skills", stats.Skills, protocol.SkillCounts{Catalog: 2, Residency: 4, LiveResidency: 1})
	equal(t, "sessions", stats.Sessions, 1)
}

func TestNodeThatRanUnprovenCanMoveAndThenActivate(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.Audit = true })
	req := fields("old")
	for _, endpoint := range []string{"http://old:1", "http://new:1"} {
		req.Endpoint = &endpoint
		id := do(c.nobody(0), protocol.RouteRegister, req).NodeID
		do(c.nobody(0), protocol.RouteHeartbeat, protocol.HeartbeatRequest{NodeID: id})
		equal(t, "the endpoint", c.getNode(id).Endpoint, endpoint)
	}
	got := c.getNode(c.activate(c.activation(fields("old"))).id)
	equal(t, "the status, and an endpoint that nobody signed", string(got.Status)+got.Endpoint, "ACTIVE")
}
