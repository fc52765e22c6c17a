package fsm

import (
	"slices"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

func posting(nodeID string, size int) Posting {
	return Posting{NodeID: nodeID, Letter: Letter{Payload: make([]byte, size)}, LifeMs: time.Hour.Milliseconds()}
}

// post gives the reason for each posting, which is empty for one that was queued.
func (r *rig) post(publisher string, cmd *Enqueue) (reasons []protocol.Reason) {
	r.t.Helper()
	for _, refusal := range r.do(As(Actor{Name: publisher}, cmd)).Refusals {
		if reasons = append(reasons, ""); refusal != nil {
			reasons[len(reasons)-1] = refusal.Reason
		}
	}
	return reasons
}

func TestInboxTakesItsQuotaOfMessagesAndNoMore(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("n", Settings{})
	reasons := r.post("p", &Enqueue{Postings: slices.Repeat([]Posting{posting(node, 1)}, protocol.MaxInboxMessages+1)})
	equal(t, "the first to be refused", slices.Index(reasons, protocol.QuotaExceeded), protocol.MaxInboxMessages)
	r.do(&Dequeue{NodeID: node, Acknowledged: []int64{1}})
	equal(t, "the reason once there is room", r.post("p", &Enqueue{Postings: []Posting{posting(node, 1)}})[0], "")

	r.do(&DeleteNode{NodeID: node})
	letters := slices.Collect(r.State().DeadLetters())
	equal(t, "the count of dead letters", r.State().DeadLetterCount(), protocol.MaxInboxMessages)
	equal(t, "the number listed", len(letters), maxDeadLetters)
	equal(t, "the first listed", *letters[0], DeadLetter{protocol.MaxInboxMessages, node, "p", protocol.FateNodeDeleted, 1, r.now, r.now})
}

func TestBytesAreLimitedByInboxAndByPublisher(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	a, b, c := r.activate("a", Settings{}), r.activate("b", Settings{}), r.activate("c", Settings{})
	for _, step := range []struct {
		publisher string
		posting   Posting
		want      protocol.Reason
	}{
		{"p", posting(a, protocol.MaxInboxBytes), ""},
		{"q", posting(a, 1), protocol.QuotaExceeded},
		{"p", posting(b, protocol.MaxPublisherBytes-protocol.MaxInboxBytes), ""},
		{"p", posting(c, 1), protocol.QuotaExceeded},
		{"q", posting(c, 1), ""},
	} {
		equal(t, "the reason for "+step.publisher+" to "+step.posting.NodeID, r.post(step.publisher, &Enqueue{Postings: []Posting{step.posting}})[0], step.want)
	}
}

func TestNothingOvertakesARefusalIfThePublisherWillSendAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("n", Settings{})
	postings := []Posting{posting("nobody-1", 1), posting(node, 1)}
	r.post("p", &Enqueue{Postings: postings, StopAtRefusal: true})
	equal(t, "the depth", r.State().Backlog(node).Messages, 0)
	r.post("p", &Enqueue{Postings: postings})
	equal(t, "the depth", r.State().Backlog(node).Messages, 1)
}

func TestMessageExpiresAtTheEndOfItsLife(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("n", Settings{})
	r.post("p", &Enqueue{Postings: []Posting{posting(node, 1)}})
	r.pass(time.Hour - time.Millisecond)
	r.sweep()
	equal(t, "the depth just before", r.State().Backlog(node).Messages, 1)
	r.pass(time.Millisecond)
	r.sweep()
	equal(t, "the depth", r.State().Backlog(node).Messages, 0)
	equal(t, "its fate", slices.Collect(r.State().DeadLetters())[0].Fate, protocol.FateExpired)
}

func TestLateReleaseLeavesTheNewerHolder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.activate("n", Settings{})
	older, newer := Lease{node, protocol.InboxTopic, 1}, Lease{node, protocol.InboxTopic, 2}
	r.do(&Hold{Holder{Lease: older}})
	r.do(&Hold{Holder{Lease: newer}})
	r.do(&Release{[]Lease{older}})
	equal(t, "whether the newer holds", r.State().Holds(newer), true)
}
