//go:build unix

package skillcenter_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// TestCompose runs under .ci/compose-test, which builds and starts the containers.
func TestCompose(t *testing.T) {
	s := openStack(t)
	session := s.fiveSteps()
	t.Log("three healthy replicas; a node took its five steps across all of them")

	ctx, stopNodes := context.WithCancel(t.Context())
	defer stopNodes()
	nodes, before := s.startNodes(ctx)
	s.passMessage(nodes[1], "sc2")
	t.Log("a message went into an inbox through sc1, and came out through sc2")
	load := s.startLoad()
	eventually(t, "writes before the kill", load.wrote(20))

	leader := must(s.client(0).Cluster(ctx))(t).LeaderID
	s.compose("kill", leader)
	afterKill := load.wrote(20)
	// This is the quiet node's last heartbeat. Its expiry shows that the others outlived a whole TTL.
	must(client.Do(ctx, s.client(0), protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, client.Bearer(session.SessionToken)))(t)
	watcher := s.client(0)
	eventually(t, "the quiet node to expire", func() bool {
		node, err := watcher.Node(ctx, session.NodeID)
		return err == nil && node.Status == protocol.Offline
	})
	eventually(t, "writes after the kill", afterKill)
	if next := must(watcher.Cluster(ctx))(t).LeaderID; next == leader {
		t.Fatalf("%s still leads", leader)
	}
	s.compose("start", leader)
	s.waitHealthy()
	load.stop()
	for _, was := range before {
		// Going OFFLINE and coming back would have changed both.
		if now := must(watcher.Node(ctx, was.NodeID, client.Strong()))(t); now.Status != protocol.Active || now.Rev != was.Rev {
			t.Errorf("%s was ACTIVE at rev %d, and is %s at rev %d", was.NodeID, was.Rev, now.Status, now.Rev)
		}
	}
	s.expectSkills(load.written)
	t.Logf("killed the leader %s under %d acknowledged writes and %d resolves", leader, len(load.written), load.resolves)

	stopNodes()
	for _, node := range nodes {
		if err := node.Wait(); err != nil {
			t.Errorf("%s: %v", node.ID(), err)
		}
	}
	hash := s.settledHash()
	s.compose("down")
	s.compose("up", "--detach")
	s.waitHealthy()
	if after := s.settledHash(); after != hash {
		t.Errorf("the state was %+v before down and up, and is %+v", hash, after)
	}
	s.expectSkills(load.written)
	must(client.Do(t.Context(), s.client(1), protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, client.Bearer(session.SessionToken)))(t)
	s.expectProvider(2, "ocr.scan", session.NodeID)
	t.Log("down and up kept the state, the credentials and the session")

	// The stand-in adds this test's settings to each docker compose.
	s.run("bash", "-ec", `docker() { if [[ $1 == compose ]]; then $SC_TEST_COMPOSE "${@:2}"; else command docker "$@"; fi; }`+"\n"+runbook(t, "docker compose")[0])
	s.waitHealthy()
	s.settledHash()
	s.expectSkills(load.written)
	t.Log("with two volumes destroyed, the runbook brought back three replicas with every write")
}

// fiveSteps sends each step to the next replica, with no retry and no failover.
func (s *stack) fiveSteps() protocol.Login {
	t, ctx, once := s.t, s.t.Context(), client.Once()
	registered := must(client.Do(ctx, s.client(0), protocol.RouteRegister, protocol.RegisterRequest{SysID: "ocr", Port: new(9001)}, once))(t)
	activated := must(client.Do(ctx, s.client(1), protocol.RouteActivate,
		protocol.ActivateRequest{AccountRef: registered.AccountRef, ActivationCode: s.env["SC_ACTIVATION_CODE"]}, once))(t)
	if told := slices.Sorted(slices.Values(activated.Bootstrap.ReplicaURLs)); !slices.Equal(told, s.urls) {
		t.Fatalf("nodes are told to use %v, want %v", told, s.urls)
	}
	session := must(client.Do(ctx, s.client(2), protocol.RouteLogin, activated.AgentAccount, once))(t)
	bearer := client.Bearer(session.SessionToken)
	must(client.Do(ctx, s.client(0), protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, once, bearer))(t)
	must(client.Do(ctx, s.client(1), protocol.RouteReportSkills,
		protocol.SkillsReport{NodeID: session.NodeID, Skills: []protocol.Declaration{{SkillID: "ocr.scan", Version: "1.0.0"}}}, once, bearer))(t)
	for i := range s.urls {
		s.expectProvider(i, "ocr.scan", session.NodeID)
	}
	return session
}

func (s *stack) expectProvider(replica int, skillID, nodeID string) {
	s.t.Helper()
	got, err := s.client(replica).Resolve(s.t.Context(), protocol.ResolveRequest{SkillID: skillID}, client.Once(), client.Strong())
	if err != nil || got.NodeID != nodeID {
		s.t.Fatalf("%s resolves %s to %q, %v; want %s", s.urls[replica], skillID, got.NodeID, err, nodeID)
	}
}

