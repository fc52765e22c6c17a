package fsm

import (
	"cmp"
	"iter"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Summary is a node's short account of a context or task.
type Summary struct {
	NodeID    string      `cbor:"1,keyasint"`
	Text      SummaryText `cbor:"2,keyasint"`
	UpdatedAt int64       `cbor:"3,keyasint"`
	Rev       int64       `cbor:"4,keyasint"`
	// Place is where it stood in its report: a later one is newer.
	Place int `cbor:"5,keyasint,omitempty"`
}

// SummaryText is what a node says in a summary.
type SummaryText struct {
	SummaryID string               `cbor:"1,keyasint"`
	Kind      protocol.SummaryKind `cbor:"2,keyasint,omitempty"`
	SceneID   string               `cbor:"3,keyasint,omitempty"`
	AgentID   string               `cbor:"4,keyasint,omitempty"`
	Title     string               `cbor:"5,keyasint,omitempty"`
	Text      string               `cbor:"6,keyasint,omitempty"`
	VFSPath   string               `cbor:"7,keyasint,omitempty"`
}

// Key sorts by node, then id.
func (s *Summary) Key() string    { return joinKey(s.NodeID, s.Text.SummaryID) }
func (s *Summary) key() string    { return s.Key() }
func (*Summary) index(*txn, bool) {}

// Summaries lists by Key those of a node, or of all if nodeID is empty.
func (s *State) Summaries(nodeID string) iter.Seq[*Summary] {
	return s.summaries.under(nodePrefix(nodeID))
}

// ReportSummaries adds or replaces at most protocol.MaxSummaries, and drops the oldest others to make room.
type ReportSummaries struct {
	NodeID    string        `cbor:"1,keyasint"`
	Summaries []SummaryText `cbor:"2,keyasint,omitempty"`
}

func (c *ReportSummaries) apply(tx *txn) *protocol.Error {
	if tx.Node(c.NodeID) == nil {
		return NoSuchNode(c.NodeID)
	}
	reported := map[string]bool{}
	for i, text := range c.Summaries {
		reported[text.SummaryID] = true
		s := &Summary{NodeID: c.NodeID, Text: text, UpdatedAt: tx.now(), Rev: tx.Rev(), Place: i}
		if old := tx.summaries.get(s.key()); old == nil || old.Text != text {
			tx.summaries.put(tx, s)
		}
	}
	others := slices.DeleteFunc(slices.Collect(tx.Summaries(c.NodeID)), func(s *Summary) bool { return reported[s.Text.SummaryID] })
	slices.SortFunc(others, func(a, b *Summary) int { return cmp.Or(cmp.Compare(b.Rev, a.Rev), cmp.Compare(b.Place, a.Place)) })
	for i, old := range others {
		if len(reported)+i >= protocol.MaxSummaries {
			tx.summaries.remove(tx, old)
		}
	}
	return nil
}
