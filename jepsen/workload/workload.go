//go:build unix

// Package workload drives a cluster as its users would, and judges what they saw.
//
// A workload is one file: a Workload that it passes to define. Its clients make
// single attempts at chosen replicas and record every one. Its checker sees only
// the history, so that it can be tested on histories made by hand.
package workload

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
)

// Workload is some clients, and the checker of their history.
type Workload struct {
	Name string
	// Run makes requests until ctx ends. The function that it returns, if any, takes the final
	// readings, once the cluster has healed and every workload has stopped.
	Run   func(ctx context.Context, env *Env) (finish func(context.Context) error)
	Check func(history.History) history.Verdict
	// Catches lists the planted bugs that Check must find.
	Catches []Catch
}

// Catch is a planted bug, and the nemesis under which it shows.
type Catch struct {
	Bug     plant.Bug
	Nemesis string
}

// defined is written only while the package is initialised.
var defined = map[string]Workload{}

func define(w Workload) { defined[w.Name] = w }

// All lists by name the workloads that a run can choose among.
func All() []Workload {
	return slices.SortedFunc(maps.Values(defined), func(a, b Workload) int { return strings.Compare(a.Name, b.Name) })
}
