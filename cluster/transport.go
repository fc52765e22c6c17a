package cluster

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// raftPool is the idle Raft connections kept per peer: appends, heartbeats, commits.
	raftPool = 3
	// maxAppendBytes splits a long append, so that heartbeats get a turn between the parts.
	maxAppendBytes = 1 << 20
	// redialPause is the wait between attempts to reach a follower that is away.
	redialPause = 100 * time.Millisecond
)

var errNotLeading = errors.New("this replica is not the leader")

// transport is Raft's network transport, watched. With pipelining off it sees
// every append and its reply, and from those it knows when a quorum last
// answered and which followers have yet to hear of a commit.
//
// It embeds the concrete type because Raft looks for pre-vote by type assertion.
type transport struct {
	*raft.NetworkTransport
	ctx  context.Context
	raft atomic.Pointer[raft.Raft] // set once Raft, which needs the transport first, exists

	helpers   sync.WaitGroup
	closed    chan struct{}
	vacancies chan uint64 // terms whose leader is gone
	mu        sync.Mutex
	followers map[raft.ServerID]*follower
}

// follower is what one peer has acknowledged in the term of template.
type follower struct {
	template         raft.AppendEntriesRequest // the header and term to send
	match, matchTerm uint64                    // the last entry known to be in its log
	told             uint64                    // the commit index that it knows
	appending        bool
	pushing          bool
	heard            time.Time // when the last request that it answered was sent
}

func newTransport(ctx context.Context, stream raft.StreamLayer, timeout time.Duration, log hclog.Logger) *transport {
	return &transport{
		ctx:       ctx,
		closed:    make(chan struct{}),
		vacancies: make(chan uint64),
		followers: map[raft.ServerID]*follower{},
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: stream, Logger: log, Timeout: timeout,
			MaxPool: raftPool, MaxRPCsInFlight: 1, MsgpackUseNewTimeFormat: true,
		}),
	}
}

// SetHeartbeatHandler keeps heartbeats on Raft's main loop. Handled beside it,
// one can raise the term under a deposed leader, which then stamps a write with
// its successor's term, and the replicas diverge.
func (*transport) SetHeartbeatHandler(func(raft.RPC)) {}

// leads reports whether this replica is the leader of term.
func (t *transport) leads(term uint64) bool {
	r := t.raft.Load()
	return r != nil && r.CurrentTerm() == term && r.State() == raft.Leader && r.CurrentTerm() == term
}

func (t *transport) servers() []raft.Server {
	return t.raft.Load().GetConfiguration().Configuration().Servers
}

// hold waits before another attempt at a follower, and reports whether one is still wanted.
func (t *transport) hold(id raft.ServerID, term uint64) bool {
	return sleep.For(t.ctx, redialPause) && t.leads(term) &&
		slices.ContainsFunc(t.servers(), func(s raft.Server) bool { return s.ID == id })
}

// AppendEntries hides a follower's absence from Raft, which would back off for
// up to ten seconds. Heartbeats still fail, so a lone leader still steps down.
func (t *transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	if req.PrevLogEntry == 0 && len(req.Entries) == 0 {
		return t.send(id, req, resp)
	}
	t.update(id, req, func(f *follower) { f.appending = true })
	defer t.pushCommit()
	defer t.update(id, req, func(f *follower) { f.appending = false })

	part, rest := *req, req.Entries
	for {
		n := fitting(rest, maxAppendBytes, func(e *raft.Log) int { return len(e.Data) })
		part.Entries, rest = rest[:n], rest[n:]
		last, lastTerm := lastEntry(&part)
		// A follower commits up to the end of its own log, which beyond last may be a deposed leader's.
		part.LeaderCommitIndex = min(req.LeaderCommitIndex, last)
		for err := t.send(id, &part, resp); err != nil; err = t.send(id, &part, resp) {
			if !t.hold(id, req.Term) {
				return err
			}
		}
		if !resp.Success || len(rest) == 0 {
			return nil
		}
		part.PrevLogEntry, part.PrevLogTerm = last, lastTerm
	}
}

