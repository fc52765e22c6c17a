package client_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// through gives a client that tries one broker first.
func (c *center) through(broker string) *client.Client {
	return connect(c.t, client.Config{Brokers: []string{broker}, AppToken: c.Credentials.AppToken, RetryFor: time.Minute}, c.URLs()...)
}

// nodeAt starts a node that tries the broker of one replica first.
func (c *center) nodeAt(ctx context.Context, replica, port int) *client.Node {
	c.t.Helper()
	cfg := c.config("scan")
	cfg.Port = &port
	n, err := client.StartNode(ctx, c.through(c.Replicas[replica].MQTTURL()), cfg)
	must(c.t, err)
	c.t.Cleanup(func() { must(c.t, n.Wait()) })
	return n
}

func (c *center) inbox(nodeID string) protocol.Inbox {
	for _, box := range collect(c.t, c.admin.Inboxes(c.t.Context(), protocol.Paging{}, client.Strong())) {
		if box.NodeID == nodeID {
			return box
		}
	}
	return protocol.Inbox{}
}

func (c *center) waitForDepth(nodeID string, depth int) {
	c.t.Helper()
	replicatest.Eventually(c.t, "a depth of "+strconv.Itoa(depth), func() bool { return c.inbox(nodeID).Depth == depth })
}

func text(s string) protocol.Message { return protocol.Message{Payload: []byte(s)} }

// tray is a handler that passes each message to the test.
type tray chan protocol.Message

