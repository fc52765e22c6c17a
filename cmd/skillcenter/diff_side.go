package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// side is the contracts of one argument of diff, by id. That of a skill with none is nil.
type side map[string]*contract.Contract

// inCatalog reports whether an argument is SKILL@VERSION. A file of that name comes first.
func inCatalog(arg string) bool {
	id, _, found := strings.Cut(arg, "@")
	_, err := os.Stat(arg)
	return found && err != nil && protocol.CheckID("", id) == nil
}

func readSide(ctx context.Context, l look, arg string) (side, error) {
	if inCatalog(arg) {
		id, version, _ := strings.Cut(arg, "@")
		skill, err := l.Skill(ctx, id, version, l.opts...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
		return side{id: contract.OfSkill(&skill.Skill)}, nil
	}
	found := skillfile.Collect(skillfile.Options{}, arg)
	if len(found.Failures) > 0 {
		return nil, found.Failures[0]
	}
	warn(l.stderr, found.Warnings...)
	contracts, versions := side{}, map[string]string{}
	for _, skill := range found.Skills {
		terms, err := contract.Of(&skill.Declaration)
		if err == nil {
			_, err = terms.Compile()
		}
		if err != nil {
			return nil, skillfile.Failure{Place: skill.Place, Err: err}
		}
		if held, seen := versions[skill.SkillID]; !seen || newer(skill.Version, held) {
			contracts[skill.SkillID], versions[skill.SkillID] = terms, skill.Version
		}
	}
	return contracts, nil
}

// newer puts no version above any, since the center would number it from the latest.
func newer(version, than string) bool {
	return than != "" && (version == "" || protocol.CompareVersions(version, than) > 0)
}
