package cluster

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// Consumer gives Raft its requests, until wait is called. Raft calls it once.
func (t *transport) Consumer() <-chan raft.RPC {
	in, out := t.NetworkTransport.Consumer(), make(chan raft.RPC)
	t.helpers.Go(func() {
		for {
			var rpc raft.RPC
			select {
			case rpc = <-in:
				t.vouch(rpc)
			case term := <-t.vacancies:
				if rpc = orderToStand(); t.raft.Load().CurrentTerm() != term {
					continue
				}
			case <-t.closed:
				return
			}
			select {
			case out <- rpc:
			case <-t.closed:
			}
		}
	})
	return out
}

func (t *transport) voters() (n int) {
	for _, s := range t.servers() {
		if s.Suffrage == raft.Voter {
			n++
		}
	}
	return n
}

func (t *transport) votes(id string) bool {
	return slices.ContainsFunc(t.servers(), func(s raft.Server) bool { return string(s.ID) == id && s.Suffrage == raft.Voter })
}

// vouch has a candidate judged by its term and log alone, as the algorithm asks. The library also refuses
// one that is no voter in this replica's own log, so a majority could not elect a leader if one of
// them had missed a promotion. Only that check reads the id: a vote is recorded by address.
func (t *transport) vouch(rpc raft.RPC) {
	var header *raft.RPCHeader
	switch req := rpc.Command.(type) {
	case *raft.RequestVoteRequest:
		header = &req.RPCHeader
	case *raft.RequestPreVoteRequest:
		header = &req.RPCHeader
	}
	if header == nil || t.raft.Load() == nil {
		return
	}
	servers := t.servers()
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.Suffrage == raft.Voter }); i >= 0 {
		header.ID = []byte(servers[i].ID)
	}
}

// RequestPreVote does not lose an election round to a pooled connection that has died.
func (t *transport) RequestPreVote(id raft.ServerID, addr raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return pastDeadConns(func() error { return t.NetworkTransport.RequestPreVote(id, addr, req, resp) })
}

// RequestVote is retried like RequestPreVote.
func (t *transport) RequestVote(id raft.ServerID, addr raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return pastDeadConns(func() error { return t.NetworkTransport.RequestVote(id, addr, req, resp) })
}

// pastDeadConns repeats a call that fails at once, until it must have had a new connection.
func pastDeadConns(call func() error) error {
	start := time.Now()
	err := call()
	for i := 0; err != nil && i < raftPool && time.Since(start) < redialPause; i++ {
		err = call()
	}
	return err
}
