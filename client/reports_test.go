package client_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func ownRoster(cfg *replica.Config) { cfg.RosterOwner = "ocr" }

// afterRepeats waits until a forgotten node has repeated its reports: a new one queues behind them.
func (c *center) afterRepeats(n *client.Node) {
	c.t.Helper()
	c.waitUntilProvides("scan")
	must(c.t, n.SetSkills(c.t.Context(), skills("scan")))
}

func TestANodeRepeatsEveryReportToACenterThatLostThem(t *testing.T) {
	var old replica.Config
	c, ctx := startCenter(t, 1, ownRoster, func(cfg *replica.Config) { old = *cfg }), t.Context()
	n, stop := c.startNode(&wire{}, c.config("scan"))
	must(t, n.SetKBs(ctx, []protocol.ReportedKB{{KBInfo: protocol.KBInfo{KBID: "manuals"}, Address: protocol.Address{IndexPath: "/index"}}}))
	must(t, n.SetScenes(ctx, []protocol.SceneInfo{{SceneID: "intake"}}))
	must(t, n.SetRoutes(ctx, []protocol.RouteInfo{{Method: "GET", Path: "/scan"}}))
	must(t, n.SetRoster(ctx, []protocol.AgentInfo{{AgentID: "ann"}}, 7))
	for _, batch := range [][2]int{{0, 70}, {0, 5}, {60, 110}, {108, 115}} {
		var summaries []protocol.SummaryInfo
		for i := batch[0]; i < batch[1]; i++ {
			summaries = append(summaries, protocol.SummaryInfo{SummaryID: fmt.Sprint("s", i), Text: fmt.Sprint(batch[0])})
		}
		must(t, n.AddSummaries(ctx, summaries))
	}
	reported := func() string {
		kb, err := c.admin.KB(ctx, "manuals")
		must(t, err)
		scene, err := c.admin.Scene(ctx, "intake")
		must(t, err)
		agent, err := c.admin.Agent(ctx, "ann")
		must(t, err)
		routes, summaries := collect(t, c.admin.Routes(ctx, protocol.Paging{})), collect(t, c.admin.Summaries(ctx, protocol.ListSummariesRequest{}))
		if len(routes) != 1 || len(summaries) != 100 {
			t.Fatalf("there are %d routes and %d summaries", len(routes), len(summaries))
		}
		text := fmt.Sprint(kb.Addresses, scene.NodeIDs, agent.NodeID, routes[0].RouteInfo)
		for _, s := range summaries {
			text += fmt.Sprint(s.SummaryInfo)
		}
		return text
	}
	before := reported()
	c.Stop(0)
	replicatest.Start(t, 1, ownRoster, func(cfg *replica.Config) { cfg.Secret, cfg.HTTPAddr = old.Secret, c.Replicas[0].HTTPAddr() })
	if c.afterRepeats(n); reported() != before {
		t.Errorf("the first center had\n%s\nand the second has\n%s", before, reported())
	}

	must(t, n.SetScenes(ctx, nil))
	clone, err := c.admin.Clone(ctx, protocol.CloneRequest{NodeID: n.ID()})
	if err != nil || len(clone.Scenes) != 0 || len(clone.Routes) != 1 {
		t.Errorf("clearing the scenes left %+v and %+v, %v", clone.Scenes, clone.Routes, err)
	}
	stop()
}

func TestAnOldRosterNeitherOverwritesANewerOneNorStopsItsNode(t *testing.T) {
	for _, sourceRev := range []int64{0, 1} {
		t.Run(fmt.Sprint("sourceRev=", sourceRev), func(t *testing.T) {
			c, ctx := startCenter(t, 1, ownRoster), t.Context()
			first, _ := c.startNode(&wire{}, c.config("scan"))
			cfg := c.config("crop")
			cfg.Port = new(9002)
			second, _ := c.startNode(&wire{}, cfg)
			must(t, first.SetRoster(ctx, []protocol.AgentInfo{{AgentID: "old"}}, sourceRev))
			must(t, second.SetRoster(ctx, []protocol.AgentInfo{{AgentID: "new"}}, 2))
			_, err := c.admin.EvictNode(ctx, first.ID())
			must(t, err)
			c.afterRepeats(first)
			if err := first.SetRoster(ctx, nil, 1); protocol.ReasonOf(err) != protocol.RevConflict {
				t.Errorf("a lower sourceRev gave %v", err)
			}
			if agents := collect(t, c.admin.Agents(ctx, protocol.Paging{})); len(agents) != 1 || agents[0].AgentID != "new" {
				t.Errorf("the roster is %+v", agents)
			}
		})
	}
}

func TestAnOperatorEndsASessionAndDeletesASkill(t *testing.T) {
	c, ctx := startCenter(t, 1, lasting), t.Context()
	session := client.Bearer(c.enrol(1, protocol.NodeSettings{}))
	old := protocol.Declaration{SkillID: "scan", Version: "1", Deprecation: &protocol.Deprecation{Message: "old"}}
	send(c, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: "studio-1", Skills: []protocol.Declaration{old}}, session)
	send(c, protocol.RouteResolve, protocol.ResolveRequest{SkillID: "scan"}, session)
	if uses := collect(t, c.admin.Deprecations(ctx, protocol.Paging{})); len(uses) != 1 || uses[0].Caller != "studio-1" {
		t.Errorf("the deprecated uses are %+v", uses)
	}
	before, err := c.admin.StateHash(ctx)
	must(t, err)

	sessions := collect(t, c.admin.Sessions(ctx, protocol.ListSessionsRequest{NodeID: "studio-1"}))
	if gone, err := c.admin.RevokeSession(ctx, sessions[0].SessionID); err != nil || !gone.Deleted {
		t.Errorf("revoke: %v, %v", gone, err)
	}
	if _, err := c.admin.Node(ctx, "studio-1", session); protocol.ReasonOf(err) != protocol.Unauthenticated {
		t.Errorf("the revoked session gave %v", err)
	}
	if gone, err := c.admin.DeleteSkill(ctx, protocol.DeleteSkillRequest{SkillID: "scan", Force: true}); err != nil || !gone.Deleted {
		t.Errorf("delete: %v, %v", gone, err)
	}
	if after, err := c.admin.StateHash(ctx); err != nil || after.Hash == before.Hash {
		t.Errorf("the hash went from %v to %v, %v", before, after, err)
	}
	if audit := collect(t, c.admin.Audit(ctx, protocol.Paging{PageSize: 1})); !slices.ContainsFunc(audit, func(e protocol.AuditEntry) bool { return e.Target == "scan" }) {
		t.Errorf("the audit list is %+v", audit)
	}
	if let := collect(t, c.admin.AuthReport(ctx, protocol.Paging{})); len(let) != 0 {
		t.Errorf("an enforcing center let through %+v", let)
	}
}
