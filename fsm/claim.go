package fsm

import (
	"iter"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// Claim is one node's report of a knowledge base or a scene, which exists while it has a claim.
type Claim struct {
	Kind   Kind   `cbor:"1,keyasint"`
	ID     string `cbor:"2,keyasint"`
	NodeID string `cbor:"3,keyasint,omitempty"`
	Rev    int64  `cbor:"4,keyasint,omitempty"`

	KB      *KB     `cbor:"5,keyasint,omitzero"`
	Address Address `cbor:"6,keyasint,omitzero"`
	Scene   *Scene  `cbor:"7,keyasint,omitzero"`
}

// KB describes a knowledge base.
type KB struct {
	Name           string      `cbor:"1,keyasint,omitempty"`
	Description    string      `cbor:"2,keyasint,omitempty"`
	Tags           []string    `cbor:"3,keyasint,omitempty"`
	DocumentCount  int64       `cbor:"4,keyasint,omitempty"`
	EmbeddingModel string      `cbor:"5,keyasint,omitempty"`
	Bindings       []KBBinding `cbor:"6,keyasint,omitempty"`
}

// KBBinding ties a knowledge base to a skill, scene or agent.
type KBBinding struct {
	Type     protocol.BindingType `cbor:"1,keyasint"`
	TargetID string               `cbor:"2,keyasint"`
	Priority int                  `cbor:"3,keyasint,omitempty"`
}

// Address is where a node keeps a knowledge base.
type Address struct {
	Endpoint  string `cbor:"1,keyasint,omitempty"`
	IndexPath string `cbor:"2,keyasint,omitempty"`
	VFSPath   string `cbor:"3,keyasint,omitempty"`
}

func (c *Claim) key() string { return joinKey(c.Kind.key()+c.ID, c.NodeID) }

func (c *Claim) index(tx *txn, present bool) {
	subject := c.Kind.key() + c.ID
	tx.claimsByNode.set(tx, joinKey(c.NodeID, subject), c, present)
	tx.claimsByRev.set(tx, joinKey(subject, numberKey(c.Rev)), c, present)
	if c.Scene != nil {
		tx.groups.set(tx, joinKey(c.Scene.GroupID, c.ID, c.NodeID), c, present)
	}
	var latest *Claim
	tx.claimsByRev.rows.m.Descend(subject+"\x01", func(key string, last row) bool {
		if strings.HasPrefix(key, joinKey(subject, "")) {
			latest = last.record.(*Claim)
		}
		return false
	})
	tx.latestClaims.set(tx, subject, latest, latest != nil)
}

// Latest is the claim that describes a knowledge base or scene, or nil.
func (s *State) Latest(kind Kind, id string) *Claim { return s.latestClaims.get(kind.key() + id) }

// AllLatest lists by id the latest claim on each knowledge base, or each scene.
func (s *State) AllLatest(kind Kind) iter.Seq[*Claim] { return s.latestClaims.under(kind.key()) }

// ClaimsOn lists by node the claims on a knowledge base or scene.
func (s *State) ClaimsOn(kind Kind, id string) iter.Seq[*Claim] {
	return s.claims.under(joinKey(kind.key()+id, ""))
}

// ClaimsBy lists by id a node's claims of one kind.
func (s *State) ClaimsBy(nodeID string, kind Kind) iter.Seq[*Claim] {
	return s.claimsByNode.under(joinKey(nodeID, kind.key()))
}

// ReportClaims replaces what a node reported before. A nil list is left as it is.
// A claim needs only its ID and its description.
type ReportClaims struct {
	NodeID string  `cbor:"1,keyasint"`
	KBs    []Claim `cbor:"2,keyasint,omitzero"`
	Scenes []Claim `cbor:"3,keyasint,omitzero"`
	Routes []Route `cbor:"4,keyasint,omitzero"`
}

func (c *ReportClaims) apply(tx *txn) *protocol.Error {
	n, err := tx.editNode(c.NodeID)
	if err != nil {
		return err
	}
	if c.KBs != nil {
		tx.replaceClaims(n.ID, KindKB, c.KBs)
		if holds := slices.ContainsFunc(c.KBs, func(c Claim) bool { return c.Address != Address{} }); holds != n.HoldsKnowledge {
			n.HoldsKnowledge = holds
			tx.nodes.put(tx, &n)
		}
	}
	if c.Scenes != nil {
		tx.replaceClaims(n.ID, KindScene, c.Scenes)
	}
	if c.Routes != nil {
		tx.replaceRoutes(n.ID, c.Routes)
	}
	return nil
}

func (tx *txn) replaceClaims(nodeID string, kind Kind, claims []Claim) {
	reported := map[string]bool{}
	for _, c := range claims {
		reported[c.ID] = true
		c.Kind, c.NodeID, c.Rev = kind, nodeID, tx.Rev()
		// A repeated report is still a change if another node's has since become the latest.
		if old := tx.claims.get(c.key()); old != nil && old.Address == c.Address && old.describesAs(&c) && tx.Latest(kind, c.ID).describesAs(&c) {
			continue
		}
		tx.claims.put(tx, &c)
		tx.touch(kind, c.ID)
	}
	for _, old := range slices.Collect(tx.ClaimsBy(nodeID, kind)) {
		if reported[old.ID] {
			continue
		}
		tx.claims.remove(tx, old)
		if tx.Latest(kind, old.ID) != nil {
			tx.touch(kind, old.ID)
			continue
		}
		tx.bury(kind, old.ID)
		if kind == KindScene {
			tx.dropJoins(old.ID)
		}
	}
}

func (c *Claim) describesAs(other *Claim) bool {
	return same(c.KB, other.KB) && same(c.Scene, other.Scene)
}
