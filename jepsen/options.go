//go:build unix

package jepsen

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/nemesis"
	"github.com/skillcenter/skillcenter/jepsen/workload"
)

// NoNemesis makes a run without faults, if it is the only nemesis.
const NoNemesis = "none"

// maxDuration keeps a history in memory, and its deletions within those that the feed keeps.
const maxDuration = 30 * time.Minute

// Options describe a run.
type Options struct {
	// With no Workloads, all run. With no Nemeses, all do that this machine allows.
	// With a Plant, either defaults to the one that catches it.
	Workloads, Nemeses []string
	Plant              plant.Bug
	// Duration is for how long new faults begin.
	Duration        time.Duration
	Replicas        int
	ElectionTimeout time.Duration
	// Seed decides the faults and each client's choices. Timing is the machine's.
	Seed uint64
	// Out must not hold an earlier run.
	Out string
	// Progress gets a line for each step and fault.
	Progress io.Writer
}

// Plant is a planted bug, with the checker and the nemesis that catch it.
type Plant struct {
	workload.Catch
	Checker string
}

// Plants lists the bugs that can be planted.
func Plants() (plants []Plant) {
	for _, w := range append(workload.All(), workload.Convergence()) {
		for _, c := range w.Catches {
			plants = append(plants, Plant{c, w.Name})
		}
	}
	return plants
}

// WorkloadNames lists the workloads.
func WorkloadNames() (names []string) {
	for _, w := range workload.All() {
		names = append(names, w.Name)
	}
	return names
}

// plan is what a run will do.
type plan struct {
	Options
	workloads []workload.Workload
	nemeses   []nemesis.Nemesis
	// mayLeaveOut is set if nobody asked for the nemeses by name.
	mayLeaveOut bool
}

func newPlan(o Options) (*plan, error) {
	switch {
	case o.Duration <= 0 || o.Duration > maxDuration:
		return nil, fmt.Errorf("--duration is %s, but must be above zero and at most %s", o.Duration, maxDuration)
	case o.Replicas < 3 || o.Replicas > 7:
		return nil, fmt.Errorf("--replicas is %d, but must be from 3 to 7", o.Replicas)
	}
	if err := o.aimAtPlant(); err != nil {
		return nil, err
	}
	p := &plan{Options: o, mayLeaveOut: len(o.Nemeses) == 0}
	for _, name := range o.Workloads {
		if !slices.Contains(WorkloadNames(), name) {
			return nil, fmt.Errorf("there is no workload %q; use %s", name, strings.Join(WorkloadNames(), ", "))
		}
	}
	if len(p.Workloads) == 0 {
		p.Workloads = WorkloadNames()
	}
	p.workloads = slices.DeleteFunc(workload.All(), func(w workload.Workload) bool { return !slices.Contains(p.Workloads, w.Name) })
	if p.mayLeaveOut {
		p.Nemeses = nemesis.Names()
	}
	if slices.Equal(p.Nemeses, []string{NoNemesis}) {
		return p, nil
	}
	for _, name := range p.Nemeses {
		n, err := nemesis.Named(name)
		if err != nil {
			return nil, err
		}
		p.nemeses = append(p.nemeses, n)
	}
	return p, nil
}

func (o *Options) aimAtPlant() error {
	var bugs []string
	for _, p := range Plants() {
		if bugs = append(bugs, string(p.Bug)); p.Bug != o.Plant {
			continue
		}
		if len(o.Workloads) == 0 && slices.Contains(WorkloadNames(), p.Checker) {
			o.Workloads = []string{p.Checker}
		}
		if len(o.Nemeses) == 0 {
			o.Nemeses = []string{p.Nemesis}
		}
	}
	if o.Plant != "" && !slices.Contains(bugs, string(o.Plant)) {
		return fmt.Errorf("there is no bug %q to plant; use %s", o.Plant, strings.Join(bugs, ", "))
	}
	return nil
}

// command repeats the run.
func (p *plan) command() string {
	line := fmt.Sprintf("go run ./cmd/jepsen --workload %s --nemesis %s --duration %s --replicas %d --election-timeout %s --seed %d",
		strings.Join(p.Workloads, ","), strings.Join(p.Nemeses, ","), p.Duration, p.Replicas, p.ElectionTimeout, p.Seed)
	if p.Plant != "" {
		line += " --plant " + string(p.Plant)
	}
	return line
}
