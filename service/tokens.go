package service

import (
	"context"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// CreateToken mints a token. A limit that its role would ignore is refused.
func (c *Call) CreateToken(ctx context.Context, req *protocol.TokenRequest) (out protocol.MintedToken, err error) {
	switch {
	case len(req.Skills) > 0 && req.Role == protocol.RoleAdmin:
		return out, protocol.Invalid("skills", "cannot limit an ADMIN token")
	case len(req.Nodes) > 0 && req.Role != protocol.RoleActivation:
		return out, protocol.Invalid("nodes", "can limit only an ACTIVATION token")
	case req.ExpiresAt != 0 && req.ExpiresAt <= now():
		return out, protocol.Invalid("expiresAt", "has passed").WithHint("give milliseconds since 1970, or omit it")
	}
	token := c.s.signer.seal(tokenPrefix, "")
	id := fsm.HashID(token.hash())
	result, err := c.propose(ctx, &fsm.CreateToken{Token: fsm.Token{
		ID: id, Hash: token.hash(), Name: req.Name, Role: req.Role,
		Skills: req.Skills, Nodes: req.Nodes, RatePerSecond: req.RatePerSecond, ExpiresAt: req.ExpiresAt,
	}})
	if err != nil {
		return out, err
	}
	return protocol.MintedToken{TokenID: id, Token: token.text(result.Rev)}, nil
}

// ListTokens lists the tokens that are not revoked, built-in and expired ones included.
func (c *Call) ListTokens(_ context.Context, req *protocol.Paging) (protocol.Page[protocol.Token], error) {
	return page("tokens", *req, c.state.Tokens(), func(t *fsm.Token) string { return t.ID }, func(t *fsm.Token) protocol.Token {
		return protocol.Token{TokenID: t.ID, CreatedAt: t.CreatedAt, Rev: t.Rev, TokenRequest: protocol.TokenRequest{
			Name: t.Name, Role: t.Role, Skills: t.Skills, Nodes: t.Nodes, RatePerSecond: t.RatePerSecond, ExpiresAt: t.ExpiresAt,
		}}
	})
}

// RevokeToken ends a token, and if asked the accounts that it activated.
func (c *Call) RevokeToken(ctx context.Context, req *protocol.RevokeTokenRequest) (protocol.Deleted, error) {
	return c.delete(ctx, &fsm.RevokeToken{TokenID: req.TokenID, Cascade: req.Cascade})
}

// ListSessions lists the open sessions.
func (c *Call) ListSessions(_ context.Context, req *protocol.ListSessionsRequest) (protocol.Page[protocol.Session], error) {
	sessions := where(c.state.Sessions(), func(s *fsm.Session) bool { return passes(req.NodeID, s.NodeID) })
	return page("sessions", req.Paging, sessions, func(s *fsm.Session) string { return s.ID }, func(s *fsm.Session) protocol.Session {
		return protocol.Session{SessionID: s.ID, NodeID: s.NodeID, CreatedAt: s.CreatedAt, ExpiresAt: s.ExpiresAt, Rev: s.Rev}
	})
}

// RevokeSession ends a session. Its node can log in again.
func (c *Call) RevokeSession(ctx context.Context, req *protocol.RevokeSessionRequest) (protocol.Deleted, error) {
	return c.delete(ctx, &fsm.RevokeSession{SessionID: req.SessionID})
}
