package fsm

import (
	"cmp"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxOrigins is how many runs of replicas are remembered: those that wrote last.
const maxOrigins = 64

// origin remembers which of one origin's commands have been applied.
type origin struct {
	ID uint64 `cbor:"1,keyasint"`
	// Done lists, in order, the runs of numbers that are applied or that the origin has given up on.
	Done []span `cbor:"2,keyasint"`
	Rev  int64  `cbor:"3,keyasint"` // of its last command
	// Since is ForgottenRev when this record was made. A command sent before that may be a repeat.
	Since int64 `cbor:"4,keyasint,omitempty"`
}

// span is the numbers from First up to, and without, End.
type span struct {
	First uint64 `cbor:"1,keyasint"`
	End   uint64 `cbor:"2,keyasint"`
}

func (s *State) originIndex(id uint64) int {
	return slices.IndexFunc(s.meta.Origins, func(o origin) bool { return o.ID == id })
}

// Applied reports whether a command with this id would be skipped.
func (s *State) Applied(originID, seq uint64) bool {
	i := s.originIndex(originID)
	return i >= 0 && slices.ContainsFunc(s.meta.Origins[i].Done, func(r span) bool { return r.First <= seq && seq < r.End })
}

// remember notes that p is about to be applied, or refuses it as too old to tell from a repeat.
func (tx *txn) remember(p Proposal) *protocol.Error {
	o, i := origin{ID: p.Origin, Since: tx.meta.ForgottenRev}, tx.originIndex(p.Origin)
	if i >= 0 {
		o = tx.meta.Origins[i]
	}
	if p.SeenRev < o.Since {
		return protocol.Errorf(protocol.OutcomeUnknown, "the write was delayed too long to tell whether it has been applied")
	}
	o.Rev = tx.Rev() + 1
	o.Done = merged(append(slices.Clip(o.Done), span{0, p.Floor}, span{p.Seq, p.Seq + 1}))

	// The list is in order of last use.
	if i >= 0 {
		tx.meta.Origins = slices.Delete(tx.meta.Origins, i, i+1)
	} else if len(tx.meta.Origins) == maxOrigins {
		tx.meta.ForgottenRev, tx.meta.Origins = tx.meta.Origins[0].Rev, tx.meta.Origins[1:]
	}
	tx.meta.Origins = append(tx.meta.Origins, o)
	return nil
}

func merged(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.First, b.First) })
	out := spans[:1]
	for _, s := range spans[1:] {
		if last := &out[len(out)-1]; s.First <= last.End {
			last.End = max(last.End, s.End)
		} else {
			out = append(out, s)
		}
	}
	return out
}
