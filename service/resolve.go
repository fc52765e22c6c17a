package service

import (
	"cmp"
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

// Resolve decides who should get a call, from this replica's memory.
func (c *Call) Resolve(_ context.Context, req *protocol.ResolveRequest) (protocol.Resolution, error) {
	out, err := selection.Resolve(source{c}, req, rand.Float64)
	c.s.resolves.add(err)
	if err == nil && out.Deprecation != nil {
		c.noteDeprecated(out.SkillID+"@"+out.Version, "", out.Deprecation)
	}
	return out, err
}

// noteDeprecated is about a version, or about one argument of it.
func (c *Call) noteDeprecated(version, argument string, d *protocol.Deprecation) {
	c.Deprecation = cmp.Or(c.Deprecation, d)
	c.s.deprecated.add(counterKey{Subject: version + " " + argument, Caller: c.Caller()})
	warning := version + " is deprecated"
	if argument != "" {
		warning = "the argument " + protocol.Quote(argument) + " of " + warning
	}
	if d.Message != "" {
		warning += ": " + d.Message
	}
	if d.Replacement != "" {
		warning += "; use " + d.Replacement
	}
	if d.SunsetAt != 0 {
		warning += "; its sunset is " + time.UnixMilli(d.SunsetAt).UTC().Format(time.DateOnly)
	}
	c.warn("%s", warning)
}

// source is the state as the caller may see it.
type source struct{ *Call }

func (s source) Skill(skillID string) (selection.Skill, bool) {
	l := s.state.Listing(skillID)
	if l.Highest == nil || !s.who.sees(skillID) {
		return selection.Skill{}, false
	}
	return selection.Skill{Versions: l.Skill.Versions, Policy: policyOf(l.Skill)}, true
}

func (s source) Version(skillID, version string) selection.Version {
	v := s.state.Listing(skillID).Highest
	if v.Version != version {
		v = s.state.Version(skillID, version)
	}
	return selection.Version{Digest: valueOf(v.Contract).Digest, Deprecation: s.deprecationView(v.About.Deprecation), Can: v.Can}
}

func (s source) Providers(skillID string) iter.Seq2[selection.Node, string] {
	return func(yield func(selection.Node, string) bool) {
		for _, r := range s.state.Listing(skillID).Providers {
			if !yield(candidate(r.Node), r.Version) {
				return
			}
		}
	}
}

func (s source) Capable(capabilityID string) []string {
	return slices.DeleteFunc(s.state.Capable(capabilityID), func(id string) bool { return !s.who.sees(id) })
}

func (s source) Bindings(sceneID string) ([]protocol.CapabilityBinding, bool) {
	latest := s.state.Latest(fsm.KindScene, sceneID)
	if latest == nil {
		return nil, false
	}
	return s.bindingsView(latest.Scene), true
}

func (s source) Agent(agentID string) (selection.Agent, bool) {
	a := s.state.Agent(agentID)
	if a == nil {
		return selection.Agent{}, false
	}
	return selection.Agent{NodeID: a.NodeID, Enabled: a.Enabled}, true
}

// Node leaves out one that has only registered, as the change feed does: anyone may have written it.
func (s source) Node(nodeID string) (selection.Node, bool) {
	n := s.state.Node(nodeID)
	if n == nil || n.Status == protocol.Registered {
		return selection.Node{}, false
	}
	return candidate(n), true
}

func (s source) Load(nodeID string) float64 { return s.s.cluster.Vitals(nodeID).Load }

func candidate(n *fsm.Node) selection.Node {
	return selection.Node{NodeID: n.ID, Endpoint: n.Endpoint, Status: n.Status, Draining: n.Draining, Weight: n.Weight, Labels: n.Labels}
}
