package fsm

import (
	"iter"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// Token is a credential that is not a node's. A built-in one has no Hash, and is stored only once it is Revoked.
type Token struct {
	ID            string        `cbor:"1,keyasint"`
	Hash          []byte        `cbor:"2,keyasint,omitempty"`
	Name          string        `cbor:"3,keyasint,omitempty"`
	Role          protocol.Role `cbor:"4,keyasint,omitempty"`
	Skills        []string      `cbor:"5,keyasint,omitempty"`
	Nodes         []string      `cbor:"6,keyasint,omitempty"`
	RatePerSecond float64       `cbor:"7,keyasint,omitempty"`
	ExpiresAt     int64         `cbor:"8,keyasint,omitempty"`
	CreatedAt     int64         `cbor:"9,keyasint,omitempty"`
	Rev           int64         `cbor:"10,keyasint,omitempty"`
	Revoked       bool          `cbor:"11,keyasint,omitempty"`
	// Cascaded is set if its accounts were ended too. Both marks are kept for good, so that no restore undoes them.
	Cascaded bool `cbor:"12,keyasint,omitempty"`
}

var builtinTokens = []*Token{
	{ID: protocol.BuiltinActivation, Name: protocol.BuiltinActivation, Role: protocol.RoleActivation},
	{ID: protocol.BuiltinAdmin, Name: protocol.BuiltinAdmin, Role: protocol.RoleAdmin},
	{ID: protocol.BuiltinApp, Name: protocol.BuiltinApp, Role: protocol.RoleApp},
}

func (t *Token) key() string    { return t.ID }
func (*Token) index(*txn, bool) {}

// GoodAt reports whether the token, which may be nil, can be used at that time.
func (t *Token) GoodAt(now int64) bool { return t != nil && (t.ExpiresAt == 0 || now < t.ExpiresAt) }

// Token is nil if there is none, or it is revoked.
func (s *State) Token(id string) *Token {
	if t := s.tokens.get(id); t != nil {
		if t.Revoked {
			return nil
		}
		return t
	}
	if i := slices.IndexFunc(builtinTokens, func(t *Token) bool { return t.ID == id }); i >= 0 {
		return builtinTokens[i]
	}
	return nil
}

// Tokens lists by id those that are not revoked.
func (s *State) Tokens() iter.Seq[*Token] {
	tokens := slices.AppendSeq(slices.Clone(builtinTokens), s.tokens.all())
	tokens = slices.DeleteFunc(tokens, func(t *Token) bool { return s.Token(t.ID) == nil })
	slices.SortFunc(tokens, func(a, b *Token) int { return strings.Compare(a.ID, b.ID) })
	return slices.Values(tokens)
}

// TokenEnded is the error for a token that has expired or been revoked.
func TokenEnded() *protocol.Error {
	return protocol.Errorf(protocol.Unauthenticated, "the token has expired or been revoked")
}

// CreateToken stores a token, giving it its CreatedAt and Rev.
type CreateToken struct {
	Token Token `cbor:"1,keyasint"`
}

func (c *CreateToken) apply(tx *txn) *protocol.Error {
	t := c.Token
	t.CreatedAt, t.Rev = tx.now(), tx.Rev()
	tx.tokens.put(tx, &t)
	tx.record("token.create", t.Name+" "+t.ID)
	return nil
}

// RevokeToken revokes a token, and with Cascade ends the accounts that it
// activated, even if it was revoked before. It sets Result.Deleted if it ended either.
type RevokeToken struct {
	TokenID string `cbor:"1,keyasint"`
	Cascade bool   `cbor:"2,keyasint,omitempty"`
}

func (*RevokeToken) alwaysFits() bool { return true }

func (c *RevokeToken) apply(tx *txn) *protocol.Error {
	if t := tx.Token(c.TokenID); t != nil {
		tx.tokens.put(tx, &Token{ID: t.ID, Revoked: true, Rev: tx.Rev()})
		if t.Role == protocol.RoleAdmin && !tx.hasLastingAdmin() {
			return protocol.Errorf(protocol.InUse, "%s is the last admin token that does not expire", t.ID).
				WithHint("create another admin token, with no expiry, first")
		}
		tx.record("token.revoke", t.Name+" "+t.ID)
		tx.result.Deleted = true
	}
	if !c.Cascade {
		return nil
	}
	if t := tx.tokens.get(c.TokenID); t != nil && !t.Cascaded {
		tx.tokens.put(tx, &Token{ID: t.ID, Revoked: true, Cascaded: true, Rev: tx.Rev()})
	}
	tx.endAccountsOf(c.TokenID)
	return nil
}

func (tx *txn) endAccountsOf(tokenID string) {
	for _, a := range slices.Collect(tx.accounts.all()) {
		if a.TokenID == tokenID {
			tx.endAccount(a.NodeID)
			tx.takeOffline(tx.Node(a.NodeID))
			tx.record("account.end", a.NodeID)
			tx.result.Deleted = true
		}
	}
}

func (t *Token) lastingAdmin() bool { return t.Role == protocol.RoleAdmin && t.ExpiresAt == 0 }

func (s *State) hasLastingAdmin() bool {
	return slices.ContainsFunc(slices.Collect(s.Tokens()), (*Token).lastingAdmin)
}
