package client

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

// records are a mirror's tables. They are copy-on-write, so a copy costs
// nothing and a change costs what it touches. No stored value is ever edited.
type records struct {
	nodes  table[protocol.NodeRecord]
	skills table[protocol.SkillRecord]
	kbs    table[protocol.KB]
	scenes table[protocol.Scene]
	agents table[protocol.Agent]
	config table[protocol.ConfigEntry]

	providers table[provider] // by skill, node and version
	capable   table[string]   // skill ids, by capability and skill
	versions  table[[]string] // by skill
}

type provider struct {
	node    *protocol.NodeRecord
	version string
}

func (r *records) copy() *records {
	return &records{
		nodes: r.nodes.copy(), skills: r.skills.copy(), kbs: r.kbs.copy(), scenes: r.scenes.copy(), agents: r.agents.copy(),
		config: r.config.copy(), providers: r.providers.copy(), capable: r.capable.copy(), versions: r.versions.copy(),
	}
}

func (r *records) apply(c protocol.Change) error {
	switch c.Kind {
	case protocol.KindNode:
		return r.nodes.apply(c, r.indexNode)
	case protocol.KindSkill:
		return r.skills.apply(c, r.indexSkill)
	case protocol.KindKB:
		return r.kbs.apply(c, nil)
	case protocol.KindScene:
		return r.scenes.apply(c, nil)
	case protocol.KindAgent:
		return r.agents.apply(c, nil)
	case protocol.KindConfig:
		return r.config.apply(c, nil)
	}
	return nil
}

func (r *records) indexNode(n *protocol.NodeRecord, present bool) {
	for _, s := range n.Skills {
		r.providers.set(joinKey(s.SkillID, n.NodeID, s.Version), &provider{n, s.Version}, present)
	}
}

func (r *records) indexSkill(s *protocol.SkillRecord, present bool) {
	var versions []string
	for i := range s.Versions {
		versions = append(versions, s.Versions[i].Version)
		for _, c := range s.Versions[i].Capabilities {
			r.capable.set(joinKey(c.CapabilityID, s.SkillID), &s.SkillID, present)
		}
	}
	r.versions.set(s.SkillID, &versions, present && len(versions) > 0)
}

// joinKey sorts as its parts do, since no id holds a zero byte.
func joinKey(parts ...string) string { return strings.Join(parts, "\x00") }

// table is values in order of key.
type table[T any] struct{ m btree.Map[string, *T] }

func (t *table[T]) copy() table[T] { return table[T]{*t.m.Copy()} }

func (t *table[T]) get(key string) (value T, found bool) {
	if stored, found := t.m.Get(key); found {
		return *stored, true
	}
	return value, false
}

func (t *table[T]) under(prefix string) iter.Seq[T] {
	return func(yield func(T) bool) {
		t.m.Ascend(prefix, func(key string, value *T) bool { return strings.HasPrefix(key, prefix) && yield(*value) })
	}
}

func (t *table[T]) set(key string, value *T, present bool) {
	if present {
		t.m.Set(key, value)
	} else {
		t.m.Delete(key)
	}
}

// apply tells index, if there is one, of the value that goes and then of the one that comes.
func (t *table[T]) apply(c protocol.Change, index func(value *T, present bool)) error {
	value := new(T)
	if !c.Deleted {
		if err := protocol.Unmarshal(c.Value, value); err != nil {
			return err
		}
	}
	if old, found := t.m.Get(c.ID); found && index != nil {
		index(old, false)
	}
	if t.set(c.ID, value, !c.Deleted); !c.Deleted && index != nil {
		index(value, true)
	}
	return nil
}

// source is records as selection reads them.
type source struct{ *records }

func (s source) Skill(skillID string) (selection.Skill, bool) {
	skill, _ := s.skills.get(skillID)
	versions, found := s.versions.get(skillID)
	return selection.Skill{Versions: versions, Policy: skill.Policy}, found
}

func (s source) Version(skillID, version string) selection.Version {
	skill, _ := s.skills.get(skillID)
	versions, _ := s.versions.get(skillID)
	v := &protocol.Skill{}
	if i := slices.Index(versions, version); i >= 0 {
		v = &skill.Versions[i]
	}
	return selection.Version{Digest: v.Digest, Deprecation: v.Deprecation, Can: func(capabilityID string) bool {
		return slices.ContainsFunc(v.Capabilities, func(c protocol.Capability) bool { return c.CapabilityID == capabilityID })
	}}
}

func (s source) Providers(skillID string) iter.Seq2[selection.Node, string] {
	return func(yield func(selection.Node, string) bool) {
		for p := range s.providers.under(joinKey(skillID, "")) {
			if !yield(candidate(p.node), p.version) {
				return
			}
		}
	}
}

func (s source) Capable(capabilityID string) []string {
	return slices.Collect(s.capable.under(joinKey(capabilityID, "")))
}

func (s source) Bindings(sceneID string) ([]protocol.CapabilityBinding, bool) {
	scene, found := s.scenes.get(sceneID)
	return scene.CapabilityBindings, found
}

func (s source) Agent(agentID string) (selection.Agent, bool) {
	a, found := s.agents.get(agentID)
	return selection.Agent{NodeID: a.NodeID, Enabled: a.Enabled == nil || *a.Enabled}, found
}

func (s source) Node(nodeID string) (selection.Node, bool) {
	n, found := s.nodes.get(nodeID)
	return candidate(&n), found
}

// Load is unknown: the feed has no heartbeats.
func (source) Load(string) float64 { return 0 }

func candidate(n *protocol.NodeRecord) selection.Node {
	return selection.Node{NodeID: n.NodeID, Endpoint: n.Endpoint, Status: n.Status, Draining: n.Draining, Weight: n.Weight, Labels: n.Labels}
}
