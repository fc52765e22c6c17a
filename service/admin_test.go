package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

type metaOption struct {
	*client.Meta
	option client.Option
}

func withMeta() metaOption {
	meta := new(client.Meta)
	return metaOption{meta, client.Into(meta)}
}

func configKey(id string) protocol.ConfigKey {
	scope, key, _ := strings.Cut(id, "/")
	return protocol.ConfigKey{Scope: scope, Key: key}
}

func (c *center) setConfig(id, value string) protocol.ConfigEntry {
	c.t.Helper()
	return do(c.admin, protocol.RouteSetConfig, protocol.SetConfigRequest{ConfigKey: configKey(id), Value: protocol.JSON(value)})
}

func (c *center) mint(body string) protocol.MintedToken {
	c.t.Helper()
	return do(c.admin, protocol.RouteCreateToken, parsed[protocol.TokenRequest](c.t, body))
}

func TestConfigComparesAndSetsAndKeepsEveryDigit(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	const value = `{"n":123456789012345678901234567890.10}`
	req := protocol.SetConfigRequest{ConfigKey: configKey("global/k"), Value: protocol.JSON(value), IfRev: new(int64(0))}
	first := do(c.admin, protocol.RouteSetConfig, req)
	equal(t, "the current rev", *refused(c.admin, protocol.RouteSetConfig, req, protocol.RevConflict).Details.CurrentRev, first.Rev)
	equal(t, "the same value again", c.setConfig("global/k", value), first)
	req.Value, req.VFSPath, req.IfRev = nil, new("vfs://k"), &first.Rev
	do(c.admin, protocol.RouteSetConfig, req)
	got := do(c.admin, protocol.RouteGetConfig, req.ConfigKey)
	equal(t, "the entry", string(got.Value)+got.VFSPath, value+"vfs://k")

	refused(c.admin, protocol.RouteDeleteConfig, protocol.DeleteConfigRequest{ConfigKey: req.ConfigKey, IfRev: &first.Rev}, protocol.RevConflict)
	for _, want := range []bool{true, false} {
		equal(t, "deleted", do(c.admin, protocol.RouteDeleteConfig, protocol.DeleteConfigRequest{ConfigKey: req.ConfigKey}).Deleted, want)
	}
	refused(c.admin, protocol.RouteGetConfig, req.ConfigKey, protocol.NotFound)
}

// MCP registry 858: the latest version was wrong after publishing out of order, and after a deletion.
func TestLatestIsRightAfterPublishingOutOfOrderAndDeletingTheHighest(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	for _, version := range []string{"1.10.0", "2.0.0", "1.9.0", "3.0.0-rc.1", "0.1.0"} {
		c.admin.apply(skill("s", version))
	}
	for _, latest := range []string{"2.0.0", "1.10.0", "1.9.0", "0.1.0", "3.0.0-rc.1"} {
		equal(t, "the latest", c.getSkill("s", "").Version, latest)
		equal(t, "the one listed", do(c.app, protocol.RouteListSkills, protocol.ListSkillsRequest{}).Items[0].Version, latest)
		do(c.admin, protocol.RouteDeleteSkill, protocol.DeleteSkillRequest{SkillID: "s", Version: latest})
	}
	refused(c.app, protocol.RouteGetSkill, protocol.GetSkillRequest{SkillID: "s"}, protocol.NotFound)
}

