package gateway_test

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"go.uber.org/goleak"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode"))
}

// patience only keeps a test that has failed from hanging.
const patience = time.Minute

// center is a real cluster, whose nodes stay live without heartbeats.
type center struct {
	*replicatest.Cluster
	t       testing.TB
	clients []*client.Client
}

func start(t testing.TB, replicas int, tune ...func(*replica.Config)) *center {
	t.Helper()
	c := &center{t: t, Cluster: replicatest.Start(t, replicas, append(tune, func(cfg *replica.Config) { cfg.NodeTTL = time.Hour })...)}
	for _, url := range c.URLs() {
		cl, err := client.New(client.Config{Addrs: []string{url}, AppToken: c.Credentials.AppToken, AdminToken: c.Credentials.AdminToken})
		if err != nil {
			t.Fatal(err)
		}
		c.clients = append(c.clients, cl)
	}
	return c
}

func try[Req, Reply any](c *center, at int, route protocol.Route[Req, Reply], req Req, opts ...client.Option) (Reply, error) {
	return client.Do(c.t.Context(), c.clients[at], route, req, append(opts, client.Once())...)
}

func do[Req, Reply any](c *center, at int, route protocol.Route[Req, Reply], req Req, opts ...client.Option) Reply {
	c.t.Helper()
	reply, err := try(c, at, route, req, opts...)
	if err != nil {
		c.t.Fatalf("%s: %v", route, err)
	}
	return reply
}

// parse reads JSON that is written with single quotes.
func parse[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := protocol.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &value); err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return value
}

// begin makes an async call at the first replica.
func (c *center) begin(request string, opts ...client.Option) (callID string) {
	c.t.Helper()
	req := parse[protocol.CallRequest](c.t, request)
	req.Async = true
	return do(c, 0, protocol.RouteCall, req, opts...).CallID
}

func (c *center) refusal(request string, want protocol.Reason, opts ...client.Option) protocol.Error {
	c.t.Helper()
	_, err := try(c, 0, protocol.RouteCall, parse[protocol.CallRequest](c.t, request), opts...)
	refusal, is := errors.AsType[*protocol.Error](err)
	if !is || refusal.Reason != want {
		c.t.Fatalf("%.200s gave %v (%s), want %s", request, err, protocol.ReasonOf(err), want)
	}
	return *refusal
}

// ends waits at the last replica for a call's result or reason, and the number of its attempts.
func (c *center) ends(callID, want string) protocol.CallRecord {
	c.t.Helper()
	record := do(c, len(c.clients)-1, protocol.RouteGetCall, protocol.GetCallRequest{CallID: callID, WaitMs: patience.Milliseconds()})
	got := fmt.Sprint(cmp.Or(string(record.Result), string(cmp.Or(record.Error, &protocol.Error{}).Reason)), " after ", record.Attempts)
	equal(c.t, "the outcome", got, want)
	return record
}

func equal[T any](t testing.TB, what string, got T, want string) {
	t.Helper()
	if text := strings.ReplaceAll(fmt.Sprint(got), `"`, "'"); text != want {
		t.Errorf("%s:\n got %s\nwant %s", what, text, want)
	}
}

type node struct {
	*center
	id, session string
}

func (c *center) node(sysID, skills string) node {
	c.t.Helper()
	ref := do(c, 0, protocol.RouteRegister, protocol.RegisterRequest{SysID: sysID, Port: new(1)}).AccountRef
	account := do(c, 0, protocol.RouteActivate, protocol.ActivateRequest{AccountRef: ref, ActivationCode: c.Credentials.ActivationCode}).AgentAccount
	n := node{c, account.AccountID, do(c, 0, protocol.RouteLogin, account).SessionToken}
	do(c, 0, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: n.id, Skills: parse[[]protocol.Declaration](c.t, "["+skills+"]")}, client.Bearer(n.session))
	return n
}

// worker is a bare MQTT client, which does only what a test tells it.
type worker struct {
	node
	conn  net.Conn
	early []*packets.Publish
}

func (n node) connect(at int, clientID string, limits packets.Properties) *worker {
	n.t.Helper()
	conn, err := net.Dial("tcp", n.Replicas[at].MQTTAddr())
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { _ = conn.Close() })
	w := &worker{node: n, conn: conn}
	w.request(&packets.Connect{ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: clientID, PasswordFlag: true, Password: []byte(n.session), Properties: &limits})
	w.request(&packets.Subscribe{PacketID: 1, Subscriptions: []packets.SubOptions{{Topic: protocol.NodeTopics(n.id).Calls, QoS: 1}}})
	return w
}

func (n node) work(at int) *worker { return n.connect(at, "process", packets.Properties{}) }

func (w *worker) read() (packets.Packet, error) {
	_ = w.conn.SetDeadline(time.Now().Add(patience)) // the read reports a failure
	p, err := packets.ReadPacket(w.conn)
	if err != nil {
		return nil, err
	}
	return p.Content, nil
}

// request waits for the packet's acknowledgement, and keeps the calls that come first.
func (w *worker) request(p packets.Packet) {
	w.t.Helper()
	for _, _ = p.WriteTo(w.conn); ; {
		switch read, err := w.read(); reply := read.(type) {
		case *packets.Publish:
			w.early = append(w.early, reply)
		case nil, *packets.Disconnect:
			w.t.Fatalf("%s got %v, %v", w.id, read, err)
		default:
			return
		}
	}
}

func (w *worker) take() protocol.Invocation {
	w.t.Helper()
	if len(w.early) == 0 {
		read, err := w.read()
		message, is := read.(*packets.Publish)
		if !is {
			w.t.Fatalf("%s got %v, %v", w.id, read, err)
		}
		w.early = append(w.early, message)
	}
	message := w.early[0]
	w.early = w.early[1:]
	_, _ = (&packets.Puback{PacketID: message.PacketID}).WriteTo(w.conn)
	return parse[protocol.Invocation](w.t, string(message.Payload))
}

// answer returns once the answer has been committed or ignored.
func (w *worker) answer(in protocol.Invocation, fields string) {
	w.t.Helper()
	w.request(w.answerOf(in, fields))
}

func (w *worker) answerOf(in protocol.Invocation, fields string) *packets.Publish {
	payload := strings.ReplaceAll(fmt.Sprintf(`{'callId':'%s','attempt':%d,%s}`, in.CallID, in.Attempt, fields), "'", `"`)
	return &packets.Publish{PacketID: 1, QoS: 1, Topic: protocol.NodeTopics(w.id).Results, Payload: []byte(payload)}
}

// echo answers each call with its arguments, until the connection ends.
func (w *worker) echo(each func()) {
	go func() {
		for read, err := w.read(); err == nil; read, err = w.read() {
			var in protocol.Invocation
			if message, is := read.(*packets.Publish); is && protocol.Unmarshal(message.Payload, &in) == nil {
				each()
				_, _ = (&packets.Puback{PacketID: message.PacketID}).WriteTo(w.conn)
				_, _ = w.answerOf(in, `'result':`+string(in.Arguments)).WriteTo(w.conn)
			}
		}
	}()
}
