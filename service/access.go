package service

import (
	"cmp"
	"context"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// Tier says who may use a route. The zero Tier admits nobody.
type Tier int

// The tiers.
const (
	// Open takes no credential: the use case checks what the body holds.
	Open Tier = iota + 1
	// Node takes a session.
	Node
	// Departing takes a session, even one that has ended.
	Departing
	// Declarer takes a session or an admin token.
	Declarer
	// App takes a session, an app token or an admin token.
	App
	// Public is App, or no credential at all.
	Public
	// Operator takes an admin token, wherever it is sent.
	Operator
	// Admin takes an admin token, in Access.AdminToken alone.
	Admin
	// Inspector is Admin, on a replica that need not have caught up.
	Inspector
)

const anonymous = "anonymous"

// caller is who is behind a request.
type caller struct {
	actor fsm.Actor
	// nodeID is set for a session, and token for one of the cluster's own tokens.
	nodeID string
	token  *fsm.Token

	// unproven is set on a request that was let through without a good
	// credential, and refusal is then what was wrong with the one it had.
	unproven bool
	refusal  error
	// endedSession is set if it had a session of this cluster that has since ended.
	endedSession *sealed
}

// limited reports whether the caller may see only some skills.
func (who *caller) limited() bool { return who.token != nil && len(who.token.Skills) > 0 }

func (who *caller) sees(skillID string) bool {
	return !who.limited() || protocol.MatchesAny(who.token.Skills, skillID)
}

func (t Tier) admits(who *caller, a Access) bool {
	switch t {
	case Node, Departing:
		return who.nodeID != ""
	case Declarer:
		return who.nodeID != "" || who.actor.Admin
	case App, Public:
		return true
	case Operator:
		return who.actor.Admin
	case Admin, Inspector:
		return who.actor.Admin && a.AdminToken != ""
	default:
		return false
	}
}

func (t Tier) needs() string {
	switch t {
	case Node, Departing:
		return "send a node's session token as Authorization: Bearer"
	case Declarer:
		return "send a node's session token as Authorization: Bearer, or the admin token as " + protocol.HeaderAdminToken
	case App, Public:
		return "send an app token or a session token as Authorization: Bearer"
	case Operator:
		return "send the admin token as Authorization: Bearer"
	default:
		return "send the admin token as " + protocol.HeaderAdminToken
	}
}

func (s *Service) admit(ctx context.Context, a Access) (caller, error) {
	nobody := caller{actor: fsm.Actor{Name: anonymous}}
	presented := a.presented()
	if a.Tier == Open || a.Tier == Public && !presented {
		return nobody, nil
	}
	who, err := s.identify(ctx, a)
	if err == nil && !a.Tier.admits(who, a) {
		err = protocol.Errorf(protocol.Forbidden, "this kind of credential does not open this route").WithHint(a.Tier.needs())
	}
	if err == nil {
		return *who, s.rates.take(s.cluster.State(), who.token)
	}
	if reason := protocol.ReasonOf(err); reason != protocol.Unauthenticated && reason != protocol.Forbidden {
		return nobody, err
	}
	if presented {
		nobody.refusal = err
	}
	if a.Tier == Departing {
		if token := openSealed(sessionPrefix, a.Bearer); token != nil && s.signer.issued(token) {
			nobody.endedSession = token
		}
	}
	if s.cfg.Audit && Node <= a.Tier && a.Tier <= Public {
		s.unauthenticated.add(counterKey{Subject: a.Route, Caller: a.Source})
		nobody.unproven = true
	} else if nobody.endedSession == nil {
		return nobody, err
	}
	return nobody, nil
}

// identify checks the one credential that counts for the tier.
func (s *Service) identify(ctx context.Context, a Access) (*caller, error) {
	if a.Pass != "" {
		return s.holderOfPass(ctx, a.Pass)
	}
	credential := cmp.Or(a.AdminToken, a.Bearer)
	if Node <= a.Tier && a.Tier <= Declarer {
		credential = cmp.Or(a.Bearer, a.AdminToken)
	}
	if credential == "" {
		return nil, protocol.Errorf(protocol.Unauthenticated, "the request has no credential").WithHint(a.Tier.needs())
	}
	verifiers := s.verifiers
	if credential == a.AdminToken {
		verifiers = []verifier{tokenVerifier{s}}
	} else if a.Tier != App && a.Tier != Public {
		verifiers = verifiers[:ownVerifiers]
	}
	for _, v := range verifiers {
		who, err := v.verify(ctx, credential)
		if who != nil && credential == a.AdminToken && !who.actor.Admin {
			return nil, protocol.Errorf(protocol.Forbidden, "%s does not hold an admin token", protocol.HeaderAdminToken)
		}
		if who != nil || err != nil {
			return who, err
		}
	}
	return nil, protocol.Errorf(protocol.Unauthenticated, "the credential is not one of this cluster's").WithHint(a.Tier.needs())
}

// ownNode is the node that the request acts on. named is the one that it names, if any.
func (c *Call) ownNode(named string) (string, error) {
	switch own := c.who.nodeID; {
	case own != "" && (named == "" || named == own):
		return own, nil
	case own != "":
		return "", protocol.Errorf(protocol.Forbidden, "the session of node %s cannot act on node %s", own, named).WithField("nodeId")
	case !c.who.unproven:
		return "", protocol.Errorf(protocol.Forbidden, "only a node's session can change that node's rows").WithHint(Node.needs())
	case named != "":
		return named, nil
	case c.who.refusal != nil:
		return "", c.who.refusal
	}
	return "", protocol.Missing("nodeId").WithHint("a request without a session must name its node")
}
