package gateway_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

func TestConcurrentRepeatsOfOneKeyRunOnce(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	var runs atomic.Int32
	w := c.node("n", pay)
	w.work(1).echo(func() { runs.Add(1) })
	const keyed = `{'skillId':'pay','idempotencyKey':'k','arguments':%s}`
	req := parse[protocol.CallRequest](t, fmt.Sprintf(keyed, `{'a':1,'b':10}`))
	outcomes := make([]string, 100)
	var all sync.WaitGroup
	for i := range outcomes {
		all.Go(func() {
			record, err := try(c, i%3, protocol.RouteCall, req)
			outcomes[i] = fmt.Sprint(record.CallID, " ", record.Result, " ", err)
		})
	}
	all.Wait()
	id := c.begin(fmt.Sprintf(keyed, `{'b':1e1, 'a':1}`))
	equal(t, "the outcomes", slices.Compact(outcomes), "["+id+" {'a':1,'b':10} <nil>]")
	equal(t, "the runs", runs.Load(), "1")
	c.refusal(fmt.Sprintf(keyed, `{'a':2}`), protocol.IdempotencyMismatch)
	if c.begin(fmt.Sprintf(keyed, `{'a':2}`), client.Bearer(w.session)) == id {
		t.Error("two callers share a key")
	}
}

func TestCallOutlivesItsReplicaAndItsKeyOutlivesARestart(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	const keyed = `{'skillId':'pay','idempotencyKey':'k'}`
	n := c.node("n", pay)
	w := n.work(0)
	id := c.begin(keyed)
	w.take()
	c.Stop(0)
	w = n.work(1)
	w.answer(w.take(), fmt.Sprintf(busy, ""))
	w.answer(w.take(), `'result':1`)
	c.ends(id, "1 after 2")

	do(c, 1, protocol.RouteEvictNode, protocol.NodeRequest{NodeID: n.id})
	c.Restart(0)
	equal(t, "the call of a repeat, with no provider left", c.begin(keyed), id)
}

func TestKeyIsForgottenAfterTheWindow(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.IdempotencyWindow = time.Millisecond })
	c.node("n", pay).work(0).echo(func() {})
	const keyed = `{'skillId':'pay','idempotencyKey':'k'}`
	deadline := time.Now().Add(patience)
	for first := c.begin(keyed); c.begin(keyed) == first; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the key is still kept")
		}
	}
}

// The worker echoes at once, so a call's time is what the gateway adds. It is on another replica than the callers.
func BenchmarkCall(b *testing.B) {
	for _, callers := range []int{1, 64} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			c := start(b, 3)
			c.node("n", `{'skillId':'s','inputSchema':{'properties':{'text':{'type':'string'}}},'outputSchema':{'required':['text']}}`).work(1).echo(func() {})
			req := parse[protocol.CallRequest](b, `{'skillId':'s','arguments':{'text':'hello'}}`)
			times := make([]time.Duration, b.N)
			var next atomic.Int64
			var all sync.WaitGroup
			b.ResetTimer()
			for range callers {
				all.Go(func() {
					for i := int(next.Add(1)) - 1; i < b.N; i = int(next.Add(1)) - 1 {
						began := time.Now()
						if _, err := try(c, 2, protocol.RouteCall, req); err != nil {
							b.Error(err)
						}
						times[i] = time.Since(began)
					}
				})
			}
			all.Wait()
			b.StopTimer()
			slices.Sort(times)
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
			b.ReportMetric(times[b.N/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[b.N*99/100].Seconds()*1000, "p99-ms")
			stats := do(c, 2, protocol.RouteStats, protocol.Empty{})
			if stats.Calls.Pending > 0 || stats.Calls.Ended > 100_000 || stats.Calls.OutcomeBytes > protocol.MaxOutcomeBytes {
				b.Errorf("the calls are over their budgets: %+v", stats.Calls)
			}
			b.ReportMetric(float64(stats.StateBytes+stats.Calls.OutcomeBytes)/(1<<20), "state-MiB")
		})
	}
}
