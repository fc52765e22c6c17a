package client

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

// View is the center's state at one rev, as the change feed has it. It never
// changes, and is safe for concurrent use. Its lists are in order of id, and
// empty for a kind that is not mirrored. The slices, maps and pointers inside
// its records are shared, and must not be changed.
type View struct {
	rev      int64
	kinds    []protocol.Kind
	records  *records
	replaced chan struct{} // closed once the mirror has a later view
}

// Rev is the center's rev that the view shows.
func (v *View) Rev() int64 { return v.rev }

// Resolve picks a node as the center would, but by weight alone: a mirror knows
// no loads. It needs the kind NODE, with SKILL or AGENT, and SCENE for a SceneID.
func (v *View) Resolve(req protocol.ResolveRequest) (protocol.Resolution, error) {
	if err := protocol.Check(&req); err != nil {
		return protocol.Resolution{}, err
	}
	if kind := v.lacks(&req); kind != "" {
		return protocol.Resolution{}, fmt.Errorf("this resolve needs the kind %s, which is not among the mirror's Kinds", kind)
	}
	found, err := selection.Resolve(source{v.records}, &req, rand.Float64)
	if found.Deprecation != nil {
		found.Deprecation = new(*found.Deprecation)
	}
	return found, err
}

func (v *View) lacks(req *protocol.ResolveRequest) protocol.Kind {
	switch {
	case !slices.Contains(v.kinds, protocol.KindNode):
		return protocol.KindNode
	case req.AgentID != "" && !slices.Contains(v.kinds, protocol.KindAgent):
		return protocol.KindAgent
	case req.AgentID == "" && !slices.Contains(v.kinds, protocol.KindSkill):
		return protocol.KindSkill
	case req.SceneID != "" && !slices.Contains(v.kinds, protocol.KindScene):
		return protocol.KindScene
	}
	return ""
}

// Node is one node, with the skills that it provides.
func (v *View) Node(nodeID string) (protocol.NodeRecord, bool) { return v.records.nodes.get(nodeID) }

// Nodes lists the nodes that have been activated.
func (v *View) Nodes() iter.Seq[protocol.NodeRecord] { return v.records.nodes.under("") }

// Skill is a skill's policy and versions. It may have only the policy.
func (v *View) Skill(skillID string) (protocol.SkillRecord, bool) {
	return v.records.skills.get(skillID)
}

// Skills lists the catalog.
func (v *View) Skills() iter.Seq[protocol.SkillRecord] { return v.records.skills.under("") }

// KB is one knowledge base. Its addresses have no Temperature: one is hot while its Node is live.
func (v *View) KB(kbID string) (protocol.KB, bool) { return v.records.kbs.get(kbID) }

// KBs lists the knowledge bases.
func (v *View) KBs() iter.Seq[protocol.KB] { return v.records.kbs.under("") }

// Scene is one scene.
func (v *View) Scene(sceneID string) (protocol.Scene, bool) { return v.records.scenes.get(sceneID) }

// Scenes lists the scenes.
func (v *View) Scenes() iter.Seq[protocol.Scene] { return v.records.scenes.under("") }

// Agent is one entry of the roster.
func (v *View) Agent(agentID string) (protocol.Agent, bool) { return v.records.agents.get(agentID) }

// Agents lists the roster.
func (v *View) Agents() iter.Seq[protocol.Agent] { return v.records.agents.under("") }

// ConfigEntry is the entry of a key in exactly that scope.
func (v *View) ConfigEntry(scope, key string) (protocol.ConfigEntry, bool) {
	return v.records.config.get(scope + "/" + key)
}

// ConfigEntries lists the config of every scope.
func (v *View) ConfigEntries() iter.Seq[protocol.ConfigEntry] { return v.records.config.under("") }
