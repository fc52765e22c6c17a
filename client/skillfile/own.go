package skillfile

import (
	"reflect"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// own reads a skill as a request has it.
func own(v value) (d draft) {
	var err error
	d.warnings, err = protocol.Decode(v.jsonFor(reflect.TypeFor[protocol.Declaration](), 0), &d.Declaration)
	v.tree.note(err)
	// The author chose this id for the center, so a bad one is a mistake to report.
	v.tree.note(protocol.CheckID("skillId", d.SkillID))
	return d
}

// ownList reads {skills: [...]}.
func (f *file) ownList(v value) {
	members, err := f.members(v.node, 0)
	f.note(err)
	for _, m := range members {
		if !strings.EqualFold(m.name, "skills") {
			f.warnings = append(f.warnings, "unknown field "+protocol.Quote(m.name)+" was ignored")
		}
	}
	for _, item := range v.get("skills").items() {
		f.skill(item, false)
	}
}
