package client

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/skillcenter/skillcenter/protocol"
)

// ErrNodeStopped is the error of a report, a message or a subscription of a Node whose life is over.
var ErrNodeStopped = errors.New("the node has stopped")

// NodeConfig describes a process that hosts skills. SysID, Port and ActivationCode are required.
type NodeConfig struct {
	protocol.RegisterRequest
	ActivationCode string
	// Skills replace whatever the node provided before.
	Skills []protocol.Declaration
	// Takeover displaces a live process with the same node id, at the first activation only.
	Takeover bool

	// Load, if set, is asked before each heartbeat. The load runs from 0 to 1.
	Load func() (load float64, activeTasks int)
	// Healthy, if set, is asked before the node joins and before each heartbeat.
	// While it fails the node is silent, and so goes OFFLINE after the TTL. Its
	// context lasts one heartbeat interval.
	Healthy func(context.Context) error
	// Logger, if set, is told why the node is waiting and when it has recovered.
	Logger *slog.Logger
}

// Node keeps a process registered and live. It is safe for concurrent use.
//
// Its reports return once the center has them. A refusal leaves what was
// reported before. If a report's context ends first, it may still take effect.
type Node struct {
	id        string
	lifeline  *lifeline
	reporter  *reporter
	messenger *messenger
	// wanted is StartNode's context. The node outlives it while a worker holds serving for reading.
	wanted  context.Context
	serving sync.RWMutex
	done    chan struct{}
	err     error // set before done is closed
}

// StartNode registers, activates, logs in, heartbeats and reports the skills,
// and returns when all five are done. It waits for an unreachable cluster and
// for an id that is in use; only a refusal or the end of ctx makes it fail.
//
// The node then stays live until ctx ends, and its Worker has stopped, when it
// logs out. If the center forgets it, it joins and reports again. If another
// process takes its id, it stands by until that one is no longer live.
func StartNode(ctx context.Context, c *Client, cfg NodeConfig) (*Node, error) {
	if cfg.ActivationCode == "" {
		return nil, protocol.Missing("activationCode")
	}
	var err error
	if cfg.RegisterRequest, err = checkedCopy(cfg.RegisterRequest, nil); err != nil {
		return nil, err
	}
	n := &Node{id: protocol.NodeID(cfg.SysID, *cfg.Port, cfg.Instance), wanted: ctx, done: make(chan struct{})}
	// Checked now, since bad skills must not get as far as displacing a working process.
	skills, err := n.skillsReport(cfg.Skills)
	if err != nil {
		return nil, err
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)).With("node", n.id)
	n.lifeline = newLifeline(c, cfg)
	n.reporter = newReporter(c, n.lifeline)
	if err := n.lifeline.join(ctx); err != nil {
		n.lifeline.leave(ctx)
		return nil, err
	}
	<-n.lifeline.rejoined // of the first login, before which nothing was reported
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	n.messenger = newMessenger(life, c, n.lifeline)
	go n.live(ctx, life, end)
	if err := n.report(life, skills); err != nil {
		end(err)
		return nil, cmp.Or(n.Wait(), ctx.Err())
	}
	return n, nil
}

// live runs heartbeats and reports side by side, so that a slow report costs no heartbeat.
func (n *Node) live(ctx, life context.Context, end context.CancelCauseFunc) {
	defer close(n.done)
	defer context.AfterFunc(ctx, func() {
		n.serving.Lock()
		defer n.serving.Unlock()
		end(ctx.Err())
	})()
	var both sync.WaitGroup
	both.Go(func() { end(n.lifeline.keep(life)) })
	both.Go(func() { end(n.reporter.run(life)) })
	both.Wait()
	if ctx.Err() == nil {
		n.err = context.Cause(life)
	}
	n.messenger.release()
	n.lifeline.leave(ctx)
}

// ID is the node's id.
func (n *Node) ID() string { return n.id }

// Wait returns once the node has logged out: nil if its context ended, or the
// refusal that it could not get past, such as that of a revoked activation code.
func (n *Node) Wait() error {
	<-n.done
	return n.err
}

func (n *Node) report(ctx context.Context, r report) error {
	result := make(chan error, 1)
	queue := n.reporter.queue
	for {
		select {
		case queue <- submission{r, result}:
			queue = nil
		case err := <-result:
			return err
		case <-n.done:
			return ErrNodeStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// checkedCopy is a valid request that shares no memory with the caller's.
// The copy goes by way of JSON, so address puts back what travels in the path.
func checkedCopy[Req any](req Req, address func(*Req)) (clone Req, err error) {
	body, err := protocol.Marshal(req)
	if err != nil {
		return clone, protocol.Errorf(protocol.MalformedBody, "the request cannot be written as JSON: %v", err)
	}
	if len(body) > protocol.MaxBodyBytes {
		return clone, protocol.Errorf(protocol.TooLarge, "the request has %d bytes, and the limit is %d", len(body), protocol.MaxBodyBytes)
	}
	if _, err := protocol.Decode(body, &clone); err != nil {
		return clone, err
	}
	if address != nil {
		address(&clone)
	}
	err = protocol.Check(&clone)
	return clone, err
}
