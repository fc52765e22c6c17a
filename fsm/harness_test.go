package fsm

import (
	"bytes"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// testEpoch is when every test's log begins.
const testEpoch = 1_800_000_000_000

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// rig feeds a machine one command an entry, on a clock of its own.
type rig struct {
	*Machine
	t      failer
	now    int64
	term   uint64
	budget int64
	seq    uint64
	log    [][]byte
}

func newRig(t failer) *rig {
	return &rig{Machine: New(), t: t, now: testEpoch, term: 1, budget: 1 << 30}
}

func (r *rig) pass(d time.Duration) { r.now += d.Milliseconds() }

func (r *rig) proposal(cmd Command) Proposal {
	r.seq++
	return Proposal{Origin: 1, Seq: r.seq, Floor: r.seq, SeenRev: r.State().Rev(), Body: Encode(cmd)}
}

func (r *rig) append(proposals ...Proposal) []Result {
	r.t.Helper()
	entry := Entry{Format: Format, Time: r.now, Budget: r.budget, Proposals: proposals}.Encode()
	results, err := r.Apply(r.term, entry)
	if err != nil {
		r.t.Fatalf("apply: %v", err)
	}
	r.log = append(r.log, entry)
	return results
}

func (r *rig) try(cmd Command) Result {
	r.t.Helper()
	return r.append(r.proposal(cmd))[0]
}

func (r *rig) do(cmd Command) Result {
	r.t.Helper()
	result := r.try(cmd)
	if result.Err != nil {
		r.t.Fatalf("%T was refused: %v", cmd, result.Err)
	}
	return result
}

func (r *rig) refuse(cmd Command, want protocol.Reason) {
	r.t.Helper()
	before := r.State().Hash()
	if err := r.try(cmd).Err; err == nil || err.Reason != want {
		r.t.Fatalf("%T gave %v, want %s", cmd, err, want)
	}
	if r.State().Hash() != before {
		r.t.Fatalf("%T was refused, and changed the state", cmd)
	}
}

func (r *rig) activate(sysID string, settings Settings) (nodeID string) {
	r.t.Helper()
	identity := Identity{SysID: sysID, Port: 1}
	r.do(&Activate{Identity: identity, Settings: settings, Reference: []byte(sysID), CredentialHash: []byte(sysID)})
	return identity.NodeID()
}

func (r *rig) expire(nodeID string) {
	r.t.Helper()
	r.do(&Silence{Term: r.term, Expiries: []Pulse{*r.State().Pulse(nodeID)}})
}

func (r *rig) sweep() {
	r.t.Helper()
	for cmd := (&Sweep{MaxTombstones: 100_000}); cmd.Due(r.State(), r.now); {
		r.do(cmd)
	}
}

func (r *rig) status(nodeID string) protocol.NodeStatus {
	if n := r.State().Node(nodeID); n != nil {
		return n.Status
	}
	return ""
}

func snapshotOf(t failer, s *State) []byte {
	t.Helper()
	var buf bytes.Buffer
	if err := s.WriteSnapshot(&buf); err != nil {
		t.Fatalf("write a snapshot: %v", err)
	}
	return buf.Bytes()
}

func restored(t failer, snapshot []byte) *Machine {
	t.Helper()
	m := New()
	if err := m.Restore(bytes.NewReader(snapshot)); err != nil {
		t.Fatalf("restore: %v", err)
	}
	return m
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
