package fsm

import (
	"bytes"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxRegistered is how many nodes may be stored that have only registered.
const maxRegistered = 10_000

// Register notes a node that has not been activated. It sets Result.Node if the node is in the table.
type Register struct {
	Identity Identity `cbor:"1,keyasint"`
	Settings Settings `cbor:"2,keyasint,omitzero"`
}

func (tx *txn) newNode(i Identity) Node {
	return Node{ID: i.NodeID(), Identity: i, Weight: protocol.DefaultWeight, Status: protocol.Registered, RegisteredAt: tx.now()}
}

func (c *Register) apply(tx *txn) *protocol.Error {
	n := tx.newNode(c.Identity)
	old := tx.Node(n.ID)
	tx.result.Node = old
	switch {
	case old == nil && tx.tally.registered >= maxRegistered, old != nil && old.ActivatedAt != 0:
		return nil
	case old != nil:
		if n = *old; n.Status == protocol.Registered {
			n.RegisteredAt = tx.now()
		}
	}
	n.set(c.Settings)
	// Anyone can register, so these rows get only half the budget. Activation needs no row.
	_ = tx.attempt(tx.budget/2, func() *protocol.Error {
		tx.saveNode(n)
		return nil
	})
	tx.result.Node = tx.Node(n.ID)
	return nil
}

// Activate gives a node a new account and makes it ACTIVE. Its actor is the activation token.
type Activate struct {
	Identity Identity `cbor:"1,keyasint"`
	Settings Settings `cbor:"2,keyasint,omitzero"`
	// Reference tells one registration from another.
	Reference      []byte `cbor:"3,keyasint"`
	CredentialHash []byte `cbor:"4,keyasint"`
	Takeover       bool   `cbor:"5,keyasint,omitempty"`
}

func (c *Activate) apply(tx *txn) *protocol.Error {
	n := tx.newNode(c.Identity)
	a := &account{NodeID: n.ID, CredentialHash: c.CredentialHash, Reference: c.Reference, TokenID: tx.by.TokenID}
	if token := tx.Token(tx.by.TokenID); token != nil {
		if len(token.Nodes) > 0 && !protocol.MatchesAny(token.Nodes, n.ID) {
			return protocol.Errorf(protocol.Forbidden, "this activation code is not for node %s", n.ID).WithField("activationCode")
		}
		a.Skills = token.Skills
	}
	switch old := tx.Node(n.ID); {
	case old == nil:
	case old.ActivatedAt == 0:
		// Anyone may have written its settings, so only those that were signed count.
		n.RegisteredAt, n.Rows, n.Draining, n.HoldsKnowledge = old.RegisteredAt, old.Rows, old.Draining, old.HoldsKnowledge
	case old.Status.Live() && !c.mayDisplace(old, tx.accounts.get(n.ID)):
		return protocol.Errorf(protocol.NodeIDInUse, "node %s is live under another registration", n.ID).
			WithHint("give each copy its own instance, wait for the other to go offline, or set takeover")
	default:
		n = *old
	}
	n.set(c.Settings)
	n.Status, n.ActivatedAt, n.OfflineAt = protocol.Active, tx.now(), 0
	n.Rows = a.permitted(n.Rows)
	tx.endAccount(n.ID)
	tx.accounts.put(tx, a)
	tx.saveNode(n)
	tx.pulses.put(tx, &Pulse{NodeID: n.ID, Rev: tx.Rev()})
	tx.record("node.activate", n.ID)
	return nil
}

func (c *Activate) mayDisplace(live *Node, a *account) bool {
	sameEndpoint := live.Endpoint != "" && c.Settings.Endpoint != nil && *c.Settings.Endpoint == live.Endpoint
	return c.Takeover || sameEndpoint || a != nil && bytes.Equal(a.Reference, c.Reference)
}

// Logout ends the actor's session and takes the node offline. It sets Result.Deleted if the node was ephemeral.
type Logout struct {
	NodeID string `cbor:"1,keyasint"`
}

func (*Logout) alwaysFits() bool { return true }

func (c *Logout) apply(tx *txn) *protocol.Error {
	n := tx.Node(c.NodeID)
	if n == nil {
		return NoSuchNode(c.NodeID)
	}
	if s := tx.Session(tx.by.SessionID); s != nil {
		tx.sessions.remove(tx, s)
	}
	if tx.result.Deleted = n.Ephemeral; n.Ephemeral {
		tx.deleteNode(n)
	} else {
		tx.takeOffline(n)
	}
	return nil
}

// UpdateNode changes a node's settings. It sets Result.Node.
type UpdateNode struct {
	NodeID   string   `cbor:"1,keyasint"`
	Settings Settings `cbor:"2,keyasint,omitzero"`
	Draining *bool    `cbor:"3,keyasint,omitzero"`
	IfRev    *int64   `cbor:"4,keyasint,omitzero"`
}

// A full cluster can still drain a node.
func (c *UpdateNode) alwaysFits() bool { return same(c.Settings, Settings{}) }

func (c *UpdateNode) apply(tx *txn) *protocol.Error {
	n, err := tx.editNode(c.NodeID)
	if err != nil {
		return err
	}
	if err := checkRev(c.IfRev, n.Rev); err != nil {
		return err
	}
	n.set(c.Settings)
	assign(&n.Draining, c.Draining)
	if tx.result.Node = tx.saveNode(n); tx.result.Node.Rev == tx.Rev() {
		tx.recordAdmin("node.update", n.ID)
	}
	return nil
}

// DeleteNode deletes a node and what it reported. It sets Result.Deleted.
type DeleteNode struct {
	NodeID string `cbor:"1,keyasint"`
	// OnlyConfirm deletes nothing, and is refused unless the node is gone. It is for a session that has ended.
	OnlyConfirm bool `cbor:"2,keyasint,omitempty"`
}

func (c *DeleteNode) apply(tx *txn) *protocol.Error {
	n := tx.Node(c.NodeID)
	switch {
	case n == nil:
	case c.OnlyConfirm:
		return SessionEnded()
	default:
		tx.deleteNode(n)
		tx.recordAdmin("node.evict", n.ID)
		tx.result.Deleted = true
	}
	return nil
}
