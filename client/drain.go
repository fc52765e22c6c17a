package client

import (
	"context"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// quietTime is how long a broker that has caught up is given to deliver what it still has.
const quietTime = 100 * time.Millisecond

// run lasts until the worker is no longer wanted and has stopped, or its subscription fails.
func (w *Worker) run(wanted context.Context, unsubscribe func()) error {
	select {
	case <-wanted.Done():
	case <-w.sub.life.Done():
	}
	if w.sub.life.Err() == nil {
		drained, ours := w.drain()
		if ours {
			defer w.undrain()
		}
		w.refusing.Store(!drained)
		w.finish(drained)
	}
	unsubscribe()
	err := w.sub.Wait()
	w.calls.Wait()
	return err
}

// drain leaves an operator's drain as theirs. Its own must be undone even if it only may have been applied.
func (w *Worker) drain() (drained, ours bool) {
	ctx, cancel := context.WithTimeout(w.sub.life, maxLeave)
	defer cancel()
	l := w.node.lifeline
	node, err := l.client.Node(ctx, w.node.id, Bearer(l.session()), Strong(), within(maxLeave/3))
	if err == nil && !node.Draining {
		err = w.setDraining(ctx, true)
		ours = err == nil || undecided(err)
	}
	if err != nil {
		l.cfg.Logger.Warn("could not drain; new calls are refused as busy", "error", err)
	}
	return err == nil, ours
}

func (w *Worker) undrain() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*maxLeave)
	defer cancel()
	if err := w.setDraining(ctx, false); err != nil {
		w.node.lifeline.cfg.Logger.Warn("the node may still be draining", "error", err, "hint", "skillcenter drain --undo "+w.node.id)
	}
}

func (w *Worker) setDraining(ctx context.Context, draining bool) error {
	l, req := w.node.lifeline, protocol.UpdateNodeRequest{NodeID: w.node.id, Draining: &draining}
	_, err := Do(ctx, l.client, protocol.RouteUpdateNode, req, Bearer(l.session()), within(maxLeave/3))
	return err
}

// finish waits for the calls in hand, and after a drain for those that were committed before it and are on their way.
func (w *Worker) finish(drained bool) {
	ctx, cancel := context.WithTimeout(w.sub.life, w.cfg.Grace)
	defer cancel()
	// A broker catches up with the leader before it acknowledges an answer to a call that it does not know.
	probe := answerTo(&protocol.Invocation{CallID: "none", Attempt: 1}, Reply{}, nil)
	for {
		taken, idle := w.taken.Load(), len(w.held) == 0
		if idle && drained {
			w.send(ctx, probe)
		}
		if sleep(ctx, quietTime) != nil {
			w.node.lifeline.cfg.Logger.Warn("the worker stops before its calls have ended", "calls", len(w.held))
			return
		}
		if len(w.held) == 0 && (!drained || idle && w.taken.Load() == taken) {
			return
		}
	}
}
