package service_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// parsed is a request as a user would write it.
func parsed[T any](t testing.TB, body string) (v T) {
	t.Helper()
	if unknown, err := protocol.Decode([]byte(body), &v); err != nil || len(unknown) > 0 {
		t.Fatalf("%s: %v %v", body, unknown, err)
	}
	return v
}

func (n node) kbs(list string) {
	n.t.Helper()
	do(n.user, protocol.RouteReportKBs, protocol.KBReport{NodeID: n.id, KBs: parsed[protocol.KBReport](n.t, `{"kbs":`+list+`}`).KBs})
}

func (n node) sceneReport(body string) protocol.SceneReport {
	req := parsed[protocol.SceneReport](n.t, body)
	req.NodeID = n.id
	return req
}

func (n node) scenes(body string) {
	n.t.Helper()
	do(n.user, protocol.RouteReportScenes, n.sceneReport(body))
}

func (n node) roster(body string) protocol.RosterReport {
	req := parsed[protocol.RosterReport](n.t, body)
	req.NodeID = n.id
	return req
}

func (n node) summaries(ids ...string) {
	n.t.Helper()
	req := protocol.SummaryReport{NodeID: n.id}
	for _, id := range ids {
		req.Summaries = append(req.Summaries, protocol.SummaryInfo{SummaryID: id, Kind: "task", Text: "about " + id})
	}
	do(n.user, protocol.RouteReportSummaries, req)
}

func (c *center) getKB(id string) protocol.KB {
	c.t.Helper()
	return do(c.app, protocol.RouteGetKB, protocol.GetKBRequest{KBID: id})
}

func kbIDs(u user, filter protocol.ListKBsRequest) string {
	u.t.Helper()
	return strings.Join(idsOf(do(u, protocol.RouteListKBs, filter).Items, func(kb protocol.KB) string { return kb.KBID }), " ")
}

func TestSilentNodesKnowledgeTurnsColdWithItsPaths(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Second })
	n := c.node("a")
	n.kbs(`[{"kbId":"law","address":{"endpoint":"http://a:1/q","indexPath":"/idx","vfsPath":"vfs://law"}}]`)
	replicatest.Eventually(t, "the node to expire", func() bool { return c.getNode(n.id).Status == protocol.Offline })
	equal(t, "the addresses", c.getKB("law").Addresses, []protocol.KBAddress{
		{NodeID: n.id, Temperature: protocol.Cold, Address: protocol.Address{IndexPath: "/idx", VFSPath: "vfs://law"}},
	})
	equal(t, "the counts", do(c.admin, protocol.RouteStats, protocol.Empty{}).Knowledge, protocol.KnowledgeCounts{Cold: 1})
}

func TestKnowledgeListsHotFirstAndFollowsTheLatestReport(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	a, b := c.node("a"), c.node("b")
	a.kbs(`[{"kbId":"law","name":"old","address":{"indexPath":"/a"}},{"kbId":"tax","bindings":[{"type":"agent","targetId":"x"}]}]`)
	b.kbs(`[{"kbId":"law","name":"new","bindings":[{"type":"SKILL","targetId":"x"}],"address":{"endpoint":"http://b"}}]`)
	a.logout()
	law := c.getKB("law")
	equal(t, "the name", law.Name, "new")
	equal(t, "the addresses", law.Addresses, []protocol.KBAddress{
		{NodeID: b.id, Temperature: protocol.Hot, Address: protocol.Address{Endpoint: "http://b"}},
		{NodeID: a.id, Temperature: protocol.Cold, Address: protocol.Address{IndexPath: "/a"}},
	})
	for filter, want := range map[protocol.ListKBsRequest]string{
		{}: "law tax", {SkillID: "x"}: "law", {AgentID: "x"}: "tax", {SceneID: "x"}: "", {Temperature: "hot"}: "law", {Temperature: "COLD"}: "tax",
	} {
		equal(t, fmt.Sprintf("%+v", filter), kbIDs(c.app, filter), want)
	}
	b.kbs(`[]`)
	equal(t, "the name once the latest report is withdrawn", c.getKB("law").Name, "old")
}

func TestAddressWithoutAPathEarnsAWarning(t *testing.T) {
	t.Parallel()
	n, meta := start(t, 1).node("a"), withMeta()
	n.user = n.with(meta.option)
	n.kbs(`[{"kbId":"kept","address":{"vfsPath":"v"}},{"kbId":"lost","address":{"endpoint":"http://a"}}]`)
	if w := meta.Warnings; len(w) != 1 || !strings.Contains(w[0], "kbs[1].address") {
		t.Errorf("the warnings are %q", w)
	}
}

