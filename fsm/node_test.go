package fsm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

func TestExpiryIsVoidAfterASignOfLifeOrInAnotherTerm(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("a", Settings{})
	decided := &Silence{Term: 1, Expiries: []Pulse{*r.State().Pulse(node)}}
	r.term = 2
	r.do(decided)
	equal(t, "the status after an expiry from another term", r.status(node), protocol.Active)
	r.term = 1
	r.do(&Revive{NodeID: node})
	r.do(decided)
	equal(t, "the status after an expiry from before a heartbeat", r.status(node), protocol.Active)
	r.expire(node)
	equal(t, "the status after a current expiry", r.status(node), protocol.Offline)
	r.do(&Revive{NodeID: node})
	equal(t, "the status after a heartbeat", r.status(node), protocol.Online)
}

func TestCheckpointsAndLoggedHeartbeatsAreNoChangeToANode(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("a", Settings{})
	before := r.State()
	r.do(&Silence{Term: 1, Checkpoints: []Pulse{{node, before.Pulse(node).Rev, 7000}}})
	equal(t, "the silence", r.State().Pulse(node).SilenceMs, 7000)
	r.do(&Revive{NodeID: node})
	equal(t, "the silence", r.State().Pulse(node).SilenceMs, 0)
	equal(t, "the node", r.State().Node(node), before.Node(node))
	equal(t, "whether watchers woke", closed(before.Changed(KindNode)), false)
	r.expire(node)
	equal(t, "whether watchers woke for the expiry", closed(before.Changed(KindNode)), true)
}

func TestEachRecordLastsItsTimeAndNoLonger(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.do(&Register{Identity: Identity{SysID: "registered", Port: 1}})
	ephemeral, plain, keeper := r.activate("ephemeral", Settings{Ephemeral: new(true)}), r.activate("plain", Settings{}), r.activate("keeper", Settings{})
	r.do(&ReportClaims{NodeID: keeper, KBs: []Claim{{ID: "kb", KB: &KB{}, Address: Address{VFSPath: "/kb"}}}})
	session := r.do(&Login{plain, []byte("plain"), []byte("token")}).Session.ID
	for _, node := range []string{ephemeral, plain, keeper} {
		r.expire(node)
	}
	for _, c := range []struct {
		what   string
		life   time.Duration
		exists func(*State) bool
	}{
		{"an ephemeral node", 5 * time.Minute, func(s *State) bool { return s.Node(ephemeral) != nil }},
		{"a registered node", 10 * time.Minute, func(s *State) bool { return s.Node("registered-1") != nil }},
		{"a session", 24 * time.Hour, func(s *State) bool { return s.Session(session) != nil }},
		{"an offline node", 72 * time.Hour, func(s *State) bool { return s.Node(plain) != nil }},
		{"a tombstone", 7*24*time.Hour + 5*time.Minute, func(s *State) bool { return s.Horizon(KindNode) == 0 }},
	} {
		r.now = testEpoch + c.life.Milliseconds() - 1
		r.sweep()
		equal(t, c.what+" just before its time", c.exists(r.State()), true)
		r.now++
		r.sweep()
		equal(t, c.what+" at its time", c.exists(r.State()), false)
	}
	equal(t, "the node that holds knowledge", r.status(keeper), protocol.Offline)
}

func TestRegisterCannotFloodTheState(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var flood []Proposal
	for port := range maxRegistered + 1 {
		flood = append(flood, r.proposal(&Register{Identity: Identity{SysID: "flood", Port: port}}))
	}
	last := r.append(flood...)[maxRegistered]
	if last.Err != nil || last.Node != nil || r.State().nodes.len() != maxRegistered {
		t.Errorf("the last gave %+v, and %d are stored", last, r.State().nodes.len())
	}
	equal(t, "the changes in the feed", len(slices.Collect(r.State().Changes(Position{}))), 0)
	equal(t, "a node activated meanwhile", r.status(r.activate("real", Settings{})), protocol.Active)

	r = newRig(t)
	r.budget = 10_000
	for port := range 20 {
		r.do(&Register{Identity{SysID: "flood", Port: port}, Settings{Name: new(strings.Repeat("x", 1000))}})
	}
	r.activate("real", Settings{Name: new(strings.Repeat("x", 4000))})
}

func TestAccountKeepsItsNewestEightSessions(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("a", Settings{})
	var ids []string
	for i := range int64(10) {
		ids = append(ids, r.do(&Login{node, []byte("a"), numberHash(99 - i)}).Session.ID)
	}
	for i, id := range ids {
		equal(t, "whether session "+id+" is kept", r.State().Session(id) != nil, i >= 2)
	}
	r.refuse(As(Actor{SessionID: ids[0]}, &DeleteNode{NodeID: node}), protocol.Unauthenticated)
	r.refuse(&Revive{node, ids[0]}, protocol.Unauthenticated)
	r.pass(sessionLife)
	r.refuse(As(Actor{SessionID: ids[9]}, &DeleteNode{NodeID: node}), protocol.Unauthenticated)
}

func TestBudgetStopsGrowthButNotDeletionsLoginsOrLiveness(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("a", Settings{})
	big := func(id string) Declaration {
		return Declaration{Row: Row{id, "1.0.0"}, About: About{Description: new(strings.Repeat("x", 1000))}}
	}
	r.budget = r.State().Bytes() + 1500
	r.refuse(&ReportSkills{NodeID: node, Declarations: []Declaration{big("a"), big("b")}}, protocol.QuotaExceeded)
	declared := r.do(&ApplySkills{NodeID: node, Provide: true, Declarations: []Declaration{big("a"), big("b"), {Row: Row{"c", "1.0.0"}}}}).Declared
	if declared[0].Err != nil || declared[1].Err.Reason != protocol.QuotaExceeded || declared[2].Err != nil || r.State().Bytes() > r.budget {
		t.Errorf("%+v, and the state takes %d of %d bytes", declared, r.State().Bytes(), r.budget)
	}

	r.budget = 1
	r.refuse(&SetConfig{Scope: "global", Key: "k", Value: []byte("1")}, protocol.QuotaExceeded)
	r.do(&ReportSkills{NodeID: node, Declarations: []Declaration{big("a")}})
	r.do(&Login{node, []byte("a"), []byte("token")})
	r.do(&UpdateNode{NodeID: node, Draining: new(true)})
	r.expire(node)
	r.do(&Revive{NodeID: node})
	r.do(&Logout{node})
	r.activate("a", Settings{})
	r.do(&DeleteSkill{Row{SkillID: "a"}, true})
	r.do(&DeleteSkill{Row{SkillID: "c"}, true})
	r.do(&DeleteNode{NodeID: node})
	equal(t, "the bytes left", r.State().Bytes(), 0)
}

func TestTimeNeverGoesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.do(&Sweep{})
	r.pass(-time.Hour)
	node := r.activate("a", Settings{})
	equal(t, "the time of activation", r.State().Node(node).ActivatedAt, testEpoch)
}

func TestAuditKeepsItsNewestEntries(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var writes []Proposal
	for i := range int64(maxAuditEntries + 5) {
		writes = append(writes, r.proposal(&SetConfig{Scope: "global", Key: "k", Value: numberHash(i)}))
	}
	r.append(writes...)
	entries := slices.Collect(r.State().Audit())
	equal(t, "the number kept", len(entries), maxAuditEntries)
	equal(t, "the first's rev", entries[0].Rev, r.State().Rev())
	equal(t, "the last's rev", entries[len(entries)-1].Rev, 6)
}
