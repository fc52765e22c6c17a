package skillfile

import (
	"cmp"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// isCard tells an A2A agent card from our own {skills}, whose items have a skillId.
func isCard(v value) bool {
	skills := v.get("skills")
	if !skills.isList() || slices.ContainsFunc(skills.items(), func(s value) bool { return s.has("skillId") }) {
		return false
	}
	return v.has("name", "url", "protocolVersion", "supportedInterfaces", "defaultInputModes")
}

// card reads each skill of an agent, which has the agent's version.
func (f *file) card(card value) {
	version, author := card.get("version").word(), card.get("provider").label()
	for _, skill := range card.get("skills").items() {
		f.draft(skill, func(v value) (d draft) {
			d.SkillID = cmp.Or(v.get("id").word(), v.get("name").word())
			d.Version, d.Author = version, optional(author)
			d.Name = optional(v.get("name").word())
			d.Description = optional(v.get("description").word())
			d.Tags = v.get("tags").tags()
			for _, sentence := range v.get("examples").oneOrMore() {
				if text := sentence.word(); text != "" {
					d.Examples = append(d.Examples, protocol.Example{Name: text})
				}
			}
			return d
		})
	}
}
