package fsm

import (
	"fmt"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// worker is a live node that holds its calls topic as the client "c".
func (r *rig) worker() Attempt {
	r.t.Helper()
	a := Attempt{NodeID: r.activate("worker", Settings{}), ClientID: "c"}
	r.do(&Hold{Holder{Lease: Lease{a.NodeID, protocol.CallsTopic, 1}, ClientID: a.ClientID}})
	return a
}

func starting(id, key string, a Attempt) *StartCall {
	return &StartCall{Call{ID: id, Owner: "o", Key: key, KeepMs: 1000, Work: &Work{Arguments: []byte("{}")}}, a, 1000}
}

func ending(id string, result []byte) *StepCalls {
	return &StepCalls{[]Step{{CallID: id, Attempt: 1, End: &Ending{Result: result}}}}
}

func TestCallIsNeverGivenToAProcessThatHasLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	a := r.worker()
	r.refuse(starting("x", "", Attempt{NodeID: a.NodeID, ClientID: "older"}), protocol.NoProvider)
	r.do(&UpdateNode{NodeID: a.NodeID, Draining: new(true)})
	r.refuse(starting("x", "", a), protocol.NoProvider)
}

func TestOnlyTheFirstStepOfAnAttemptCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	a := r.worker()
	r.do(starting("x", "", a))
	r.do(&StepCalls{[]Step{{CallID: "x", Attempt: 1, Waiting: true, Next: &a}, {CallID: "x", Attempt: 1}}})
	r.do(ending("x", []byte("1")))
	equal(t, "the ending after the attempt was given up", r.State().Ending("x"), nil)
	r.do(&StepCalls{[]Step{{CallID: "x", Attempt: 1, Waiting: true, Next: &a}, {CallID: "x", Attempt: 1, Waiting: true, Next: &a}}})
	equal(t, "the attempts", r.State().Call("x").Attempts, 2)
	r.do(&StepCalls{[]Step{{CallID: "x", Attempt: 2, End: &Ending{Result: []byte("2")}}, {CallID: "x", Attempt: 2, End: &Ending{Result: []byte("3")}}}})
	equal(t, "the result", string(r.State().Ending("x").Result), "2")
}

func TestKeyIsKeptForItsWindowAfterTheCallEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	a := r.worker()
	before := r.State().Bytes()
	r.do(starting("x", "k", a))
	r.pass(time.Minute)
	r.do(ending("x", nil))
	r.pass(999 * time.Millisecond)
	r.sweep()
	equal(t, "the call of a repeat", r.do(starting("y", "k", a)).Call.ID, "x")
	r.pass(time.Millisecond)
	r.sweep()
	equal(t, "what is left", r.State().CallCounts(), protocol.CallCounts{})
	equal(t, "the size of the state", r.State().Bytes(), before)
}

func TestOutcomesAreEvictedUnkeyedFirstAndKeysStay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	a := r.worker()
	kept := func() (ids string) {
		for o := range r.State().outcomes.all() {
			ids += o.CallID
		}
		return ids
	}
	// Two of these fit.
	result := make([]byte, protocol.MaxOutcomeBytes*3/8)
	for _, step := range [][3]string{{"a", "ka", "a"}, {"b", "", "ab"}, {"c", "kc", "ac"}, {"d", "kd", "cd"}} {
		r.do(starting(step[0], step[1], a))
		tx := begin(r.State()) // not through an entry, which would copy it several times
		tx.run(Actor{}, ending(step[0], result))
		r.publish(tx.State, tx.tally.touched)
		equal(t, "the outcomes", kept(), step[2])
	}
	equal(t, "the call of an evicted key", r.do(starting("again", "ka", a)).Call.ID, "a")
}

func TestKeyedOutcomesCannotCrowdOutOnesThatHaveJustEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	a := r.worker()
	tx := begin(r.State())
	tx.budget = r.budget
	const size = 1 << 20
	result := make([]byte, size)
	end := func(id, key string) {
		tx.run(Actor{}, starting(id, key, a))
		tx.run(Actor{}, ending(id, result[len(id):]))
	}
	for i := range protocol.MaxOutcomeBytes / size {
		end(fmt.Sprint("k", i), fmt.Sprint(i))
	}
	for i := range 200 {
		end(fmt.Sprint("u", i), "")
		equal(t, "whether a recent outcome is kept", tx.Ending(fmt.Sprint("u", max(0, i-16))) != nil, true)
		equal(t, "the bytes kept", tx.CallCounts().OutcomeBytes, protocol.MaxOutcomeBytes)
	}
	equal(t, "whether a newer keyed outcome is kept", tx.Ending("k40") != nil, true)
}

func TestCallsStayWithinTheirQuotas(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	a := r.worker()
	tx := begin(r.State())
	tx.budget = r.budget
	refusal := func(id, key string) protocol.Reason {
		if err := tx.run(Actor{}, starting(id, key, a)).Err; err != nil {
			return err.Reason
		}
		return ""
	}
	for i := range maxUnkeyed + 10 {
		refusal(fmt.Sprint(i), "")
		tx.run(Actor{}, ending(fmt.Sprint(i), nil))
	}
	equal(t, "the calls remembered", tx.CallCounts().Ended, maxUnkeyed)
	equal(t, "the oldest", tx.Call("9"), nil)

	Backlog{Messages: protocol.MaxCallerKeys - 1}.addTo(tx, &tx.keysByOwner, "o")
	equal(t, "the last key", refusal("last", "last"), "")
	equal(t, "one more", refusal("more", "more"), protocol.QuotaExceeded)
	equal(t, "a repeat", refusal("repeat", "last"), "")
	for i := 1; i < protocol.MaxCallerCalls; i++ {
		equal(t, "a pending call", refusal(fmt.Sprint("p", i), ""), "")
	}
	equal(t, "one more pending", refusal("more", ""), protocol.QuotaExceeded)
}
