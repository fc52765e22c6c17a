package fsm

import (
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// Lease names one subscription to a node's inbox or calls topic.
type Lease struct {
	NodeID string `cbor:"1,keyasint"`
	Ending string `cbor:"2,keyasint"`
	Nonce  uint64 `cbor:"3,keyasint"`
}

// Holder is the newest subscriber of such a topic, and the only one that gets its messages.
type Holder struct {
	Lease     Lease  `cbor:"1,keyasint"`
	ReplicaID string `cbor:"2,keyasint"`
	ClientID  string `cbor:"3,keyasint"`
	HeldAt    int64  `cbor:"4,keyasint,omitempty"`
}

func (h *Holder) key() string    { return joinKey(h.Lease.NodeID, h.Lease.Ending) }
func (*Holder) index(*txn, bool) {}
func (*Holder) free()            {}

// Holder is nil if the topic has none.
func (s *State) Holder(nodeID, ending string) *Holder { return s.holders.get(joinKey(nodeID, ending)) }

// Holders lists every one by node.
func (s *State) Holders() iter.Seq[*Holder] { return s.holders.all() }

// Holds reports whether the lease has not been released or taken over.
func (s *State) Holds(l Lease) bool {
	h := s.Holder(l.NodeID, l.Ending)
	return h != nil && h.Lease == l
}

// Hold takes a topic over, giving the holder its HeldAt.
type Hold struct {
	Holder Holder `cbor:"1,keyasint"`
}

func (c *Hold) apply(tx *txn) *protocol.Error {
	h := c.Holder
	if h.HeldAt = tx.now(); tx.Node(h.Lease.NodeID) == nil {
		return NoSuchNode(h.Lease.NodeID)
	}
	tx.holders.put(tx, &h)
	return nil
}

// Release ends those of the leases that still hold.
type Release struct {
	Leases []Lease `cbor:"1,keyasint"`
}

func (c *Release) apply(tx *txn) *protocol.Error {
	for _, l := range c.Leases {
		if tx.Holds(l) {
			tx.holders.remove(tx, &Holder{Lease: l})
		}
	}
	return nil
}
