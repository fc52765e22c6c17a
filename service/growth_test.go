package service

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

func skillNumber(n int) string { return "skill." + strconv.Itoa(n) }

// fleet is a state machine with no Raft, in which each node provides rows skills, and shares them with providers-1 others.
func fleet(b *testing.B, nodes, rows, providers int) *fsm.Machine {
	b.Helper()
	m, seq := fsm.New(), uint64(0)
	entry := fsm.Entry{Format: fsm.Format, Time: 1, Budget: cluster.DefaultStateBudget}
	for node := range nodes {
		identity := fsm.Identity{SysID: "worker" + strconv.Itoa(node), Port: 7000}
		report := &fsm.ReportSkills{NodeID: identity.NodeID()}
		for row := range rows {
			report.Declarations = append(report.Declarations, fsm.Declaration{Row: fsm.Row{SkillID: skillNumber(node/providers*rows + row), Version: "1.0.0"}})
		}
		for _, cmd := range []fsm.Command{&fsm.Activate{Identity: identity}, report} {
			seq++
			entry.Proposals = append(entry.Proposals, fsm.Proposal{Origin: 1, Seq: seq, Floor: seq, Body: fsm.Encode(cmd)})
		}
		if node%100 == 99 || node == nodes-1 {
			if _, err := m.Apply(1, entry.Encode()); err != nil {
				b.Fatal(err)
			}
			entry.Proposals = nil
		}
	}
	return m
}

// resolveAny asks at random for one of so many skills, which are spread evenly over the catalog.
func resolveAny(b *testing.B, state *fsm.State, skills, asked int) {
	call := &Call{s: &Service{cluster: new(cluster.Cluster)}, state: state}
	for b.Loop() {
		if _, err := call.Resolve(b.Context(), &protocol.ResolveRequest{SkillID: skillNumber(rand.N(asked) * skills / asked)}); err != nil {
			b.Fatal(err)
		}
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func BenchmarkGrowth(b *testing.B) {
	const rows, providers = 10, 3
	for _, nodes := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("rows=", nodes*rows), func(b *testing.B) {
			if testing.Short() && nodes > 1000 {
				b.Skip("the large states take long to build")
			}
			before := liveHeap()
			state, skills := fleet(b, nodes, rows, providers).State(), nodes/providers*rows
			for skill := range state.Catalog() { // as after the first resolve of each
				state.Listing(skill.ID)
			}
			heap := liveHeap() - before
			b.Run("resolve-any", func(b *testing.B) { resolveAny(b, state, skills, skills) })
			b.Run("resolve-100", func(b *testing.B) { resolveAny(b, state, skills, 100) })
			b.Run("snapshot", func(b *testing.B) {
				for b.Loop() {
					if err := state.WriteSnapshot(io.Discard); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(heap/(1<<20), "heap-MiB")
			})
			b.Run("restore", func(b *testing.B) {
				var snapshot bytes.Buffer
				err := state.WriteSnapshot(&snapshot)
				for b.Loop() && err == nil {
					err = fsm.New().Restore(bytes.NewReader(snapshot.Bytes()))
				}
				if err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}

func BenchmarkSkillWithTenThousandProviders(b *testing.B) {
	b.ReportAllocs()
	resolveAny(b, fleet(b, 10_000, 1, 10_000).State(), 1, 1)
}
