package service

import (
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Review is what declaring a skill now would do.
type Review struct {
	// Version is the one that it would be. If that Exists, only its wording would change.
	Version string
	Exists  bool
	// Basis is that version if it exists, or else the nearest lower one, or else empty. Changes are from its contract.
	Basis   protocol.Skill
	Changes []protocol.ContractChange
}

// ReviewSkill applies the version rules to a declaration, and writes nothing. The error is the refusal that it would get.
func (c *Call) ReviewSkill(skill *protocol.Declaration) (out Review, err error) {
	all := []declaration{c.prepareAt("", skill)}
	d := &all[0]
	if decide(c.state, all); d.err != nil {
		return out, d.err
	}
	out.Version = d.Row.Version
	versions := c.state.Skill(skill.SkillID).Versions
	at := slices.IndexFunc(versions, func(v string) bool { return protocol.CompareVersions(v, out.Version) <= 0 })
	if at < 0 {
		return out, nil
	}
	basis := c.state.Version(skill.SkillID, versions[at])
	out.Exists, out.Basis = basis.Version == out.Version, c.wholeSkill(basis)
	if basis.Contract != nil && d.Contract != nil {
		out.Changes = changesBetween(basis.Contract, d.Contract)
	}
	return out, nil
}
