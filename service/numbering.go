package service

import (
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

const firstVersion = "1.0.0"

// history is a skill's versions as they will be once the earlier declarations of a request are in.
type history struct {
	lineage   int64
	versions  []string
	contracts map[string]*fsm.Contract
	// highest is the highest version with each digest.
	highest map[string]string
}

func historyOf(state *fsm.State, skillID string) *history {
	skill := state.Skill(skillID)
	h := &history{lineage: skill.Lineage, versions: skill.Versions, contracts: map[string]*fsm.Contract{}, highest: map[string]string{}}
	for _, version := range skill.Versions {
		h.note(version, state.Version(skillID, version).Contract)
	}
	return h
}

func (h *history) note(version string, c *fsm.Contract) {
	if c == nil || h.contracts[version] != nil {
		return
	}
	h.contracts[version] = c
	if other := h.highest[c.Digest]; other == "" || protocol.CompareVersions(version, other) > 0 {
		h.highest[c.Digest] = version
	}
}

// number gives a version to each declaration that came without, conditional on
// what it read. It reports whether it had to refuse any for what the state holds.
func number(state *fsm.State, all []declaration) (refused bool) {
	histories := map[string]*history{}
	for _, d := range all {
		if d.unversioned && histories[d.Row.SkillID] == nil {
			histories[d.Row.SkillID] = historyOf(state, d.Row.SkillID)
		}
	}
	for i := range all {
		d := &all[i]
		h := histories[d.Row.SkillID]
		if d.err = d.invalid; d.err != nil || h == nil {
			continue
		}
		if d.unversioned {
			if d.Row.Version, d.Lineage = h.versionFor(d.Contract), &h.lineage; d.Row.Version == "" {
				d.fail(protocol.Errorf(protocol.MissingField, "%s has several compatibility lines, and neither a version nor a contract says which is meant", d.Row.SkillID).
					WithField("version").WithHint("name one of its versions").WithDetails(protocol.Details{Versions: h.versions}))
				refused = true
				continue
			}
		}
		h.versions = fsm.WithVersion(h.versions, d.Row.Version)
		h.note(d.Row.Version, d.Contract)
	}
	return refused
}

// versionFor is empty if there is no telling which version is meant.
func (h *history) versionFor(c *fsm.Contract) string {
	latest := protocol.Latest(h.versions)
	switch {
	case latest == "":
		return firstVersion
	case c == nil && protocol.Line(h.versions[0]) != protocol.Line(h.versions[len(h.versions)-1]):
		return ""
	case c == nil:
		return latest
	case h.highest[c.Digest] != "":
		return h.highest[c.Digest]
	case h.contracts[latest] == nil:
		return latest
	}
	changes := contract.Changes(termsOf(h.contracts[latest]), termsOf(c))
	return next(semver.MustParse(latest), slices.ContainsFunc(changes, func(c protocol.ContractChange) bool { return c.Breaking }))
}

// next is the version after v: in its line, or starting the next one.
func next(v *semver.Version, breaking bool) string {
	major, minor, patch := v.Major(), v.Minor(), v.Patch()
	switch {
	case breaking && major == 0:
		minor, patch = minor+1, 0
	case breaking:
		major, minor, patch = major+1, 0, 0
	case v.Prerelease() == "":
		patch++
	}
	return semver.New(major, minor, patch, "", "").String()
}
