package skillfile

import (
	"cmp"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

func isOoder(v value) bool {
	dialect := v.get("apiVersion")
	return dialect.isText() && strings.Contains(strings.ToLower(dialect.text()), "ooder.")
}

// ooder reads skill.ooder.net/v1 and ooder.io/v1, which differ in the names of their fields.
func ooder(v value) draft {
	if kind := v.get("kind"); kind.present() && !strings.EqualFold(kind.word(), "Skill") && !strings.EqualFold(kind.word(), "SkillPackage") {
		kind.refuse("must be Skill or SkillPackage, and is " + protocol.Quote(kind.word()))
	}
	return ooderSkill(v.get("metadata"), v.get("spec"))
}

// flatOoder reads the dialect that has its metadata at the top.
func flatOoder(v value) draft {
	if v.has("spec") {
		return ooderSkill(v, v.get("spec"))
	}
	return ooderSkill(v, v)
}

func ooderSkill(about, spec value) (d draft) {
	d.SkillID = cmp.Or(about.get("id", "skillId").word(), about.get("name", "skillName").word())
	d.Version = about.get("version").word()
	d.Name = optional(about.get("displayName", "name", "skillName").word())
	d.Description = optional(about.get("description").word())
	d.Author = optional(about.get("author").label())
	d.License = optional(about.get("license").label())
	d.Category = optional(cmp.Or(spec.get("capability.category").word(), about.get("category").word(), spec.get("category").word()))
	d.SubCategory = optional(about.get("subCategory").word())
	if d.Tags = about.get("keywords", "tags").tags(); d.Tags == nil && about.get("labels").isList() {
		d.Tags = about.get("labels").tags()
	}
	if scene := about.get("sceneId", "scene"); scene.isText() && scene.word() != "" {
		d.SceneID = new(idOf(scene.word()))
	}
	for _, item := range spec.get("capabilities").items() {
		d.Capabilities = append(d.Capabilities, ooderCapability(item))
	}
	return d
}

// ooderCapability reads an object, or an id alone.
func ooderCapability(v value) protocol.Capability {
	c := protocol.Capability{Name: v.get("name", "capabilityName").word(), Description: v.get("description").word()}
	id := v
	if v.isObject() {
		id = v.get("id", "capabilityId")
	}
	name := cmp.Or(id.word(), c.Name)
	if name == "" {
		v.refuse("has no id or name")
	}
	if c.CapabilityID = idOf(name); c.CapabilityID != name {
		c.Name = cmp.Or(c.Name, name)
	}
	return c
}
