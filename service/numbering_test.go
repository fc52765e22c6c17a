package service_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// taking is an input schema with those optional properties.
func taking(names ...string) string {
	return `{"properties":{"` + strings.Join(names, `":{},"`) + `":{}}}`
}

func TestVersionMustBeCompatibleWithBothNeighbours(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.node("ocr", contracted("s", "1.0", taking("a"), ""), skill("s", "1.4"), contracted("s", "1.5", taking("a", "b", "c"), ""))
	for version, input := range map[string]string{"1.6": taking("a", "b"), "1.3": taking("a", "z"), "1.1": taking("b"), "1.4": taking("a", "z"), "1.6.0-rc.1": "{}"} {
		skills := []protocol.Declaration{contracted("s", version, input, "")}
		equal(t, version, verdicts(c.admin.apply(skills...)), "BREAKING_CHANGE skills[0].version")
		refusal := refused(n.user, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: n.id, Skills: skills}, protocol.BreakingChange)
		if !strings.Contains(refusal.Hint, "as 2.0.0") || !slices.ContainsFunc(refusal.Details.Changes, func(c protocol.ContractChange) bool { return c.Kind == "PROPERTY_REMOVED" }) {
			t.Errorf("%s: %s", version, text(t, refusal))
		}
	}
	equal(t, "those that fit", verdicts(c.admin.apply(contracted("s", "1.2", taking("a", "b"), ""), contracted("s", "2", "{}", ""), contracted("s", "0.9", taking("z"), ""))),
		"1.2.0 CREATED, 2.0.0 CREATED, 0.9.0 CREATED")
	equal(t, "0.x", verdicts(c.admin.apply(contracted("s", "0.10", "{}", ""), contracted("s", "0.9.1", "{}", ""))), "0.10.0 CREATED, BREAKING_CHANGE skills[1].version")
}

func TestSchemaIsCompiledWhenItIsDeclared(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	var meta client.Meta
	applied := c.admin.with(client.Into(&meta)).apply(contracted("a", "", `{"properties":{"to":{"pattern":"^(?!x)"}}}`, ""), contracted("b", "", `{"$ref":"other.json"}`, ""))
	equal(t, "the verdicts", verdicts(applied), "1.0.0 CREATED, INVALID_FIELD skills[1].inputSchema")
	equal(t, "the warnings", meta.Warnings, []string{`a: inputSchema has a pattern that Go cannot compile, which is not enforced: "^(?!x)"`})
}

// Each racer's contract is compatible with 1.0.0, and with no other racer's.
func TestRacingReplicasNeverLeaveAnIncompatiblePair(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	for round := range 10 {
		id := "s" + strconv.Itoa(round)
		c.admin.apply(contracted(id, "1", "{}", ""))
		var wg sync.WaitGroup
		for i, version := range []string{"1.1", "1.2", "1.3", "1.4", "", ""} {
			admin := c.adminAt(i % 3)
			wg.Go(func() {
				applied, err := try(admin, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: []protocol.Declaration{contracted(id, version, taking(strconv.Itoa(i)), "")}})
				if err != nil || version == "" && len(applied.Failed) > 0 {
					t.Errorf("%s, %v", verdicts(applied), err)
				}
			})
		}
		wg.Wait()
		versions := do(c.app.with(client.Strong()), protocol.RouteGetSkill, protocol.GetSkillRequest{SkillID: id}).Versions
		if lines := idsOf(versions, protocol.Line); !slices.Equal(lines, []string{"3", "2", "1", "1"}) && !slices.Equal(lines, []string{"2", "1", "1"}) {
			t.Errorf("the versions of %s are %v", id, versions)
		}
	}
}

func TestCenterNumbersWhatHasNoVersion(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	const other = `{"required":["a"]}`
	for _, step := range []struct {
		skills []protocol.Declaration
		want   string
	}{
		{[]protocol.Declaration{skill("s", "")}, "1.0.0 CREATED"},
		{[]protocol.Declaration{contracted("s", "", "{}", "a"), contracted("s", "", "{}", "b")}, "1.0.0 UPDATED, 1.0.1 CREATED"},
		{[]protocol.Declaration{contracted("s", "", "{}", "a"), skill("s", "")}, "1.0.0 UNCHANGED, 1.0.1 UNCHANGED"},
		{[]protocol.Declaration{contracted("s", "", other, "a"), skill("s", "")}, "2.0.0 CREATED, MISSING_FIELD skills[1].version"},
		{[]protocol.Declaration{contracted("z", "0.3.1", "{}", ""), contracted("z", "", other, "")}, "0.3.1 CREATED, 0.4.0 CREATED"},
		{[]protocol.Declaration{contracted("z", "", "{}", "wider")}, "0.4.1 CREATED"},
		{[]protocol.Declaration{contracted("m", "", taking("a"), ""), contracted("m", "", taking("a", "b"), "")}, "1.0.0 CREATED, 1.1.0 CREATED"},
		{[]protocol.Declaration{contracted("m", "", taking("b", "a"), ""), contracted("m", "", `{"allOf":[`+taking("a", "b")+`]}`, "")}, "1.1.0 UPDATED, 1.1.1 CREATED"},
		{[]protocol.Declaration{contracted("m", "2.0.0-rc.1", taking("x"), ""), contracted("m", "", taking("y"), "")}, "2.0.0-rc.1 CREATED, 3.0.0 CREATED"},
		{[]protocol.Declaration{contracted("p", "1.0.0-rc.1", "{}", ""), contracted("p", "", taking("a"), "")}, "1.0.0-rc.1 CREATED, 1.0.0 CREATED"},
		{[]protocol.Declaration{contracted("q", "1", taking("a"), ""), skill("q", "1.1"), contracted("q", "", "{}", "")}, "1.0.0 CREATED, 1.1.0 CREATED, 2.0.0 CREATED"},
	} {
		equal(t, "the verdicts", verdicts(c.admin.apply(step.skills...)), step.want)
	}
}

func TestRacingDeclarationsAgreeOnVersions(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	const contracts, copies = 5, 3
	var got [copies][contracts]string
	var wg sync.WaitGroup
	for at := range copies {
		admin := c.adminAt(at)
		for i := range contracts {
			wg.Go(func() {
				applied, err := try(admin, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: []protocol.Declaration{contracted("s", "", "{}", strconv.Itoa(i))}})
				if err != nil || len(applied.Succeeded) != 1 {
					t.Errorf("%s, %v", verdicts(applied), err)
					return
				}
				got[at][i] = applied.Succeeded[0].Version
			})
		}
	}
	wg.Wait()
	equal(t, "the versions that each replica gave", got, [copies][contracts]string{got[0], got[0], got[0]})
	versions := do(c.app.with(client.Strong()), protocol.RouteGetSkill, protocol.GetSkillRequest{SkillID: "s"}).Versions
	equal(t, "the versions", versions, []string{"1.0.4", "1.0.3", "1.0.2", "1.0.1", "1.0.0"})
}
