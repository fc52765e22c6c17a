package client_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// serve starts a node that provides pay, which is not idempotent. The node and its worker share a context.
func (c *center) serve(port int, cfg client.WorkerConfig) (w *client.Worker, stop func()) {
	c.t.Helper()
	life, end := context.WithCancel(c.t.Context())
	nodeCfg := c.config("pay")
	nodeCfg.Port = &port
	node, err := client.StartNode(life, connect(c.t, client.Config{}, c.URLs()...), nodeCfg)
	must(c.t, err)
	w, err = node.Serve(life, cfg)
	must(c.t, err)
	stop = func() {
		end()
		if err := errors.Join(w.Wait(), node.Wait()); err != nil {
			c.t.Error(err)
		}
	}
	c.t.Cleanup(stop)
	return w, stop
}

func pay(arguments string) (req protocol.CallRequest) {
	req.SkillID, req.Arguments = "pay", protocol.JSON(arguments)
	return req
}

func errorIn(t *testing.T, err error) *protocol.Error {
	t.Helper()
	e, ok := errors.AsType[*protocol.Error](err)
	if !ok {
		t.Fatalf("%v is not a coded error", err)
	}
	return e
}

// till echoes its arguments, and counts how often it has had each. With a gate, it waits for that first.
type till struct {
	gate       chan struct{}
	runs, dups atomic.Int64
	had        sync.Map
}

func (t *till) handle(ctx context.Context, call *protocol.Invocation) (client.Reply, error) {
	if _, again := t.had.LoadOrStore(string(call.Arguments), nil); again {
		t.dups.Add(1)
	}
	if t.runs.Add(1); t.gate != nil {
		select {
		case <-t.gate:
		case <-ctx.Done():
		}
	}
	return client.Reply{Result: call.Arguments}, nil
}

func (t *till) await(test *testing.T, runs int64) {
	test.Helper()
	replicatest.Eventually(test, fmt.Sprint(runs, " runs"), func() bool { return t.runs.Load() >= runs })
}

func TestWhatAFuncReturnsReachesTheCaller(t *testing.T) {
	c := startCenter(t, 1)
	var runs atomic.Int64
	content := protocol.JSON(`[{"type":"text","text":"no"}]`)
	c.serve(1, client.WorkerConfig{Handle: func(ctx context.Context, call *protocol.Invocation) (client.Reply, error) {
		runs.Add(1)
		var in struct{ Do string }
		_ = protocol.Unmarshal(call.Arguments, &in)
		switch in.Do {
		case "panic":
			panic("secret")
		case "plain":
			return client.Reply{}, errors.New("bad \xff byte")
		case "huge":
			return client.Reply{Result: protocol.JSON(strconv.Quote(strings.Repeat("a", protocol.MaxPayloadBytes)))}, nil
		case "broken":
			return client.Reply{Result: protocol.JSON(`{`)}, nil
		case "typed":
			return client.Typed(func(context.Context, struct{ Do int }) (int, error) { return 0, nil })(ctx, call)
		case "unknown":
			return client.Funcs{}.Handle(ctx, call)
		}
		own := protocol.Errorf(protocol.Reason(in.Do), "the skill's own")
		return client.Reply{Content: content}, fmt.Errorf("wrapped: %w", own)
	}})
	for do, want := range map[string]string{
		"panic": "SRV006 the skill panicked", "plain": "SRV006 bad \uFFFD byte", "huge": "SRV006 the answer has", "broken": "SRV006 the answer is not JSON",
		"typed": "CLI011 the worker cannot read", "unknown": "SRV006 the worker has no function",
		"OUTCOME_UNKNOWN": "SRV003 the skill's own", "NOT_READY": "SRV004 the skill's own", "RATE_LIMITED": "RAT001 the skill's own",
	} {
		for _, keyed := range []bool{true, false} {
			caller := connect(t, client.Config{AppToken: c.Credentials.AppToken}, c.URLs()...)
			if runs.Store(0); !keyed {
				caller.MakeNoKeys()
			}
			_, err := caller.Call(t.Context(), pay(`{"Do":"`+do+`"}`))
			e := errorIn(t, err)
			if !strings.HasPrefix(e.Code+" "+e.Message, want) || e.Details.Source != protocol.SourceSkill || runs.Load() != 1 ||
				strings.HasSuffix(want, "own") != (string(e.Details.Content) == string(content)) {
				t.Errorf("%s, keyed %v: %d runs gave %+v", do, keyed, runs.Load(), e)
			}
		}
	}
}

