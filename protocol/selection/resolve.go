package selection

import (
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Resolve chooses the node that should get a call, by the rules in
// docs/resolve.md. The request must have passed protocol.Check, and random must
// give numbers in [0, 1). The error is a *protocol.Error.
//
// A skill that src.Skill denies is treated as if nothing named it, so that a
// Source can hide one there alone.
func Resolve(src Source, req *protocol.ResolveRequest, random func() float64) (protocol.Resolution, error) {
	if err := checkTarget(req); err != nil {
		return protocol.Resolution{}, err
	}
	var bindings []protocol.CapabilityBinding
	if req.SceneID != "" {
		var known bool
		if bindings, known = src.Bindings(req.SceneID); !known {
			return protocol.Resolution{}, unknown("scene", req.SceneID)
		}
	}
	q := newQuery(src, req)
	if req.AgentID != "" {
		return q.resolveAgent()
	}
	scopes, err := q.scopes(bindings)
	if err != nil {
		return protocol.Resolution{}, err
	}
	room := spareRows.Get().(*[]row)
	defer spareRows.Put(room)
	rows, err := q.survey((*room)[:0], scopes)
	*room = rows
	if err != nil {
		return protocol.Resolution{}, err
	}
	if !slices.ContainsFunc(rows, row.candidate) {
		return protocol.Resolution{}, q.noProvider(q.versions(scopes), exclusions(rows))
	}
	return q.choose(rows, random), nil
}

func checkTarget(req *protocol.ResolveRequest) error {
	const hint = "name exactly one of skillId, capabilityId and agentId"
	switch skill, capability, agent := req.SkillID != "", req.CapabilityID != "", req.AgentID != ""; {
	case !skill && !capability && !agent:
		return protocol.Missing("skillId").WithHint(hint)
	case skill && capability:
		return protocol.Invalid("capabilityId", "is a second target").WithHint(hint)
	case agent && (skill || capability):
		return protocol.Invalid("agentId", "is a second target").WithHint(hint)
	case agent && req.Version != "":
		return protocol.Invalid("version", "does not apply to an agent")
	case agent && req.Digest != "":
		return protocol.Invalid("digest", "does not apply to an agent")
	}
	return nil
}

// query is one request against one state.
type query struct {
	src Source
	*protocol.ResolveRequest
	unwanted []string // Exclude, sorted
}

func newQuery(src Source, req *protocol.ResolveRequest) query {
	unwanted := slices.Clone(req.Exclude)
	slices.Sort(unwanted)
	return query{src, req, unwanted}
}

func (q query) resolveAgent() (protocol.Resolution, error) {
	agent, known := q.src.Agent(q.AgentID)
	if !known {
		return protocol.Resolution{}, unknown("agent", q.AgentID)
	}
	node, known := q.src.Node(agent.NodeID)
	reached := offline
	switch {
	case !agent.Enabled:
		reached = disabled
	case known:
		reached = q.judge(&node, nil, passed)
	}
	if reached != passed {
		return protocol.Resolution{}, q.noProvider([]string{}, []protocol.Exclusion{{NodeID: agent.NodeID, Why: reached.why()}})
	}
	answer := q.answer(node)
	if q.Explain {
		answer.Excluded = []protocol.Exclusion{}
	}
	return answer, nil
}

// choose answers from rows that hold a candidate, and uses them up.
func (q query) choose(rows []row, random func() float64) protocol.Resolution {
	var excluded []protocol.Exclusion
	if q.Explain {
		excluded = exclusions(rows)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !r.candidate() })
	count := min(len(rows), 1+protocol.MaxAlternatives)
	if q.AffinityKey != "" {
		rankByAffinity(rows, count, q.AffinityKey)
	} else {
		rankByLoad(rows, count, q.src, random)
	}

	answer, chosen := q.answer(Node{NodeID: rows[0].nodeID, Endpoint: rows[0].endpoint, Status: rows[0].status}), rows[0].offer
	version := q.src.Version(chosen.skillID, chosen.version)
	answer.SkillID, answer.Version = chosen.skillID, chosen.version
	answer.Digest, answer.Deprecation = version.Digest, version.Deprecation
	answer.Excluded = excluded
	answer.Alternatives = make([]protocol.Alternative, count-1)
	for i, r := range rows[1:count] {
		answer.Alternatives[i] = protocol.Alternative{NodeID: r.nodeID, Endpoint: r.endpoint, Version: r.offer.version}
		if q.CapabilityID != "" {
			answer.Alternatives[i].SkillID = r.offer.skillID
		}
	}
	return answer
}

func (q query) answer(node Node) protocol.Resolution {
	return protocol.Resolution{
		NodeID: node.NodeID, Endpoint: node.Endpoint, Inbox: protocol.NodeTopics(node.NodeID).Inbox,
		Status: node.Status, AgentID: q.AgentID, Load: q.src.Load(node.NodeID),
		Alternatives: []protocol.Alternative{},
	}
}

func unknown(kind, id string) *protocol.Error {
	return protocol.Errorf(protocol.NotFound, "%s %s is not known", kind, protocol.Quote(id)).WithField(kind + "Id")
}

func (q query) noProvider(versions []string, excluded []protocol.Exclusion) error {
	target := "skill " + protocol.Quote(q.SkillID)
	switch {
	case q.CapabilityID != "":
		target = "capability " + protocol.Quote(q.CapabilityID)
	case q.AgentID != "":
		target = "agent " + protocol.Quote(q.AgentID)
	}
	if q.Version != "" {
		target += " at version " + protocol.Quote(q.Version)
	}
	hint := "details.excluded says why each provider was left out"
	if len(excluded) == 0 {
		hint = "start a node that provides it"
	}
	return protocol.Errorf(protocol.NoProvider, "no live node can serve %s", target).
		WithHint(hint).WithDetails(protocol.Details{Versions: versions, Excluded: excluded})
}