func (tr tray) handle(ctx context.Context, m protocol.Message) error {
	select {
	case tr <- m:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (tr tray) next(t *testing.T) (m protocol.Message) {
	t.Helper()
	select {
	case m = <-tr:
	case <-time.After(time.Minute):
		t.Fatal("no message came")
	}
	return m
}

func (tr tray) expect(t *testing.T, payloads ...string) {
	t.Helper()
	for _, want := range payloads {
		if got := tr.next(t); string(got.Payload) != want {
			t.Fatalf("got %q on %s, want %q", got.Payload, got.Topic, want)
		}
	}
}

func receive(t *testing.T, n *client.Node) (tray, *client.Subscription) {
	t.Helper()
	tr := make(tray)
	s, err := n.Receive(t.Context(), tr.handle)
	must(t, err)
	t.Cleanup(func() { _ = s.Wait() })
	return tr, s
}

func TestAMessageWaitsForItsNodeAndCanBeAnswered(t *testing.T) {
	c, ctx := startCenter(t, 1, lasting), t.Context()
	asker, n := c.nodeAt(ctx, 0, 1), c.nodeAt(ctx, 0, 2)
	sent := protocol.Message{
		Payload: make([]byte, protocol.MaxPayloadBytes), ContentType: "text/plain", IsText: true, CorrelationData: []byte{0, 255},
		ResponseTopic: protocol.NodeTopics(asker.ID()).Inbox, UserProperties: []protocol.UserProperty{{Key: "k", Value: "1"}, {Key: "k", Value: "2"}},
		Life: 10 * time.Minute,
	}
	must(t, asker.Send(ctx, n.ID(), sent))
	c.waitForDepth(n.ID(), 1)

	inbox, s := receive(t, n)
	got := inbox.next(t)
	if got.Life <= 0 || got.Life > sent.Life {
		t.Errorf("it has %s to live", got.Life)
	}
	if sent.Topic, sent.Life = protocol.NodeTopics(n.ID()).Inbox, got.Life; !reflect.DeepEqual(got, sent) {
		got.Payload = nil
		t.Errorf("the message changed on its way: %+v", got)
	}
	c.waitForDepth(n.ID(), 0)
	must(t, s.Publish(ctx, protocol.Message{Topic: got.ResponseTopic, Payload: []byte("done")}))
	answers, _ := receive(t, asker)
	answers.expect(t, "done")
}

func TestAMessageThatItsHandlerFailsStaysFirstInLine(t *testing.T) {
	c, ctx := startCenter(t, 1, lasting), t.Context()
	n := c.nodeAt(ctx, 0, 1)
	for _, payload := range []string{"a", "b", "c"} {
		must(t, c.admin.Send(ctx, n.ID(), text(payload))) // it was given no broker, and asks
	}
	failure := errors.New("the disk is full")
	s, err := n.Receive(ctx, func(_ context.Context, m protocol.Message) error {
		return map[string]error{"b": failure}[string(m.Payload)]
	})
	must(t, err)
	if err := s.Wait(); !errors.Is(err, failure) {
		t.Fatalf("the subscription ended with %v", err)
	}
	if err := s.Publish(ctx, protocol.Message{Topic: protocol.NodeTopics(n.ID()).Inbox}); !errors.Is(err, client.ErrUnreachable) {
		t.Errorf("publishing after the end gave %v", err)
	}
	c.waitForDepth(n.ID(), 2)
	inbox, _ := receive(t, n)
	inbox.expect(t, "b", "c")
}

func TestATakeoverEndsTheOlderSubscription(t *testing.T) {
	c, ctx := startCenter(t, 1, lasting), t.Context()
	life, stop := context.WithCancel(ctx)
	defer stop()
	n := c.nodeAt(life, 0, 1)
	_, older := receive(t, n)
	inbox, newer := receive(t, n)
	if err := older.Wait(); !errors.Is(err, client.ErrTakenOver) {
		t.Fatalf("the older ended with %v", err)
	}
	must(t, c.admin.Send(ctx, n.ID(), text("a")))
	inbox.expect(t, "a")

	stop()
	for _, err := range []error{newer.Wait(), n.Send(ctx, n.ID(), text("b"))} {
		if !errors.Is(err, client.ErrNodeStopped) {
			t.Errorf("after the node's end: %v", err)
		}
	}
}

func TestARefusedMessageHasAReason(t *testing.T) {
	c, ctx := startCenter(t, 1, lasting), t.Context()
	n := c.nodeAt(ctx, 0, 1)
	stranger := connect(t, client.Config{Brokers: []string{c.Replicas[0].MQTTAddr()}, AppToken: "not a token"}, c.URLs()...)
	_, deaf := n.Listen(ctx, make(tray).handle, "others")
	for i, tc := range []struct {
		err  error
		want protocol.Reason
	}{
		{c.admin.Send(ctx, "absent-1", text("a")), protocol.NotFound},
		{c.admin.Send(ctx, "a/#", text("a")), protocol.InvalidField},
		{c.admin.Multicast(ctx, "+", text("a")), protocol.InvalidField},
		{c.admin.Send(ctx, n.ID(), protocol.Message{ContentType: "\x00"}), protocol.InvalidField},
		{c.admin.Send(ctx, n.ID(), protocol.Message{Payload: make([]byte, protocol.MaxPayloadBytes+1)}), protocol.TooLarge},
		{stranger.Send(ctx, n.ID(), text("a")), protocol.Unauthenticated},
		{n.Multicast(ctx, "others", text("a")), protocol.Forbidden},
		{deaf, protocol.Forbidden},
	} {
		if e, ok := errors.AsType[*protocol.Error](tc.err); !ok || e.Reason != tc.want {
			t.Errorf("case %d: got %v, want %s", i, tc.err, tc.want)
		}
	}
	if box := c.inbox(n.ID()); box.Depth != 0 {
		t.Errorf("the refusals left %+v", box)
	}
}

func TestTheMessagesOfAnEvictedNodeAreDeadLetters(t *testing.T) {
	c, ctx := startCenter(t, 1, lasting), t.Context()
	n := c.nodeAt(ctx, 0, 1)
	must(t, c.admin.Send(ctx, n.ID(), text("a")))
	_, err := c.admin.EvictNode(ctx, n.ID())
	must(t, err)
	dead := collect(t, c.admin.DeadLetters(ctx, protocol.Paging{}, client.Strong()))
	if len(dead) != 1 || dead[0].NodeID != n.ID() || dead[0].Reason != protocol.FateNodeDeleted {
		t.Errorf("got %+v", dead)
	}
}

func TestARevokedSessionIsReplacedButARevokedTokenIsFinal(t *testing.T) {
	c, ctx := startCenter(t, 1), t.Context()
	n := c.nodeAt(ctx, 0, 1)
	inbox, _ := receive(t, n)
	_, err := c.admin.RevokeSession(ctx, collect(t, c.admin.Sessions(ctx, protocol.ListSessionsRequest{}))[0].SessionID)
	must(t, err)
	must(t, n.Send(ctx, n.ID(), text("a")))
	inbox.expect(t, "a")

	minted, err := c.admin.CreateToken(ctx, protocol.TokenRequest{Name: "listener", Role: protocol.RoleApp})
	must(t, err)
	s, err := connect(t, client.Config{AppToken: minted.Token}, c.URLs()...).Listen(ctx, inbox.handle)
	must(t, err)
	_, err = c.admin.RevokeToken(ctx, protocol.RevokeTokenRequest{TokenID: minted.TokenID})
	must(t, err)
	if err := s.Wait(); protocol.ReasonOf(err) != protocol.Unauthenticated {
		t.Errorf("the subscription ended with %v", err)
	}
}

func TestAStreamSurvivesTheLeaderThatBothEndsUse(t *testing.T) {
	const total = 200
	c, ctx := startCenter(t, 3, lasting), t.Context()
	leader := c.Leader()
	n, sender := c.nodeAt(ctx, leader, 1), c.through(c.Replicas[leader].MQTTURL())
	inbox, _ := receive(t, n)
	before := c.inbox(n.ID()).Holder

	sent := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < total && err == nil; i++ {
			err = sender.Send(ctx, n.ID(), text(strconv.Itoa(i)))
		}
		sent <- err
	}()
	inbox.expect(t, "0", "1", "2")
	c.Stop(leader)
	for want := 3; want < total; { // a message may come again, but none may be skipped
		got, err := strconv.Atoi(string(inbox.next(t).Payload))
		if must(t, err); got > want {
			t.Fatalf("got %d before %d", got, want)
		}
		want = max(want, got+1)
	}
	must(t, <-sent)
	if after := c.inbox(n.ID()).Holder; before.ReplicaID != c.Replicas[leader].ID() || after.ReplicaID == before.ReplicaID || after.ClientID != before.ClientID {
		t.Errorf("the inbox went from %+v to %+v", before, after)
	}
}

func TestAGroupIsHeardAcrossReplicasAndAfterOneStops(t *testing.T) {
	c, ctx := startCenter(t, 3, lasting), t.Context()
	doomed := c.Follower()
	n, speaker := c.nodeAt(ctx, doomed, 1), c.through(c.Replicas[c.Leader()].MQTTURL())
	must(t, n.SetScenes(ctx, []protocol.SceneInfo{{SceneID: "intake"}}))
	member, all := make(tray, 1), make(tray)
	_, err := n.Listen(ctx, member.handle, "intake")
	must(t, err)
	_, err = speaker.Listen(ctx, all.handle)
	must(t, err)

	must(t, speaker.Multicast(ctx, "other", text("a")))
	all.expect(t, "a")
	must(t, n.Multicast(ctx, "intake", text("b")))
	all.expect(t, "b")
	member.expect(t, "b")

	c.Stop(doomed)
	replicatest.Eventually(t, "the member to hear again", func() bool {
		must(t, speaker.Multicast(ctx, "intake", text("c")))
		return len(member) > 0
	})
	if got := member.next(t); got.Topic != protocol.GroupTopicPrefix+"intake" || !slices.Equal(got.Payload, []byte("c")) {
		t.Errorf("got %+v", got)
	}
}
