package fsm

import "github.com/skillcenter/skillcenter/protocol"

// maxSwept bounds the work of one Sweep.
const maxSwept = 1024

// chore is a node, a session, a message or a call that is to be deleted at some time.
type chore struct {
	at                        int64
	nodeID, sessionID, callID string
	seq                       int64 // of a message in the node's inbox
}

func (tx *txn) schedule(c chore, present bool) {
	tx.due.set(tx, numberKey(c.at)+joinKey(c.nodeID, c.sessionID, c.callID, numberKey(c.seq)), c, present)
}

func (s *State) dueChore(now int64) (chore, bool) {
	_, c, ok := s.due.m.Min()
	return c, ok && c.at <= now
}

// Sweep deletes some of what has outlived its time: nodes, sessions, messages, calls, tombstones and a staged backup.
type Sweep struct {
	MaxTombstones int `cbor:"1,keyasint"`
}

// Due reports whether the sweep, applied at that time, would delete anything.
func (c *Sweep) Due(s *State, now int64) bool {
	_, due := s.dueChore(now)
	return due || s.dueTombstone(now, c.MaxTombstones) != nil || s.stagingAbandoned(now)
}

func (c *Sweep) apply(tx *txn) *protocol.Error {
	for range maxSwept {
		chore, due := tx.dueChore(tx.now())
		if !due {
			break
		}
		switch {
		case chore.seq != 0:
			tx.dropMessage(tx.messages.get(messageKey(chore.nodeID, chore.seq)), protocol.FateExpired)
		case chore.callID != "":
			tx.forgetCall(chore.callID)
		case chore.nodeID != "":
			tx.deleteNode(tx.Node(chore.nodeID))
		default:
			tx.sessions.remove(tx, tx.Session(chore.sessionID))
		}
	}
	for range maxSwept {
		m := tx.dueTombstone(tx.now(), c.MaxTombstones)
		if m == nil {
			break
		}
		tx.collect(m)
	}
	if tx.stagingAbandoned(tx.now()) {
		tx.parts.clear(tx)
	}
	return nil
}
