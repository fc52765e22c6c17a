package fsm

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func keysOf[V any](t interface {
	from(string) iter.Seq2[string, V]
}, show func(V) string) (out []string) {
	for key, v := range t.from("") {
		out = append(out, key+"="+show(v))
	}
	return out
}

func stored[V any](v V) string { return string(encode(v)) }

// derived is all that a snapshot leaves out.
func derived(s *State) string {
	return fmt.Sprintf("%q %d %d %d", [][]string{
		keysOf(&s.providers, stored), keysOf(&s.capable, stored), keysOf(&s.sessionsByNode, stored),
		keysOf(&s.claimsByNode, stored), keysOf(&s.claimsByRev, stored), keysOf(&s.latestClaims, stored),
		keysOf(&s.groups, stored), keysOf(&s.arrivals, stored), keysOf(&s.inboxes, stored), keysOf(&s.publishers, stored),
		keysOf(&s.callsByKey, stored), keysOf(&s.callEvents, stored), keysOf(&s.pending, stored), keysOf(&s.unkeyed, stored),
		keysOf(&s.keysByOwner, stored), keysOf(&s.workByOwner, stored), keysOf(&s.evictable, stored),
		keysOf(&s.feed, stored), keysOf(&s.tombstones, stored), keysOf(&s.due, func(c chore) string { return fmt.Sprint(c) }),
	}, s.tally.bytes, s.tally.registered, [2]int64{s.tally.outcomeBytes, s.tally.unkeyedBytes})
}

func checkListings(t *rapid.T, s *State) {
	for skill := range s.skills.all() {
		if got, want := s.Listing(skill.ID), s.gather(skill.ID); got.Skill != want.Skill || got.Highest != want.Highest || !slices.Equal(got.Providers, want.Providers) {
			t.Fatalf("at rev %d the listing of %s is %+v, and the tables have %+v", s.Rev(), skill.ID, got, want)
		}
	}
}

func checkReferences(t *rapid.T, s *State) {
	for n := range s.Nodes() {
		if n.Status.Live() != (s.Pulse(n.ID) != nil) {
			t.Fatalf("%s is %s, and its pulse is %v", n.ID, n.Status, s.Pulse(n.ID))
		}
		for _, r := range n.Rows {
			if s.Version(r.SkillID, r.Version) == nil || !slices.Contains(s.Skill(r.SkillID).Versions, r.Version) {
				t.Fatalf("%s provides %v, which is not in the catalog", n.ID, r)
			}
		}
	}
	var owners []string
	owners = append(owners, ownersOf(&s.pulses, func(r *Pulse) string { return r.NodeID })...)
	owners = append(owners, ownersOf(&s.accounts, func(r *account) string { return r.NodeID })...)
	owners = append(owners, ownersOf(&s.sessions, func(r *Session) string { return r.NodeID })...)
	owners = append(owners, ownersOf(&s.claims, func(r *Claim) string { return r.NodeID })...)
	owners = append(owners, ownersOf(&s.routes, func(r *Route) string { return r.NodeID })...)
	owners = append(owners, ownersOf(&s.summaries, func(r *Summary) string { return r.NodeID })...)
	owners = append(owners, ownersOf(&s.messages, func(r *Message) string { return r.NodeID })...)
	owners = append(owners, ownersOf(&s.holders, func(r *Holder) string { return r.Lease.NodeID })...)
	for _, id := range owners {
		if s.Node(id) == nil {
			t.Fatalf("a record outlives its node %s", id)
		}
	}
}

func ownersOf[R record](t *table[R], owner func(R) string) (ids []string) {
	for r := range t.all() {
		ids = append(ids, owner(r))
	}
	return ids
}

// One machine takes each command once, in an entry of its own. The other takes
// them in batches, with repeats, and is restored from its own snapshot at random points.
func TestReplayWithSnapshotsAnywhereGivesTheSameState(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		plain, other := newRig(t), newRig(t)
		plain.budget = rapid.SampledFrom([]int64{400, 1 << 30}).Draw(t, "budget")
		other.budget = plain.budget
		var sent []Proposal
		hashes := map[*State]string{}
		for range rapid.IntRange(10, 40).Draw(t, "entries") {
			plain.pass(rapid.SampledFrom([]time.Duration{0, time.Second, -time.Minute, 6 * time.Minute, 80 * time.Hour}).Draw(t, "wait"))
			other.now = plain.now
			var batch []Proposal
			for range rapid.IntRange(1, 4).Draw(t, "commands") {
				before := plain.State()
				hashes[before] = before.Hash()
				p := plain.proposal(drawer{t, before}.command())
				if result := plain.append(p)[0]; result.Err != nil && plain.State().Hash() != hashes[before] {
					t.Fatalf("a command was refused with %q, and changed the state", result.Err)
				}
				sent = append(sent, p)
				batch = append(batch, p, rapid.SampledFrom(sent).Draw(t, "repeat"))
			}
			other.append(batch...)
			if rapid.Bool().Draw(t, "restore") {
				other.Machine = restored(t, snapshotOf(t, other.State()))
			}
			a, b := plain.State(), other.State()
			if a.Hash() != b.Hash() || !bytes.Equal(snapshotOf(t, a), snapshotOf(t, b)) {
				t.Fatalf("the states differ at revs %d and %d", a.Rev(), b.Rev())
			}
			if derived(a) != derived(b) {
				t.Fatalf("the indexes differ:\n%s\n%s", derived(a), derived(b))
			}
			checkReferences(t, a)
			checkListings(t, a)
			checkListings(t, b)
		}
		for state, hash := range hashes {
			checkListings(t, state)
			if state.Hash() != hash {
				t.Fatalf("the state at rev %d changed after it was published", state.Rev())
			}
		}
	})
}

func TestEveryCommandIsDrawn(t *testing.T) {
	t.Parallel()
	equal(t, "the number of generators", len(drawer{}.makers()), len(commands)-1)
}

func TestEachCommandAppliesOnceInAnyOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r, seen := newRig(t), map[[2]uint64]bool{}
		for range 60 {
			id := [2]uint64{rapid.Uint64Range(1, 2).Draw(t, "origin"), rapid.Uint64Range(1, 20).Draw(t, "seq")}
			results := r.append(Proposal{Origin: id[0], Seq: id[1], Floor: 1, Body: Encode(&Sweep{})})
			if applied := len(results) == 1; applied == seen[id] {
				t.Fatalf("command %v: seen before is %v, and applied is %v", id, seen[id], applied)
			}
			seen[id] = true
		}
	})
}

func TestCommandThatItsOriginGaveUpOnNeverApplies(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	late := r.proposal(&SetConfig{Scope: "global", Key: "late", Value: []byte("1")})
	r.do(&Sweep{})
	equal(t, "the number of results", len(r.append(late)), 0)
}

func TestRepeatFromAForgottenOriginIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.proposal(&Sweep{})
	r.append(first)
	for origin := range uint64(maxOrigins) {
		r.append(Proposal{Origin: origin + 2, Seq: 1, Floor: 1, SeenRev: r.State().Rev(), Body: first.Body})
	}
	for range 2 { // the second time, a newer command has made the origin known again
		rev := r.State().Rev()
		if results := r.append(first); r.State().Rev() != rev || len(results) != 1 || results[0].Err == nil {
			t.Fatalf("the repeat gave %+v", results)
		}
		fresh := r.proposal(&Sweep{})
		fresh.Floor = 1
		if result := r.append(fresh)[0]; result.Err != nil {
			t.Fatal(result.Err)
		}
	}
}