func TestDeletingANodeTakesAllThatItReportedAndLeavesTombstones(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n, other := c.node("a", skill("ocr", "1")), c.node("b")
	n.kbs(`[{"kbId":"own"},{"kbId":"shared"}]`)
	other.kbs(`[{"kbId":"shared"}]`)
	n.scenes(`{"scenes":[{"sceneId":"desk"}],"routes":[{"method":"get","path":"/x"}]}`)
	n.summaries("s")
	feed := c.follow()
	feed.drain()

	do(c.admin, protocol.RouteEvictNode, protocol.NodeRequest{NodeID: n.id})
	equal(t, "the changes", feed.drain(), "-NODE:a-1 -KB:own KB:shared -SCENE:desk")
	equal(t, "what is left", []int{
		len(c.getKB("shared").Addresses), len(c.getSkill("ocr", "").Providers),
		do(c.app, protocol.RouteListScenes, protocol.Paging{}).TotalCount, do(c.app, protocol.RouteListRoutes, protocol.Paging{}).TotalCount,
		do(c.app, protocol.RouteListSummaries, protocol.ListSummariesRequest{}).TotalCount,
		do(c.admin, protocol.RouteListSessions, protocol.ListSessionsRequest{NodeID: n.id}).TotalCount,
	}, []int{1, 0, 0, 0, 0, 0})
}

func TestReportWithARepeatedKeyIsRefusedWhole(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.node("studio")
	before := c.hash()
	equal(t, "the fields", []string{
		refused(n.user, protocol.RouteReportKBs, protocol.KBReport{NodeID: n.id, KBs: []protocol.ReportedKB{
			{KBInfo: protocol.KBInfo{KBID: "x"}}, {KBInfo: protocol.KBInfo{KBID: "x"}},
		}}, protocol.InvalidField).Field,
		refused(n.user, protocol.RouteReportScenes, n.sceneReport(`{"scenes":[{"sceneId":"x"},{"sceneId":"x"}]}`), protocol.InvalidField).Field,
		refused(n.user, protocol.RouteReportScenes, n.sceneReport(`{"routes":[{"method":"GET","path":"/"},{"method":"PUT","path":"/"},{"method":"get","path":"/"}]}`), protocol.InvalidField).Field,
		refused(n.user, protocol.RouteReportScenes, n.sceneReport(`{"scenes":[{"sceneId":"x","participants":[{"participantId":"p"},{"participantId":"p"}]}]}`), protocol.InvalidField).Field,
		refused(n.user, protocol.RouteReportScenes, n.sceneReport(`{}`), protocol.MissingField).Field,
		refused(n.user, protocol.RouteReportRoster, n.roster(`{"agents":[{"agentId":"x"},{"agentId":"x"}]}`), protocol.InvalidField).Field,
	}, []string{"kbs[1].kbId", "scenes[1].sceneId", "routes[2].path", "scenes[0].participants[1].participantId", "scenes", "agents[1].agentId"})
	equal(t, "the state", c.hash(), before)
}

func TestSceneBindingsSteerResolveAndAnAbsentListIsKept(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	low, high := c.node("low", skill("slow", "1")), c.node("high", skill("fast", "1"))
	low.scenes(`{"scenes":[{"sceneId":"desk","capabilityBindings":[
		{"capabilityId":"read","skillId":"slow","priority":1},{"capabilityId":"read","skillId":"fast","priority":2}]}]}`)
	low.scenes(`{"routes":[{"path":"/read"}]}`)
	equal(t, "the group", do(c.app, protocol.RouteGetScene, protocol.GetSceneRequest{SceneID: "desk"}).SceneGroupID, "desk")
	req := protocol.ResolveRequest{CapabilityID: "read", SceneID: "desk"}
	equal(t, "the first choice", do(c.app, protocol.RouteResolve, req).NodeID, high.id)
	high.logout()
	equal(t, "the second", do(c.app, protocol.RouteResolve, req).NodeID, low.id)
}

