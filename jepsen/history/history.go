// Package history is the record of a run: what clients saw, and the faults
// meanwhile. A checker is a function of it alone. Times are from the run's start.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// Outcome is what a client knows of an operation.
type Outcome string

// The outcomes. A write that Failed was not applied; an Unknown one may apply at any later time.
const (
	OK      Outcome = "ok"
	Failed  Outcome = "failed"
	Unknown Outcome = "unknown"
)

// Span is a stretch of the run.
type Span struct {
	Start time.Duration `json:"startNs"`
	End   time.Duration `json:"endNs"`
}

// Length is negative for a span that is empty.
func (s Span) Length() time.Duration { return s.End - s.Start }

// Overlap is how much of the span is also in the other.
func (s Span) Overlap(other Span) time.Duration {
	return max(0, min(s.End, other.End)-max(s.Start, other.Start))
}

// Op is one request. Each workload says what its kinds are, and which fields they use.
type Op struct {
	Span
	Workload string          `json:"workload"`
	Client   int             `json:"client"`
	Replica  string          `json:"replica,omitempty"`
	Kind     string          `json:"kind"`
	Outcome  Outcome         `json:"outcome"`
	Reason   protocol.Reason `json:"reason,omitempty"`

	Key    string `json:"key,omitempty"`
	Value  string `json:"value,omitempty"`
	Expect string `json:"expect,omitempty"`
	Items  []Item `json:"items,omitempty"`
	// Rev and Stale are the reply's.
	Rev   int64 `json:"rev,omitempty"`
	Stale bool  `json:"stale,omitempty"`
}

// Item is one record of a list. An empty Value is a deletion.
type Item struct {
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
	Rev   int64  `json:"rev,omitempty"`
}

// Fault is one strike of a nemesis.
type Fault struct {
	Span
	Nemesis string `json:"nemesis"`
	// Restarted lists the replicas that lost their process.
	Restarted []string `json:"restarted,omitempty"`
	Paused    string   `json:"paused,omitempty"`
	// Leaderless is a time in which there was certainly no leader.
	Leaderless Span `json:"leaderless,omitzero"`
	// Evidence is what showed that the fault took effect.
	Evidence []string `json:"evidence"`
}

// History is a run, or one workload's part of it. Ops are in order of their ends.
type History struct {
	Replicas []string
	NodeTTL  time.Duration
	Ops      []Op
	Faults   []Fault
}

// Of keeps one workload's operations.
func (h History) Of(workload string) History {
	h.Ops = slices.DeleteFunc(slices.Clone(h.Ops), func(op Op) bool { return op.Workload != workload })
	return h
}

// Count is how many operations had an outcome, among those of the kinds given or else of all.
func (h History) Count(outcome Outcome, kinds ...string) (n int) {
	for _, op := range h.Ops {
		if op.Outcome == outcome && (len(kinds) == 0 || slices.Contains(kinds, op.Kind)) {
			n++
		}
	}
	return n
}

// Recorder gathers a history. It is safe for concurrent use.
type Recorder struct {
	start   time.Time
	mu      sync.Mutex
	history History
}

// NewRecorder starts the run's clock.
func NewRecorder(replicas []string, nodeTTL time.Duration) *Recorder {
	return &Recorder{start: time.Now(), history: History{Replicas: replicas, NodeTTL: nodeTTL}}
}

// Now is the time since the run's start.
func (r *Recorder) Now() time.Duration { return time.Since(r.start) }

// Add records an operation that has ended.
func (r *Recorder) Add(op Op) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Ops = append(r.history.Ops, op)
}

// AddFault records a fault that has been healed.
func (r *Recorder) AddFault(f Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.Faults = append(r.history.Faults, f)
}

// History is all that was recorded. Nothing may be added after it.
func (r *Recorder) History() History {
	slices.SortStableFunc(r.history.Ops, func(a, b Op) int { return cmp.Compare(a.End, b.End) })
	return r.history
}

// Result is a judgement, and the exit code that stands for it.
type Result int

// The results.
const (
	Valid Result = iota
	Violated
	Undecided
)

func (r Result) String() string { return [...]string{"valid", "VIOLATED", "UNDECIDED"}[r] }

// Verdict is a checker's judgement of a history.
type Verdict struct {
	Checker string
	Result  Result
	// Summary says what was checked, or why that could not be done.
	Summary    string
	Violations []string
	// Picture is an HTML page that shows a violation.
	Picture []byte
}

// maxViolations is how many a verdict lists.
const maxViolations = 20

// Violate notes a broken guarantee.
func (v *Verdict) Violate(format string, args ...any) {
	if v.Result = Violated; len(v.Violations) < maxViolations {
		v.Violations = append(v.Violations, fmt.Sprintf(format, args...))
	}
}

// Doubt notes that the history cannot show the guarantee to hold. A violation stands all the same.
func (v *Verdict) Doubt(format string, args ...any) {
	if v.Result != Violated {
		v.Result = Undecided
		v.Summary += "; " + fmt.Sprintf(format, args...)
	}
}

// Need doubts a history that has too few of something to mean anything.
func (v *Verdict) Need(what string, have, least int) {
	if have < least {
		v.Doubt("too few %s: %d, and it takes %d", what, have, least)
	}
}

// Worst is Violated if any verdict is, else Undecided if any is.
func Worst(verdicts []Verdict) Result {
	for _, result := range []Result{Violated, Undecided} {
		if slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Result == result }) {
			return result
		}
	}
	return Valid
}
