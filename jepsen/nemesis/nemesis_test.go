//go:build unix

package nemesis_test

import (
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/nemesis"
)

func TestShapeThatNeverShowedAnEffectLeavesTheRunUndecided(t *testing.T) {
	t.Parallel()
	h := history.History{Faults: []history.Fault{{Nemesis: "kill:leader", Evidence: []string{"sc1 fell silent"}}, {Nemesis: "snapshot"}}}
	if v := nemesis.Check(h); v.Result != history.Undecided || !strings.Contains(v.Summary, "snapshot") {
		t.Errorf("got %+v", v)
	}
	h.Faults = append(h.Faults, history.Fault{Nemesis: "snapshot", Evidence: []string{"sc2 installed a snapshot"}})
	if v := nemesis.Check(h); v.Result != history.Valid {
		t.Errorf("got %+v", v)
	}
}

func TestNameStandsForItsShapes(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]int{"kill": 2, "kill-all": 1, "membership": 7, "disk": 6, "partition": 6, "partition:bridge": 1, "part": 0, "kill:": 0, "": 0} {
		if n, err := nemesis.Named(name); len(n) != want || (err != nil) != (want == 0) {
			t.Errorf("%q has %d shapes (%v), want %d", name, len(n), err, want)
		}
	}
}
