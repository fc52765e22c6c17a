//go:build unix

package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// An impatient client gives up on a request. A patient one outlasts the
	// 5 s for which a replica holds it, and so gets to see NO_LEADER.
	impatient, patient = time.Second, 6 * time.Second
	// pace is a busy client's usual pause between requests.
	pace = 20 * time.Millisecond
	// fewSuccesses is what any run that was not stuck throughout exceeds.
	fewSuccesses = 20
)

// Env is one workload's part in a run.
type Env struct {
	Name     string
	Cluster  *testbed.Cluster
	Network  testbed.Network
	Recorder *history.Recorder
	NodeTTL  time.Duration
	Seed     uint64

	ids atomic.Int64
}

func (e *Env) nextID() int { return int(e.ids.Add(1)) }

// actor is a client that makes one request at a time.
type actor struct {
	*Env
	*rand.Rand
	id       int
	replica  *testbed.Replica
	patience time.Duration
}

// newActor spreads actors over the replicas. Each replica's second is patient.
func (e *Env) newActor(i int) *actor {
	replicas := e.Cluster.Replicas
	a := &actor{Env: e, Rand: rand.New(rand.NewPCG(e.Seed, uint64(i))), id: e.nextID(), replica: replicas[i%len(replicas)], patience: impatient}
	if i/len(replicas) == 1 {
		a.patience = patient
	}
	return a
}

// crowd is actors that run side by side.
type crowd struct {
	sync.WaitGroup
	env  *Env
	size int
}

// add starts some actors for each replica, which repeat a step until ctx ends, with a pause before each.
func (c *crowd) add(ctx context.Context, perReplica int, pause time.Duration, newStep func(*actor) func()) {
	for i := range perReplica * len(c.env.Cluster.Replicas) {
		a := c.env.newActor(i)
		c.size++
		a.Rand = rand.New(rand.NewPCG(c.env.Seed, uint64(c.size)))
		step := newStep(a)
		c.Go(func() {
			for a.sleep(ctx, pause) {
				step()
			}
		})
	}
}

// sleep waits for about d, and reports whether the run goes on.
func (a *actor) sleep(ctx context.Context, d time.Duration) bool {
	return sleep.For(ctx, d/2+time.Duration(a.Int64N(int64(d))))
}

// hop moves to any replica.
func (a *actor) hop() { a.replica = a.Cluster.Replicas[a.IntN(len(a.Cluster.Replicas))] }

// unique is an id that no other operation of the run has.
func (a *actor) unique() string { return fmt.Sprintf("%s%d", a.Name, a.nextID()) }

// call makes one attempt, which the end of the run does not cut short, and describes it in op.
func call[Req, Reply any](a *actor, op *history.Op, route protocol.Route[Req, Reply], req Req, opts ...client.Option) Reply {
	ctx, cancel := context.WithTimeout(context.Background(), a.patience)
	defer cancel()
	var meta client.Meta
	op.Replica, op.Start = a.replica.ID, a.Recorder.Now()
	reply, err := client.Do(ctx, a.replica.Client(), route, req, append(opts, client.Once(), client.Into(&meta))...)
	op.End, op.Rev, op.Stale, op.Reason = a.Recorder.Now(), meta.Rev, meta.Stale, protocol.ReasonOf(err)
	switch {
	case err == nil:
		op.Outcome = history.OK
	case errors.Is(err, client.ErrUnreachable) || op.Reason != "" && op.Reason != protocol.OutcomeUnknown && op.Reason != protocol.Internal:
		op.Outcome = history.Failed
	default:
		op.Outcome = history.Unknown
	}
	return reply
}

// record reports whether the operation succeeded. After one that stays open, the actor is a new client.
func (a *actor) record(op history.Op) bool {
	op.Workload, op.Client = a.Name, a.id
	if a.Recorder.Add(op); op.Outcome == history.Unknown {
		a.id = a.nextID()
	}
	return op.Outcome == history.OK
}

// do is call and record, for an operation that needs nothing from its reply.
func do[Req, Reply any](a *actor, op history.Op, route protocol.Route[Req, Reply], req Req, opts ...client.Option) (Reply, bool) {
	reply := call(a, &op, route, req, opts...)
	return reply, a.record(op)
}

// activate registers and activates the node that op.Key names, which ends in "-0".
func (a *actor) activate(op history.Op) (protocol.Account, bool) {
	sysID := op.Key[:len(op.Key)-len("-0")]
	registration, ok := do(a, history.Op{Kind: "register", Key: op.Key}, protocol.RouteRegister, protocol.RegisterRequest{SysID: sysID, Port: new(0)})
	if !ok {
		return protocol.Account{}, false
	}
	activation, ok := do(a, op, protocol.RouteActivate,
		protocol.ActivateRequest{AccountRef: registration.AccountRef, ActivationCode: a.Cluster.Credentials.ActivationCode})
	return activation.AgentAccount, ok
}

// enrol tries until a new node has logged in. The session is empty if ctx ends first.
func (a *actor) enrol(ctx context.Context) (nodeID, session string) {
	for ; session == "" && a.sleep(ctx, pace); a.hop() {
		nodeID = a.newNodeID()
		if account, ok := a.activate(history.Op{Kind: "activate", Key: nodeID}); ok {
			login, _ := do(a, history.Op{Kind: "login", Key: nodeID}, protocol.RouteLogin, account)
			session = login.SessionToken
		}
	}
	return nodeID, session
}

func (a *actor) newNodeID() string { return a.unique() + "-0" }

// list reads a whole list from the actor's replica, as items. One without a key is left out.
func list[Req, T any, Paged interface {
	*Req
	Pager() *protocol.Paging
}](ctx context.Context, a *actor, route protocol.Route[Req, protocol.Page[T]], req Req, item func(T) history.Item) (items []history.Item, err error) {
	Paged(&req).Pager().PageSize = protocol.MaxPageSize
	for record, err := range client.All[Req, T, Paged](ctx, a.replica.Client(), route, req, client.Strong()) {
		if err != nil {
			return nil, err
		}
		if it := item(record); it.Key != "" {
			items = append(items, it)
		}
	}
	return items, nil
}

// reading is an operation that was made of several requests, and that succeeded just now.
func (a *actor) reading(kind string, items []history.Item) history.Op {
	now := a.Recorder.Now()
	return history.Op{Span: history.Span{Start: now, End: now}, Kind: kind, Replica: a.replica.ID, Outcome: history.OK, Items: items}
}

func configKey(key string) protocol.ConfigKey {
	return protocol.ConfigKey{Scope: protocol.GlobalScope, Key: key}
}

// setConfig writes a value that is an id, and so needs no escaping.
func setConfig(key, value string) protocol.SetConfigRequest {
	return protocol.SetConfigRequest{ConfigKey: configKey(key), Value: protocol.JSON(`"` + value + `"`)}
}