func TestOperatorDrainsPromotesRestrictsAndDeletes(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	old, next := c.node("old", skill("s", "1")), c.node("next", skill("s", "2"))
	resolves := func(why string, want node) {
		t.Helper()
		equal(t, why, do(c.app, protocol.RouteResolve, protocol.ResolveRequest{SkillID: "s"}).NodeID, want.id)
	}
	resolves("at first", old)
	do(c.admin, protocol.RouteSetPolicy, protocol.PolicyRequest{SkillID: "s", DefaultVersion: new("2")})
	resolves("after a promotion", next)
	do(c.admin, protocol.RouteEditNode, protocol.UpdateNodeRequest{NodeID: next.id, Draining: new(true)})
	resolves("after a drain", old)
	do(c.admin, protocol.RouteSetPolicy, protocol.PolicyRequest{SkillID: "s", AllowedNodes: []string{"next-*"}})
	refused(c.app, protocol.RouteResolve, protocol.ResolveRequest{SkillID: "s"}, protocol.NoProvider)
	refused(old.user, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: old.id, Skills: []protocol.Declaration{skill("s", "1")}}, protocol.Forbidden)

	refused(c.admin, protocol.RouteDeleteSkill, protocol.DeleteSkillRequest{SkillID: "s"}, protocol.InUse)
	do(c.admin, protocol.RouteDeleteSkill, protocol.DeleteSkillRequest{SkillID: "s", Force: true})
	equal(t, "the node's rows", len(c.getNode(old.id).Skills), 0)
	entries := do(c.admin, protocol.RouteAudit, protocol.Paging{PageSize: 3}).Items
	equal(t, "the audit", idsOf(entries, func(e protocol.AuditEntry) string { return e.Who + " " + e.Action + " " + e.Target }),
		[]string{"builtin-admin skill.delete s", "builtin-admin skill.policy s", "builtin-admin node.update next-1"})
}

func TestRevokedSessionEndsButItsNodeCanLogInAgain(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.node("a")
	sessions := do(c.admin, protocol.RouteListSessions, protocol.ListSessionsRequest{}).Items
	do(c.admin, protocol.RouteRevokeSession, protocol.RevokeSessionRequest{SessionID: sessions[0].SessionID})
	refused(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, protocol.Unauthenticated)
	do(c.login(n.account).user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{})
}

func TestTokensRotateOnEveryReplicaAndTheLastAdminStays(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	builtin := protocol.RevokeTokenRequest{TokenID: protocol.BuiltinAdmin}
	refused(c.admin, protocol.RouteRevokeToken, builtin, protocol.InUse)
	minted := c.mint(`{"name":"ops","role":"admin"}`)
	ops := c.user(2, client.Config{AdminToken: minted.Token})
	do(ops, protocol.RouteRevokeToken, builtin)
	do(ops, protocol.RouteRevokeToken, protocol.RevokeTokenRequest{TokenID: protocol.BuiltinApp})
	refused(c.admin, protocol.RouteCreateToken, protocol.TokenRequest{Name: "late", Role: protocol.RoleAdmin}, protocol.Unauthenticated)
	replicatest.Eventually(t, "the app token to be refused", func() bool {
		_, err := try(c.app, protocol.RouteListNodes, protocol.ListNodesRequest{})
		return protocol.ReasonOf(err) == protocol.Unauthenticated
	})
	listed := do(ops, protocol.RouteListTokens, protocol.Paging{})
	if all := text(t, listed); listed.TotalCount != 2 || !strings.Contains(all, protocol.BuiltinActivation) || strings.Contains(all, minted.Token) {
		t.Errorf("the tokens are %s", all)
	}
}

func TestTokenKeepsToItsRateAndExpiry(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	slow := c.bearer(0, c.mint(`{"name":"slow","role":"APP","ratePerSecond":0.001}`).Token)
	do(slow, protocol.RouteListNodes, protocol.ListNodesRequest{})
	if wait := refused(slow, protocol.RouteListNodes, protocol.ListNodesRequest{}, protocol.RateLimited).Retry.AfterMs; wait < 500_000 {
		t.Errorf("it is told to wait %d ms", wait)
	}
	brief := c.bearer(0, c.mint(fmt.Sprintf(`{"name":"brief","role":"APP","expiresAt":%d}`, time.Now().UnixMilli()+3000)).Token)
	replicatest.Eventually(t, "the token to expire", func() bool {
		_, err := try(brief, protocol.RouteListNodes, protocol.ListNodesRequest{})
		return protocol.ReasonOf(err) == protocol.Unauthenticated
	})
	for field, body := range map[string]string{
		"skills": `{"name":"x","role":"ADMIN","skills":["a"]}`, "nodes": `{"name":"x","role":"APP","nodes":["a"]}`, "expiresAt": `{"name":"x","role":"APP","expiresAt":1800000000}`,
	} {
		equal(t, "the field", refused(c.admin, protocol.RouteCreateToken, parsed[protocol.TokenRequest](t, body), protocol.InvalidField).Field, field)
	}
}

