package service

import (
	"cmp"
	"context"
	"crypto/hmac"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// verifier checks one kind of credential.
type verifier interface {
	// verify returns neither a caller nor an error for a credential that is not of its kind.
	verify(ctx context.Context, credential string) (*caller, error)
}

// ownVerifiers is how many of Service.verifiers check what the cluster itself issued. They come first.
const ownVerifiers = 2

type sessionVerifier struct{ s *Service }

func (v sessionVerifier) verify(ctx context.Context, credential string) (*caller, error) {
	token := openSealed(sessionPrefix, credential)
	if token == nil {
		return nil, nil
	}
	hash := token.hash()
	var session *fsm.Session
	found, err := v.s.lookUp(ctx, token, func(state *fsm.State) bool {
		session = state.Session(fsm.HashID(hash))
		return session != nil && hmac.Equal(session.TokenHash, hash)
	})
	if err != nil {
		return nil, err
	}
	if !found || session.ExpiresAt <= now() {
		return nil, fsm.SessionEnded()
	}
	return &caller{nodeID: session.NodeID, actor: fsm.Actor{Name: session.NodeID, SessionID: session.ID}}, nil
}

// tokenVerifier checks app and admin tokens, built in or minted.
type tokenVerifier struct{ s *Service }

func (v tokenVerifier) verify(ctx context.Context, credential string) (*caller, error) {
	who, err := v.s.findToken(ctx, credential, protocol.BuiltinAdmin, protocol.BuiltinApp, protocol.BuiltinActivation)
	if who != nil && who.token.Role == protocol.RoleActivation {
		return nil, protocol.Errorf(protocol.Unauthenticated, "an activation code is good only in the body of activate")
	}
	return who, err
}

// builtins holds the hash of each built-in credential, by token id.
type builtins map[string][]byte

func newBuiltins(cfg Config) builtins {
	derived := cfg.Secret.Credentials()
	return builtins{
		protocol.BuiltinAdmin:      hashOf([]byte(cmp.Or(cfg.Overrides.AdminToken, derived.AdminToken))),
		protocol.BuiltinApp:        hashOf([]byte(cmp.Or(cfg.Overrides.AppToken, derived.AppToken))),
		protocol.BuiltinActivation: hashOf([]byte(cmp.Or(cfg.Overrides.ActivationCode, derived.ActivationCode))),
	}
}

// findToken is verify for a minted token of any role, or one of the built-in ones named.
func (s *Service) findToken(ctx context.Context, credential string, builtinIDs ...string) (*caller, error) {
	presented := hashOf([]byte(credential))
	for _, id := range builtinIDs {
		if hmac.Equal(s.builtins[id], presented) {
			return holderOf(s.cluster.State().Token(id))
		}
	}
	minted := openSealed(tokenPrefix, credential)
	if minted == nil {
		return nil, nil
	}
	hash := minted.hash()
	var token *fsm.Token
	found, err := s.lookUp(ctx, minted, func(state *fsm.State) bool {
		token = state.Token(fsm.HashID(hash))
		return token != nil && hmac.Equal(token.Hash, hash)
	})
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fsm.TokenEnded()
	}
	return holderOf(token)
}

func holderOf(t *fsm.Token) (*caller, error) {
	if !t.GoodAt(now()) {
		return nil, fsm.TokenEnded()
	}
	return &caller{token: t, actor: fsm.Actor{Name: t.Name, TokenID: t.ID, Admin: t.Role == protocol.RoleAdmin}}, nil
}
