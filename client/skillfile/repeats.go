package skillfile

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// claim is one of the skills that share an id.
type claim struct {
	*Skill
	terms  *contract.Contract
	digest string // empty without a contract
}

// reconcile makes the skills that name one version declare it alike. Sent as they
// are, each would overwrite the other's description, on every run.
func (c *Collection) reconcile() {
	failed := map[*Skill]bool{}
	all := make([]*Skill, len(c.Skills))
	for i := range c.Skills {
		all[i] = &c.Skills[i]
	}
	for _, skills := range grouped(all, func(s *Skill) string { return s.SkillID }) {
		if len(skills) == 1 {
			continue
		}
		claims := c.agreeing(claimsOf(skills), failed)
		adoptVersions(claims)
		for _, same := range grouped(claims, func(s claim) string { return s.Version }) {
			c.unify(same)
		}
	}
	var kept []Skill
	for _, s := range all {
		if !failed[s] {
			kept = append(kept, *s)
		}
	}
	c.Skills = kept
}

// grouped keeps the order of the items, and of the groups' first items.
func grouped[T any](items []T, key func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range items {
		i, known := index[key(item)]
		if !known {
			i, index[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func claimsOf(skills []*Skill) []claim {
	claims := make([]claim, len(skills))
	for i, s := range skills {
		claims[i].Skill = s
		if claims[i].terms, _ = contract.Of(&s.Declaration); claims[i].terms != nil { // finish has seen it succeed
			claims[i].digest = claims[i].terms.Digest()
		}
	}
	return claims
}

// agreeing fails the claims that give one version different contracts. The first
// keeps a version that they name; if they name none, no one of them is the newer.
func (c *Collection) agreeing(claims []claim, failed map[*Skill]bool) []claim {
	for _, same := range grouped(claims, func(s claim) string { return s.Version }) {
		same = slices.DeleteFunc(same, func(s claim) bool { return s.terms == nil })
		odd := slices.IndexFunc(same, func(s claim) bool { return s.digest != same[0].digest })
		for _, s := range same {
			switch {
			case odd < 0:
			case s.digest != same[0].digest:
				failed[s.Skill] = true
				c.fail(s.Place, s.SkillID, conflict(s, same[0]))
			case s.Version == "":
				failed[s.Skill] = true
				c.fail(s.Place, s.SkillID, conflict(s, same[odd]))
			}
		}
	}
	return slices.DeleteFunc(claims, func(s claim) bool { return failed[s.Skill] })
}

func conflict(s, other claim) error {
	if s.Version == "" {
		return protocol.Errorf(protocol.VersionConflict, "skill %s has no version, and another contract in %s", s.SkillID, other.Place).
			WithHint("give them versions if they are one skill, or else prefixes")
	}
	return protocol.Errorf(protocol.VersionConflict, "skill %s %s has another contract in %s", s.SkillID, s.Version, other.Place).
		WithHint("give one of them another version, or a prefix")
}

// adoptVersions gives a claim with no version the one that the center would pick among
// the others: the latest with its contract, or else the latest, if either has no contract.
func adoptVersions(claims []claim) {
	byDigest, contracted := map[string][]string{}, map[string]bool{}
	var versions []string
	for _, s := range claims {
		if s.Version != "" {
			versions, byDigest[s.digest] = append(versions, s.Version), append(byDigest[s.digest], s.Version)
			contracted[s.Version] = contracted[s.Version] || s.terms != nil
		}
	}
	latest := latestOf(versions)
	for _, same := range grouped(claims, func(s claim) string { return s.digest }) {
		version := latestOf(byDigest[same[0].digest])
		if same[0].terms == nil || version == "" && !contracted[latest] {
			version = latest
		}
		for _, s := range same {
			if s.Version == "" {
				s.Version = version
			}
		}
	}
}

func latestOf(versions []string) string {
	slices.SortFunc(versions, func(a, b string) int { return protocol.CompareVersions(b, a) })
	return protocol.Latest(versions)
}

// unify gives each claim every field, from the first claim that has it.
func (c *Collection) unify(same []claim) {
	merged := same[0].Declaration
	into := reflect.ValueOf(&merged).Elem()
	for _, s := range same[1:] {
		from, differs := reflect.ValueOf(s.Declaration), false
		for i := range from.NumField() {
			if into.Field(i).IsZero() {
				into.Field(i).Set(from.Field(i))
			}
			differs = differs || !from.Field(i).IsZero() && !reflect.DeepEqual(into.Field(i).Interface(), from.Field(i).Interface())
		}
		if differs {
			c.warn(s.Place, fmt.Sprintf("skill %s is described differently in %s, which comes first and wins", s.SkillID, same[0].Place))
		}
	}
	for _, s := range same {
		s.Declaration = merged
	}
}
