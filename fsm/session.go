package fsm

import (
	"crypto/subtle"
	"encoding/hex"
	"iter"
	"slices"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	sessionLife = 24 * time.Hour
	maxSessions = 8 // of one account
)

// HashID is the public id of the session or token with this hash.
func HashID(hash []byte) string { return hex.EncodeToString(hash[:min(len(hash), 16)]) }

// account is what an activated node logs in with.
type account struct {
	NodeID         string `cbor:"1,keyasint"`
	CredentialHash []byte `cbor:"2,keyasint"`
	Reference      []byte `cbor:"3,keyasint"`
	// TokenID is the activation token, and Skills its globs, which outlive it.
	TokenID string   `cbor:"4,keyasint,omitempty"`
	Skills  []string `cbor:"5,keyasint,omitempty"`
}

func (a *account) key() string    { return a.NodeID }
func (*account) index(*txn, bool) {}

func (a *account) permits(skillID string) bool {
	return a == nil || len(a.Skills) == 0 || protocol.MatchesAny(a.Skills, skillID)
}

func (a *account) permitted(rows []Row) []Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !a.permits(r.SkillID) })
}

// HasCredential reports whether a node's credential has this hash.
func (s *State) HasCredential(nodeID string, hash []byte) bool {
	a := s.accounts.get(nodeID)
	return a != nil && subtle.ConstantTimeCompare(a.CredentialHash, hash) == 1
}

func (tx *txn) endAccount(nodeID string) {
	tx.accounts.remove(tx, &account{NodeID: nodeID})
	tx.keepSessions(nodeID, 0)
}

// Session is one login of a node.
type Session struct {
	ID        string `cbor:"1,keyasint"`
	TokenHash []byte `cbor:"2,keyasint"`
	NodeID    string `cbor:"3,keyasint"`
	CreatedAt int64  `cbor:"4,keyasint"`
	ExpiresAt int64  `cbor:"5,keyasint"`
	Rev       int64  `cbor:"6,keyasint"`
}

func (s *Session) key() string { return s.ID }
func (*Session) free()         {}

func (s *Session) index(tx *txn, present bool) {
	tx.sessionsByNode.set(tx, joinKey(s.NodeID, numberKey(s.Rev)), s, present)
	tx.schedule(chore{at: s.ExpiresAt, sessionID: s.ID}, present)
}

// Session is nil if there is none. It may have expired and not yet been swept.
func (s *State) Session(id string) *Session { return s.sessions.get(id) }

// Sessions lists every session by id.
func (s *State) Sessions() iter.Seq[*Session] { return s.sessions.all() }

func (tx *txn) keepSessions(nodeID string, newest int) {
	sessions := slices.Collect(tx.sessionsByNode.under(joinKey(nodeID, "")))
	for _, s := range sessions[:max(0, len(sessions)-newest)] {
		tx.sessions.remove(tx, s)
	}
}

// SessionEnded is the error for a session that has expired or is gone.
func SessionEnded() *protocol.Error {
	return protocol.Errorf(protocol.Unauthenticated, "the session has ended").WithHint("log in again")
}

// WrongCredential is the error for a login that matches no account.
func WrongCredential() *protocol.Error {
	return protocol.Errorf(protocol.Unauthenticated, "the account is unknown, or the credential is not its current one").
		WithField("credential").WithHint("register and activate again")
}

// Login opens a session. It sets Result.Session.
type Login struct {
	NodeID         string `cbor:"1,keyasint"`
	CredentialHash []byte `cbor:"2,keyasint"`
	TokenHash      []byte `cbor:"3,keyasint"`
}

func (c *Login) apply(tx *txn) *protocol.Error {
	if !tx.HasCredential(c.NodeID, c.CredentialHash) {
		return WrongCredential()
	}
	tx.result.Session = &Session{
		ID: HashID(c.TokenHash), TokenHash: c.TokenHash, NodeID: c.NodeID,
		CreatedAt: tx.now(), ExpiresAt: tx.now() + sessionLife.Milliseconds(), Rev: tx.Rev(),
	}
	tx.sessions.put(tx, tx.result.Session)
	tx.keepSessions(c.NodeID, maxSessions)
	return nil
}

// RevokeSession ends a session. It sets Result.Deleted.
type RevokeSession struct {
	SessionID string `cbor:"1,keyasint"`
}

func (c *RevokeSession) apply(tx *txn) *protocol.Error {
	if s := tx.Session(c.SessionID); s != nil {
		tx.sessions.remove(tx, s)
		tx.record("session.revoke", s.NodeID+" "+s.ID)
		tx.result.Deleted = true
	}
	return nil
}