func TestAWorkerThatStopsFailsNoCall(t *testing.T) {
	c := startCenter(t, 3, lasting)
	var till till
	cfg := client.WorkerConfig{Handle: till.handle, Concurrency: 2}
	stays, _ := c.serve(1, cfg)
	var callers sync.WaitGroup
	var over atomic.Bool
	var made atomic.Int64
	for range 16 {
		callers.Go(func() {
			for !over.Load() {
				req := pay(fmt.Sprintf(`{"n":%d}`, made.Add(1)))
				if record, err := c.admin.Call(t.Context(), req); err != nil || record.Attempts != 1 || string(record.Result) != string(req.Arguments) {
					t.Errorf("%s gave %+v, %v", req.Arguments, record, err)
				}
			}
		})
	}
	for range 3 {
		_, stop := c.serve(9001, cfg)
		till.await(t, till.runs.Load()+100)
		if stop(); c.node().Draining {
			t.Error("the worker left its node draining")
		}
	}
	over.Store(true)
	if callers.Wait(); till.runs.Load() != made.Load() {
		t.Errorf("%d calls ran %d times", made.Load(), till.runs.Load())
	}
	replicatest.Eventually(t, "the worker to forget what it has answered", func() bool { return stays.Remembered() == 0 })

	_, stop := c.serve(9001, cfg)
	_, err := c.admin.EditNode(t.Context(), protocol.UpdateNodeRequest{NodeID: "ocr-9001", Draining: new(true)})
	must(t, err)
	if stop(); !c.node().Draining {
		t.Error("the worker undid an operator's drain")
	}
}

func TestAFuncThatHangsHoldsOnlyItsSlot(t *testing.T) {
	c := startCenter(t, 1, lasting)
	var runs atomic.Int64
	hang := make(chan struct{})
	w, _ := c.serve(1, client.WorkerConfig{Concurrency: 1, Handle: func(context.Context, *protocol.Invocation) (client.Reply, error) {
		runs.Add(1)
		<-hang
		return client.Reply{}, nil
	}})
	req := pay(`{}`)
	req.TimeoutMs = 500
	if _, err := c.admin.Call(t.Context(), req); protocol.ReasonOf(err) != protocol.DeadlineExceeded {
		t.Errorf("a call that hangs gave %v", err)
	}
	replicatest.Eventually(t, "a refusal as busy", func() bool {
		_, err := c.admin.Call(t.Context(), req)
		return protocol.ReasonOf(err) == protocol.RateLimited
	})
	replicatest.Eventually(t, "no call in hand", func() bool { return w.Held() == 0 })
	if close(hang); runs.Load() != 1 {
		t.Errorf("one slot had %d runs", runs.Load())
	}
	_, err := c.admin.Call(t.Context(), pay(`{}`))
	must(t, err)
}

func TestAFullQueueAnswersBusyAndTheCallRunsLater(t *testing.T) {
	c := startCenter(t, 1, lasting)
	till := till{gate: make(chan struct{})}
	w, _ := c.serve(1, client.WorkerConfig{Concurrency: 1, Handle: till.handle})
	const calls = 1100
	var last protocol.BatchResult
	for n := 0; n < calls; {
		var batch protocol.BatchRequest
		for range protocol.MaxBatchCalls {
			n++
			req := pay(fmt.Sprintf(`{"n":%d}`, n))
			req.Async, req.TimeoutMs = true, 120_000
			batch.Calls = append(batch.Calls, req)
		}
		var err error
		last, err = c.admin.Batch(t.Context(), batch)
		must(t, err)
	}
	replicatest.Eventually(t, "a second attempt", func() bool {
		for _, s := range last.Succeeded {
			if record, _ := c.admin.GetCall(t.Context(), s.CallID, 0); record.Attempts > 1 {
				return true
			}
		}
		return false
	})
	close(till.gate)
	till.await(t, calls)
	replicatest.Eventually(t, "no call in hand", func() bool { return w.Held() == 0 })
	if till.dups.Load() > 0 {
		t.Errorf("%d calls ran twice", till.dups.Load())
	}
}
