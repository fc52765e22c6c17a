//go:build unix

package regress

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// stepsBetween is how many steps each flow makes before, between and after the restarts, at least.
	stepsBetween = 5
	stepPause    = 20 * time.Millisecond
)

// app is a program that uses the client package and retries nothing itself.
// Its node takes its messages, and runs its calls of a skill that is not idempotent.
type app struct {
	*client.Client
	name string
	node *client.Node
	// joined is the node's record before the restarts.
	joined protocol.Node

	swappedAt     int64
	sent          atomic.Int64
	received, ran sync.Map
}

func TestRollingRestartShowsClientsNoError(t *testing.T) {
	t.Parallel()
	b := start(t, 3)
	var apps []*app
	var steps []*atomic.Int64
	var flows sync.WaitGroup
	flowing, stop := context.WithCancel(t.Context())
	defer flows.Wait()
	defer stop()
	for _, first := range b.Replicas {
		a := b.startApp(first)
		apps = append(apps, a)
		for name, step := range map[string]func(context.Context, int64) error{"write": a.write, "swap": a.swap, "send": a.send, "call": a.call} {
			count := new(atomic.Int64)
			steps = append(steps, count)
			flows.Go(func() {
				for ; flowing.Err() == nil; time.Sleep(stepPause) {
					if err := step(context.WithoutCancel(flowing), count.Add(1)); err != nil {
						t.Errorf("%s: %s %d at %s: %v", a.name, name, count.Load(), time.Now().Format(time.StampMilli), err)
					}
				}
			})
		}
	}

	// The leader goes first, so that its successor is stopped too.
	leader := b.leader()
	for _, r := range append([]*testbed.Replica{leader}, b.Others(leader)...) {
		b.waitForSteps(steps)
		must(t, r.Stop(t.Context()))
		b.restart()
	}
	time.Sleep(ttl + time.Second) // a node that lost its way in the last restart expires by then
	b.waitForSteps(steps)
	stop()
	flows.Wait()
	for _, a := range apps {
		b.wantUndisturbed(a)
	}
}

func (b *bed) waitForSteps(steps []*atomic.Int64) {
	b.t.Helper()
	var goals []int64
	for _, count := range steps {
		goals = append(goals, count.Load()+stepsBetween)
	}
	b.eventually("every flow to go on", func(context.Context) error {
		if !slices.EqualFunc(steps, goals, func(count *atomic.Int64, goal int64) bool { return count.Load() >= goal }) {
			return fmt.Errorf("not all have reached the steps %d", goals)
		}
		return nil
	})
}

func (b *bed) startApp(first *testbed.Replica) *app {
	t := b.t
	t.Helper()
	addrs := []string{first.URL()}
	for _, r := range b.Others(first) {
		addrs = append(addrs, r.URL())
	}
	c, err := client.New(client.Config{Addrs: addrs, AppToken: b.Credentials.AppToken, AdminToken: b.Credentials.AdminToken})
	must(t, err)
	t.Cleanup(c.Close)
	a := &app{Client: c, name: "at-" + first.ID}

	// Each part ends with the test's context, and must have met no error by then.
	waitAtEnd := func(part interface{ Wait() error }, err error) {
		must(t, err)
		t.Cleanup(func() { must(t, part.Wait()) })
	}
	cfg := client.NodeConfig{ActivationCode: b.Credentials.ActivationCode, Skills: []protocol.Declaration{{SkillID: a.name}}}
	cfg.SysID, cfg.Port = a.name, new(0)
	a.node, err = client.StartNode(t.Context(), c, cfg)
	waitAtEnd(a.node, err)
	waitAtEnd(a.node.Receive(t.Context(), func(_ context.Context, m protocol.Message) error {
		a.received.Store(string(m.Payload), true)
		return nil
	}))
	waitAtEnd(a.node.Serve(t.Context(), client.WorkerConfig{Handle: func(_ context.Context, call *protocol.Invocation) (client.Reply, error) {
		time.Sleep(2 * stepPause) // so that a stop is likely to find a call running
		if _, again := a.ran.LoadOrStore(string(call.Arguments), true); again {
			return client.Reply{}, fmt.Errorf("%s ran twice", call.Arguments)
		}
		return client.Reply{Result: call.Arguments}, nil
	}}))
	b.converge() // whichever replica is asked knows the provider
	a.joined, err = c.Node(t.Context(), a.node.ID(), client.Strong())
	must(t, err)
	return a
}

func (a *app) setting(key string, step int64) protocol.SetConfigRequest {
	return protocol.SetConfigRequest{ConfigKey: protocol.ConfigKey{Scope: protocol.GlobalScope, Key: a.name + "." + key}, Value: protocol.JSON(strconv.FormatInt(step, 10))}
}

func (a *app) write(ctx context.Context, step int64) error {
	_, err := a.SetConfig(ctx, a.setting("written", step))
	return err
}

// swap is a write that the client may not send twice.
func (a *app) swap(ctx context.Context, step int64) error {
	req := a.setting("swapped", step)
	req.IfRev = new(a.swappedAt)
	entry, err := a.SetConfig(ctx, req)
	if err != nil {
		entry, _ = a.ConfigEntry(ctx, req.Scope, req.Key, client.Strong()) // so that one error is not followed by conflicts
	}
	a.swappedAt = entry.Rev
	return err
}

func (a *app) send(ctx context.Context, step int64) error {
	a.sent.Store(step)
	return a.Send(ctx, a.node.ID(), protocol.Message{Payload: fmt.Append(nil, step)})
}

func (a *app) call(ctx context.Context, step int64) error {
	req := protocol.CallRequest{Arguments: protocol.JSON(fmt.Sprintf(`{"step":%d}`, step))}
	req.SkillID = a.name
	record, err := a.Call(ctx, req)
	if err == nil && string(record.Result) != string(req.Arguments) {
		return fmt.Errorf("the result is %s", record.Result)
	}
	return err
}

func (b *bed) wantUndisturbed(a *app) {
	b.t.Helper()
	// Going OFFLINE, however briefly, changes a node's record.
	node, err := a.Node(b.t.Context(), a.node.ID(), client.Strong())
	if must(b.t, err); node.Status != protocol.Active || node.Rev != a.joined.Rev {
		b.t.Errorf("%s was %+v, and is %+v", node.NodeID, a.joined.NodeRecord, node.NodeRecord)
	}
	b.eventually("every message to "+node.NodeID, func(context.Context) error {
		for i := range a.sent.Load() {
			if _, came := a.received.Load(fmt.Sprint(i + 1)); !came {
				return fmt.Errorf("message %d has not come", i+1)
			}
		}
		return nil
	})
}
