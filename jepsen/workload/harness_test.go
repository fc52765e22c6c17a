//go:build unix

package workload_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/workload"
)

// plenty is more of anything than a checker needs.
const plenty = 30

type op = history.Op

// at places an operation between two times in milliseconds. By default it succeeded, on replica a.
func at(start, end int, o op) op {
	o.Span = span(start, end)
	o.Outcome, o.Replica = cmp.Or(o.Outcome, history.OK), cmp.Or(o.Replica, "a")
	return o
}

func span(start, end int) history.Span {
	return history.Span{Start: time.Duration(start) * time.Millisecond, End: time.Duration(end) * time.Millisecond}
}

// story is what happens beside a checker's uneventful operations.
type story struct {
	ops    []op
	faults []history.Fault
	// want is part of the violation that it must be found to have, or empty if it is valid.
	want string
}

// judge checks each story, and that a history of nothing is not valid.
func judge(t *testing.T, name string, uneventful []op, stories map[string]story) {
	t.Helper()
	t.Parallel()
	all := append(workload.All(), workload.Convergence())
	check := all[slices.IndexFunc(all, func(w workload.Workload) bool { return w.Name == name })].Check
	base := history.History{Replicas: []string{"a", "b"}, NodeTTL: 3 * time.Second}
	if v := check(base); v.Result == history.Valid {
		t.Errorf("a history of nothing is valid: %s", v.Summary)
	}
	for title, s := range stories {
		h := base
		h.Ops, h.Faults = slices.Concat(uneventful, s.ops), s.faults
		slices.SortStableFunc(h.Ops, func(a, b op) int { return cmp.Compare(a.End, b.End) })
		v, want := check(h), history.Violated
		if s.want == "" {
			want = history.Valid
		}
		if v.Result != want || !strings.Contains(strings.Join(v.Violations, "\n"), s.want) {
			t.Errorf("%s: got %s (%s) %q, want %s %q", title, v.Result, v.Summary, v.Violations, want, s.want)
		}
	}
}

func TestEveryCheckerHasABugToCatch(t *testing.T) {
	t.Parallel()
	for _, w := range append(workload.All(), workload.Convergence()) {
		if len(w.Catches) == 0 {
			t.Errorf("%s catches no planted bug", w.Name)
		}
	}
}