func TestRosterHasOneMasterAndNeverGoesBack(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.RosterOwner = "hq" })
	hq, studio := c.node("hq"), c.node("studio")
	refused(studio.user, protocol.RouteReportRoster, studio.roster(`{"agents":[]}`), protocol.Forbidden)
	do(hq.user, protocol.RouteReportRoster, hq.roster(`{"sourceRev":4,"agents":[{"agentId":"gone"}]}`))
	do(hq.user, protocol.RouteReportRoster, hq.roster(`{"sourceRev":5,"agents":[{"agentId":"here"},{"agentId":"there","nodeId":"studio-1"},{"agentId":"off","enabled":false}]}`))
	refused(hq.user, protocol.RouteReportRoster, hq.roster(`{"sourceRev":4,"agents":[]}`), protocol.RevConflict)

	refused(c.app, protocol.RouteGetAgent, protocol.GetAgentRequest{AgentID: "gone"}, protocol.NotFound)
	equal(t, "the account", do(c.app, protocol.RouteGetAgent, protocol.GetAgentRequest{AgentID: "here"}).AccountID, "here")
	for agent, want := range map[string]string{"here": hq.id, "there": studio.id} {
		equal(t, agent, do(c.app, protocol.RouteResolve, protocol.ResolveRequest{AgentID: agent}).NodeID, want)
	}
	refused(c.app, protocol.RouteResolve, protocol.ResolveRequest{AgentID: "off"}, protocol.NoProvider)
}

func TestNodeKeepsItsNewestHundredSummaries(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.node("a")
	var ids []string
	for i := range 102 {
		ids = append(ids, fmt.Sprintf("s%03d", i))
	}
	n.summaries(ids...)
	n.summaries("t")
	got := do(c.app, protocol.RouteListSummaries, protocol.ListSummariesRequest{NodeID: n.id, Kind: "TASK"}).Items
	equal(t, "those kept", idsOf(got, func(s protocol.Summary) string { return s.SummaryID }), append(ids[3:], "t"))
	equal(t, "those of another kind", do(c.app, protocol.RouteListSummaries, protocol.ListSummariesRequest{Kind: "CONTEXT"}).TotalCount, 0)
}

func TestCloneGivesANodesFactsOrWhatItsTypeShares(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	var bootstrap protocol.Bootstrap
	worker := func(sysID string, skills ...protocol.Declaration) node {
		req := fields(sysID)
		req.PeerType = new("worker")
		activation := do(c.nobody(0), protocol.RouteActivate, c.activation(req))
		n := c.login(activation.AgentAccount)
		n.report(skills...)
		bootstrap = activation.Bootstrap
		return n
	}
	worker("zed", skill("both", "1"), skill("other", "1")).kbs(`[{"kbId":"law"},{"kbId":"tax"}]`)
	n := worker("studio", skill("both", "1"))
	n.kbs(`[{"kbId":"law","address":{"endpoint":"http://studio-1"}}]`)
	n.scenes(`{"scenes":[{"sceneId":"desk","participants":[{"participantId":"studio-1","type":"NODE"}]}],"routes":[{"path":"/"}]}`)
	n.summaries("s")
	do(n.user, protocol.RouteReportRoster, n.roster(`{"agents":[{"agentId":"mine"},{"agentId":"theirs","nodeId":"zed-1"}]}`))
	for entry, value := range map[string]string{"global/a": "1", "global/b": "1", "global/c": "1", "type:worker/b": "2", "type:worker/c": "2", "node:studio-1/c": "3", "node:zed-1/a": "4"} {
		c.setConfig(entry, value)
	}

	one := do(c.app, protocol.RouteClone, protocol.CloneRequest{NodeID: n.id})
	equal(t, "the bootstrap", one.Bootstrap, bootstrap)
	equal(t, "the node's facts", []int{len(one.Skills), len(one.KBs), len(one.Scenes), len(one.Routes), len(one.Agents), len(one.Summaries)}, []int{1, 1, 1, 1, 1, 1})
	equal(t, "the node's config", text(t, one.Config), `{"a":1,"b":2,"c":3}`)

	shared := do(c.app, protocol.RouteClone, protocol.CloneRequest{PeerType: "worker"})
	equal(t, "the type's facts", []int{len(shared.Skills), len(shared.KBs), len(shared.Scenes)}, []int{2, 2, 1})
	equal(t, "the type's config", text(t, shared.Config), `{"a":1,"b":2,"c":2}`)
	if all := text(t, shared); strings.Contains(all, "studio") || strings.Contains(all, "zed") {
		t.Errorf("the clone of a type names a node: %s", all)
	}
	refused(c.app, protocol.RouteClone, protocol.CloneRequest{PeerType: "typo"}, protocol.NotFound)
	refused(c.app, protocol.RouteClone, protocol.CloneRequest{PeerType: "worker", NodeID: n.id}, protocol.InvalidField)
	refused(c.app, protocol.RouteClone, protocol.CloneRequest{}, protocol.MissingField)
}
