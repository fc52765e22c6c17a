//go:build unix

package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

// recoveryTime is how soon after healing every replica must take a write, and then reach the others' rev.
const recoveryTime = 15 * time.Second

// Convergence is part of every run, and starts when the last fault is healed.
// It writes through each replica until that succeeds. At the end it reads each
// replica's hash, as a Value, until all are at one Rev. A crash has its cause for its Value.
func Convergence() Workload {
	return Workload{Name: "convergence", Run: runConvergence, Check: checkConvergence, Catches: []Catch{{plant.ClockInApply, "kill"}}}
}

func runConvergence(ctx context.Context, env *Env) func(context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, recoveryTime)
	defer cancel()
	for i := range env.Cluster.Replicas {
		a := env.newActor(i)
		for ok := false; !ok && a.sleep(ctx, pace); {
			_, ok = do(a, history.Op{Kind: "write"}, protocol.RouteSetConfig, setConfig(a.Name, a.unique()))
		}
	}
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, recoveryTime)
		defer cancel()
		a := env.newActor(0)
		for level := false; !level && a.sleep(ctx, 5*pace); {
			level = a.readHashes()
		}
		for _, crash := range env.Cluster.Crashes() {
			op := a.reading("crash", nil)
			op.Replica, op.Value, op.Outcome = crash.ReplicaID, crash.String(), history.Failed
			a.record(op)
		}
		return nil
	}
}

func (a *actor) readHashes() (level bool) {
	var revs []int64
	for _, a.replica = range a.Cluster.Replicas {
		op := history.Op{Kind: "hash"}
		op.Value = call(a, &op, protocol.RouteStateHash, protocol.Empty{}, client.Strong()).Hash
		if !a.record(op) {
			return false
		}
		revs = append(revs, op.Rev)
	}
	return slices.Min(revs) == slices.Max(revs)
}

func checkConvergence(h history.History) (v history.Verdict) {
	wrote, firstAt, last := map[string]bool{}, map[int64]history.Op{}, map[string]int64{}
	for _, op := range h.Ops {
		switch {
		case op.Kind == "crash":
			v.Violate("%s", op.Value)
		case op.Outcome != history.OK:
		case op.Kind == "write":
			wrote[op.Replica] = true
			v.Summary = fmt.Sprintf("every replica took a write within %s of healing", (op.End - h.Ops[0].Start).Round(time.Millisecond))
		case op.Kind == "hash":
			if first, seen := firstAt[op.Rev]; !seen {
				firstAt[op.Rev] = op
			} else if first.Value != op.Value {
				v.Violate("at rev %d, %s has the hash %.12s and %s has %.12s", op.Rev, first.Replica, first.Value, op.Replica, op.Value)
			}
			last[op.Replica] = op.Rev
		}
	}
	for _, replica := range h.Replicas {
		if !wrote[replica] {
			v.Summary = "the cluster did not recover"
			v.Violate("%s took no write within %s of healing", replica, recoveryTime)
		}
		if rev := last[replica]; rev == 0 || rev != last[h.Replicas[0]] {
			v.Violate("%s did not reach the others' rev within %s: the last seen were %v", replica, recoveryTime, last)
		}
	}
	v.Summary += fmt.Sprintf("; hashes compared at rev %d", last[h.Replicas[0]])
	return v
}
