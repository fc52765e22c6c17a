package fsm

import (
	"crypto/sha256"
	"iter"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// maxMembers is how many a scene without a limit of its own takes by joining.
	maxMembers = 10_000
	// routeKeyBytes is how much of a path its key holds, which keeps cursors short.
	routeKeyBytes = 256
)

// Scene describes a scene.
type Scene struct {
	Name               string              `cbor:"1,keyasint,omitempty"`
	Description        string              `cbor:"2,keyasint,omitempty"`
	GroupID            string              `cbor:"3,keyasint"`
	MaxMembers         int                 `cbor:"4,keyasint,omitempty"`
	Participants       []Participant       `cbor:"5,keyasint,omitempty"`
	CapabilityBindings []CapabilityBinding `cbor:"6,keyasint,omitempty"`
	KBBindings         []SceneKBBinding    `cbor:"7,keyasint,omitempty"`
}

// Participant is a member of a scene.
type Participant struct {
	ParticipantID string                   `cbor:"1,keyasint"`
	Type          protocol.ParticipantType `cbor:"2,keyasint,omitempty"`
	Role          string                   `cbor:"3,keyasint,omitempty"`
}

// CapabilityBinding says which skill serves a capability in a scene.
type CapabilityBinding struct {
	CapabilityID string `cbor:"1,keyasint"`
	SkillID      string `cbor:"2,keyasint"`
	Version      string `cbor:"3,keyasint,omitempty"`
	Priority     int    `cbor:"4,keyasint,omitempty"`
}

// SceneKBBinding is a knowledge base that a scene uses.
type SceneKBBinding struct {
	KBID     string `cbor:"1,keyasint"`
	Layer    string `cbor:"2,keyasint,omitempty"`
	Priority int    `cbor:"3,keyasint,omitempty"`
}

// join is an agent that joined a scene by itself. It lasts as long as the scene.
type join struct {
	SceneID string `cbor:"1,keyasint"`
	AgentID string `cbor:"2,keyasint"`
}

func (j *join) key() string    { return joinKey(j.SceneID, j.AgentID) }
func (*join) index(*txn, bool) {}

func (tx *txn) dropJoins(sceneID string) {
	for _, j := range slices.Collect(tx.joins.under(joinKey(sceneID, ""))) {
		tx.joins.remove(tx, j)
	}
}

// Members are a scene's reported participants, then the other agents that joined it.
func (s *State) Members(latest *Claim) []Participant {
	members, reported := slices.Clip(latest.Scene.Participants), map[string]bool{}
	for _, p := range members {
		reported[p.ParticipantID] = true
	}
	for j := range s.joins.under(joinKey(latest.ID, "")) {
		if !reported[j.AgentID] {
			members = append(members, Participant{ParticipantID: j.AgentID, Type: protocol.AgentParticipant})
		}
	}
	return members
}

// InGroup reports whether a node reports a scene of the group, takes part in one, or hosts one of its agents.
func (s *State) InGroup(nodeID, groupID string) bool {
	isOrHosts := func(p Participant) bool {
		if p.ParticipantID == nodeID && (p.Type == "" || p.Type == protocol.NodeParticipant) {
			return true
		}
		a := s.Agent(p.ParticipantID)
		return a != nil && a.NodeID == nodeID && p.Type != protocol.NodeParticipant && p.Type != protocol.UserParticipant
	}
	for claim := range s.groups.under(joinKey(groupID, "")) {
		if claim.NodeID == nodeID || claim == s.Latest(KindScene, claim.ID) && slices.ContainsFunc(s.Members(claim), isOrHosts) {
			return true
		}
	}
	return false
}

// NoSuchScene is the error for a scene that no node reports.
func NoSuchScene(id string) *protocol.Error {
	return protocol.Errorf(protocol.NotFound, "no node reports a scene %s", id)
}

// SetMembership makes an agent join a scene, or leave one that it joined. It sets Result.Claim.
type SetMembership struct {
	SceneID string `cbor:"1,keyasint"`
	AgentID string `cbor:"2,keyasint"`
	Member  bool   `cbor:"3,keyasint,omitempty"`
}

func (c *SetMembership) apply(tx *txn) *protocol.Error {
	latest := tx.Latest(KindScene, c.SceneID)
	if tx.result.Claim = latest; latest == nil {
		return NoSuchScene(c.SceneID)
	}
	j := &join{c.SceneID, c.AgentID}
	reported := slices.ContainsFunc(latest.Scene.Participants, func(p Participant) bool { return p.ParticipantID == c.AgentID })
	limit := latest.Scene.MaxMembers
	if limit == 0 || limit > maxMembers {
		limit = maxMembers
	}
	switch joined := tx.joins.get(j.key()) != nil; {
	case reported && !c.Member:
		return protocol.Errorf(protocol.InUse, "node %s reports %s as a participant of scene %s", latest.NodeID, c.AgentID, c.SceneID)
	case joined == c.Member:
		return nil
	case !c.Member:
		tx.joins.remove(tx, j)
	case !reported && len(tx.Members(latest)) >= limit:
		return protocol.Errorf(protocol.InUse, "scene %s is full: it takes %d members", c.SceneID, limit)
	default:
		tx.joins.put(tx, j)
	}
	if !reported {
		tx.touch(KindScene, c.SceneID)
	}
	return nil
}

// Route is an HTTP route that a node serves.
type Route struct {
	NodeID  string              `cbor:"1,keyasint,omitempty"`
	Method  protocol.HTTPMethod `cbor:"2,keyasint,omitempty"`
	Path    string              `cbor:"3,keyasint"`
	SkillID string              `cbor:"4,keyasint,omitempty"`
	SceneID string              `cbor:"5,keyasint,omitempty"`
	Rev     int64               `cbor:"6,keyasint,omitempty"`
}

// Key sorts by node, path and method.
func (r *Route) Key() string {
	sum := sha256.Sum256([]byte(r.Path))
	return joinKey(r.NodeID, r.Path[:min(len(r.Path), routeKeyBytes)], string(sum[:16])+string(r.Method))
}

func (r *Route) key() string    { return r.Key() }
func (*Route) index(*txn, bool) {}

// Routes lists by Key those of a node, or of all if nodeID is empty.
func (s *State) Routes(nodeID string) iter.Seq[*Route] { return s.routes.under(nodePrefix(nodeID)) }

func nodePrefix(nodeID string) string {
	if nodeID == "" {
		return ""
	}
	return joinKey(nodeID, "")
}

func (tx *txn) replaceRoutes(nodeID string, routes []Route) {
	reported := map[string]bool{}
	for _, r := range routes {
		r.NodeID, r.Rev = nodeID, tx.Rev()
		reported[r.key()] = true
		if old := tx.routes.get(r.key()); old == nil || old.SkillID != r.SkillID || old.SceneID != r.SceneID {
			tx.routes.put(tx, &r)
		}
	}
	for _, old := range slices.Collect(tx.Routes(nodeID)) {
		if !reported[old.key()] {
			tx.routes.remove(tx, old)
		}
	}
}
