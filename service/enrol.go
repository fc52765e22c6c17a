package service

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	referencePrefix = "scr_"
	referenceLife   = 10 * time.Minute
	// maxReferenceBytes leaves room in the body of activate for the code.
	maxReferenceBytes = protocol.MaxOpenBodyBytes - 1<<10
)

// reference is what an accountRef holds, after its MAC. Nothing of it is
// stored, so a later registration of the same id cannot change it.
type reference struct {
	Fields    protocol.RegisterRequest `json:"f"`
	ExpiresAt int64                    `json:"e"`
	Nonce     string                   `json:"n"`
}

func identityOf(req *protocol.RegisterRequest) fsm.Identity {
	return fsm.Identity{SysID: req.SysID, Port: *req.Port, Instance: req.Instance}
}

// Register gives a node the reference that activation takes.
func (c *Call) Register(ctx context.Context, req *protocol.RegisterRequest) (protocol.Registration, error) {
	identity := identityOf(req)
	out := protocol.Registration{NodeID: identity.NodeID(), Status: protocol.Registered}
	if req.NodeID != "" && req.NodeID != out.NodeID {
		return out, protocol.Invalid("nodeId", "is %s, but sysId, port and instance make %s", req.NodeID, out.NodeID).WithHint("omit it")
	}
	data, err := protocol.Marshal(reference{Fields: *req, ExpiresAt: now() + referenceLife.Milliseconds(), Nonce: rand.Text()})
	if err != nil {
		return out, fmt.Errorf("encode a reference: %w", err)
	}
	out.AccountRef = referencePrefix + urlSafe.EncodeToString(append(c.s.signer.mac(referencePrefix, data), data...))
	if len(out.AccountRef) > maxReferenceBytes {
		return out, protocol.Errorf(protocol.TooLarge, "these fields make an accountRef of %d bytes, and activate takes %d", len(out.AccountRef), maxReferenceBytes).
			WithHint("register with fewer labels, and set the rest after logging in")
	}
	result, err := c.commit(ctx, &fsm.Register{Identity: identity, Settings: fsm.Settings(req.NodeSettings)})
	if result.Node != nil {
		out.Status = result.Node.Status
	}
	return out, err
}

func (s signer) openReference(text string) (ref reference, mac []byte, err error) {
	const again = "register again, and pass the accountRef as it comes"
	data, err := urlSafe.DecodeString(strings.TrimPrefix(text, referencePrefix))
	if err != nil || len(data) < sha256.Size || !hmac.Equal(data[:sha256.Size], s.mac(referencePrefix, data[sha256.Size:])) {
		return ref, nil, protocol.Invalid("accountRef", "is not one that this cluster gave out").WithHint(again)
	}
	if err := protocol.Unmarshal(data[sha256.Size:], &ref); err != nil {
		return ref, nil, fmt.Errorf("decode a reference: %w", err)
	}
	if ref.ExpiresAt <= now() {
		return ref, nil, protocol.Invalid("accountRef", "has expired: it is good for %s", referenceLife).WithHint(again)
	}
	return ref, data[:sha256.Size], nil
}

// Activate applies a registration, and gives the node a new credential.
func (c *Call) Activate(ctx context.Context, req *protocol.ActivateRequest) (out protocol.Activation, err error) {
	who, err := c.s.findToken(ctx, req.ActivationCode, protocol.BuiltinActivation)
	if err != nil {
		return out, err
	}
	if who == nil || who.token.Role != protocol.RoleActivation {
		return out, protocol.Errorf(protocol.Unauthenticated, "the activation code is not one of this cluster's").WithField("activationCode")
	}
	c.who = *who
	if err := c.s.rates.take(c.state, who.token); err != nil {
		return out, err
	}
	ref, mac, err := c.s.signer.openReference(req.AccountRef)
	if err != nil {
		return out, err
	}
	identity := identityOf(&ref.Fields)
	nodeID := identity.NodeID()
	credential := c.s.signer.seal(credentialPrefix, nodeID)
	result, err := c.propose(ctx, &fsm.Activate{
		Identity: identity, Settings: fsm.Settings(ref.Fields.NodeSettings),
		Reference: mac, CredentialHash: credential.hash(), Takeover: req.Takeover,
	})
	if err != nil {
		return out, err
	}
	out.AgentAccount = protocol.Account{AccountID: nodeID, Credential: credential.text(result.Rev)}
	out.Bootstrap = c.s.bootstrap(nodeID)
	return out, nil
}

// Login opens a session. A wrong credential is refused without touching the log.
func (c *Call) Login(ctx context.Context, req *protocol.LoginRequest) (out protocol.Login, err error) {
	credential := openSealed(credentialPrefix, req.Credential)
	if credential == nil {
		return out, fsm.WrongCredential()
	}
	hash := credential.hash()
	found, err := c.s.lookUp(ctx, credential, func(state *fsm.State) bool { return state.HasCredential(req.AccountID, hash) })
	if err != nil {
		return out, err
	}
	if !found {
		return out, fsm.WrongCredential()
	}
	c.who.actor.Name = req.AccountID
	token := c.s.signer.seal(sessionPrefix, req.AccountID)
	result, err := c.commit(ctx, &fsm.Login{NodeID: req.AccountID, CredentialHash: hash, TokenHash: token.hash()})
	if err != nil {
		return out, err
	}
	return protocol.Login{SessionToken: token.text(result.Rev), ExpiresAt: result.Session.ExpiresAt, NodeID: req.AccountID}, nil
}

func (s *Service) heartbeatIntervalMs() int64 { return s.cluster.NodeTTL().Milliseconds() / 3 }

func (s *Service) bootstrap(nodeID string) protocol.Bootstrap {
	of := func(path string) string { return strings.Replace(path, "{nodeId}", nodeID, 1) }
	b := protocol.Bootstrap{
		Protocol: protocol.Version, HeartbeatIntervalMs: s.heartbeatIntervalMs(), TTLMs: s.cluster.NodeTTL().Milliseconds(),
		Paths: protocol.Paths{
			Heartbeat: protocol.RouteHeartbeat.Path(),
			Skills:    of(protocol.RouteReportSkills.Path()),
			KB:        of(protocol.RouteReportKBs.Path()),
			Scene:     of(protocol.RouteReportScenes.Path()),
			Roster:    of(protocol.RouteReportRoster.Path()),
			Summary:   of(protocol.RouteReportSummaries.Path()),
		},
		MQTT: protocol.NodeTopics(nodeID),
	}
	for _, m := range s.cluster.Members() {
		if m.HTTPURL != "" {
			b.ReplicaURLs = append(b.ReplicaURLs, m.HTTPURL)
		}
		if m.MQTTURL != "" {
			b.MQTT.URLs = append(b.MQTT.URLs, m.MQTTURL)
		}
	}
	return b
}
