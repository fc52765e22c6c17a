package console

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/contract/lint"
	"github.com/skillcenter/skillcenter/service"
)

const starterSchema = `{
  "type": "object",
  "required": ["text"],
  "properties": {
    "text": {"type": "string", "description": "The text to work on.", "maxLength": 1000}
  }
}`

// draft is the editor's fields as they were typed.
type draft struct {
	SkillID, Version, Description           string
	InputSchema, OutputSchema, Instructions string
	Idempotent                              bool
	// Opened is the version that it began as. Others may have the same contract.
	Opened string
}

// verdict is what the center makes of a draft. It can be published if it has a Version.
type verdict struct {
	service.Review
	// Fills is set if the version exists, and would get its first contract.
	Breaking, Fills bool
	Faults          []fault
	Refusal         *protocol.Error
	Warnings        []string
	Example         protocol.JSON
	Findings        []lint.Finding
}

type editorData struct {
	draft
	Verdict verdict
}

func openEditor(v *visit) (Reply, error) {
	d := draft{InputSchema: starterSchema}
	if id := v.text("skillId"); id != "" {
		s, err := v.skill(id, v.text("version"))
		if err != nil {
			return Reply{}, err
		}
		d = draft{
			Opened: s.Version, SkillID: s.SkillID, Description: s.Description, Idempotent: s.Idempotent,
			InputSchema: indented(s.InputSchema), OutputSchema: indented(s.OutputSchema), Instructions: withLF(s.Instructions),
		}
	}
	_, judged := v.judge(d)
	return show(v, "editor", "Editor", editorData{d, judged})
}

func submitDraft(v *visit) (Reply, error) {
	d := draft{
		SkillID: v.text("skillId"), Version: v.text("version"), Description: v.lines("description"), Idempotent: v.params.Has("idempotent"),
		InputSchema: v.lines("inputSchema"), OutputSchema: v.lines("outputSchema"), Instructions: v.lines("instructions"), Opened: v.text("opened"),
	}
	declaration, judged := v.judge(d)
	// The button names the version that the author was shown. If the verdict has changed since, it is shown first.
	if judged.Version != "" && v.text("publish") == judged.Version {
		declaration.Version = judged.Version
		published, err := v.call.DeclareSkill(v.Context(), &declaration)
		if err == nil {
			return v.redirect(root + "/skills/" + published.SkillID + "?done=published&version=" + url.QueryEscape(published.Version)), nil
		}
		judged = verdict{Refusal: service.Refusal(err)}
	}
	return show(v, "editor", "Editor", editorData{d, judged})
}

// judge looks at the schemas first, so that it can help before the draft has an id.
func (v *visit) judge(d draft) (protocol.Declaration, verdict) {
	var out verdict
	declaration := d.over(protocol.Declaration{})
	if out.Faults = d.faults(); len(out.Faults) > 0 {
		return declaration, out
	}
	terms, _ := contract.Of(&declaration) // its faults have been looked for
	if compiled, err := terms.Compile(); err == nil {
		out.Warnings = compiled.Warnings
		out.Example, _ = compiled.Input.Example()
	}
	if d.SkillID == "" {
		return declaration, out
	}
	var err error
	switch out.Review, err = v.review(d); {
	case err != nil:
	case terms == nil && out.Exists && out.Basis.Digest != "":
		err = protocol.Errorf(protocol.VersionConflict, "%s has a contract, which cannot be taken away", out.Version).WithHint("name a new version")
	default:
		out.Fills = terms != nil && out.Exists && out.Basis.Digest == ""
		declaration, err = d.succeeding(out.Review)
	}
	if err == nil {
		out.Findings, err = lint.Check(&declaration)
	}
	if out.Refusal = service.Refusal(err); err != nil {
		out.Review = service.Review{Changes: out.Refusal.Details.Changes}
	}
	out.Breaking = contract.Breaks(out.Changes)
	return declaration, out
}

// review takes a draft with no version for the one that was opened, for as long as it can be.
func (v *visit) review(d draft) (service.Review, error) {
	if same := d; d.Version == "" && d.Opened != "" {
		same.Version = d.Opened
		if r, err := v.call.ReviewSkill(new(same.over(protocol.Declaration{}))); err == nil && r.Exists {
			return r, nil
		}
	}
	return v.call.ReviewSkill(new(d.over(protocol.Declaration{})))
}

// over replaces those of a declaration's fields that the editor shows.
func (d draft) over(base protocol.Declaration) protocol.Declaration {
	schema := func(text string) protocol.JSON {
		if strings.TrimSpace(text) == "" {
			return nil
		}
		return protocol.JSON(text)
	}
	base.SkillID, base.Version, base.Description, base.Idempotent = d.SkillID, d.Version, &d.Description, &d.Idempotent
	base.InputSchema, base.OutputSchema = schema(d.InputSchema), schema(d.OutputSchema)
	// Instructions that were not edited keep their own line ends.
	if kept := *cmp.Or(base.Instructions, new(string)); withLF(kept) != d.Instructions {
		base.Instructions = &d.Instructions
	}
	return base
}

// succeeding keeps what the editor does not show, such as tags and saved cases, from the version that the draft follows.
func (d draft) succeeding(r service.Review) (protocol.Declaration, error) {
	base, err := declarationOf(r.Basis)
	if err != nil {
		return base, err
	}
	if !r.Exists {
		base.Deprecation, base.DownloadURL, base.Checksum = nil, nil, nil
	}
	if contract.Breaks(r.Changes) {
		base.Adapters, base.Examples = nil, nil
	}
	next := d.over(base)
	return next, protocol.Check(&next)
}
