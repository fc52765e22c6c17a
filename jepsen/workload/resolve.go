//go:build unix

package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

// The resolve workload keeps a real node running, and resolves its skill on
// each replica. Meanwhile writes raise the rev, which shows how old an answer is.
func init() {
	define(Workload{Name: "resolve", Run: runResolve, Check: checkResolve, Catches: []Catch{{plant.HiddenStaleness, "partition:follower"}}})
}

// staleAfter is how far behind an answer may be without saying so.
const staleAfter = 2 * time.Second

func runResolve(ctx context.Context, env *Env) func(context.Context) error {
	cfg := client.NodeConfig{ActivationCode: env.Cluster.Credentials.ActivationCode, Skills: []protocol.Declaration{{SkillID: env.Name}}}
	cfg.SysID, cfg.Port = env.Name, new(0)
	node, err := client.StartNode(ctx, env.Cluster.Client(), cfg)
	if err != nil {
		return func(context.Context) error { return fmt.Errorf("start a node: %w", err) }
	}
	clients := crowd{env: env}
	clients.add(ctx, 1, 5*pace, func(a *actor) func() {
		return func() { do(a, history.Op{Kind: "write"}, protocol.RouteSetConfig, setConfig(a.Name, a.unique())) }
	})
	clients.add(ctx, 1, 2*pace, func(a *actor) func() {
		a.patience = patient // so that a resolve that waits for a leader is seen to
		return func() {
			do(a, history.Op{Kind: "resolve"}, protocol.RouteResolve, protocol.ResolveRequest{SkillID: a.Name})
		}
	})
	clients.Wait()
	err = node.Wait()
	return func(context.Context) error { return err }
}

func checkResolve(h history.History) (v history.Verdict) {
	var writes []history.Op // each with the highest rev acknowledged by its end
	answered, stale := map[string]time.Duration{}, 0
	for _, op := range h.Ops {
		switch last, hasAnswered := answered[op.Replica]; {
		case op.Kind == "write":
			if op.Outcome == history.OK && (len(writes) == 0 || op.Rev > writes[len(writes)-1].Rev) {
				writes = append(writes, op)
			}
		case op.Outcome == history.OK:
			old := sort.Search(len(writes), func(i int) bool { return writes[i].End >= op.Start-staleAfter })
			if answered[op.Replica] = op.Start; op.Stale {
				stale++
			} else if old > 0 && op.Rev < writes[old-1].Rev {
				v.Violate("at %s, %s answered from rev %d as if it were current, but rev %d was acknowledged at %s",
					op.Start, op.Replica, op.Rev, writes[old-1].Rev, writes[old-1].End)
			}
		case op.Reason == protocol.NoProvider || !hasAnswered: // a true answer
		case op.Reason == "" && paused(h, op):
		case op.Reason != "" && op.Reason != protocol.NotReady || !restarted(h, op.Replica, history.Span{Start: last, End: op.End}):
			v.Violate("at %s, %s refused to resolve with %s", op.Start, op.Replica, cmp.Or(op.Reason, "silence"))
		}
	}
	v.Summary = fmt.Sprintf("%d resolves, %d of them marked stale", h.Count(history.OK, "resolve"), stale)
	v.Need("resolves", h.Count(history.OK, "resolve"), fewSuccesses)
	v.Need("writes", len(writes), fewSuccesses)
	return v
}

func restarted(h history.History, replica string, within history.Span) bool {
	return slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return slices.Contains(f.Restarted, replica) && f.Overlap(within) > 0 })
}

func paused(h history.History, op history.Op) bool {
	return slices.ContainsFunc(h.Faults, func(f history.Fault) bool { return f.Paused == op.Replica && f.Overlap(op.Span) > 0 })
}
