package service

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

const firstVersion = "1.0.0"

// history is a skill's versions as they will be once the earlier declarations of a request are in.
type history struct {
	skillID   string
	lineage   int64
	versions  []string
	contracts map[string]*fsm.Contract
	// highest is the highest version with each digest.
	highest map[string]string
}

func historyOf(state *fsm.State, skillID string) *history {
	skill := state.Skill(skillID)
	h := &history{skillID: skillID, lineage: skill.Lineage, versions: skill.Versions, contracts: map[string]*fsm.Contract{}, highest: map[string]string{}}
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

// decide applies the version rules to each declaration, and makes it conditional on what they
// read. It reports whether it had to refuse any for what the state holds.
func decide(state *fsm.State, all []declaration) (refused bool) {
	histories := map[string]*history{}
	for i := range all {
		d := &all[i]
		if d.err = d.invalid; d.err != nil {
			continue
		}
		if histories[d.Row.SkillID] == nil {
			histories[d.Row.SkillID] = historyOf(state, d.Row.SkillID)
		}
		if err := histories[d.Row.SkillID].admit(d); err != nil {
			d.fail(err.WithField("version"))
			refused = true
		}
	}
	return refused
}

func (h *history) admit(d *declaration) *protocol.Error {
	switch held := h.contracts[d.Row.Version]; {
	case d.unversioned:
		if d.Row.Version = h.versionFor(d.Contract); d.Row.Version == "" {
			return protocol.Errorf(protocol.MissingField, "%s has several compatibility lines, and neither a version nor a contract says which is meant", h.skillID).
				WithHint("name one of its versions").WithDetails(protocol.Details{Versions: h.versions})
		}
	case d.Contract == nil:
	case held == nil:
		if neighbour, changes := h.brokenBy(d.Row.Version, d.Contract); neighbour != "" {
			first := changes[slices.IndexFunc(changes, func(c protocol.ContractChange) bool { return c.Breaking })]
			return h.refuse(protocol.BreakingChange, d, changes, fmt.Sprintf("is not compatible with %s: %s: %s", neighbour, protocol.Quote(first.Path), first.Message))
		}
	case held.Digest != d.Contract.Digest:
		return h.refuse(protocol.VersionConflict, d, changesBetween(held, d.Contract), "exists with another contract")
	}
	if d.unversioned || d.Contract != nil {
		d.Lineage = &h.lineage
	}
	h.versions = fsm.WithVersion(h.versions, d.Row.Version)
	h.note(d.Row.Version, d.Contract)
	return nil
}

func (h *history) refuse(reason protocol.Reason, d *declaration, changes []protocol.ContractChange, why string) *protocol.Error {
	return protocol.Errorf(reason, "%s@%s %s", h.skillID, d.Row.Version, why).WithDetails(protocol.Details{Changes: changes}).
		WithHint(fmt.Sprintf("declare it as %s, or omit the version and the center will number it", h.versionFor(d.Contract)))
}

func changesBetween(old, next *fsm.Contract) []protocol.ContractChange {
	return contract.Changes(termsOf(old), termsOf(next))
}

// brokenBy names the nearest version of the line, below or above, that a new contract is not compatible with.
// The changes are from the lower of the two to the higher.
func (h *history) brokenBy(version string, c *fsm.Contract) (neighbour string, changes []protocol.ContractChange) {
	versions := fsm.WithVersion(h.versions, version)
	at := slices.Index(versions, version)
	for _, step := range []int{1, -1} {
		for i := at + step; i >= 0 && i < len(versions) && protocol.Line(versions[i]) == protocol.Line(version); i += step {
			lower, higher := h.contracts[versions[i]], c
			if lower == nil {
				continue
			}
			if step < 0 {
				lower, higher = higher, lower
			}
			if changes := changesBetween(lower, higher); contract.Breaks(changes) {
				return versions[i], changes
			}
			break
		}
	}
	return "", nil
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
	}
	version := latest
	if held := h.contracts[latest]; held != nil {
		version = nextInLine(latest, slices.ContainsFunc(changesBetween(held, c), func(c protocol.ContractChange) bool {
			return c.Kind != contract.InstructionsChanged && c.Kind != contract.Rewritten
		}))
	}
	// A later line may be taken already, by pre-releases.
	for neighbour, _ := h.brokenBy(version, c); neighbour != ""; neighbour, _ = h.brokenBy(version, c) {
		version = nextLine(version)
	}
	return version
}

func nextInLine(version string, adds bool) string {
	v := semver.MustParse(version)
	if adds && v.Major() > 0 && v.Prerelease() == "" {
		return v.IncMinor().String()
	}
	return v.IncPatch().String() // of a pre-release, that is its release
}

func nextLine(version string) string {
	v := semver.MustParse(version)
	if v.Major() == 0 {
		return v.IncMinor().String()
	}
	return v.IncMajor().String()
}
