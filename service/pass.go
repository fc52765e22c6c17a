package service

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// PassLife is how long a sign-in to the console lasts.
	PassLife = 12 * time.Hour
	// ticketLife is how long a ticket waits to be used.
	ticketLife = time.Hour
)

// pass stands for an admin token in a browser, which so never keeps the token. Nothing of it is stored: any replica
// can check its MAC, and then asks the state about the token.
type pass struct {
	tokenID        string
	rev, expiresAt int64
}

func (p pass) bytes() []byte {
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(p.rev)), uint64(p.expiresAt)), p.tokenID...)
}

// macOf covers a built-in token's hash, since its id stays the same when it is overridden.
func (s *Service) macOf(p pass) []byte {
	return s.signer.mac("pass", slices.Concat(s.builtins[p.tokenID], p.bytes()))
}

func (s *Service) writePass(p pass) string {
	return urlSafe.EncodeToString(append(s.macOf(p), p.bytes()...))
}

// NewPass is for Access.Pass. The caller must be an admin.
func (c *Call) NewPass() string {
	return c.s.writePass(pass{c.who.token.ID, c.who.token.Rev, now() + PassLife.Milliseconds()})
}

func (s *Service) holderOfPass(ctx context.Context, text string) (*caller, error) {
	const revAt, expiryAt, idAt = sha256.Size, sha256.Size + 8, sha256.Size + 16
	ended := protocol.Errorf(protocol.Unauthenticated, "the sign-in has ended")
	data, err := urlSafe.DecodeString(text)
	if err != nil || len(data) < idAt {
		return nil, ended
	}
	p := pass{string(data[idAt:]), int64(binary.BigEndian.Uint64(data[revAt:])), int64(binary.BigEndian.Uint64(data[expiryAt:]))}
	if !hmac.Equal(data[:revAt], s.macOf(p)) || p.expiresAt <= now() {
		return nil, ended
	}
	if err := s.cluster.WaitRev(ctx, p.rev); err != nil {
		return nil, err
	}
	return holderOf(s.cluster.State().Token(p.tokenID))
}

// tickets are the ones that this replica has made, and nobody has used, each with its expiry.
type tickets struct {
	mu     sync.Mutex
	unused map[string]int64
}

// NewTicket is good for one sign-in as the built-in admin, on this replica. No request can ask for one.
func (s *Service) NewTicket() string {
	ticket := rand.Text()
	s.tickets.mu.Lock()
	defer s.tickets.mu.Unlock()
	s.tickets.unused[fsm.HashID(hashOf([]byte(ticket)))] = now() + ticketLife.Milliseconds()
	return ticket
}

// Redeem uses a ticket up, and gives a pass for it.
func (s *Service) Redeem(ticket string) (string, error) {
	id := fsm.HashID(hashOf([]byte(ticket)))
	s.tickets.mu.Lock()
	defer s.tickets.mu.Unlock()
	expiresAt := s.tickets.unused[id]
	if delete(s.tickets.unused, id); expiresAt <= now() {
		return "", protocol.Errorf(protocol.Unauthenticated, "the link has been used, or has expired")
	}
	return s.writePass(pass{tokenID: protocol.BuiltinAdmin, expiresAt: now() + PassLife.Milliseconds()}), nil
}
