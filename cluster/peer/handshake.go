package peer

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"time"

	"github.com/fxamacker/cbor/v2"
)

const maxHelloBytes = 4 << 10

// Identity is what a replica says of itself when it connects.
type Identity struct {
	ID        string
	ClusterID string // empty until it is part of a cluster
	Format    int    // the format that its state is written in
	MaxFormat int    // the newest format that it can read
}

type kind string

const (
	kindRaft  kind = "raft"
	kindCalls kind = "calls"
)

type hello struct {
	From   Identity
	Target string
	Kind   kind
}

// mutualTLS gives every holder of the key the same key pair, and trusts only that.
func mutualTLS(seed []byte) (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, fmt.Errorf("make the Raft port's certificate: %w", err)
	}
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		ClientAuth:                  tls.RequireAnyClientCert,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		InsecureSkipVerify:          true, //nolint:gosec // VerifyConnection pins the key, in place of names and dates
		VerifyConnection: func(s tls.ConnectionState) error {
			if len(s.PeerCertificates) == 0 || !public.Equal(s.PeerCertificates[0].PublicKey) {
				return errors.New("the other end has a different cluster secret")
			}
			return nil
		},
	}, nil
}

// greet is the dialer's half of the handshake.
func (p *Port) greet(c net.Conn, target string, k kind) error {
	body, err := cbor.Marshal(hello{From: p.cfg.Host.Identity(), Target: target, Kind: k})
	if err != nil {
		return err
	}
	if err := writeFrame(c, "", body); err != nil {
		return err
	}
	refusal, _, err := readFrame(c, maxHelloBytes)
	if err != nil {
		return err
	}
	if refusal != "" {
		return fmt.Errorf("refused: %s", refusal)
	}
	return nil
}

// welcome is the listener's half of the handshake.
func (p *Port) welcome(c *tls.Conn) (h hello, err error) {
	_ = c.SetDeadline(time.Now().Add(p.cfg.Stall))
	if err := c.HandshakeContext(p.ctx); err != nil {
		return h, err
	}
	_, body, err := readFrame(c, maxHelloBytes)
	if err != nil {
		return h, err
	}
	if err := cbor.Unmarshal(body, &h); err != nil {
		return h, fmt.Errorf("read the greeting: %w", err)
	}
	if err := p.admit(h); err != nil {
		_ = writeFrame(c, err.Error(), nil)
		return h, err
	}
	return h, writeFrame(c, "", nil)
}

func (p *Port) admit(h hello) error {
	self := p.cfg.Host.Identity()
	switch {
	case h.Target != self.ID:
		return fmt.Errorf("this is replica %s, not %s", self.ID, h.Target)
	case h.From.ClusterID != "" && self.ClusterID != "" && h.From.ClusterID != self.ClusterID:
		return fmt.Errorf("%s is in cluster %s, but %s is in cluster %s", h.From.ID, h.From.ClusterID, self.ID, self.ClusterID)
	case h.From.MaxFormat < self.Format:
		return tooOld(h.From, self.Format)
	case self.MaxFormat < h.From.Format:
		return tooOld(self, h.From.Format)
	case h.Kind == kindCalls:
		return nil
	case h.Kind != kindRaft:
		return fmt.Errorf("unknown kind of connection %q", h.Kind)
	case h.From.ClusterID == "":
		return fmt.Errorf("%s is not in a cluster", h.From.ID)
	}
	// Raft dials only the identities in its configuration: that cluster has taken this replica in.
	return p.cfg.Host.Adopt(h.From.ClusterID)
}

func tooOld(who Identity, format int) error {
	return fmt.Errorf("the cluster writes format %d, but %s reads only up to %d: upgrade it", format, who.ID, who.MaxFormat)
}
