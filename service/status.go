package service

import (
	"context"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// Cluster describes the cluster as this replica sees it. It needs no quorum.
func (c *Call) Cluster(ctx context.Context, _ *protocol.Empty) (protocol.Cluster, error) {
	status := c.s.cluster.Status(ctx)
	return protocol.Cluster{
		ClusterID: status.ClusterID, LeaderID: status.LeaderID, Term: status.Term,
		ReplicaID: c.s.cluster.ReplicaID(), LastLogIndex: status.LastLogIndex, SnapshotsInstalled: status.SnapshotsInstalled,
		Replicas: each(status.Members, func(m cluster.Member) protocol.Replica {
			r := protocol.Replica{ReplicaID: m.ReplicaID, HTTPURL: m.HTTPURL, Voter: m.Voter, Leader: m.Leader, Health: protocol.Failed, Rev: m.Rev}
			if m.Alive {
				r.Health = protocol.Alive
			}
			return r
		}),
	}, nil
}

// StateHash hashes this replica's replicated state.
func (c *Call) StateHash(context.Context, *protocol.Empty) (protocol.StateHash, error) {
	return protocol.StateHash{Rev: c.state.Rev(), Hash: c.state.Hash()}, nil
}

// Stats counts what the cluster holds.
func (c *Call) Stats(context.Context, *protocol.Empty) (protocol.Stats, error) {
	out := protocol.Stats{
		Skills: protocol.SkillCounts{Catalog: count(c.state.Catalog())}, Sessions: count(c.state.Sessions()),
		Scenes: count(c.state.AllLatest(fsm.KindScene)), Agents: count(c.state.Agents()), Queues: c.queueCounts(), Calls: c.state.CallCounts(),
		StateBytes: c.state.Bytes(),
	}
	byStatus := map[protocol.NodeStatus]int{}
	for n := range c.state.Nodes() {
		byStatus[n.Status]++
		out.Skills.Residency += len(n.Rows)
		if n.Status.Live() {
			out.Skills.LiveResidency += len(n.Rows)
		}
	}
	out.Nodes = protocol.NodeCounts{
		Registered: byStatus[protocol.Registered], Active: byStatus[protocol.Active],
		Online: byStatus[protocol.Online], Offline: byStatus[protocol.Offline],
	}
	for kb := range c.state.AllLatest(fsm.KindKB) {
		if c.temperatureOfKB(kb.ID) == protocol.Hot {
			out.Knowledge.Hot++
		} else {
			out.Knowledge.Cold++
		}
	}
	return out, nil
}
