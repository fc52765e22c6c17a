package fsm

import (
	"iter"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Skill is a logical skill. One that has only a policy is not in the catalog.
type Skill struct {
	ID string `cbor:"1,keyasint"`
	// Versions are highest first.
	Versions []string `cbor:"2,keyasint,omitempty"`
	// Lineage is the rev at which its set of versions, or a contract among them, last changed.
	Lineage        int64    `cbor:"3,keyasint,omitempty"`
	AllowedNodes   []string `cbor:"4,keyasint,omitempty"`
	DefaultVersion string   `cbor:"5,keyasint,omitempty"`
	Rev            int64    `cbor:"6,keyasint"`
}

func (s *Skill) key() string { return s.ID }

func (s *Skill) index(tx *txn, present bool) { tx.shelve(s.ID, present) }

// Version is one version of a skill. Contract is nil until one is declared.
type Version struct {
	SkillID   string    `cbor:"1,keyasint"`
	Version   string    `cbor:"2,keyasint"`
	Contract  *Contract `cbor:"3,keyasint,omitzero"`
	About     About     `cbor:"4,keyasint"`
	CreatedAt int64     `cbor:"5,keyasint"`
	UpdatedAt int64     `cbor:"6,keyasint"`
	Rev       int64     `cbor:"7,keyasint"`
}

// Contract is what callers rely on. Only wording, which Digest ignores, can change.
type Contract struct {
	Digest       string `cbor:"1,keyasint"`
	InputSchema  []byte `cbor:"2,keyasint,omitempty"`
	OutputSchema []byte `cbor:"3,keyasint,omitempty"`
	Instructions string `cbor:"4,keyasint,omitempty"`
}

func (v *Version) key() string { return joinKey(v.SkillID, v.Version) }

func (v *Version) index(tx *txn, present bool) {
	tx.outdate(v.SkillID)
	for _, c := range v.About.Capabilities {
		tx.capable.set(tx, joinKey(c.CapabilityID, v.SkillID, v.Version), v.SkillID, present)
	}
}

// Can reports whether the version has a capability.
func (v *Version) Can(capabilityID string) bool {
	return slices.ContainsFunc(v.About.Capabilities, func(c Capability) bool { return c.CapabilityID == capabilityID })
}

// Skill is a copy of the skill's record, which is empty but for the id if there is none.
func (s *State) Skill(id string) Skill {
	if skill := s.skills.get(id); skill != nil {
		return *skill
	}
	return Skill{ID: id}
}

// Catalog lists by id the skills that have a version.
func (s *State) Catalog() iter.Seq[*Skill] {
	return func(yield func(*Skill) bool) {
		for skill := range s.skills.all() {
			if len(skill.Versions) > 0 && !yield(skill) {
				return
			}
		}
	}
}

// Version is nil if there is none.
func (s *State) Version(skillID, version string) *Version {
	return s.versions.get(joinKey(skillID, version))
}

// Capable lists by id the skills that have a version with the capability.
func (s *State) Capable(capabilityID string) []string {
	return slices.Compact(slices.Collect(s.capable.under(joinKey(capabilityID, ""))))
}

// saveSkill stores a skill that has changed, or whose versions have. With nothing left in it, it is deleted.
func (tx *txn) saveSkill(s Skill) *Skill {
	if len(s.Versions) == 0 && len(s.AllowedNodes) == 0 && s.DefaultVersion == "" {
		tx.skills.remove(tx, &s)
		tx.bury(KindSkill, s.ID)
		return &Skill{ID: s.ID}
	}
	s.Rev = tx.Rev()
	tx.skills.put(tx, &s)
	tx.touch(KindSkill, s.ID)
	return &s
}

// SetPolicy changes a skill's policy: nil leaves a field as it is. It sets Result.Skill.
type SetPolicy struct {
	SkillID        string   `cbor:"1,keyasint"`
	AllowedNodes   []string `cbor:"2,keyasint,omitzero"`
	DefaultVersion *string  `cbor:"3,keyasint,omitzero"`
	IfRev          *int64   `cbor:"4,keyasint,omitzero"`
}

func (c *SetPolicy) apply(tx *txn) *protocol.Error {
	old := tx.Skill(c.SkillID)
	if err := checkRev(c.IfRev, old.Rev); err != nil {
		return err
	}
	next := old
	assign(&next.DefaultVersion, c.DefaultVersion)
	if c.AllowedNodes != nil {
		next.AllowedNodes = c.AllowedNodes
	}
	if tx.result.Skill = &old; !same(old, next) {
		tx.result.Skill = tx.saveSkill(next)
		tx.record("skill.policy", c.SkillID)
	}
	return nil
}

// DeleteSkill deletes a version, or with none the skill and its policy, and
// the rows that provide what it deletes. It sets Result.Deleted.
type DeleteSkill struct {
	Target Row  `cbor:"1,keyasint"`
	Force  bool `cbor:"2,keyasint,omitempty"`
}

func (c *DeleteSkill) apply(tx *txn) *protocol.Error {
	id, name := c.Target.SkillID, c.Target.SkillID
	skill := tx.Skill(id)
	doomed := skill.Versions
	if c.Target.Version != "" {
		doomed, name = []string{c.Target.Version}, id+"@"+c.Target.Version
	}
	if skill.Rev == 0 || c.Target.Version != "" && tx.Version(id, c.Target.Version) == nil {
		return nil
	}
	for _, r := range slices.Collect(tx.Providers(id)) {
		if !c.Target.covers(Row{id, r.Version}) {
			continue
		}
		if r.Node.Status.Live() && !c.Force {
			return protocol.Errorf(protocol.InUse, "node %s is live and provides %s@%s", r.Node.ID, id, r.Version).
				WithHint("withdraw it from its nodes first, or use the admin route with force=true")
		}
		n := *r.Node
		n.Rows = slices.DeleteFunc(slices.Clone(n.Rows), c.Target.covers)
		tx.saveNode(n)
	}
	for _, version := range doomed {
		tx.versions.remove(tx, tx.Version(id, version))
	}
	if c.Target.Version == "" {
		skill = Skill{ID: id}
	}
	skill.Versions = slices.DeleteFunc(slices.Clone(skill.Versions), func(v string) bool { return v == c.Target.Version })
	skill.Lineage = tx.Rev()
	tx.saveSkill(skill)
	tx.record("skill.delete", name)
	tx.result.Deleted = true
	return nil
}
