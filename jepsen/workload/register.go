//go:build unix

package workload

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

// The register workload reads, writes and compares-and-sets config keys through
// every replica. A read has the Value that it saw, "" if none. A cas sets Value
// if the key is still at the rev at which it held Expect.
func init() {
	define(Workload{Name: "register", Run: runRegister, Check: checkRegister, Catches: []Catch{{plant.StaleReads, "pause"}}})
}

const (
	// Each open write doubles the orders that the checker may have to try, so
	// the clients move to a new key after some, or after many operations.
	wearOfKey, wearOfOpenWrite = 400, 50
	linearizeFor               = time.Minute
)

func runRegister(ctx context.Context, env *Env) func(context.Context) error {
	var wear atomic.Int64
	key := func(n int64) string { return fmt.Sprint("register", n) }
	clients := crowd{env: env}
	clients.add(ctx, 2, pace/2, func(a *actor) func() {
		var known history.Op // the last value that it learned
		var knownRev int64
		return func() {
			op := history.Op{Kind: []string{"read", "read", "write", "cas"}[a.IntN(4)], Key: key(wear.Load() / wearOfKey)}
			var entry protocol.ConfigEntry
			if op.Kind == "read" {
				entry = a.readRegister(&op)
			} else {
				op.Value = a.unique()
				req := setConfig(op.Key, op.Value)
				if op.Kind == "cas" {
					if req.IfRev = new(int64(0)); known.Key == op.Key {
						op.Expect, req.IfRev = known.Value, new(knownRev)
					}
				}
				entry = call(a, &op, protocol.RouteSetConfig, req)
			}
			if a.record(op) {
				known, knownRev = op, entry.Rev
			}
			wear.Add(map[history.Outcome]int64{history.OK: 1, history.Unknown: wearOfOpenWrite}[op.Outcome])
		}
	})
	clients.Wait()
	return func(context.Context) error {
		a := env.newActor(0)
		a.patience = patient
		for n := range wear.Load()/wearOfKey + 1 {
			op := history.Op{Kind: "read", Key: key(n)}
			a.hop()
			if a.readRegister(&op); !a.record(op) {
				return fmt.Errorf("the last read of %s failed: %s", op.Key, op.Reason)
			}
		}
		return nil
	}
}

func (a *actor) readRegister(op *history.Op) protocol.ConfigEntry {
	entry := call(a, op, protocol.RouteGetConfig, configKey(op.Key), client.Strong())
	if op.Value = strings.Trim(string(entry.Value), `"`); op.Reason == protocol.NotFound {
		op.Outcome = history.OK
	}
	return entry
}

// registerModel has the key's value for its state, and a history.Op for its input.
var registerModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		value, op := state.(string), input.(history.Op)
		switch {
		case op.Kind == "read":
			return op.Value == value, value
		case op.Reason == protocol.RevConflict:
			return op.Expect != value, value
		case op.Kind == "cas" && op.Expect != value:
			return op.Outcome == history.Unknown, value
		}
		return true, op.Value
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(history.Op)
		return fmt.Sprintf("%s %s %s: %s %s at %s", op.Kind, op.Expect, op.Value, op.Outcome, op.Reason, op.Replica)
	},
}

func checkRegister(h history.History) (v history.Verdict) {
	byKey := map[string][]porcupine.Operation{}
	for _, op := range h.Ops {
		end := op.End
		switch {
		case op.Outcome == history.OK || op.Reason == protocol.RevConflict:
		case op.Outcome == history.Unknown && op.Kind != "read":
			end = h.Ops[len(h.Ops)-1].End + 1
		default: // left out, so that a value which was refused cannot be read
			continue
		}
		byKey[op.Key] = append(byKey[op.Key], porcupine.Operation{Input: op, Call: int64(op.Start), Return: int64(end)})
	}
	v.Summary = fmt.Sprintf("%d reads and %d writes on %d keys", h.Count(history.OK, "read"), h.Count(history.OK, "write", "cas"), len(byKey))
	v.Need("reads", h.Count(history.OK, "read"), fewSuccesses)
	v.Need("writes", h.Count(history.OK, "write", "cas"), fewSuccesses)
	deadline := time.Now().Add(linearizeFor)
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		switch porcupine.CheckOperationsTimeout(registerModel, byKey[key], max(time.Until(deadline), time.Second)) {
		case porcupine.Illegal:
			if v.Violate("the history of %s is not linearizable", key); v.Picture == nil {
				v.Picture = drawRegister(byKey[key])
			}
		case porcupine.Unknown:
			v.Doubt("the search of %s ran out of time", key)
		}
	}
	return v
}

// drawRegister gives each client a lane. It is empty if porcupine cannot draw.
func drawRegister(ops []porcupine.Operation) []byte {
	lanes := map[int]int{}
	for i := range ops {
		id := ops[i].Input.(history.Op).Client
		if _, known := lanes[id]; !known {
			lanes[id] = len(lanes)
		}
		ops[i].ClientId = lanes[id]
	}
	_, info := porcupine.CheckOperationsVerbose(registerModel, ops, linearizeFor)
	var page bytes.Buffer
	_ = porcupine.Visualize(registerModel, info, &page)
	return page.Bytes()
}
