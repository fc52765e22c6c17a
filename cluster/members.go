package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/cluster/peer"
)

// statusWait bounds how long Status waits for the other replicas' revs.
const statusWait = 500 * time.Millisecond

const methodRev peer.Method[struct{}, int64] = "cluster.rev"

// Member is one replica as this one knows it.
type Member struct {
	ReplicaID, HTTPURL, MQTTURL string
	Voter, Leader               bool
	Alive                       bool  // according to gossip
	Rev                         int64 // the last heard; 0 if none
}

// Status describes the cluster as this replica sees it.
type Status struct {
	ClusterID, LeaderID string
	Term, LastLogIndex  uint64
	// SnapshotsInstalled counts those received from a leader since this replica started.
	SnapshotsInstalled int
	Members            []Member
}

// Members lists the cluster's replicas by id, from memory. It always includes this one.
func (c *Cluster) Members() []Member {
	servers := c.transport.servers()
	if !slices.ContainsFunc(servers, func(s raft.Server) bool { return string(s.ID) == c.id }) {
		servers = append(slices.Clip(servers), raft.Server{ID: raft.ServerID(c.id), Suffrage: raft.Nonvoter})
	}
	leader := c.view.Load().leader
	members := make([]Member, 0, len(servers))
	for _, s := range servers {
		id := string(s.ID)
		l, _ := c.directory.lookup(id)
		if id == c.id {
			l = listing{Card: c.card(), alive: true, rev: c.State().Rev()}
		}
		m := Member{
			ReplicaID: replicaOf(id), HTTPURL: l.Card.HTTPURL, MQTTURL: l.Card.MQTTURL,
			Voter: s.Suffrage == raft.Voter, Leader: id == leader, Alive: l.alive, Rev: l.rev,
		}
		// While a new disk replaces a lost one, the replica is listed once, as the new.
		if i := slices.IndexFunc(members, func(o Member) bool { return o.ReplicaID == m.ReplicaID }); i < 0 {
			members = append(members, m)
		} else if m.Alive {
			members[i] = m
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.ReplicaID, b.ReplicaID) })
	return members
}

// Status is Members with fresh revs from the replicas that answer promptly. It needs no quorum.
func (c *Cluster) Status(ctx context.Context) Status {
	ctx, cancel := context.WithTimeout(ctx, statusWait)
	defer cancel()
	for id, rev := range askServers(ctx, c, methodRev, struct{}{}, "") {
		c.directory.noteRev(id, rev)
	}
	return Status{
		ClusterID: c.ClusterID(), LeaderID: replicaOf(c.view.Load().leader),
		Term: c.raft.CurrentTerm(), LastLogIndex: c.raft.LastIndex(),
		SnapshotsInstalled: int(c.machine.installed.Load()), Members: c.Members(),
	}
}

// Answer makes this replica answer a method for its peers.
func Answer[Req, Resp any](c *Cluster, m peer.Method[Req, Resp], answer func(context.Context, Req) (Resp, error)) {
	m.Handle(c.port, answer)
}

// AskPeers calls every other living member at once, and returns by replica id
// the answers that come within a second or so. A member hears it at most once.
func AskPeers[Req, Resp any](ctx context.Context, c *Cluster, m peer.Method[Req, Resp], req Req) map[string]Resp {
	answers := map[string]Resp{}
	for id, resp := range askServers(ctx, c, m, req, "") {
		answers[replicaOf(id)] = resp
	}
	return answers
}

func askServers[Req, Resp any](ctx context.Context, c *Cluster, m peer.Method[Req, Resp], req Req, except string) map[string]Resp {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.callTimeout())
	defer cancel()
	var (
		wg      sync.WaitGroup
		mu      sync.Mutex
		answers = map[string]Resp{}
	)
	for _, s := range c.transport.servers() {
		if id := string(s.ID); id != c.id && id != except && c.directory.alive(s.ID) {
			wg.Go(func() {
				if resp, err := m.Call(ctx, c.port, id, req); err == nil {
					mu.Lock()
					defer mu.Unlock()
					answers[id] = resp
				}
			})
		}
	}
	wg.Wait()
	return answers
}
