//go:build unix

package regress

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

const beatInterval = ttl / 10

// node provides one skill, named like it, and keeps the evidence by which its expiry is judged.
type node struct {
	bed            *bed
	id, skill      string
	session        client.Option
	stopHeartbeats func()

	mu sync.Mutex
	// vouched is when the last acknowledged sign of life was sent.
	vouched time.Time
	// lapse ends when a heartbeat first found that the node had been OFFLINE, and
	// begins with the sign of life before. However brief that was, it shows: an
	// ACTIVE node comes back as ONLINE.
	lapse *span
}

type span struct{ from, to time.Time }

// excluding is the length of the part of s that lies outside other.
func (s span) excluding(other span) time.Duration {
	overlap := min(s.to.Sub(s.from), s.to.Sub(other.from), other.to.Sub(s.from), other.to.Sub(other.from))
	return s.to.Sub(s.from) - max(0, overlap)
}

// enrol makes an ACTIVE node through one replica. It is silent until told to beat.
func (b *bed) enrol(r *testbed.Replica, name string) *node {
	b.t.Helper()
	registration := insist(b, r, protocol.RouteRegister, protocol.RegisterRequest{SysID: name, Port: new(80)})
	n := &node{bed: b, id: registration.NodeID, skill: name, vouched: time.Now()}
	activation := insist(b, r, protocol.RouteActivate, protocol.ActivateRequest{
		AccountRef: registration.AccountRef, ActivationCode: b.Credentials.ActivationCode,
	})
	n.session = client.Bearer(insist(b, r, protocol.RouteLogin, activation.AgentAccount).SessionToken)
	insist(b, r, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: n.id, Skills: declaration(name, name).Skills}, n.session)
	return n
}

// enrolLive makes a node that sends heartbeats to one replica.
func (b *bed) enrolLive(r *testbed.Replica, name string) *node {
	b.t.Helper()
	n := b.enrol(r, name)
	ctx, cancel := context.WithCancel(b.t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		for ctx.Err() == nil {
			_ = n.beat(ctx, r) // one that is not acknowledged promises nothing
			select {
			case <-time.After(beatInterval):
			case <-ctx.Done():
			}
		}
	})
	n.stopHeartbeats = func() { cancel(); wg.Wait() }
	b.t.Cleanup(n.stopHeartbeats)
	n.waitForAck(time.Now())
	return n
}

func (n *node) beat(ctx context.Context, r *testbed.Replica) error {
	sent := time.Now()
	ack, err := once(ctx, r, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, n.session)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if ack.Status != protocol.Active && n.lapse == nil {
		n.lapse = &span{n.vouched, time.Now()}
	}
	n.vouched = sent
	return nil
}

func (n *node) evidence() (vouched time.Time, lapse *span) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.vouched, n.lapse
}

// waitForAck waits until a heartbeat that was sent after the given time is acknowledged.
func (n *node) waitForAck(after time.Time) {
	n.bed.t.Helper()
	n.bed.eventually("a heartbeat of "+n.id, func(context.Context) error {
		if vouched, _ := n.evidence(); !vouched.After(after) {
			return errors.New("none was acknowledged")
		}
		return nil
	})
}

// wantNeverExpired fails if the node has been OFFLINE, unless the machine was so
// slow that it really was silent for a TTL outside the leaderless time.
func (n *node) wantNeverExpired(leaderless span) {
	t := n.bed.t
	t.Helper()
	n.waitForAck(time.Now())
	if _, lapse := n.evidence(); lapse != nil {
		n.wantSilentForTTL(*lapse, leaderless)
		t.Logf("%s expired rightly: no heartbeat got through for %s", n.id, lapse.excluding(leaderless))
	}
}

// wantExpired waits until the replica holds the node to be OFFLINE, and checks that it did not go early.
func (n *node) wantExpired(r *testbed.Replica, leaderless span) {
	n.bed.t.Helper()
	vouched, _ := n.evidence()
	var record protocol.Node
	n.bed.eventually(n.id+" to expire on "+r.ID, func(ctx context.Context) (err error) {
		record, err = once(ctx, r, protocol.RouteGetNode, protocol.NodeRequest{NodeID: n.id})
		if err == nil && record.Status != protocol.Offline {
			err = fmt.Errorf("it is %s", record.Status)
		}
		return err
	})
	// The replicas share this machine's clock.
	n.wantSilentForTTL(span{vouched, time.UnixMilli(record.OfflineAt)}, leaderless)
}

func (n *node) wantSilentForTTL(silence, leaderless span) {
	n.bed.t.Helper()
	if counted := silence.excluding(leaderless); counted < ttl {
		n.bed.t.Errorf("%s was OFFLINE by %s, after at most %s of silence under a leader; the TTL is %s",
			n.id, silence.to.Format(time.StampMilli), counted, ttl)
	}
}

func (n *node) resolve(ctx context.Context, r *testbed.Replica, opts ...client.Option) error {
	found, err := once(ctx, r, protocol.RouteResolve, protocol.ResolveRequest{SkillID: n.skill}, opts...)
	if err == nil && found.NodeID != n.id {
		return fmt.Errorf("%s resolves %s to %s, want %s", r.ID, n.skill, found.NodeID, n.id)
	}
	return err
}
