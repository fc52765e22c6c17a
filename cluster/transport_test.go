package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/internal/sleep"
)

// A leader is deposed by a heartbeat while its main loop sleeps, and is then handed a write.
func TestDeposedLeaderCannotWriteInItsSuccessorsTerm(t *testing.T) {
	t.Parallel()
	if old, successor := stageDeposedWrite(t, false); slices.Equal(old, successor) {
		t.Errorf("the stock transport no longer diverges (%q), so this staging proves nothing", old)
	}
	if old, successor := stageDeposedWrite(t, true); !slices.Equal(old, successor) {
		t.Errorf("the replicas diverged: %q and %q", old, successor)
	}
}

func stageDeposedWrite(t *testing.T, wrapped bool) (old, successor []string) {
	nodes := startBareRafts(t, wrapped)
	a, b := nodes[0], nodes[1]
	if err := campaign(a.raft); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a to lead", func() bool { return a.raft.State() == raft.Leader })
	a.write(t, "first")
	for _, n := range nodes {
		eventually(t, "the first write", func() bool { return len(n.applied()) == 1 })
	}

	// From here a hears nothing but b's heartbeats.
	a.gate.hold(func(raft.ServerID, *raft.AppendEntriesRequest) bool { return true })
	b.gate.hold(func(to raft.ServerID, req *raft.AppendEntriesRequest) bool { return to == a.id && req.PrevLogEntry > 0 })
	b.gate.noVotesFrom.Store(&a.id)
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}
	if err := a.gate.TimeoutNow(b.id, raft.ServerAddress(b.id), &raft.TimeoutNowRequest{RPCHeader: header}, &raft.TimeoutNowResponse{}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a to hear of b", func() bool {
		_ = b.raft.VerifyLeader().Error() // prompts a heartbeat
		_, leader := a.raft.LeaderWithID()
		return leader == b.id
	})
	_ = a.raft.Apply([]byte("deposed"), 0).Error()

	a.gate.hold(nil)
	b.gate.hold(nil)
	b.write(t, "last")
	eventually(t, "a to apply the last write", func() bool { return slices.Contains(a.applied(), "last") })
	return a.applied(), b.applied()
}

// bareRaft is Raft alone, over TCP, with timers too slow to interfere.
type bareRaft struct {
	id   raft.ServerID
	raft *raft.Raft
	gate *gate
	mu   sync.Mutex
	log  []string
}

func startBareRafts(t *testing.T, wrapped bool) []*bareRaft {
	var nodes []*bareRaft
	var members raft.Configuration
	var transports []*transport
	for range 3 {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		tr := newTransport(t.Context(), plainStream{listener}, patience, hclog.NewNullLogger())
		n := &bareRaft{id: raft.ServerID(tr.LocalAddr()), gate: &gate{Transport: tr.NetworkTransport, ctx: t.Context()}}
		if wrapped {
			n.gate.Transport = tr
		}
		nodes, transports = append(nodes, n), append(transports, tr)
		members.Servers = append(members.Servers, raft.Server{ID: n.id, Address: tr.LocalAddr()})
	}
	for i, n := range nodes {
		conf, store := raft.DefaultConfig(), raft.NewInmemStore()
		conf.LocalID, conf.Logger, conf.PreVoteDisabled = n.id, hclog.NewNullLogger(), true
		conf.HeartbeatTimeout, conf.ElectionTimeout, conf.LeaderLeaseTimeout = time.Hour, time.Hour, time.Hour
		snapshots := raft.NewInmemSnapshotStore()
		err := raft.BootstrapCluster(conf, store, store, snapshots, n.gate, members)
		if err == nil {
			n.raft, err = raft.NewRaft(conf, n, store, store, snapshots, n.gate)
		}
		if err != nil {
			t.Fatal(err)
		}
		tr := transports[i]
		tr.raft.Store(n.raft)
		t.Cleanup(func() {
			_ = n.raft.Shutdown().Error()
			_ = tr.Close()
			tr.wait()
			tr.CloseStreams()
		})
	}
	return nodes
}

func (n *bareRaft) write(t *testing.T, text string) {
	t.Helper()
	if err := n.raft.Apply([]byte(text), 0).Error(); err != nil {
		t.Fatal(err)
	}
}

func (n *bareRaft) applied() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.log)
}

func (n *bareRaft) Apply(entry *raft.Log) any {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.log = append(n.log, string(entry.Data))
	return nil
}

func (*bareRaft) Snapshot() (raft.FSMSnapshot, error) { return nil, errors.ErrUnsupported }
func (*bareRaft) Restore(io.ReadCloser) error         { return errors.ErrUnsupported }

type appendFilter func(raft.ServerID, *raft.AppendEntriesRequest) bool

// gate delays chosen messages on their way out.
type gate struct {
	raft.Transport
	ctx         context.Context
	held        atomic.Pointer[appendFilter]
	noVotesFrom atomic.Pointer[raft.ServerID]
}

func (g *gate) hold(f appendFilter) { g.held.Store(&f) }

func (g *gate) AppendEntries(id raft.ServerID, addr raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	for f := g.held.Load(); f != nil && *f != nil && (*f)(id, req); f = g.held.Load() {
		if !sleep.For(g.ctx, time.Millisecond) {
			return g.ctx.Err()
		}
	}
	return g.Transport.AppendEntries(id, addr, req, resp)
}

func (g *gate) RequestVote(id raft.ServerID, addr raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	if shunned := g.noVotesFrom.Load(); shunned != nil && *shunned == id {
		return errors.New("dropped")
	}
	return g.Transport.RequestVote(id, addr, req, resp)
}

type plainStream struct{ net.Listener }

func (plainStream) Dial(addr raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	return (&net.Dialer{Timeout: timeout}).DialContext(context.Background(), "tcp", string(addr))
}

func TestCommitIsPushedWithoutRaftsTimer(t *testing.T) {
	t.Parallel()
	nodes := startBareRafts(t, true)
	a, b := nodes[0], nodes[1]
	if err := campaign(a.raft); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a to lead", func() bool { return a.raft.State() == raft.Leader })
	a.gate.hold(func(_ raft.ServerID, req *raft.AppendEntriesRequest) bool { return len(req.Entries) == 0 })
	a.write(t, "only")
	a.gate.Transport.(*transport).pushCommit()
	eventually(t, "the follower to apply it", func() bool { return len(b.applied()) == 1 })
}

func TestTransportKeepsPreVote(t *testing.T) {
	t.Parallel()
	g := formed(t, 3, nil)
	_, follower := g.roles()
	term := follower.raft.CurrentTerm()
	g.isolate(follower)
	eventually(t, "a campaign", func() bool { return follower.raft.State() == raft.Candidate })
	throughout(t, time.Second, "the term stands", func() bool { return follower.raft.CurrentTerm() == term })
}
