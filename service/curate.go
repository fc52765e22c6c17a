package service

import (
	"context"
	"slices"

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
	return c.describe(ctx, protocol.SkillRef{SkillID: d.SkillID, Version: d.Version}, func(protocol.Skill) (fsm.Declaration, error) {
		return fsm.Declaration{About: aboutOf(d)}, nil
	})
}

// SaveCase adds an example to a version, in place of any with the same name.
func (c *Call) SaveCase(ctx context.Context, ref protocol.SkillRef, example protocol.Example) error {
	_, err := c.describe(ctx, ref, func(found protocol.Skill) (fsm.Declaration, error) {
		others := slices.DeleteFunc(found.Examples, func(e protocol.Example) bool { return e.Name == example.Name })
		d := &protocol.Declaration{SkillID: found.SkillID, Examples: append(others, example)}
		err := protocol.Check(d)
		return fsm.Declaration{About: aboutOf(d), VersionRev: &found.Rev}, err
	})
	return err
}

// describe asks for the change again if what it was made from has changed.
func (c *Call) describe(ctx context.Context, ref protocol.SkillRef, change func(protocol.Skill) (fsm.Declaration, error)) (protocol.Skill, error) {
	for attempt := 1; ; attempt++ {
		if err := c.sync(ctx); err != nil {
			return protocol.Skill{}, err
		}
		found, err := c.GetSkill(ctx, &protocol.GetSkillRequest{SkillID: ref.SkillID, Version: ref.Version})
		if err != nil {
			return protocol.Skill{}, err
		}
		d, err := change(found.Skill)
		if err != nil {
			return protocol.Skill{}, err
		}
		d.Row, d.Lineage = fsm.Row{SkillID: ref.SkillID, Version: found.Version}, new(c.state.Skill(ref.SkillID).Lineage)
		result, err := c.propose(ctx, &fsm.ApplySkills{NodeID: c.who.nodeID, Declarations: []fsm.Declaration{d}})
		switch {
		case result.Outdated && attempt < maxDecisions:
		case err != nil:
			return protocol.Skill{}, err
		case result.Declared[0].Err != nil:
			return protocol.Skill{}, result.Declared[0].Err
		default:
			return c.declared(d.Row)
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
