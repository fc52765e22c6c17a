// Package fsm is the replicated state: its tables, commands, queries and snapshots.
//
// The same log gives the same state on every replica: nothing here reads a
// clock, randomness, the network or a map's order. A State never changes, so
// reads take no lock and a snapshot is a pointer. A command applies whole or
// not at all, and at most once however often it is in the log.
//
// Callers must validate what they put in commands, and must not change the
// records that queries return. The numbers of commands, tables and fields are
// stored, so they are permanent.
package fsm

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/internal/plant"
)

// Format is the newest format of entries and snapshots that this release reads.
const Format = 1

// Machine holds the current State. Apply and Restore must not run concurrently; all else may.
type Machine struct{ state atomic.Pointer[State] }

// New is a machine with nothing in it.
func New() *Machine {
	m := new(Machine)
	m.state.Store(emptyState())
	return m
}

// State is what has been applied so far.
func (m *Machine) State() *State { return m.state.Load() }

// Advanced is closed when State next changes.
func (m *Machine) Advanced() <-chan struct{} { return m.State().superseded }

// Apply runs the commands of a log entry, and returns a result for each that
// had not been applied before. An error means that the entry is damaged or
// from a later release: nothing was applied, and nothing more may be.
func (m *Machine) Apply(term uint64, data []byte) ([]Result, error) {
	entry, err := decodeEntry(data)
	if err != nil {
		return nil, err
	}
	if plant.On(plant.ClockInApply) {
		entry.Time = time.Now().UnixMilli()
	}
	old := m.State()
	tx := begin(old)
	tx.term, tx.budget = term, entry.Budget
	results := make([]Result, 0, len(entry.Proposals))
	for _, p := range entry.Proposals {
		if tx.Applied(p.Origin, p.Seq) {
			continue
		}
		result := Result{Err: tx.remember(p)}
		if result.Err == nil {
			by, cmd, err := decodeCommand(p.Body)
			if err != nil {
				return nil, fmt.Errorf("read a command: %w", err)
			}
			tx.meta.Rev++
			tx.meta.Time = max(tx.meta.Time, entry.Time)
			result = tx.run(by, cmd)
		}
		result.Origin, result.Seq, result.Rev = p.Origin, p.Seq, tx.meta.Rev
		results = append(results, result)
	}
	if tx.Rev() != old.Rev() {
		m.publish(tx.State, tx.tally.touched)
	}
	return results, nil
}

// publish wakes the waiters only once the new state can be read.
func (m *Machine) publish(next *State, touched [kindCount]bool) {
	old := m.State()
	next.superseded, next.changed = make(chan struct{}), old.changed
	for kind, yes := range touched {
		if yes {
			next.changed[kind] = make(chan struct{})
			defer close(old.changed[kind])
		}
	}
	m.state.Store(next)
	close(old.superseded)
}
