package cluster

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

// When the leader's process ends, its connections do too, so the followers need not wait out an election timeout.
// A silent leader is left to that timeout, and so is every case in which this comes to nothing.

// inquiries is how often the others are asked, who may notice a moment later.
const inquiries, inquiryPause = 4, 5 * time.Millisecond

// knockWait is how long a leader that has hung up has to take a new connection.
// Where the network or the machines are slow, the election timeout says so.
func (c *Cluster) knockWait() time.Duration { return c.cfg.ElectionTimeout * 2 / 5 }

// methodWitness asks a replica whether it has lost the leader of a term too.
const methodWitness peer.Method[uint64, witness] = "cluster.witness"

type witness struct {
	// Lost is set only by a voter.
	Lost      bool   `cbor:"1,keyasint"`
	LastIndex uint64 `cbor:"2,keyasint"`
	// Electing is set once the election has begun, which a second candidate could only spoil.
	Electing bool `cbor:"3,keyasint,omitempty"`
}

// testify knocks, because a leader that lives may take a whole heartbeat to replace a broken connection.
func (c *Cluster) testify(_ context.Context, term uint64) (witness, error) {
	v := c.view.Load()
	lost := v.term == term && v.leader != c.id && !c.port.Hears(v.leader) && c.transport.votes(c.id) && !c.knock(v)
	electing := c.raft.State() == raft.Candidate || c.raft.CurrentTerm() > term
	return witness{Lost: lost, LastIndex: c.raft.LastIndex(), Electing: electing}, nil
}

// succeedDeadLeaders stands for election at once if the leader has hung up on a majority, and takes no new connection from them.
func (c *Cluster) succeedDeadLeaders(ctx context.Context) {
	for c.hungUp.wait(ctx) {
		v := c.view.Load()
		for i := 0; i < inquiries && v.leader != "" && v.leader != c.id && !c.port.Hears(v.leader); i++ {
			if c.isHeir(v) {
				c.log.Info("the leader has hung up, and takes no connection", "leader", replicaOf(v.leader))
				c.transport.standNow(v.ctx, v.term)
				break
			}
			if !sleep.For(v.ctx, inquiryPause<<i) {
				break
			}
		}
	}
}

// isHeir reports whether a majority has lost the leader, and of those this replica has the longest log, then the least id.
func (c *Cluster) isHeir(v *view) bool {
	own, _ := c.testify(v.ctx, v.term)
	if !own.Lost {
		return false
	}
	ctx, cancel := context.WithTimeout(v.ctx, 2*c.knockWait())
	defer cancel()
	lost := 1
	for id, w := range askServers(ctx, c, methodWitness, v.term, v.leader) {
		if w.Electing {
			return false
		}
		if !w.Lost {
			continue
		}
		if lost++; w.LastIndex > own.LastIndex || w.LastIndex == own.LastIndex && id < c.id {
			return false
		}
	}
	return 2*lost > c.transport.voters() && v.ctx.Err() == nil
}

// knock reports whether the leader answers a new connection.
func (c *Cluster) knock(v *view) bool {
	ctx, cancel := context.WithTimeout(v.ctx, c.knockWait())
	defer cancel()
	c.port.Forget(v.leader)
	_, err := methodRev.Call(ctx, c.port, v.leader, struct{}{})
	return err == nil
}

// standNow gives Raft the order that a departing leader would, unless term is over by then.
func (t *transport) standNow(ctx context.Context, term uint64) {
	select {
	case t.vacancies <- term:
	case <-ctx.Done():
	}
}

func orderToStand() raft.RPC {
	return raft.RPC{
		Command:  &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}},
		RespChan: make(chan raft.RPCResponse, 1),
	}
}
