package fsm

import "github.com/skillcenter/skillcenter/protocol"

// retiree is a replica's disk that was removed from the cluster, and must not be taken in again.
type retiree struct {
	ServerID string `cbor:"1,keyasint"`
}

func (r *retiree) key() string    { return r.ServerID }
func (*retiree) index(*txn, bool) {}
func (*retiree) free()            {}

// Retired reports whether a Retire has named that server.
func (s *State) Retired(serverID string) bool { return s.retirees.get(serverID) != nil }

// Retire bars a replica's present disks from joining again. It comes before their removal from Raft.
type Retire struct {
	ReplicaID string   `cbor:"1,keyasint"`
	ServerIDs []string `cbor:"2,keyasint"`
}

func (c *Retire) apply(tx *txn) *protocol.Error {
	for _, id := range c.ServerIDs {
		tx.retirees.put(tx, &retiree{id})
	}
	tx.record("replica.remove", c.ReplicaID)
	return nil
}
