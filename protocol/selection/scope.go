package selection

import (
	"cmp"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// scope is one skill whose providers may answer a request.
type scope struct {
	skillID string
	Skill
	// capabilityID, if set, is what a version must have. A scene's binding
	// leaves it empty: the binding itself says that the skill serves.
	capabilityID string
	// bound and priority are a binding's.
	bound    string
	priority int
}

// scopes lists where to look, highest priority first. It is never empty.
func (q query) scopes(bindings []protocol.CapabilityBinding) ([]scope, error) {
	switch {
	case q.SkillID != "":
		if q.Version == "" {
			if bound := q.boundScopes(bindings); len(bound) > 0 {
				return bound, nil
			}
		}
		if skill, known := q.src.Skill(q.SkillID); known {
			return []scope{{skillID: q.SkillID, Skill: skill}}, nil
		}
		return nil, unknown("skill", q.SkillID)

	case q.SceneID != "":
		if bound := q.boundScopes(bindings); len(bound) > 0 {
			return bound, nil
		}
		return nil, protocol.Errorf(protocol.NotFound, "scene %s binds no known skill to capability %s",
			protocol.Quote(q.SceneID), protocol.Quote(q.CapabilityID)).WithField("capabilityId")
	}
	var scopes []scope
	for _, id := range q.src.Capable(q.CapabilityID) {
		if skill, known := q.src.Skill(id); known {
			scopes = append(scopes, scope{skillID: id, Skill: skill, capabilityID: q.CapabilityID})
		}
	}
	if len(scopes) == 0 {
		return nil, unknown("capability", q.CapabilityID)
	}
	return scopes, nil
}

func (q query) boundScopes(bindings []protocol.CapabilityBinding) []scope {
	var scopes []scope
	for _, b := range bindings {
		if b.SkillID != q.SkillID && b.CapabilityID != q.CapabilityID {
			continue
		}
		if skill, known := q.src.Skill(b.SkillID); known {
			scopes = append(scopes, scope{skillID: b.SkillID, Skill: skill, bound: b.Version, priority: b.Priority})
		}
	}
	slices.SortFunc(scopes, func(a, b scope) int { return cmp.Compare(b.priority, a.priority) })
	return scopes
}

func (q query) capable(s *scope, version string) bool {
	return s.capabilityID == "" || q.src.Version(s.skillID, version).Can(s.capabilityID)
}

// versions lists what the catalog has in the scopes, highest first.
func (q query) versions(scopes []scope) []string {
	versions := []string{}
	for i := range scopes {
		for _, v := range scopes[i].Versions {
			if q.capable(&scopes[i], v) {
				versions = append(versions, v)
			}
		}
	}
	if len(scopes) > 1 {
		slices.SortFunc(versions, func(a, b string) int { return protocol.CompareVersions(b, a) })
	}
	return slices.Compact(versions)
}
