package service

import (
	"iter"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/fsm"
)

// hit is a skill that matches a search. Its key is its rank, then its id.
type hit struct {
	key   string
	skill *fsm.Skill
}

// search finds the skills that hold every word of the query, in any letter
// case. An exact id comes first, then matches in the id, the name, the tags and
// capabilities, and the description.
func (c *Call) search(skills iter.Seq[*fsm.Skill], query string) iter.Seq[hit] {
	words := strings.Fields(strings.ToLower(query))
	var hits []hit
	for s := range skills {
		if s.ID == strings.TrimSpace(query) {
			hits = append(hits, hit{"0" + s.ID, s})
			continue
		}
		missing := slices.Clone(words)
		for rank, text := range searchTexts(c.latest(s)) {
			text = strings.ToLower(text)
			if missing = slices.DeleteFunc(missing, func(w string) bool { return strings.Contains(text, w) }); len(missing) == 0 {
				hits = append(hits, hit{string(rune('1'+rank)) + s.ID, s})
				break
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return strings.Compare(a.key, b.key) })
	return slices.Values(hits)
}

func searchTexts(v *fsm.Version) []string {
	keywords := slices.Clone(v.About.Tags)
	for _, c := range v.About.Capabilities {
		keywords = append(keywords, c.CapabilityID, c.Name)
	}
	return []string{v.SkillID, valueOf(v.About.Name), strings.Join(keywords, " "), valueOf(v.About.Description)}
}