func TestActivationTokenLimitsItsNodesAndCanTakeThemWithIt(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	minted := c.mint(`{"name":"fleet","role":"ACTIVATION","nodes":["ocr-*"],"skills":["ocr.*"]}`)
	activation := func(sysID string) protocol.ActivateRequest {
		req := c.activation(fields(sysID))
		req.ActivationCode = minted.Token
		return req
	}
	refused(c.nobody(0), protocol.RouteActivate, activation("bank"), protocol.Forbidden)
	n, bystander := c.activate(activation("ocr")), c.node("other")
	n.report(skill("ocr.scan", "1"))
	equal(t, "a skill outside its globs", n.apply(skill("pay", "1")).Failed[0].Error.Reason, protocol.Forbidden)

	for _, cascade := range []bool{false, true} {
		equal(t, "deleted", do(c.admin, protocol.RouteRevokeToken, protocol.RevokeTokenRequest{TokenID: minted.TokenID, Cascade: cascade}).Deleted, true)
	}
	refused(c.nobody(0), protocol.RouteLogin, n.account, protocol.Unauthenticated)
	refused(c.nobody(0), protocol.RouteActivate, activation("ocr"), protocol.Unauthenticated)
	equal(t, "the statuses", []protocol.NodeStatus{c.getNode(n.id).Status, c.getNode(bystander.id).Status}, []protocol.NodeStatus{protocol.Offline, protocol.Active})
}

func TestReportsSumWhatEachReplicaCounted(t *testing.T) {
	t.Parallel()
	c := start(t, 3, func(cfg *replica.Config) { cfg.Audit = true })
	old := skill("old", "1")
	old.Deprecation = &protocol.Deprecation{Message: "going"}
	c.node("a", old)
	for at := range 3 {
		do(c.nobody(at).with(client.Strong()), protocol.RouteResolve, protocol.ResolveRequest{SkillID: "old"})
	}
	auth := do(c.admin, protocol.RouteAuthReport, protocol.Paging{}).Items
	equal(t, "the auth report", idsOf(auth, func(e protocol.AuthReportEntry) string { return fmt.Sprint(e.Route, " ", e.Source, " ", e.Count) }),
		[]string{"POST /api/sc/app/resolve 127.0.0.1 3"})
	uses := do(c.admin, protocol.RouteDeprecations, protocol.Paging{}).Items
	equal(t, "the deprecations", idsOf(uses, func(u protocol.DeprecatedUse) string { return fmt.Sprintln(u.SkillID, u.Version, u.Caller, u.Count) }),
		[]string{"old 1.0.0 anonymous 3\n"})
}

func TestFullStateRefusesGrowthButNotLoginsLivenessOrDeletion(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.StateBudget = 4000 })
	n := c.node("a")
	n.logout()
	full := protocol.SetConfigRequest{Value: protocol.JSON("1")}
	for i := 0; ; i++ {
		full.ConfigKey = configKey(fmt.Sprint("global/k", i))
		if _, err := try(c.admin, protocol.RouteSetConfig, full); err != nil || i > 1000 {
			break
		}
	}
	refused(c.admin, protocol.RouteSetConfig, full, protocol.QuotaExceeded)
	n = c.login(n.account)
	equal(t, "the status", do(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}).Status, protocol.Online)
	do(n.user, protocol.RouteDeleteNode, protocol.NodeRequest{NodeID: n.id})
	do(c.admin, protocol.RouteSetConfig, full)
}