// startNodes starts a node at each replica, so that one of them loses its own.
func (s *stack) startNodes(ctx context.Context) (nodes []*client.Node, records []protocol.Node) {
	for i := range s.urls {
		c := s.client(i)
		node := must(client.StartNode(ctx, c, client.NodeConfig{
			RegisterRequest: protocol.RegisterRequest{SysID: "echo", Port: new(9100 + i)},
			ActivationCode:  s.env["SC_ACTIVATION_CODE"],
			Skills:          []protocol.Declaration{{SkillID: "echo", Version: "1.0.0"}},
		}))(s.t)
		nodes, records = append(nodes, node), append(records, must(c.Node(ctx, node.ID(), client.Strong()))(s.t))
	}
	return nodes, records
}

// passMessage sends through the first replica, to a node whose broker is another's.
func (s *stack) passMessage(node *client.Node, nodesReplica string) {
	t, c := s.t, s.client(0)
	ctx, cancel := context.WithTimeout(t.Context(), maxWait)
	defer cancel()
	if err := c.Send(ctx, node.ID(), protocol.Message{Payload: []byte("hello")}); err != nil {
		t.Fatal(err)
	}
	var got, through string
	inbox := must(node.Receive(ctx, func(ctx context.Context, m protocol.Message) error {
		defer cancel()
		got = string(m.Payload)
		for box, err := range c.Inboxes(ctx, protocol.Paging{}, client.Strong()) {
			if err == nil && box.Holder != nil {
				through = box.Holder.ReplicaID
			}
		}
		return nil
	}))(t)
	if err := inbox.Wait(); err != nil || got != "hello" || through != nodesReplica {
		t.Fatalf("%s got %q through %q, %v; want hello through %s", node.ID(), got, through, err, nodesReplica)
	}
}

const (
	maxRounds  = 5000 // of each loop of the load
	roundEvery = 50 * time.Millisecond
)

// load is a writer and a resolver that start at each replica.
type load struct {
	stop func()

	mu       sync.Mutex
	written  []string // acknowledged skill ids
	resolves int
}

func (s *stack) startLoad() *load {
	ctx, cancel := context.WithCancel(s.t.Context())
	var loops sync.WaitGroup
	l := &load{stop: func() { cancel(); loops.Wait() }}
	s.t.Cleanup(l.stop)
	repeat := func(step func(round int) error) {
		loops.Go(func() {
			for round := 0; round < maxRounds && ctx.Err() == nil; round++ {
				if err := step(round); err != nil && ctx.Err() == nil {
					s.t.Error(err)
					return
				}
				time.Sleep(roundEvery)
			}
		})
	}
	for i := range s.urls {
		c := s.client(i)
		repeat(func(round int) error { return l.write(ctx, c, fmt.Sprintf("write-%d-%d", i, round)) })
		repeat(func(int) error { return l.resolve(ctx, c) })
	}
	return l
}

func (l *load) write(ctx context.Context, c *client.Client, skillID string) error {
	applied, err := client.Do(ctx, c, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: []protocol.Declaration{{SkillID: skillID, Version: "1.0.0"}}})
	switch {
	case protocol.ReasonOf(err) == protocol.OutcomeUnknown:
		return nil // it was on its way to the replica that died
	case err != nil:
		return fmt.Errorf("write %s: %w", skillID, err)
	case len(applied.Succeeded) != 1:
		return fmt.Errorf("write %s: %+v", skillID, applied.Failed)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written = append(l.written, skillID)
	return nil
}

func (l *load) resolve(ctx context.Context, c *client.Client) error {
	got, err := c.Resolve(ctx, protocol.ResolveRequest{SkillID: "echo", Explain: true})
	if err != nil {
		return fmt.Errorf("resolve: %w", err)
	}
	if len(got.Excluded) > 0 {
		return fmt.Errorf("resolve left out %+v", got.Excluded)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.resolves++
	return nil
}

// wrote is a condition: that so many more writes have been acknowledged since this call.
func (l *load) wrote(more int) func() bool {
	count := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.written)
	}
	want := count() + more
	return func() bool { return count() >= want }
}

func (s *stack) expectSkills(written []string) {
	s.t.Helper()
	for i, url := range s.urls {
		lost := slices.Clone(written)
		for entry, err := range s.client(i).Skills(s.t.Context(), protocol.ListSkillsRequest{}, client.Once(), client.Strong()) {
			if err != nil {
				s.t.Fatalf("list the skills of %s: %v", url, err)
			}
			lost = slices.DeleteFunc(lost, func(id string) bool { return id == entry.SkillID })
		}
		if len(lost) > 0 {
			s.t.Errorf("%s lost %d acknowledged writes: %v", url, len(lost), lost)
		}
	}
}

// settledHash waits until every replica holds the same state.
func (s *stack) settledHash() protocol.StateHash {
	s.t.Helper()
	clients := []*client.Client{s.client(0), s.client(1), s.client(2)}
	hashes := make([]protocol.StateHash, len(clients))
	eventually(s.t, "equal state hashes", func() bool {
		for i, c := range clients {
			var err error
			if hashes[i], err = client.Do(s.t.Context(), c, protocol.RouteStateHash, protocol.Empty{}, client.Once(), client.Strong()); err != nil || hashes[i] != hashes[0] {
				return false
			}
		}
		return true
	})
	return hashes[0]
}
