package fsm

import (
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// Pulse is a live node's last sign of life in the log, and the silence that
// leaders have counted since. It is apart from the Node so that neither is a change to the node.
type Pulse struct {
	NodeID    string `cbor:"1,keyasint"`
	Rev       int64  `cbor:"2,keyasint"`
	SilenceMs int64  `cbor:"3,keyasint,omitempty"`
}

func (p *Pulse) key() string    { return p.NodeID }
func (*Pulse) index(*txn, bool) {}
func (*Pulse) free()            {}

// Pulse is nil unless the node is live.
func (s *State) Pulse(nodeID string) *Pulse { return s.pulses.get(nodeID) }

// Pulses lists those of the live nodes.
func (s *State) Pulses() iter.Seq[*Pulse] { return s.pulses.all() }

// LiveNodes counts them.
func (s *State) LiveNodes() int { return s.pulses.len() }

// Revive is a heartbeat that had to be logged: it clears the node's silence,
// and voids every checkpoint and expiry decided before. It sets Result.Node.
type Revive struct {
	NodeID string `cbor:"1,keyasint"`
	// SessionID, if set, must still be open.
	SessionID string `cbor:"2,keyasint,omitempty"`
}

func (*Revive) alwaysFits() bool { return true }

func (c *Revive) apply(tx *txn) *protocol.Error {
	if err := tx.Confirm(Actor{SessionID: c.SessionID}, tx.now()); err != nil {
		return err
	}
	n, err := tx.editNode(c.NodeID)
	if err != nil {
		return err
	}
	if !n.Status.Live() {
		n.Status, n.OfflineAt = protocol.Online, 0
		tx.saveNode(n)
	}
	tx.pulses.put(tx, &Pulse{NodeID: n.ID, Rev: tx.Rev()})
	tx.result.Node = tx.Node(n.ID)
	return nil
}

// Silence is a leader's count of silent nodes. It is void in any other term,
// and so is each Pulse whose node has shown life since.
type Silence struct {
	Term        uint64  `cbor:"1,keyasint"`
	Checkpoints []Pulse `cbor:"2,keyasint,omitempty"`
	Expiries    []Pulse `cbor:"3,keyasint,omitempty"`
}

func (*Silence) alwaysFits() bool { return true }

func (c *Silence) apply(tx *txn) *protocol.Error {
	if c.Term != tx.term {
		return nil
	}
	for _, counted := range c.Checkpoints {
		if p := tx.Pulse(counted.NodeID); p != nil && p.Rev == counted.Rev && p.SilenceMs < counted.SilenceMs {
			tx.pulses.put(tx, &counted)
		}
	}
	for _, counted := range c.Expiries {
		if p := tx.Pulse(counted.NodeID); p != nil && p.Rev == counted.Rev {
			tx.takeOffline(tx.Node(p.NodeID))
		}
	}
	return nil
}

func (tx *txn) takeOffline(n *Node) {
	if n.Status.Live() {
		next := *n
		next.Status, next.OfflineAt = protocol.Offline, tx.now()
		tx.saveNode(next)
		tx.pulses.remove(tx, &Pulse{NodeID: n.ID})
	}
}
