package service_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

func (u user) skillIDs(filter protocol.ListSkillsRequest) string {
	u.t.Helper()
	var ids []string
	for entry, err := range u.client.Skills(u.t.Context(), filter, u.opts...) {
		if err != nil {
			u.t.Fatal(err)
		}
		ids = append(ids, entry.SkillID)
	}
	return strings.Join(ids, " ")
}

func TestCatalogFiltersAndSearch(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.node("down", skill("idle", "1")).logout()
	c.node("up", skill("scan", "1"), protocol.Declaration{
		SkillID: "scan", Version: "2", Tags: []string{"a", "b,c"}, Category: new("media"), Instructions: new("Scan it."),
		Capabilities: []protocol.Capability{{CapabilityID: "read"}},
	})
	c.admin.apply(
		protocol.Declaration{SkillID: "fax", Description: new("Can SCAN 文档 too"), Tags: []string{"a"}, SceneID: new("desk")},
		skill("rescan", ""),
	)
	for _, want := range []struct {
		filter protocol.ListSkillsRequest
		ids    string
	}{
		{protocol.ListSkillsRequest{}, "fax idle rescan scan"},
		{protocol.ListSkillsRequest{Tags: []string{"a"}}, "fax scan"},
		{protocol.ListSkillsRequest{Tags: []string{"a", "b,c"}}, "scan"},
		{protocol.ListSkillsRequest{Category: "media"}, "scan"},
		{protocol.ListSkillsRequest{SceneID: "desk"}, "fax"},
		{protocol.ListSkillsRequest{CapabilityID: "read"}, "scan"},
		{protocol.ListSkillsRequest{NodeID: "down-1"}, "idle"},
		{protocol.ListSkillsRequest{NodeID: "absent-1"}, ""},
		{protocol.ListSkillsRequest{Live: new(true)}, "scan"},
		{protocol.ListSkillsRequest{Live: new(false)}, "fax idle rescan"},
		{protocol.ListSkillsRequest{Query: "scan"}, "scan fax"},
		{protocol.ListSkillsRequest{Query: "scan", SceneID: "desk"}, "fax"},
		{protocol.ListSkillsRequest{Query: "scan", Tags: []string{"b,c"}}, "scan"},
		{protocol.ListSkillsRequest{Query: "scan idle", NodeID: "down-1"}, "idle"},
		{protocol.ListSkillsRequest{Query: "scan", Live: new(false)}, "fax"},
		{protocol.ListSkillsRequest{Query: "文档 fax"}, "fax"},
	} {
		want.filter.PageSize = 1
		equal(t, "the skills", c.app.skillIDs(want.filter), want.ids)
	}
	entry := do(c.app, protocol.RouteListSkills, protocol.ListSkillsRequest{Category: "media"}).Items[0]
	if entry.Version != "2.0.0" || entry.LiveProviders != 1 || len(entry.Versions) != 2 || entry.Instructions != "" || entry.Digest == "" {
		t.Errorf("the entry is %s", text(t, entry))
	}
}

func TestGetSkillPicksTheLatestInARange(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.admin.apply(skill("s", "1.10.0"), skill("s", "3.0.0-rc.1"), skill("s", "1.9.0"), skill("s", "2.0.0"))
	for wanted, want := range map[string]string{"": "2.0.0", "1": "1.10.0", "v1.9.0": "1.9.0", "<1.10": "1.9.0", "3.0.0-rc.1": "3.0.0-rc.1", ">2": "3.0.0-rc.1"} {
		equal(t, "the version for "+wanted, c.getSkill("s", wanted).Version, want)
	}
	missing := refused(c.app, protocol.RouteGetSkill, protocol.GetSkillRequest{SkillID: "s", Version: "4"}, protocol.NotFound)
	equal(t, "the versions", missing.Details.Versions, []string{"3.0.0-rc.1", "2.0.0", "1.10.0", "1.9.0"})
}

func TestPageEndsAtFourMiB(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	const skills = 24
	metadata := protocol.JSON(`{"a":"` + strings.Repeat("x", 250<<10) + `"}`)
	for i := range skills {
		c.admin.apply(protocol.Declaration{SkillID: "s" + strconv.Itoa(i), Metadata: metadata})
	}
	first := do(c.app, protocol.RouteListSkills, protocol.ListSkillsRequest{})
	if size := len(text(t, first)); size > protocol.MaxPageBytes || len(first.Items) != 16 || first.TotalCount != skills {
		t.Errorf("the page has %d of %d items in %d bytes", len(first.Items), first.TotalCount, size)
	}
	equal(t, "the number walked", len(strings.Fields(c.app.skillIDs(protocol.ListSkillsRequest{}))), skills)
	for _, cursor := range []string{first.NextCursor, "nonsense"} {
		refused(c.app, protocol.RouteListNodes, protocol.ListNodesRequest{Paging: protocol.Paging{Cursor: cursor}}, protocol.InvalidField)
	}
}

func TestResolveSeesLoadsDrainingAndDeprecation(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	scan := protocol.Declaration{SkillID: "scan", Version: "1", Capabilities: []protocol.Capability{{CapabilityID: "read"}}}
	a, b := c.node("a", scan), c.node("b", scan)
	do(b.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{Load: new(0.75)})
	do(a.user, protocol.RouteUpdateNode, protocol.UpdateNodeRequest{NodeID: a.id, Draining: new(true)})
	before := c.hash()
	equal(t, "the resolution", do(c.app, protocol.RouteResolve, protocol.ResolveRequest{CapabilityID: "read", Explain: true}), protocol.Resolution{
		NodeID: b.id, Inbox: "ooder/node/b-1/inbox", Status: protocol.Active, SkillID: "scan", Version: "1.0.0", Load: 0.75,
		Excluded: []protocol.Exclusion{{NodeID: a.id, Why: protocol.WhyDraining}},
	})
	equal(t, "the state after a resolve", c.hash(), before)

	warnings := func(d protocol.Deprecation) []string {
		scan.Deprecation = &d
		b.report(scan)
		var meta client.Meta
		do(c.app.with(client.Into(&meta)), protocol.RouteResolve, protocol.ResolveRequest{SkillID: "scan"})
		return meta.Warnings
	}
	want := "scan@1.0.0 is deprecated: too slow; use ocr; its sunset is 2030-01-01"
	if got := warnings(protocol.Deprecation{Message: "too slow", Replacement: "ocr", SunsetAt: 1893456000000}); !slices.Contains(got, want) {
		t.Errorf("the warnings are %q", got)
	}
	equal(t, "the warnings once the mark is cleared", warnings(protocol.Deprecation{}), nil)
}
