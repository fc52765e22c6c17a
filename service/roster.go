package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// ReportRoster replaces the whole roster, if the caller is its master.
func (c *Call) ReportRoster(ctx context.Context, req *protocol.RosterReport) (protocol.Count, error) {
	if err := distinct("agents", "agentId", req.Agents, func(a protocol.AgentInfo) string { return a.AgentID }); err != nil {
		return protocol.Count{}, err
	}
	agents := each(req.Agents, func(a protocol.AgentInfo) fsm.Agent {
		return fsm.Agent{
			ID: a.AgentID, Name: a.Name, Type: a.AgentType, Role: a.Role, NodeID: cmp.Or(a.NodeID, req.NodeID),
			Enabled: a.Enabled == nil || *a.Enabled, SkillIDs: a.SkillIDs, LLM: fsm.LLM(a.LLM),
		}
	})
	return c.report(ctx, req.NodeID, len(agents),
		&fsm.ReportRoster{NodeID: req.NodeID, Owner: c.s.cfg.RosterOwner, Agents: agents, SourceRev: req.SourceRev})
}

// ListAgents lists the roster.
func (c *Call) ListAgents(_ context.Context, req *protocol.Paging) (protocol.Page[protocol.Agent], error) {
	return c.FindAgents(nil, req)
}

// FindAgents is ListAgents, narrowed by words in the id, name, role, type or node.
func (c *Call) FindAgents(words Words, req *protocol.Paging) (protocol.Page[protocol.Agent], error) {
	agents := where(c.state.Agents(), func(a *fsm.Agent) bool { return words.In(a.ID, a.Name, a.Role, a.Type, a.NodeID) })
	return page("roster", *req, agents, func(a *fsm.Agent) string { return a.ID }, c.agentView)
}

// GetAgent reads one agent.
func (c *Call) GetAgent(_ context.Context, req *protocol.GetAgentRequest) (protocol.Agent, error) {
	a := c.state.Agent(req.AgentID)
	if a == nil {
		return protocol.Agent{}, protocol.Errorf(protocol.NotFound, "the roster has no agent %s", req.AgentID)
	}
	return c.agentView(a), nil
}

func (c *Call) agentView(a *fsm.Agent) protocol.Agent {
	return protocol.Agent{AccountID: a.ID, Rev: a.Rev, AgentInfo: protocol.AgentInfo{
		AgentID: a.ID, Name: a.Name, AgentType: a.Type, Role: a.Role, NodeID: a.NodeID, Enabled: new(a.Enabled),
		SkillIDs: slices.Collect(where(slices.Values(a.SkillIDs), c.who.sees)), LLM: protocol.LLM(a.LLM),
	}}
}
