package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/examples"
	"github.com/skillcenter/skillcenter/protocol"
)

const maxTour = time.Minute

type tour struct {
	*Demo
	out    io.Writer
	admin  *client.Client
	leader int
	// nodeLife outlasts the tour; Close ends it.
	nodeLife context.Context
}

// Tour starts the cluster, registers nodes, resolves on a follower, passes a
// message, calls a skill, stops the leader, resolves, writes and calls without
// it, and brings it back. Call it once.
func (d *Demo) Tour(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, maxTour)
	defer cancel()
	t := &tour{Demo: d, out: out}
	t.nodeLife, d.stopNodes = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, d.stopNodes)() // only if the tour is cut short
	for i, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Start three replicas", t.form},
		{"Register nodes, each through another replica", t.register},
		{"Resolve on a follower, from its own memory", t.resolveOnFollower},
		{"Send to a node's inbox through one replica, and receive through another", t.passMessage},
		{"Call a skill through the cluster", t.count},
		{"Stop the leader, and resolve and call without it", t.loseLeader},
	} {
		fmt.Fprintf(out, "%d. %s\n", i+1, step.title)
		if err := step.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *tour) say(format string, args ...any) { fmt.Fprintf(t.out, "   "+format+"\n", args...) }

func (t *tour) form(ctx context.Context) (err error) {
	for i := range size {
		r, err := t.start(ctx, i)
		if err != nil {
			return err
		}
		t.replicas = append(t.replicas, r)
		t.say("%s is at %s", r.ID(), r.URL())
	}
	if t.admin, err = t.connect(t.replicas...); err != nil {
		return err
	}
	if t.leader, err = t.leaderOtherThan(ctx, t.admin, -1); err != nil {
		return err
	}
	t.say("%s is the leader", t.replicas[t.leader].ID())
	return nil
}

func (t *tour) register(context.Context) error {
	for i, cfg := range []client.NodeConfig{
		sampleNode("count", 9001, "eu", "text.count.yaml"),
		sampleNode("count", 9002, "us", "text.count.yaml"),
		sampleNode("convert", 9101, "eu", "temperature.convert.json"),
	} {
		if err := t.startNode(i, cfg); err != nil {
			return err
		}
	}
	return nil
}

// startNode gives a node the address of one replica. It learns the others.
func (t *tour) startNode(via int, cfg client.NodeConfig) error {
	c, err := t.connect(t.replicas[via])
	if err != nil {
		return err
	}
	cfg.ActivationCode = t.Credentials().ActivationCode
	node, err := client.StartNode(t.nodeLife, c, cfg)
	if err != nil {
		return fmt.Errorf("start a node of %s: %w", cfg.SysID, err)
	}
	t.nodes = append(t.nodes, node)
	if _, err := node.Serve(t.nodeLife, client.WorkerConfig{Handle: examples.Funcs().Handle}); err != nil {
		return fmt.Errorf("serve calls on %s: %w", node.ID(), err)
	}
	t.say("%s registered through %s, and provides %s", node.ID(), t.replicas[via].ID(), cfg.Skills[0].SkillID)
	return nil
}

func (t *tour) resolveOnFollower(ctx context.Context) (err error) {
	if t.leader, err = t.leaderOtherThan(ctx, t.admin, -1); err != nil {
		return err
	}
	return t.resolve(ctx, (t.leader+1)%size, "text.count")
}

// resolve asks one replica, once it has every write so far.
func (t *tour) resolve(ctx context.Context, on int, skillID string) error {
	var latest client.Meta
	if _, err := t.admin.Stats(ctx, client.Strong(), client.Into(&latest)); err != nil {
		return fmt.Errorf("read the latest rev: %w", err)
	}
	r := t.replicas[on]
	c, err := t.connect(r)
	if err != nil {
		return err
	}
	found, err := c.Resolve(ctx, protocol.ResolveRequest{SkillID: skillID}, client.MinRev(latest.Rev))
	if err != nil {
		return fmt.Errorf("resolve %s on %s: %w", skillID, r.ID(), err)
	}
	t.say("%s resolved %s@%s to %s at %s", r.ID(), found.SkillID, found.Version, found.NodeID, found.Endpoint)
	return nil
}

// passMessage sends before the node subscribes, so the message has to wait in the inbox.
func (t *tour) passMessage(ctx context.Context) error {
	node, from := t.nodes[0], t.replicas[size-1]
	sender, err := t.connect(from)
	if err != nil {
		return err
	}
	sent := protocol.Message{Payload: []byte("count chapter 7")}
	if err := sender.Send(ctx, node.ID(), sent); err != nil {
		return fmt.Errorf("send to %s: %w", node.ID(), err)
	}
	t.say("%s queued %q for %s, by MQTT at %s", from.ID(), sent.Payload, node.ID(), from.MQTTURL())

	receiving, stop := context.WithCancel(ctx)
	defer stop()
	inbox, err := node.Receive(receiving, func(ctx context.Context, m protocol.Message) error {
		for box, err := range t.admin.Inboxes(ctx, protocol.Paging{}, client.Strong()) {
			if err != nil {
				return err
			}
			if box.NodeID == node.ID() && box.Holder != nil {
				t.say("%s subscribed, and got %q from %s", node.ID(), m.Payload, box.Holder.ReplicaID)
			}
		}
		stop()
		return nil
	})
	if err == nil {
		err = cmp.Or(inbox.Wait(), ctx.Err())
	}
	if err != nil {
		return fmt.Errorf("receive on %s: %w", node.ID(), err)
	}
	return nil
}

func (t *tour) count(ctx context.Context) error {
	req := protocol.CallRequest{Arguments: protocol.JSON(`{"text":"to be or not to be"}`)}
	req.SkillID = "text.count"
	record, err := t.admin.Call(ctx, req)
	if err != nil {
		return fmt.Errorf("call %s: %w", req.SkillID, err)
	}
	t.say("%s ran %s %s, and answered %s", record.NodeID, record.SkillID, req.Arguments, record.Result)
	return nil
}

func (t *tour) loseLeader(ctx context.Context) (err error) {
	old := t.leader
	if err := t.replicas[old].Stop(ctx); err != nil {
		return fmt.Errorf("stop the leader: %w", err)
	}
	t.say("%s is stopped", t.replicas[old].ID())
	if t.leader, err = t.leaderOtherThan(ctx, t.admin, old); err != nil {
		return err
	}
	t.say("%s is the new leader", t.replicas[t.leader].ID())
	follower := 0
	for follower == old || follower == t.leader {
		follower++
	}
	if err := t.resolve(ctx, follower, "text.count"); err != nil {
		return err
	}
	if err := t.count(ctx); err != nil {
		return err
	}
	late := sampleNode("slug", 9201, "us", "mcp-tools.json")
	if err := t.startNode(follower, late); err != nil {
		return err
	}
	again, err := t.start(ctx, old)
	if err != nil {
		return err
	}
	t.replicas[old] = again
	if _, err := t.leaderOtherThan(ctx, t.admin, -1); err != nil {
		return err
	}
	t.say("%s is back, and has caught up", again.ID())
	return t.resolve(ctx, old, late.Skills[0].SkillID)
}