func lastEntry(req *raft.AppendEntriesRequest) (index, term uint64) {
	if n := len(req.Entries); n > 0 {
		return req.Entries[n-1].Index, req.Entries[n-1].Term
	}
	return req.PrevLogEntry, req.PrevLogTerm
}

// send makes one attempt, and records what the reply proves.
func (t *transport) send(id raft.ServerID, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	// Checked after req was built: since stepping down, the log and commit index may be a successor's.
	if !t.leads(req.Term) {
		return errNotLeading
	}
	sent := time.Now()
	if err := t.NetworkTransport.AppendEntries(id, raft.ServerAddress(id), req, resp); err != nil {
		return err
	}
	if resp.Term != req.Term {
		return nil
	}
	t.update(id, req, func(f *follower) {
		if sent.After(f.heard) {
			f.heard = sent
		}
		if last, lastTerm := lastEntry(req); resp.Success && last >= f.match {
			f.match, f.matchTerm = last, lastTerm
		}
		if resp.Success {
			f.told = max(f.told, req.LeaderCommitIndex)
		}
	})
	return nil
}

func (t *transport) update(id raft.ServerID, req *raft.AppendEntriesRequest, change func(*follower)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.followers[id]
	if f == nil || f.template.Term < req.Term {
		f = &follower{template: raft.AppendEntriesRequest{RPCHeader: req.RPCHeader, Term: req.Term}}
		t.followers[id] = f
	}
	if f.template.Term == req.Term {
		change(f)
	}
}

// pushCommit tells followers of a commit now, with an empty append that costs
// no disk write. Raft would wait for the next entry, or for a timer.
func (t *transport) pushCommit() {
	r := t.raft.Load()
	if r == nil || r.State() != raft.Leader {
		return
	}
	commit := r.CommitIndex()
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, f := range t.followers {
		if f.appending || f.pushing || min(commit, f.match) <= f.told || t.ctx.Err() != nil {
			continue
		}
		req := f.template
		req.PrevLogEntry, req.PrevLogTerm, req.LeaderCommitIndex = f.match, f.matchTerm, min(commit, f.match)
		// Tried once: if it is lost, Raft's timer makes up for it.
		f.pushing, f.told = true, req.LeaderCommitIndex
		t.helpers.Go(func() {
			_ = t.send(id, &req, &raft.AppendEntriesResponse{})
			t.update(id, &req, func(f *follower) { f.pushing = false })
			t.pushCommit()
		})
	}
}

// progress is what a follower has acknowledged in term.
func (t *transport) progress(id raft.ServerID, term uint64) (match uint64, heard time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.followers[id]; f != nil && f.template.Term == term {
		return f.match, f.heard
	}
	return 0, time.Time{}
}

// quorumContact is the latest moment at which no later leader can have been
// elected: a majority of voters answered, in term, requests sent since then.
// This replica and the witness, if any, count as having answered now.
func (t *transport) quorumContact(term uint64, witness string) time.Time {
	heard := make([]time.Time, 0, 8)
	for _, s := range t.servers() {
		if s.Suffrage != raft.Voter {
			continue
		}
		_, at := t.progress(s.ID, term)
		if s.Address == t.LocalAddr() || string(s.ID) == witness {
			at = time.Now()
		}
		heard = append(heard, at)
	}
	if len(heard) == 0 || !t.leads(term) {
		return time.Time{}
	}
	slices.SortFunc(heard, time.Time.Compare)
	return heard[(len(heard)-1)/2]
}

// InstallSnapshot waits for the follower to answer a heartbeat first, since data cannot be sent twice.
func (t *transport) InstallSnapshot(id raft.ServerID, addr raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	for since := time.Now(); t.hold(id, req.Term); {
		if _, heard := t.progress(id, req.Term); heard.After(since) {
			return t.NetworkTransport.InstallSnapshot(id, addr, req, resp, data)
		}
	}
	return errNotLeading
}

// wait ends the transport's own goroutines, and is called once. Its context must have ended.
func (t *transport) wait() {
	close(t.closed)
	t.mu.Lock() // a pushCommit that saw the context alive has now started its pushes
	clear(t.followers)
	t.mu.Unlock()
	t.helpers.Wait()
}
