package fsm

import (
	"iter"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Agent is one entry of the roster.
type Agent struct {
	ID       string   `cbor:"1,keyasint"`
	Name     string   `cbor:"2,keyasint,omitempty"`
	Type     string   `cbor:"3,keyasint,omitempty"`
	Role     string   `cbor:"4,keyasint,omitempty"`
	NodeID   string   `cbor:"5,keyasint"`
	Enabled  bool     `cbor:"6,keyasint,omitempty"`
	SkillIDs []string `cbor:"7,keyasint,omitempty"`
	LLM      LLM      `cbor:"8,keyasint,omitzero"`
	Rev      int64    `cbor:"9,keyasint,omitempty"`
}

// LLM is the model that an agent uses.
type LLM struct {
	Provider    string   `cbor:"1,keyasint,omitempty"`
	Model       string   `cbor:"2,keyasint,omitempty"`
	Temperature *float64 `cbor:"3,keyasint,omitzero"`
	MaxTokens   int      `cbor:"4,keyasint,omitempty"`
}

func (a *Agent) key() string    { return a.ID }
func (*Agent) index(*txn, bool) {}

// Agent is nil if there is none.
func (s *State) Agent(id string) *Agent { return s.agents.get(id) }

// Agents lists the roster by id.
func (s *State) Agents() iter.Seq[*Agent] { return s.agents.all() }

// ReportRoster replaces the whole roster, if the node's sysId is Owner.
type ReportRoster struct {
	NodeID    string  `cbor:"1,keyasint"`
	Owner     string  `cbor:"2,keyasint"`
	Agents    []Agent `cbor:"3,keyasint,omitempty"`
	SourceRev *int64  `cbor:"4,keyasint,omitzero"`
}

func (c *ReportRoster) apply(tx *txn) *protocol.Error {
	n, stored := tx.Node(c.NodeID), tx.meta.Ledger.RosterSourceRev
	switch {
	case n == nil:
		return NoSuchNode(c.NodeID)
	case n.Identity.SysID != c.Owner:
		return protocol.Errorf(protocol.Forbidden, "only nodes whose sysId is %s may write the roster", c.Owner)
	case c.SourceRev != nil && *c.SourceRev < stored:
		return protocol.Errorf(protocol.RevConflict, "sourceRev is %d, and the roster is already at %d", *c.SourceRev, stored).
			WithField("sourceRev").WithDetails(protocol.Details{CurrentRev: &stored})
	}
	assign(&tx.meta.Ledger.RosterSourceRev, c.SourceRev)
	reported := map[string]bool{}
	for _, a := range c.Agents {
		reported[a.ID] = true
		if old := tx.Agent(a.ID); old != nil {
			if a.Rev = old.Rev; same(old, &a) {
				continue
			}
		}
		a.Rev = tx.Rev()
		tx.agents.put(tx, &a)
		tx.touch(KindAgent, a.ID)
	}
	for _, old := range slices.Collect(tx.Agents()) {
		if !reported[old.ID] {
			tx.agents.remove(tx, old)
			tx.bury(KindAgent, old.ID)
		}
	}
	return nil
}
