package service

import (
	"context"
	"iter"
	"slices"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

func idsOf(skills iter.Seq[*fsm.Skill]) iter.Seq[string] {
	return func(yield func(string) bool) {
		for s := range skills {
			if !yield(s.ID) {
				return
			}
		}
	}
}

// SkillIDs lists in order the skills that the caller may see, from after that id.
func (c *Call) SkillIDs(after string) iter.Seq[string] {
	return where(idsOf(c.catalog()), func(id string) bool { return id > after })
}

// MatchingIDs lists, best first, the skills that the caller may see and that match a search.
func (c *Call) MatchingIDs(ctx context.Context, query string) (iter.Seq[string], error) {
	ranked, state, err := c.s.index.Search(ctx, c.state, query)
	if err != nil {
		return nil, err
	}
	c.state = state
	return idsOf(c.visible(slices.Values(ranked))), nil
}

// FindID is the first skill whose id passes. It is empty only if a current state has none.
func (c *Call) FindID(ctx context.Context, passes func(id string) bool) (string, error) {
	find := func() string {
		for id := range where(c.SkillIDs(""), passes) {
			return id
		}
		return ""
	}
	if id := find(); id != "" {
		return id, nil
	}
	if err := c.sync(ctx); err != nil {
		return "", err
	}
	return find(), nil
}

// Described is the version that is Offered, or the latest if none is callable.
func (c *Call) Described(skillID string) (_ protocol.Skill, callable bool, err error) {
	skill, ok := c.skill(skillID)
	if !ok {
		return protocol.Skill{}, false, noSuchSkill(skillID)
	}
	if offered, ok := c.Offered(skillID); ok {
		return offered, true, nil
	}
	return c.wholeSkill(c.latest(&skill)), false, nil
}
