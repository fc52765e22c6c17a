package service_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

func contracted(id, version, input, instructions string) protocol.Declaration {
	return protocol.Declaration{SkillID: id, Version: version, InputSchema: protocol.JSON(input), Instructions: &instructions}
}

// verdicts is what became of each declaration: version and outcome, then reason and field.
func verdicts(a protocol.Applied) string {
	return strings.Join(slices.Concat(
		idsOf(a.Succeeded, func(s protocol.AppliedSkill) string { return s.Version + " " + string(s.Outcome) }),
		idsOf(a.Failed, func(f protocol.FailedSkill) string { return string(f.Error.Reason) + " " + f.Error.Field }),
	), ", ")
}

func TestContractIsFilledOnceAndOnlyItsWordingChanges(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	const schema = `{"properties":{"n":{"maximum":123456789012345678901234567890,"description":"old"}}}`
	equal(t, "a bare version", verdicts(c.admin.apply(skill("scan", "v1.2"))), "1.2.0 CREATED")
	equal(t, "its contract", verdicts(c.admin.apply(contracted("scan", "1.2.0", schema, ""))), "1.2.0 UPDATED")
	first := c.getSkill("scan", "")
	if input := string(first.InputSchema); !strings.Contains(input, "123456789012345678901234567890") || !strings.Contains(input, `"type":"object"`) {
		t.Errorf("the schema is %s", input)
	}
	equal(t, "repeats", verdicts(c.admin.apply(contracted("scan", "1.2.0", schema, ""), skill("scan", "1.2.0"))), "1.2.0 UNCHANGED, 1.2.0 UNCHANGED")
	equal(t, "the skill after repeats", c.getSkill("scan", ""), first)

	equal(t, "new wording", verdicts(c.admin.apply(contracted("scan", "1.2.0", strings.Replace(schema, "old", "new", 1), ""))), "1.2.0 UPDATED")
	equal(t, "the digest", c.getSkill("scan", "").Digest, first.Digest)
	conflict := c.admin.apply(contracted("scan", "1.2.0", schema, "Be brief."))
	equal(t, "another contract", verdicts(conflict), "VERSION_CONFLICT skills[0].version")
	equal(t, "its changes", idsOf(conflict.Failed[0].Error.Details.Changes, func(c protocol.ContractChange) string { return c.Path }), []string{"instructions"})
}

func TestDescriptiveFieldsMergeAndClear(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	const described = `{"skillId":"s","version":"1.0.0","name":"<b>名</b>","description":"d","tags":["t"],"category":"c","subCategory":"sc",` +
		`"sceneId":"desk","author":"a","license":"l","downloadUrl":"http://d","checksum":"x","capabilities":[{"capabilityId":"read","name":"n","description":"d"}],` +
		`"declaredBy":"CODE","idempotent":true,"timeoutMs":5,"examples":[{"name":"e","arguments":{"a":1},"expect":2}],"annotations":{"a":1},"metadata":{"m":1e400},` +
		`"adapters":[{"from":"^0","renameArguments":{"a":"b"},"setArguments":{"c":1},"dropArguments":["d"],"renameResult":{"e":"f"}}]`
	const cleared = `{"skillId":"s","version":"1.0.0","name":"","description":"","tags":[],"category":"","subCategory":"","sceneId":"","author":"","license":"",` +
		`"downloadUrl":"","checksum":"","capabilities":[],"declaredBy":"","idempotent":false,"timeoutMs":0,"examples":[],"annotations":{},"metadata":{},"adapters":[]}`
	declare := func(body string) string {
		var d protocol.Declaration
		if err := protocol.Unmarshal([]byte(body), &d); err != nil {
			t.Fatal(err)
		}
		equal(t, "the failures", c.admin.apply(d).Failed, nil)
		stored, _, _ := strings.Cut(text(t, c.getSkill("s", "").Skill), `,"createdAt"`)
		return stored
	}
	equal(t, "every field", declare(described+"}"), described)
	equal(t, "one field", declare(`{"skillId":"s","author":"b","name":null,"metadata":null}`), strings.Replace(described, `"author":"a"`, `"author":"b"`, 1))
	equal(t, "no field", declare(cleared), `{"skillId":"s","version":"1.0.0","tags":[],"capabilities":[],"idempotent":false,"examples":[],"adapters":[]`)
}

func TestReportReplacesRowsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.node("ocr", contracted("scan", "1", "{}", "a"), skill("old", "1"))
	first, before := c.getNode(n.id), c.hash().Hash
	for _, bad := range []struct {
		skill  protocol.Declaration
		reason protocol.Reason
		field  string
	}{
		{contracted("scan", "1", "{}", "b"), protocol.VersionConflict, "skills[1].version"},
		{contracted("new", "1", "{}", "b"), protocol.VersionConflict, "skills[1].version"},
		{skill("scan", "latest"), protocol.InvalidField, "skills[1].version"},
		{contracted("scan", "2", `{"type":"string"}`, ""), protocol.InvalidField, "skills[1].inputSchema"},
	} {
		report := protocol.SkillsReport{NodeID: n.id, Skills: []protocol.Declaration{contracted("new", "1", "{}", "a"), bad.skill}}
		if field := refused(n.user, protocol.RouteReportSkills, report, bad.reason).Field; !strings.HasPrefix(field, bad.field) {
			t.Errorf("the field is %s, want %s", field, bad.field)
		}
	}
	refused(n.user, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: n.id, Skills: []protocol.Declaration{}, IfRev: new(first.Rev - 1)}, protocol.RevConflict)
	n.report(skill("old", "1"), skill("scan", "1"), skill("old", "1"))
	equal(t, "the state", c.hash().Hash, before)

	rows := n.report(skill("scan", "1"), skill("scan", "2"))
	if got := c.getNode(n.id); got.Rev <= first.Rev || text(t, got.Skills) != text(t, rows) {
		t.Errorf("the node is %s", text(t, got))
	}
	equal(t, "the versions of a skill that nobody provides", c.getSkill("old", "").Versions, []string{"1.0.0"})
}

func TestApplyIsAtomicPerItem(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	n := c.node("ocr", contracted("scan", "1", "{}", "a"), skill("old", "1"), skill("old", "2"), skill("kept", "1"))
	req := protocol.ApplyRequest{
		Skills:  []protocol.Declaration{skill("bad id", "1"), skill("new", "1"), contracted("scan", "1", "{}", "b"), {}},
		Provide: true, Withdraw: []protocol.SkillRef{{SkillID: "old"}, {SkillID: "scan", Version: "1"}, {SkillID: "kept", Version: "2"}}, DryRun: true,
	}
	before := c.hash().Hash
	rehearsed := do(n.user, protocol.RouteApplySkills, req)
	equal(t, "the state after a dry run", c.hash().Hash, before)
	req.DryRun = false
	applied := do(n.user, protocol.RouteApplySkills, req)
	equal(t, "the dry run", rehearsed, applied)
	equal(t, "the verdicts", verdicts(applied), "1.0.0 CREATED, INVALID_FIELD skills[0].skillId, VERSION_CONFLICT skills[2].version, MISSING_FIELD skills[3].skillId")
	equal(t, "the number withdrawn", len(applied.Withdrawn), 3)
	equal(t, "the rows", c.getNode(n.id).Skills, []protocol.SkillRef{{SkillID: "kept", Version: "1.0.0"}, {SkillID: "new", Version: "1.0.0"}})
	refused(c.admin, protocol.RouteApplySkills, req, protocol.Forbidden)
	refused(c.admin, protocol.RouteApplySkills, protocol.ApplyRequest{}, protocol.MissingField)
}
