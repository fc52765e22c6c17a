package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestCallsRunOnceThoughEachReplicaStopsUnderThem(t *testing.T) {
	c := startCenter(t, 3, lasting)
	till := till{gate: make(chan struct{})}
	c.serve(1, client.WorkerConfig{Handle: till.handle})
	keyed := connect(t, client.Config{AppToken: c.Credentials.AppToken}, c.URLs()...)
	unkeyed := connect(t, client.Config{AppToken: c.Credentials.AppToken}, c.URLs()...)
	unkeyed.MakeNoKeys()
	var callers sync.WaitGroup
	for i, caller := range []*client.Client{keyed, unkeyed} {
		long := func(n int) protocol.CallRequest {
			req := pay(fmt.Sprintf(`{"caller":%d,"n":%d}`, i, n))
			req.TimeoutMs = 120_000
			return req
		}
		callers.Go(func() {
			if record, err := caller.Call(t.Context(), long(0)); err != nil || string(record.Result) != string(long(0).Arguments) {
				t.Errorf("caller %d got %+v, %v", i, record, err)
			}
		})
		callers.Go(func() {
			out, err := caller.Batch(t.Context(), protocol.BatchRequest{Calls: []protocol.CallRequest{long(1), pay(`[]`), long(2)}})
			if err != nil || len(out.Succeeded) != 2 || out.Succeeded[1].Index != 2 || string(out.Succeeded[1].Result) != string(long(2).Arguments) ||
				out.Failed[0].Index != 1 {
				t.Errorf("the batch of caller %d got %+v, %v", i, out, err)
			}
		})
	}
	till.await(t, 6)
	for i := range c.Replicas {
		c.Restart(i)
	}
	close(till.gate)
	if callers.Wait(); till.runs.Load() != 6 {
		t.Errorf("6 calls ran %d times", till.runs.Load())
	}
}

func TestALostReplyIsPickedUpByKeyAndOtherwiseNotSentAgain(t *testing.T) {
	c := startCenter(t, 1, lasting)
	var till till
	c.serve(1, client.WorkerConfig{Handle: till.handle})
	var lose atomic.Bool
	w := &wire{after: func(_ string, body []byte) ([]byte, error) {
		if lose.Swap(false) {
			return nil, io.ErrUnexpectedEOF
		}
		return body, nil
	}}
	caller := connect(t, client.Config{AppToken: c.Credentials.AppToken, HTTPClient: &http.Client{Transport: w}}, c.URLs()...)
	lose.Store(true)
	if record, err := caller.Call(t.Context(), pay(`{"n":1}`)); err != nil || string(record.Result) != `{"n":1}` {
		t.Errorf("with a key: %+v, %v", record, err)
	}
	caller.MakeNoKeys()
	lose.Store(true)
	if _, err := caller.Call(t.Context(), pay(`{"n":2}`)); protocol.ReasonOf(err) != protocol.OutcomeUnknown || errorIn(t, err).Retry.Retryable {
		t.Errorf("without a key: %v", err)
	}
	_, err := caller.Call(t.Context(), pay(`{"n":3}`))
	must(t, err)
	if till.await(t, 3); till.dups.Load() > 0 {
		t.Errorf("%d calls ran twice", till.dups.Load())
	}
}

func TestACallThatMayHaveBeenMadeIsNeverReportedAsRefused(t *testing.T) {
	t.Parallel()
	c := connect(t, oneRound, script(t, drops, refuses(protocol.NoProvider)).url)
	if _, err := c.Call(t.Context(), pay(`{}`)); protocol.ReasonOf(err) != protocol.OutcomeUnknown {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	pending := answers(protocol.CallRecord{CallID: "call-1", State: protocol.CallPending}, 1)
	c = connect(t, oneRound, script(t, pending, func(w http.ResponseWriter, r *http.Request) { cancel(); hangs(w, r) }).url)
	if _, err := c.Call(ctx, pay(`{}`)); errorIn(t, err).Details.CallID != "call-1" || !errors.Is(err, context.Canceled) || errors.Is(err, client.ErrUnreachable) {
		t.Errorf("a caller that stopped waiting got %v", err)
	}
}

func TestACallOutlastsAReplicasSilenceAndTheKeyQuota(t *testing.T) {
	t.Parallel()
	pending := answers(protocol.CallRecord{CallID: "call-1", State: protocol.CallPending}, 1)
	done := answers(protocol.CallRecord{CallID: "call-1", State: protocol.CallSucceeded}, 2)
	full := refusesWith(protocol.Errorf(protocol.QuotaExceeded, "full").WithDetails(protocol.Details{Limit: protocol.MaxCallerKeys}))
	for name, first := range map[string]http.HandlerFunc{"silence": hangs, "quota": full} {
		record, err := connect(t, oneRound, script(t, first, pending, pending, done).url).Call(t.Context(), pay(`{}`))
		if err != nil || record.State != protocol.CallSucceeded {
			t.Errorf("after %s: %+v, %v", name, record, err)
		}
	}
}
