package service

import (
	"context"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// DeleteSkill deletes a version, or a whole skill, from the catalog.
func (c *Call) DeleteSkill(ctx context.Context, req *protocol.DeleteSkillRequest) (protocol.Deleted, error) {
	return c.delete(ctx, &fsm.DeleteSkill{Target: fsm.Row{SkillID: req.SkillID, Version: req.Version}, Force: req.Force})
}

// SetPolicy changes who may provide a skill, and which version callers get by default.
func (c *Call) SetPolicy(ctx context.Context, req *protocol.PolicyRequest) (protocol.SkillPolicy, error) {
	result, err := c.propose(ctx, &fsm.SetPolicy{
		SkillID: req.SkillID, AllowedNodes: req.AllowedNodes, DefaultVersion: req.DefaultVersion, IfRev: req.IfRev,
	})
	if err != nil {
		return protocol.SkillPolicy{}, err
	}
	skill := result.Skill
	if version, _ := pickVersion(skill.Versions, skill.DefaultVersion); len(skill.Versions) == 0 && skill.Rev != 0 {
		c.warn("no version of %s is declared yet", skill.ID)
	} else if version == "" && skill.DefaultVersion != "" {
		c.warn("no version of %s is in %s yet", skill.ID, protocol.Quote(skill.DefaultVersion))
	}
	return protocol.SkillPolicy{SkillID: skill.ID, Policy: policyOf(skill), Rev: skill.Rev}, nil
}

// DeclareSkill declares one skill without providing it, and returns it without its contract.
func (c *Call) DeclareSkill(ctx context.Context, d *protocol.Declaration) (protocol.Skill, error) {
	all := []declaration{c.prepareAt("", d)}
	if _, err := c.declare(ctx, all, true, func(ds []fsm.Declaration) fsm.Command {
		return &fsm.ApplySkills{NodeID: c.who.nodeID, Declarations: ds}
	}); err != nil {
		return protocol.Skill{}, err
	}
	return c.declared(all[0].Row)
}

// DescribeSkill changes the description of a version that exists: the one that d names, or the latest.
func (c *Call) DescribeSkill(ctx context.Context, d *protocol.Declaration) (protocol.Skill, error) {
	for attempt := 1; ; attempt++ {
		if err := c.sync(ctx); err != nil {
			return protocol.Skill{}, err
		}
		found, err := c.GetSkill(ctx, &protocol.GetSkillRequest{SkillID: d.SkillID, Version: d.Version})
		if err != nil {
			return protocol.Skill{}, err
		}
		row := fsm.Row{SkillID: d.SkillID, Version: found.Version}
		result, err := c.propose(ctx, &fsm.ApplySkills{NodeID: c.who.nodeID, Declarations: []fsm.Declaration{
			{Row: row, About: aboutOf(d), Lineage: new(c.state.Skill(d.SkillID).Lineage)},
		}})
		switch {
		case result.Outdated && attempt < maxDecisions:
		case err != nil:
			return protocol.Skill{}, err
		case result.Declared[0].Err != nil:
			return protocol.Skill{}, result.Declared[0].Err
		default:
			return c.declared(row)
		}
	}
}

func (c *Call) declared(r fsm.Row) (protocol.Skill, error) {
	v := c.state.Version(r.SkillID, r.Version)
	if v == nil {
		return protocol.Skill{}, protocol.Errorf(protocol.NotFound, "%s@%s was written, and has since been deleted", r.SkillID, r.Version)
	}
	return c.skillView(v), nil
}
