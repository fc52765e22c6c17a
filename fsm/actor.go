package fsm

import (
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxAuditEntries is how many of the newest are kept.
const maxAuditEntries = 10_000

// Actor is who asked for a command. With neither id there is no credential to confirm.
type Actor struct {
	// Name is a node's id or a token's name, for the audit list.
	Name      string `cbor:"1,keyasint,omitempty"`
	SessionID string `cbor:"2,keyasint,omitempty"`
	TokenID   string `cbor:"3,keyasint,omitempty"`
	Admin     bool   `cbor:"4,keyasint,omitempty"`
}

// Confirm refuses an actor whose credential has ended since a replica checked it.
func (s *State) Confirm(by Actor, now int64) *protocol.Error {
	if by.SessionID != "" {
		if session := s.Session(by.SessionID); session == nil || session.ExpiresAt <= now {
			return SessionEnded()
		}
	}
	if by.TokenID != "" && !s.Token(by.TokenID).GoodAt(now) {
		return TokenEnded()
	}
	return nil
}

// AuditEntry says who did what, and when.
type AuditEntry struct {
	Seq    int64  `cbor:"1,keyasint"`
	Who    string `cbor:"2,keyasint"`
	Action string `cbor:"3,keyasint"`
	Target string `cbor:"4,keyasint"`
	DoneAt int64  `cbor:"5,keyasint"`
	Rev    int64  `cbor:"6,keyasint"`
}

// Key sorts the newest first.
func (e *AuditEntry) Key() string    { return numberKey(1<<63 - 1 - e.Seq) }
func (e *AuditEntry) key() string    { return e.Key() }
func (*AuditEntry) index(*txn, bool) {}
func (*AuditEntry) free()            {}

// Audit lists the entries, newest first.
func (s *State) Audit() iter.Seq[*AuditEntry] { return s.audit.all() }

func (tx *txn) record(action, target string) {
	tx.meta.Ledger.AuditSeq++
	seq := tx.meta.Ledger.AuditSeq
	tx.audit.put(tx, &AuditEntry{Seq: seq, Who: tx.by.Name, Action: action, Target: target, DoneAt: tx.now(), Rev: tx.Rev()})
	if seq > maxAuditEntries {
		tx.audit.remove(tx, &AuditEntry{Seq: seq - maxAuditEntries})
	}
}

// recordAdmin is record for what a node may also do to itself.
func (tx *txn) recordAdmin(action, target string) {
	if tx.by.Admin {
		tx.record(action, target)
	}
}
