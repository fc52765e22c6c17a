//go:build unix

package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

// In the calls workload each call has a Key for its argument, and the skill for its Expect. A keyed call, which
// callers repeat on every replica, also has that for its idempotency key. A worker records each run, whose
// unique Value is the call's result, and may then die without answering.
func init() {
	define(Workload{Name: "calls", Run: runCalls, Check: checkCalls, Catches: []Catch{{plant.BlindRetry, "kill"}}})
}

const (
	// onceSkill is not idempotent, and againSkill is.
	onceSkill, againSkill = "calls.once", "calls.again"
	// A worker dies after one run in this many, and moves to another replica after one in half as many.
	runsToDie = 16
	// keyLife is for how long callers use one key.
	keyLife = 200 * time.Millisecond
)

type callArguments struct {
	Key string `json:"key"`
}

type worker struct {
	*actor
	nodeID, session string
	// A process is a client id, and the answers that it remembers.
	clientID string
	answers  map[string]string
}

func runCalls(ctx context.Context, env *Env) func(context.Context) error {
	clients := crowd{env: env}
	for i := range 3 {
		w, heart := &worker{actor: env.newActor(i)}, env.newActor(i)
		if !w.provide(ctx) {
			clients.Wait()
			return func(context.Context) error { return errors.New("no worker could report its skills") }
		}
		clients.Go(func() {
			for heart.sleep(ctx, env.NodeTTL/6) {
				if _, ok := do(heart, history.Op{Kind: "beat"}, protocol.RouteHeartbeat, protocol.HeartbeatRequest{}, client.Bearer(w.session)); !ok {
					heart.hop()
				}
			}
		})
		clients.Go(func() {
			for w.restart(); w.sleep(ctx, pace); {
				w.serve(ctx)
			}
		})
	}
	clients.add(ctx, 3, 5*pace, func(a *actor) func() { return a.callOnce })
	clients.Wait()
	return nil
}

func (w *worker) provide(ctx context.Context) (ok bool) {
	w.nodeID, w.session = w.enrol(ctx)
	report := protocol.SkillsReport{NodeID: w.nodeID, Skills: []protocol.Declaration{{SkillID: onceSkill}, {SkillID: againSkill, Idempotent: new(true)}}}
	for ; !ok && w.sleep(ctx, pace); w.hop() {
		_, ok = do(w.actor, history.Op{Kind: "report"}, protocol.RouteReportSkills, report, client.Bearer(w.session))
	}
	return ok
}

func (w *worker) restart() { w.clientID, w.answers = w.unique(), map[string]string{} }

// serve takes calls from any replica, until it falls idle, moves or dies.
func (w *worker) serve(ctx context.Context) {
	w.hop()
	topics := protocol.NodeTopics(w.nodeID)
	conn := w.connect(w.clientID, w.session, topics.Calls)
	defer conn.hangUp()
	for conn != nil && ctx.Err() == nil {
		conn.allow(impatient)
		message, err := next[*packets.Publish](conn)
		if errors.Is(err, errOtherPacket) {
			continue
		}
		var in protocol.Invocation
		var arguments callArguments
		if err != nil || protocol.Unmarshal(message.Payload, &in) != nil || protocol.Unmarshal(in.Arguments, &arguments) != nil {
			return
		}
		conn.send(&packets.Puback{PacketID: message.PacketID})
		attempt := fmt.Sprintf(`"callId":%q,"attempt":%d`, in.CallID, in.Attempt)
		if w.answers[attempt] == "" {
			op := w.reading("run", nil)
			op.Key, op.Expect, op.Value = arguments.Key, in.SkillID, w.unique()
			w.record(op)
			w.answers[attempt] = fmt.Sprintf(`{%s,"result":%q}`, attempt, op.Value)
		}
		switch w.IntN(runsToDie) {
		case 0:
			w.restart()
			return
		case 1, 2:
			return
		}
		conn.publish(topics.Results, w.answers[attempt])
	}
}

func (a *actor) callOnce() {
	op := history.Op{Kind: "call", Key: a.unique(), Expect: []string{onceSkill, againSkill}[a.IntN(2)]}
	req := protocol.CallRequest{ResolveRequest: protocol.ResolveRequest{SkillID: op.Expect}, TimeoutMs: (patient - time.Second).Milliseconds()}
	if a.IntN(2) == 0 {
		op.Kind, op.Key = "keyed call", fmt.Sprint(op.Expect, "-", max(0, int(a.Recorder.Now()/keyLife)-a.IntN(2)*a.IntN(30)))
		req.IdempotencyKey = op.Key
	}
	req.Arguments = protocol.JSON(fmt.Sprintf(`{"key":%q}`, op.Key))
	if record := call(a, &op, protocol.RouteCall, req); op.Outcome == history.OK && protocol.Unmarshal(record.Result, &op.Value) != nil {
		op.Value = string(record.Result) // which no run has made
	}
	a.record(op)
}

// ended is how a call that was made came out. It is empty for one that was refused, or whose outcome is unknown.
func ended(op history.Op) string {
	if op.Reason == protocol.ProviderLost || op.Reason == protocol.DeadlineExceeded {
		return string(op.Reason)
	}
	return op.Value
}

func checkCalls(h history.History) (v history.Verdict) {
	runs, keyOfRun, outcomes := map[string]int{}, map[string]string{}, map[string]string{}
	lost, repeats, moved := 0, 0, 0
	for _, op := range h.Ops {
		if op.Kind != "run" {
			continue
		}
		keyOfRun[op.Value] = op.Key
		if runs[op.Key]++; runs[op.Key] > 1 && op.Expect == onceSkill {
			v.Violate("%s, which is not idempotent, ran again at %s", op.Key, op.End)
		} else if runs[op.Key] > 1 {
			moved++
		}
	}
	for _, op := range h.Ops {
		switch outcome, first := ended(op), outcomes[op.Key]; {
		case op.Kind != "call" && op.Kind != "keyed call":
		case op.Outcome == history.OK && keyOfRun[op.Value] != op.Key:
			v.Violate("%s has the result %q, which none of its runs made", op.Key, op.Value)
		case op.Reason == protocol.IdempotencyMismatch || op.Reason == protocol.ProviderFailed || op.Reason == protocol.NoProvider && first != "" && op.Start > endOfFirst(h, op.Key):
			v.Violate("%s failed with %s at %s, for no cause", op.Key, op.Reason, op.End)
		case outcome == "":
			if op.Kind == "call" && op.Outcome == history.Failed && runs[op.Key] > 0 {
				v.Violate("%s ran, though %s refused it (%s)", op.Key, op.Replica, op.Reason)
			}
		case first == "":
			if outcomes[op.Key] = outcome; op.Reason == protocol.ProviderLost {
				lost++
			}
		case first != outcome:
			v.Violate("the key %s has two outcomes: %s, and at %s %s", op.Key, first, op.End, outcome)
		default:
			repeats++
		}
	}
	v.Summary = fmt.Sprintf("%d calls ended and %d repeats agreed; %d were lost with their workers, and %d moved", len(outcomes), repeats, lost, moved)
	v.Need("calls", h.Count(history.OK, "call"), fewSuccesses)
	v.Need("repeats", repeats, 1)
	v.Need("calls whose worker died", lost+moved, 1)
	return v
}

// endOfFirst is when a key was first seen to have an outcome.
func endOfFirst(h history.History, key string) time.Duration {
	for _, op := range h.Ops {
		if op.Key == key && op.Kind != "run" && ended(op) != "" {
			return op.End
		}
	}
	return 0
}
