package service

import (
	"context"
	"iter"
	"slices"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

func noSuchSkill(id string) *protocol.Error {
	return protocol.Errorf(protocol.NotFound, "there is no skill %s", id)
}

// catalog lists the skills that the caller may see.
func (c *Call) catalog() iter.Seq[*fsm.Skill] { return c.visible(c.state.Catalog()) }

func (c *Call) visible(skills iter.Seq[*fsm.Skill]) iter.Seq[*fsm.Skill] {
	return where(skills, func(s *fsm.Skill) bool { return c.who.sees(s.ID) })
}

// skill is false for one that has no version, or that the caller may not see.
func (c *Call) skill(id string) (fsm.Skill, bool) {
	skill := c.state.Skill(id)
	return skill, len(skill.Versions) > 0 && c.who.sees(id)
}

func (c *Call) latest(s *fsm.Skill) *fsm.Version {
	return c.state.Version(s.ID, protocol.Latest(s.Versions))
}

// LatestSkills lists the latest version of every skill, without its contract.
func (c *Call) LatestSkills() iter.Seq[protocol.Skill] {
	return func(yield func(protocol.Skill) bool) {
		for s := range c.catalog() {
			if !yield(c.skillView(c.latest(s))) {
				return
			}
		}
	}
}

// ListSkills lists the latest version of each skill that passes the filters.
func (c *Call) ListSkills(ctx context.Context, req *protocol.ListSkillsRequest) (protocol.Page[protocol.SkillEntry], error) {
	if req.Query != "" {
		return c.searchSkills(ctx, req)
	}
	return page("skills", req.Paging, c.filtered(c.catalog(), req), func(s *fsm.Skill) string { return s.ID }, c.skillEntry)
}

func (c *Call) filtered(skills iter.Seq[*fsm.Skill], req *protocol.ListSkillsRequest) iter.Seq[*fsm.Skill] {
	if req.NodeID != "" {
		provided := map[string]bool{}
		for _, r := range valueOf(c.state.Node(req.NodeID)).Rows {
			provided[r.SkillID] = true
		}
		skills = where(skills, func(s *fsm.Skill) bool { return provided[s.ID] })
	}
	if len(req.Tags) > 0 || req.Category != "" || req.SceneID != "" || req.CapabilityID != "" {
		skills = where(skills, func(s *fsm.Skill) bool { return isDescribedAs(c.latest(s), req) })
	}
	if req.Live != nil {
		skills = where(skills, func(s *fsm.Skill) bool { return c.liveProviders(s.ID) > 0 == *req.Live })
	}
	return skills
}

func isDescribedAs(v *fsm.Version, req *protocol.ListSkillsRequest) bool {
	return passes(req.Category, valueOf(v.About.Category)) && passes(req.SceneID, valueOf(v.About.SceneID)) &&
		(req.CapabilityID == "" || v.Can(req.CapabilityID)) &&
		!slices.ContainsFunc(req.Tags, func(tag string) bool { return !slices.Contains(v.About.Tags, tag) })
}

func (c *Call) skillEntry(s *fsm.Skill) protocol.SkillEntry {
	return protocol.SkillEntry{Skill: c.skillView(c.latest(s)), Versions: s.Versions, LiveProviders: c.liveProviders(s.ID)}
}

// liveProviders counts nodes, however many versions each provides.
func (c *Call) liveProviders(skillID string) (n int) {
	var last *fsm.Node
	for r := range c.state.Providers(skillID) {
		if r.Node != last && r.Node.Status.Live() {
			n++
		}
		last = r.Node
	}
	return n
}

// GetSkill reads one whole version of a skill.
func (c *Call) GetSkill(_ context.Context, req *protocol.GetSkillRequest) (out protocol.SkillDetail, err error) {
	skill, ok := c.skill(req.SkillID)
	if !ok {
		return out, noSuchSkill(req.SkillID)
	}
	version, err := pickVersion(skill.Versions, req.Version)
	if err != nil {
		return out, err
	}
	if version == "" {
		return out, protocol.Errorf(protocol.NotFound, "no version of %s matches %s", skill.ID, protocol.Quote(req.Version)).
			WithField("version").WithDetails(protocol.Details{Versions: skill.Versions})
	}
	out = protocol.SkillDetail{Skill: c.wholeSkill(c.state.Version(skill.ID, version)), Versions: skill.Versions, Policy: policyOf(&skill)}
	for r := range c.state.Providers(skill.ID) {
		out.Providers = append(out.Providers, protocol.Provider{NodeID: r.Node.ID, Version: r.Version, Status: r.Node.Status})
	}
	return out, nil
}

// pickVersion is the latest in a range, or "".
func pickVersion(versions []string, wanted string) (string, error) {
	if slices.Contains(versions, wanted) {
		return wanted, nil // a range would not tell 1.0.0+a from 1.0.0+b
	}
	within, err := protocol.ParseRange(wanted)
	if err != nil {
		return "", err
	}
	return protocol.Latest(slices.Collect(where(slices.Values(versions), within.Tolerates))), nil
}
