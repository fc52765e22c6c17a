package service

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/skillcenter/skillcenter/fsm"
)

// The prefixes of the credentials that the cluster issues.
const (
	sessionPrefix    = "scs_"
	credentialPrefix = "scc_"
	tokenPrefix      = "sct_"
)

const (
	revBytes     = 8
	randomBytes  = 32
	subjectBytes = 8
	macBytes     = 14
	bodyBytes    = randomBytes + subjectBytes + macBytes
)

var urlSafe = base64.RawURLEncoding.Strict()

// sealed is a credential that the cluster issues. Its text is the prefix and,
// in base64, the rev, the body and a CRC of the two. The body is 256 random
// bits, a hash of the node that it is for, and a MAC; only its hash is stored.
//
// The MAC and the rev grant nothing. They tell a replica that does not know the
// hash whether it may be behind, and so should wait, or should refuse.
type sealed struct {
	prefix string
	rev    int64
	body   []byte
}

// signer makes MACs that only this cluster accepts, even if another has its secret.
type signer struct {
	key       []byte
	clusterID func() string
}

func (s signer) mac(purpose string, data []byte) []byte {
	h := hmac.New(sha256.New, s.key)
	h.Write([]byte(s.clusterID() + "\x00" + purpose + "\x00"))
	h.Write(data)
	return h.Sum(nil)
}

func subjectOf(nodeID string) []byte { return hashOf([]byte(nodeID))[:subjectBytes] }

func hashOf(data []byte) []byte {
	sum := sha256.Sum256(data)
	return sum[:]
}

func (s signer) seal(prefix, nodeID string) *sealed {
	body := make([]byte, randomBytes, bodyBytes)
	_, _ = rand.Read(body) // never fails
	body = append(body, subjectOf(nodeID)...)
	return &sealed{prefix: prefix, body: append(body, s.mac(prefix, body)[:macBytes]...)}
}

func (s signer) issued(t *sealed) bool {
	const signed = bodyBytes - macBytes
	return hmac.Equal(t.body[signed:], s.mac(t.prefix, t.body[:signed])[:macBytes])
}

func (t *sealed) hash() []byte { return hashOf(t.body) }

func (t *sealed) isFor(nodeID string) bool {
	return bytes.HasPrefix(t.body[randomBytes:], subjectOf(nodeID))
}

// text is the credential that was stored at rev.
func (t *sealed) text(rev int64) string {
	return t.prefix + encodeChecked(append(binary.BigEndian.AppendUint64(nil, uint64(rev)), t.body...))
}

// openSealed is nil if text is not a credential with that prefix.
func openSealed(prefix, text string) *sealed {
	text, found := strings.CutPrefix(text, prefix)
	if !found {
		return nil
	}
	data := decodeChecked(text)
	if len(data) != revBytes+bodyBytes {
		return nil
	}
	return &sealed{prefix: prefix, rev: int64(binary.BigEndian.Uint64(data)), body: data[revBytes:]}
}

// lookUp reports whether the state holds a credential, first waiting for its rev if this replica is behind it.
func (s *Service) lookUp(ctx context.Context, t *sealed, holds func(*fsm.State) bool) (bool, error) {
	state := s.cluster.State()
	if found := holds(state); found || t.rev <= state.Rev() || !s.signer.issued(t) {
		return found, nil
	}
	if err := s.cluster.WaitRev(ctx, t.rev); err != nil {
		return false, err
	}
	return holds(s.cluster.State()), nil
}

// encodeChecked makes opaque text that shows if it was cut or mistyped.
func encodeChecked(data []byte) string {
	return urlSafe.EncodeToString(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// decodeChecked is nil unless encodeChecked made the text.
func decodeChecked(text string) []byte {
	data, err := urlSafe.DecodeString(text)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil
	}
	return data[:end]
}
