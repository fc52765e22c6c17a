package service

import (
	"context"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// Heartbeat keeps a node live, or brings it back. That of a healthy node stays out of the log.
func (c *Call) Heartbeat(ctx context.Context, req *protocol.HeartbeatRequest) (out protocol.HeartbeatAck, err error) {
	nodeID, err := c.ownNode(req.NodeID)
	if err != nil {
		return out, err
	}
	revive, err := c.s.cluster.Heartbeat(ctx, cluster.Beat{NodeID: nodeID, Load: req.Load, ActiveTasks: req.ActiveTasks})
	if err != nil {
		return out, err
	}
	c.state = c.s.cluster.State()
	node := c.state.Node(nodeID)
	// If the leader has the node live and this replica does not yet, the write also brings this replica level.
	if revive || node == nil || !node.Status.Live() {
		result, err := c.commit(ctx, &fsm.Revive{NodeID: nodeID, SessionID: c.who.actor.SessionID})
		if err != nil {
			return out, err
		}
		node = result.Node
	}
	return protocol.HeartbeatAck{Status: node.Status, NextHeartbeatMs: c.s.heartbeatIntervalMs()}, nil
}

// Logout ends the session, and takes the node offline at once.
func (c *Call) Logout(ctx context.Context, req *protocol.LogoutRequest) (out protocol.LogoutAck, err error) {
	nodeID, err := c.ownNode(req.NodeID)
	if err != nil {
		return out, err
	}
	result, err := c.propose(ctx, &fsm.Logout{NodeID: nodeID})
	return protocol.LogoutAck{NodeID: nodeID, Status: protocol.Offline, Deleted: result.Deleted}, err
}

// UpdateNode changes the caller's own node.
func (c *Call) UpdateNode(ctx context.Context, req *protocol.UpdateNodeRequest) (protocol.Node, error) {
	if _, err := c.ownNode(req.NodeID); err != nil {
		return protocol.Node{}, err
	}
	return c.EditNode(ctx, req)
}

// EditNode changes any node. It is for operators.
func (c *Call) EditNode(ctx context.Context, req *protocol.UpdateNodeRequest) (protocol.Node, error) {
	result, err := c.propose(ctx, &fsm.UpdateNode{
		NodeID: req.NodeID, Settings: fsm.Settings(req.NodeSettings), Draining: req.Draining, IfRev: req.IfRev,
	})
	if err != nil {
		return protocol.Node{}, err
	}
	return c.wholeNode(result.Node), nil
}

// DeleteNode deletes the caller's own node. That ends its session, with which the request can still be repeated.
func (c *Call) DeleteNode(ctx context.Context, req *protocol.NodeRequest) (protocol.Deleted, error) {
	if ended := c.who.endedSession; ended == nil || c.who.unproven {
		if _, err := c.ownNode(req.NodeID); err != nil {
			return protocol.Deleted{}, err
		}
		// This replica may not have known yet that the session had ended.
		if out, err := c.EvictNode(ctx, req); protocol.ReasonOf(err) != protocol.Unauthenticated {
			return out, err
		}
	} else if !ended.isFor(req.NodeID) {
		return protocol.Deleted{}, fsm.SessionEnded()
	}
	_, err := c.commit(ctx, &fsm.DeleteNode{NodeID: req.NodeID, OnlyConfirm: true})
	return protocol.Deleted{}, err
}

// EvictNode deletes any node. It is for operators.
func (c *Call) EvictNode(ctx context.Context, req *protocol.NodeRequest) (protocol.Deleted, error) {
	return c.delete(ctx, &fsm.DeleteNode{NodeID: req.NodeID})
}

// ListNodes lists nodes without their rows.
func (c *Call) ListNodes(_ context.Context, req *protocol.ListNodesRequest) (protocol.Page[protocol.Node], error) {
	return pageOfNodes(c, nil, req, c.nodeView)
}

// NodeSummary is a node, with how many rows it has and how many messages wait for it.
type NodeSummary struct {
	protocol.Node
	Rows, InboxDepth int
}

// FindNodes is ListNodes, narrowed by words in the id, name, endpoint or labels.
func (c *Call) FindNodes(words Words, req *protocol.ListNodesRequest) (protocol.Page[NodeSummary], error) {
	return pageOfNodes(c, words, req, func(n *fsm.Node) NodeSummary { return NodeSummary{c.nodeView(n), len(n.Rows), c.InboxDepth(n.ID)} })
}

func pageOfNodes[T any](c *Call, words Words, req *protocol.ListNodesRequest, view func(*fsm.Node) T) (protocol.Page[T], error) {
	nodes := where(c.state.Nodes(), func(n *fsm.Node) bool {
		return passes(req.Status, n.Status) && passes(req.PeerType, n.PeerType) && passes(req.SysID, n.Identity.SysID) &&
			(len(words) == 0 || words.In(textsOf(n)...))
	})
	return page("nodes", req.Paging, nodes, func(n *fsm.Node) string { return n.ID }, view)
}

func textsOf(n *fsm.Node) []string {
	texts := []string{n.ID, n.Name, n.Endpoint, n.PeerType}
	for key, value := range n.Labels {
		texts = append(texts, key+"="+value)
	}
	return texts
}

// GetNode reads one node with its rows.
func (c *Call) GetNode(_ context.Context, req *protocol.NodeRequest) (protocol.Node, error) {
	n := c.state.Node(req.NodeID)
	if n == nil {
		return protocol.Node{}, fsm.NoSuchNode(req.NodeID)
	}
	return c.wholeNode(n), nil
}

func (c *Call) wholeNode(n *fsm.Node) protocol.Node {
	out := c.nodeView(n)
	out.Skills = make([]protocol.SkillRef, 0, len(n.Rows))
	for _, r := range n.Rows {
		if c.who.sees(r.SkillID) {
			out.Skills = append(out.Skills, protocol.SkillRef(r))
		}
	}
	return out
}

func (c *Call) nodeView(n *fsm.Node) protocol.Node {
	vitals := c.s.cluster.Vitals(n.ID)
	if vitals.LastHeartbeatAt < n.RegisteredAt { // those of a deleted node of the same id
		vitals = cluster.Vitals{}
	}
	return protocol.Node{
		Load: vitals.Load, ActiveTasks: vitals.ActiveTasks, LastHeartbeatAt: vitals.LastHeartbeatAt,
		NodeRecord: protocol.NodeRecord{
			NodeID: n.ID, SysID: n.Identity.SysID, Port: n.Identity.Port, Instance: n.Identity.Instance,
			Endpoint: n.Endpoint, Name: n.Name, PeerType: n.PeerType, Version: n.Version,
			Labels: n.Labels, Weight: n.Weight, Ephemeral: n.Ephemeral, Status: n.Status, Draining: n.Draining,
			RegisteredAt: n.RegisteredAt, ActivatedAt: n.ActivatedAt, OfflineAt: n.OfflineAt, Rev: n.Rev,
		},
	}
}
