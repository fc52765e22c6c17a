package fsm

import (
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxRows is how many versions one node may provide.
const maxRows = 20_000

// Declaration creates a version, or merges with the one that exists.
type Declaration struct {
	Row      Row       `cbor:"1,keyasint"`
	Contract *Contract `cbor:"2,keyasint,omitzero"`
	About    About     `cbor:"3,keyasint,omitzero"`
	// Lineage, if set, is that of the skill when the declaration was decided on.
	// If it has changed, the whole command is refused and Result.Outdated is set.
	Lineage *int64 `cbor:"4,keyasint,omitzero"`
	// VersionRev is the same for the version itself, whose description Lineage does not cover.
	VersionRev *int64 `cbor:"5,keyasint,omitzero"`
}

// Declared is what became of one Declaration. The field of Err is relative to it.
type Declared struct {
	Outcome protocol.Outcome
	Err     *protocol.Error
}

// ReportSkills declares versions and makes them the node's only rows. It sets
// Result.Declared, which ends at the declaration that failed if one did.
type ReportSkills struct {
	NodeID       string        `cbor:"1,keyasint"`
	Declarations []Declaration `cbor:"2,keyasint,omitempty"`
	IfRev        *int64        `cbor:"3,keyasint,omitzero"`
}

func (c *ReportSkills) apply(tx *txn) *protocol.Error {
	n, err := tx.editNode(c.NodeID)
	if err != nil {
		return err
	}
	if err := checkRev(c.IfRev, n.Rev); err != nil {
		return err
	}
	if err := tx.checkLineages(c.Declarations); err != nil {
		return err
	}
	n.Rows = make([]Row, len(c.Declarations))
	for i, d := range c.Declarations {
		outcome, err := tx.declare(n.ID, d)
		if tx.result.Declared = append(tx.result.Declared, Declared{outcome, err}); err != nil {
			return err
		}
		n.Rows[i] = d.Row
	}
	n.Rows = sortedRows(n.Rows)
	tx.saveNode(n)
	return nil
}

// ApplySkills withdraws rows of a node, then declares versions one by one.
// NodeID is empty if no node is acting. It sets Result.Declared and Result.Withdrawn.
type ApplySkills struct {
	NodeID       string        `cbor:"1,keyasint,omitempty"`
	Declarations []Declaration `cbor:"2,keyasint,omitempty"`
	Provide      bool          `cbor:"3,keyasint,omitempty"`
	Withdraw     []Row         `cbor:"4,keyasint,omitempty"`
	DryRun       bool          `cbor:"5,keyasint,omitempty"`
}

// Each declaration is checked against the budget by itself, with room for its row.
func (*ApplySkills) alwaysFits() bool { return true }

func (c *ApplySkills) apply(tx *txn) *protocol.Error {
	if err := tx.checkLineages(c.Declarations); err != nil {
		return err
	}
	if c.DryRun {
		defer tx.rollBack(tx.save())
	}
	if !c.Provide && len(c.Withdraw) == 0 {
		c.declareEach(tx, nil)
		return nil
	}
	n, err := tx.editNode(c.NodeID)
	if err != nil {
		return err
	}
	withdrawn := map[Row]bool{}
	for _, r := range c.Withdraw {
		withdrawn[r] = true
	}
	held := map[Row]bool{}
	n.Rows = slices.DeleteFunc(slices.Clone(n.Rows), func(r Row) bool {
		if held[r] = !withdrawn[r] && !withdrawn[Row{SkillID: r.SkillID}]; !held[r] {
			delete(held, r)
			tx.result.Withdrawn = append(tx.result.Withdrawn, r)
		}
		return !held[r]
	})
	n.Rows = sortedRows(append(n.Rows, c.declareEach(tx, held)...))
	tx.saveNode(n)
	return nil
}

// declareEach returns the rows to provide that are not yet held.
func (c *ApplySkills) declareEach(tx *txn, held map[Row]bool) (added []Row) {
	var reserved int64 // for the added rows, which the caller stores all at once
	for _, d := range c.Declarations {
		var declared Declared
		var rowBytes int64
		if c.Provide && !held[d.Row] {
			rowBytes = storedSize(d.Row)
		}
		declared.Err = tx.attempt(tx.budget, func() (err *protocol.Error) {
			if rowBytes > 0 && len(held) >= maxRows {
				return protocol.Errorf(protocol.QuotaExceeded, "a node may provide at most %d versions", maxRows).
					WithDetails(protocol.Details{Limit: maxRows})
			}
			tx.tally.bytes += rowBytes
			declared.Outcome, err = tx.declare(c.NodeID, d)
			return err
		})
		tx.result.Declared = append(tx.result.Declared, declared)
		if declared.Err == nil && rowBytes > 0 {
			held[d.Row], added, reserved = true, append(added, d.Row), reserved+rowBytes
		}
	}
	tx.tally.bytes -= reserved
	return added
}

func (tx *txn) checkLineages(declarations []Declaration) *protocol.Error {
	for _, d := range declarations {
		v := tx.Version(d.Row.SkillID, d.Row.Version)
		if d.Lineage != nil && *d.Lineage != tx.Skill(d.Row.SkillID).Lineage || d.VersionRev != nil && (v == nil || v.Rev != *d.VersionRev) {
			tx.result.Outdated = true
			return protocol.Errorf(protocol.RateLimited, "the versions of %s keep changing, and nothing was declared", d.Row.SkillID)
		}
	}
	return nil
}

func (tx *txn) mayDeclare(nodeID string, skill Skill) *protocol.Error {
	switch {
	case tx.by.Admin:
		return nil
	case len(skill.AllowedNodes) > 0 && (nodeID == "" || !protocol.MatchesAny(skill.AllowedNodes, nodeID)):
		return protocol.Errorf(protocol.Forbidden, "the policy of skill %s does not allow this node", skill.ID).WithField("skillId")
	case !tx.accounts.get(nodeID).permits(skill.ID):
		return protocol.Errorf(protocol.Forbidden, "this node's activation code is not for skill %s", skill.ID).WithField("skillId")
	}
	return nil
}

func (tx *txn) declare(nodeID string, d Declaration) (protocol.Outcome, *protocol.Error) {
	skill, name := tx.Skill(d.Row.SkillID), d.Row.SkillID+"@"+d.Row.Version
	if err := tx.mayDeclare(nodeID, skill); err != nil {
		return "", err
	}
	old := tx.Version(skill.ID, d.Row.Version)
	next, outcome := Version{SkillID: skill.ID, Version: d.Row.Version, CreatedAt: tx.now()}, protocol.Created
	if old != nil {
		next, outcome = *old, protocol.Updated
	}
	fillsContract := d.Contract != nil && next.Contract == nil
	if d.Contract != nil {
		if !fillsContract && next.Contract.Digest != d.Contract.Digest {
			return "", protocol.Errorf(protocol.VersionConflict, "%s exists with another contract", name).
				WithField("version").WithHint("declare a new version, or omit it and the center will number it")
		}
		next.Contract = d.Contract
	}
	next.About.merge(d.About, tx.now())
	if old != nil && same(old, &next) {
		return protocol.Unchanged, nil
	}
	if old == nil {
		skill.Versions = WithVersion(skill.Versions, next.Version)
	}
	if old == nil || fillsContract {
		skill.Lineage = tx.Rev()
		tx.record("skill.declare", name)
	} else {
		tx.recordAdmin("skill.update", name)
	}
	next.UpdatedAt, next.Rev = tx.now(), tx.Rev()
	tx.versions.put(tx, &next)
	tx.saveSkill(skill)
	return outcome, nil
}

// WithVersion is a list of versions, highest first, with one more in its place. The list given is not changed.
func WithVersion(versions []string, version string) []string {
	at, found := slices.BinarySearchFunc(versions, version, func(a, b string) int { return protocol.CompareVersions(b, a) })
	if found {
		return versions
	}
	return slices.Insert(slices.Clip(versions), at, version)
}
