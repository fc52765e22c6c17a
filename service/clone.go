package service

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// Clone gives every fact about a node, or what the nodes of a type share.
func (c *Call) Clone(_ context.Context, req *protocol.CloneRequest) (protocol.Clone, error) {
	const hint = "name exactly one of nodeId and peerType"
	switch {
	case c.who.limited():
		return protocol.Clone{}, errLimited("clone")
	case req.NodeID != "" && req.PeerType != "":
		return protocol.Clone{}, protocol.Invalid("peerType", "is a second target").WithHint(hint)
	case req.NodeID != "":
		return c.cloneNode(req.NodeID)
	case req.PeerType != "":
		return c.cloneType(req.PeerType)
	}
	return protocol.Clone{}, protocol.Missing("nodeId").WithHint(hint)
}

func errLimited(what string) *protocol.Error {
	return protocol.Errorf(protocol.Forbidden, "a token that is limited to some skills cannot %s", what)
}

func (c *Call) cloneNode(id string) (protocol.Clone, error) {
	n := c.state.Node(id)
	if n == nil {
		return protocol.Clone{}, fsm.NoSuchNode(id)
	}
	out := protocol.Clone{
		Bootstrap: c.s.bootstrap(id), Node: new(c.wholeNode(n)), Skills: each(n.Rows, c.skillOfRow),
		KBs:       collect(c.state.ClaimsBy(id, fsm.KindKB), c.kbView),
		Scenes:    collect(c.state.ClaimsBy(id, fsm.KindScene), c.sceneView),
		Routes:    collect(c.state.Routes(id), routeView),
		Agents:    collect(where(c.state.Agents(), func(a *fsm.Agent) bool { return a.NodeID == id }), c.agentView),
		Summaries: collect(c.state.Summaries(id), summaryView),
	}
	out.Config, out.ConfigEntries = c.mergedConfig(protocol.GlobalScope, "type:"+n.PeerType, "node:"+id)
	return out, nil
}

func (c *Call) cloneType(peerType string) (protocol.Clone, error) {
	// Anyone may have written a row that is only REGISTERED.
	nodes := slices.Collect(where(c.state.Nodes(), func(n *fsm.Node) bool { return n.PeerType == peerType && n.Status != protocol.Registered }))
	if len(nodes) == 0 && count(c.state.Configs("type:"+peerType)) == 0 {
		return protocol.Clone{}, protocol.Errorf(protocol.NotFound, "no node or config has the type %s", peerType).WithField("peerType")
	}
	rows := map[fsm.Row]bool{}
	for _, n := range nodes {
		for _, r := range n.Rows {
			rows[r] = true
		}
	}
	out := protocol.Clone{Bootstrap: c.s.bootstrap("{nodeId}"), Skills: each(slices.SortedFunc(maps.Keys(rows), fsm.Row.Compare), c.skillOfRow)}
	for _, claim := range c.sharedClaims(nodes, fsm.KindKB) {
		kb := c.kbRecord(claim)
		kb.Addresses = nil
		out.KBs = append(out.KBs, kb)
	}
	for _, claim := range c.sharedClaims(nodes, fsm.KindScene) {
		scene := c.sceneView(claim)
		scene.NodeIDs = nil
		scene.Participants = slices.DeleteFunc(scene.Participants, func(p protocol.Participant) bool { return p.Type == protocol.NodeParticipant })
		out.Scenes = append(out.Scenes, scene)
	}
	out.Config, out.ConfigEntries = c.mergedConfig(protocol.GlobalScope, "type:"+peerType)
	return out, nil
}

func (c *Call) skillOfRow(r fsm.Row) protocol.Skill {
	return c.wholeSkill(c.state.Version(r.SkillID, r.Version))
}

// sharedClaims lists by id the latest claim that these nodes have on each knowledge base, or each scene.
func (c *Call) sharedClaims(nodes []*fsm.Node, kind fsm.Kind) (claims []*fsm.Claim) {
	for _, n := range nodes {
		claims = slices.AppendSeq(claims, c.state.ClaimsBy(n.ID, kind))
	}
	slices.SortFunc(claims, func(a, b *fsm.Claim) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.Rev, a.Rev)) })
	return slices.CompactFunc(claims, func(a, b *fsm.Claim) bool { return a.ID == b.ID })
}

// mergedConfig takes each key from the last of the scopes that has it. An entry with only a path has a null value.
func (c *Call) mergedConfig(scopes ...string) (values map[string]protocol.JSON, entries []protocol.ConfigEntry) {
	narrowest, values := map[string]*fsm.Config{}, map[string]protocol.JSON{}
	for _, scope := range scopes {
		for entry := range c.state.Configs(scope) {
			narrowest[entry.Key], values[entry.Key] = entry, entry.Value
		}
	}
	return values, each(slices.Sorted(maps.Keys(narrowest)), func(key string) protocol.ConfigEntry { return configView(narrowest[key]) })
}
