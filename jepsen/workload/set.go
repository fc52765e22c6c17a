//go:build unix

package workload

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

// The set workload adds nodes and skills, each with a Key of its own. At the
// end it reads the Items that each replica holds.
func init() {
	define(Workload{Name: "set", Run: runSet, Check: checkSet, Catches: []Catch{
		{plant.EarlyAck, "kill-all"}, {plant.LostTable, "snapshot"}, {plant.NoSync, "disk:power-cut"},
	}})
}

func runSet(ctx context.Context, env *Env) func(context.Context) error {
	clients := crowd{env: env}
	clients.add(ctx, 2, 3*pace, func(a *actor) func() {
		return func() {
			if a.IntN(3) == 0 {
				a.activate(history.Op{Kind: "add", Key: a.newNodeID()})
				return
			}
			op := history.Op{Kind: "add", Key: a.unique()}
			applied := call(a, &op, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: []protocol.Declaration{{SkillID: op.Key, Version: "1.0.0"}}})
			if len(applied.Failed) > 0 {
				op.Outcome, op.Reason = history.Failed, applied.Failed[0].Error.Reason
			}
			a.record(op)
		}
	})
	clients.Wait()
	return func(ctx context.Context) error {
		for i := range env.Cluster.Replicas {
			if err := env.newActor(i).readSet(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

func (a *actor) readSet(ctx context.Context) error {
	member := func(id string, added bool) history.Item {
		if !added || !strings.HasPrefix(id, a.Name) {
			return history.Item{}
		}
		return history.Item{Key: id}
	}
	nodes, err := list(ctx, a, protocol.RouteListNodes, protocol.ListNodesRequest{},
		func(n protocol.Node) history.Item { return member(n.NodeID, n.ActivatedAt != 0) })
	if err != nil {
		return err
	}
	skills, err := list(ctx, a, protocol.RouteListSkills, protocol.ListSkillsRequest{},
		func(s protocol.SkillEntry) history.Item { return member(s.SkillID, true) })
	if err == nil {
		a.record(a.reading("read", slices.Concat(nodes, skills)))
	}
	return err
}

func checkSet(h history.History) (v history.Verdict) {
	adds := slices.DeleteFunc(slices.Clone(h.Ops), func(op history.Op) bool { return op.Kind != "add" })
	v.Summary = fmt.Sprintf("%d additions acknowledged, %d refused and %d unknown, on %d replicas",
		h.Count(history.OK, "add"), h.Count(history.Failed, "add"), h.Count(history.Unknown, "add"), h.Count(history.OK, "read"))
	v.Need("additions", h.Count(history.OK, "add"), fewSuccesses)
	v.Need("final reads", h.Count(history.OK, "read"), len(h.Replicas))
	for _, read := range h.Ops {
		if read.Kind != "read" {
			continue
		}
		unexplained := map[string]bool{}
		for _, item := range read.Items {
			unexplained[item.Key] = true
		}
		for _, add := range adds {
			if held := unexplained[add.Key]; add.Outcome == history.OK && !held {
				v.Violate("%s lost %s, which %s acknowledged at %s", read.Replica, add.Key, add.Replica, add.End)
			} else if add.Outcome == history.Failed && held {
				v.Violate("%s holds %s, which %s refused at %s (%s)", read.Replica, add.Key, add.Replica, add.End, add.Reason)
			}
			delete(unexplained, add.Key)
		}
		for key := range unexplained {
			v.Violate("%s holds %s, which nobody added", read.Replica, key)
		}
	}
	return v
}
