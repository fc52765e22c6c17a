package gateway

import (
	"maps"
	"regexp"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/go-json-experiment/json"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// adaptation is an adapter in use. from is the version that the caller means, or nil if the catalog has none.
type adaptation struct {
	fsm.Adapter
	from *fsm.Version
}

var versionLiteral = regexp.MustCompile(`[0-9]+(\.[0-9]+){0,2}`)

// adaptationOf finds the first adapter of a version that shares some version with the caller's range.
func adaptationOf(state *fsm.State, r fsm.Row, wanted string) *adaptation {
	theirs, _ := protocol.ParseRange(wanted) // requests and declarations have been checked
	for _, a := range state.Version(r.SkillID, r.Version).About.Adapters {
		ours, _ := protocol.ParseRange(a.From)
		// Ranges that overlap do so at, or just after, a version that one of them names.
		versions := slices.Clone(state.Skill(r.SkillID).Versions)
		for _, literal := range versionLiteral.FindAllString("0 "+wanted+" "+a.From, -1) {
			if v, err := semver.NewVersion(literal); err == nil {
				versions = append(versions, v.String(), v.IncPatch().String(), v.IncMinor().String(), v.IncMajor().String())
			}
		}
		if i := slices.IndexFunc(versions, func(v string) bool { return ours.Tolerates(v) && theirs.Contains(v) }); i >= 0 {
			return &adaptation{a, state.Version(r.SkillID, versions[i])}
		}
	}
	return nil
}

type members map[string]protocol.JSON

func (m members) text() (protocol.JSON, error) { return json.Marshal(m, json.Deterministic(true)) }

// renamed renames all at once, so that two names can swap. A renamed member displaces one that had its new name.
func (m members) renamed(names map[string]string) members {
	out := maps.Clone(m)
	maps.DeleteFunc(out, func(name string, _ protocol.JSON) bool { return names[name] != "" })
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if value, has := m[name]; has && names[name] != "" {
			out[names[name]] = value
		}
	}
	return out
}

// adapt drops, renames and then sets members of an object.
func (a *adaptation) adapt(arguments protocol.JSON) (protocol.JSON, error) {
	var given members
	if err := protocol.Unmarshal(arguments, &given); err != nil {
		return nil, err
	}
	for _, name := range a.DropArguments {
		delete(given, name)
	}
	given = given.renamed(a.RenameArguments)
	if a.SetArguments != nil {
		var set members
		if err := protocol.Unmarshal(a.SetArguments, &set); err != nil {
			return nil, err
		}
		maps.Copy(given, set)
	}
	return given.text()
}

// renameResult leaves a result that is not an object as it is.
func renameResult(result protocol.JSON, names map[string]string) (protocol.JSON, error) {
	var given members
	if len(names) == 0 || result.Kind() != '{' {
		return result, nil
	}
	if err := protocol.Unmarshal(result, &given); err != nil {
		return nil, err
	}
	return given.renamed(names).text()
}
