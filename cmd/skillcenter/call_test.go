package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skillcenter/skillcenter/client/trial"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

const paySkill = `skillId: pay
version: 1.0.0
inputSchema: {required: [cents], properties: {cents: {type: integer, minimum: 1, maximum: 100, examples: [5]}}}
examples:
  - {name: Right, arguments: {cents: 5}, expect: {paid: 5.0}}
  - {name: Wrong, arguments: {cents: 6}, expect: {paid: 7}}
`

// forwarding starts a sidecar for a service that refuses 1 cent, and crashes on 100.
func forwarding(t *testing.T) (sh shell, sidecar *process, runs *atomic.Int64) {
	t.Parallel()
	runs = new(atomic.Int64)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			Arguments map[string]int `json:"arguments"`
		}
		body, _ := io.ReadAll(r.Body)
		_ = protocol.Unmarshal(body, &call)
		switch run, cents := runs.Add(1), call.Arguments["cents"]; cents {
		case 1:
			http.Error(w, `{"error":{"code":"CLI005","reason":"UNAUTHENTICATED","message":"no \u001b card","hint":"get one"}}`, http.StatusUnauthorized)
		case 100:
			http.Error(w, "crash", http.StatusInternalServerError)
		default:
			fmt.Fprintf(w, `{"paid":%d,"run":%d}`, cents, run)
		}
	}))
	t.Cleanup(service.Close)
	// The broker that it names is not one, so only --mqtt can work.
	c := replicatest.Start(t, 1, func(cfg *replica.Config) { cfg.MQTTURL = "mqtt://" + service.Listener.Addr().String() })
	sh = newShell(t).at(c)
	sh.write("pay.yaml", paySkill)
	sidecar = sh.start("node", "--sys-id", "pay", "--port", "1", "--skills", "pay.yaml", "--forward", service.URL, "--mqtt", c.Replicas[0].MQTTAddr())
	sidecar.prints("is live")
	return sh, sidecar, runs
}

// typing gives the commands a line on stdin.
func (s shell) typing(line string) shell {
	s.launcher = []string{"/bin/sh", "-c", `echo "$0" | "$@"`, line}
	return s
}

func TestCallReachesAServiceBehindASidecar(t *testing.T) {
	sh, sidecar, runs := forwarding(t)
	sh.start("call", "pay@^1", `{"cents":5}`, "--key", "k").exits(0, `"paid": 5`, `"run": 1`)
	if record := decoded[protocol.CallRecord](sh.typing(`{"cents":5}`).start("call", "pay@^1", "-", "--key", "k", "--json")); record.NodeID != "pay-1" {
		t.Errorf("the repeat gave %+v", record)
	}
	sh.start("call", "pay", `{"cents":1}`).exits(1, `no \x1b card`, "hint: get one")
	sh.start("call", "pay").exits(1, "cents", "INVALID_ARGUMENTS")
	sh.start("call", "pay@2", `{"cents":5}`).exits(1, "NO_PROVIDER")
	sh.start("call", "pay", `{"cents":`).exits(2, "not JSON")
	sh.start("call", "pay", `[]`).exits(2, "JSON object")
	sh.start("call", "pay", "--timeout", "1us").exits(2, "--timeout")
	sh.start("node", "--sys-id", "a", "--port", "1", "--forward", "nowhere").exits(2, "--forward")
	if runs.Load() != 2 {
		t.Errorf("the service had %d calls", runs.Load())
	}
	sidecar.terminate()
	if out := sh.start("nodes").exits(0, "OFFLINE").stdout.String(); strings.Contains(out, "draining") {
		t.Errorf("the sidecar left:\n%s", out)
	}
}

func TestTestAsksFirstAndReportsEachCase(t *testing.T) {
	sh, _, runs := forwarding(t)
	sh.start("test", "pay").exits(1, "not idempotent", "--yes")
	if sh.typing("n").start("test", "pay", "--load", "5").exits(1, "nothing was called"); runs.Load() > 0 {
		t.Errorf("the service had %d calls", runs.Load())
	}
	out := sh.typing("y").start("test", "pay").exits(1, "2 of 9 cases failed").stdout.String()
	for _, want := range []string{
		"ok    saved     Right", "FAIL  saved     Wrong", `want {"paid":7}`, "ok    boundary  cents at minimum",
		"FAIL  boundary  cents at maximum", `with {"cents":100}`, "ok    invalid   cents above maximum",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is not in:\n%s", want, out)
		}
	}
	before := runs.Load()
	load := decoded[trial.Load](sh.start("test", "pay", "--yes", "--load", "50", "--json"))
	if runs.Load() != before+50 || load.Failed > 0 || load.PerSecond <= 0 || load.P50Ms <= 0 || load.P50Ms > load.MaxMs {
		t.Errorf("%d runs gave %+v", runs.Load()-before, load)
	}
}
