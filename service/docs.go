package service

import (
	"cmp"
	"context"

	"github.com/skillcenter/skillcenter/protocol"
	pages "github.com/skillcenter/skillcenter/protocol/contract/reference"
)

// SkillDocs writes the reference page of one version of a skill.
func (c *Call) SkillDocs(ctx context.Context, req *protocol.DocsRequest) (out protocol.Docs, err error) {
	skill, err := c.GetSkill(ctx, &protocol.GetSkillRequest{SkillID: req.SkillID, Version: req.Version})
	if err != nil {
		return out, err
	}
	out.Format = cmp.Or(req.Format, protocol.Markdown)
	out.Content, err = pages.Page(out.Format, skill.Skill, skill.Versions, func(version string) protocol.Skill {
		return c.wholeSkill(c.state.Version(skill.SkillID, version))
	})
	return out, err
}
