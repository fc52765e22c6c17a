package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/skillcenter/skillcenter/protocol"
)

// ErrMirrorStopped is the error of waiting on a Mirror that no longer follows the center.
var ErrMirrorStopped = errors.New("the mirror has stopped")

// MirrorConfig says what a Mirror holds. The zero value mirrors everything.
type MirrorConfig struct {
	// Kinds are the kinds of record to hold. None means all.
	Kinds []protocol.Kind
	// PageSize is the most changes that one request asks for. Zero means protocol.MaxPageSize.
	PageSize int
	// Logger, if set, is told why the mirror is behind and when it has recovered.
	Logger *slog.Logger
}

// Mirror is a copy of the center that follows the change feed. Its reads need
// no network, and work while the cluster is down. It is safe for concurrent use.
type Mirror struct {
	view atomic.Pointer[View]

	// A write that changes no mirrored record ends no long poll, so those who
	// wait for a rev count themselves, and then interrupt the poll.
	waiters   atomic.Int64
	interrupt chan struct{}

	done chan struct{}
	err  error // set before done is closed
}

// StartMirror returns once the mirror holds a whole state. It waits for an
// unreachable cluster; only a refusal or the end of ctx makes it fail. The
// mirror then follows the center until ctx ends.
func StartMirror(ctx context.Context, c *Client, cfg MirrorConfig) (*Mirror, error) {
	req := protocol.ChangesRequest{Kinds: slices.Clone(cfg.Kinds)}
	req.PageSize = cmp.Or(cfg.PageSize, protocol.MaxPageSize)
	if err := protocol.Check(&req); err != nil {
		return nil, err
	}
	if len(req.Kinds) == 0 {
		req.Kinds = []protocol.Kind{protocol.KindNode, protocol.KindSkill, protocol.KindKB, protocol.KindScene, protocol.KindAgent, protocol.KindConfig}
	}
	m := &Mirror{interrupt: make(chan struct{}, 1), done: make(chan struct{})}
	f := &follower{mirror: m, client: c, log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)), req: req, draft: &records{}}
	for m.View() == nil {
		if err := f.advance(ctx); err != nil {
			return nil, err
		}
	}
	go func() {
		defer close(m.done)
		var err error
		for err == nil {
			err = f.advance(ctx)
		}
		if ctx.Err() == nil {
			m.err = err
			f.log.Error("the mirror has stopped", "cause", err)
		}
	}()
	return m, nil
}

// View is the latest whole state. A mirror that has stopped keeps its last.
func (m *Mirror) View() *View { return m.view.Load() }

// Resolve resolves in the latest View.
func (m *Mirror) Resolve(req protocol.ResolveRequest) (protocol.Resolution, error) {
	return m.View().Resolve(req)
}

// Reach waits for a View at rev or later, such as the Meta.Rev of a write.
func (m *Mirror) Reach(ctx context.Context, rev int64) (*View, error) {
	if v := m.View(); v.rev >= rev {
		return v, nil
	}
	m.waiters.Add(1)
	defer m.waiters.Add(-1)
	select {
	case m.interrupt <- struct{}{}:
	default:
	}
	return m.await(ctx, func(v *View) bool { return v.rev >= rev })
}

// Next waits until a record has changed since one of the mirror's views, and
// gives the latest View. Having to read the whole state again counts as a change.
func (m *Mirror) Next(ctx context.Context, since *View) (*View, error) {
	return m.await(ctx, func(v *View) bool { return v.records != since.records })
}

func (m *Mirror) await(ctx context.Context, wanted func(*View) bool) (*View, error) {
	for {
		v := m.View()
		if wanted(v) {
			return v, nil
		}
		select {
		case <-v.replaced:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-m.done:
			switch {
			case v != m.View():
			case m.err != nil:
				return nil, fmt.Errorf("%w: %w", ErrMirrorStopped, m.err)
			default:
				return nil, ErrMirrorStopped
			}
		}
	}
}

// Wait returns once the mirror has stopped: nil if its context ended, or the
// refusal that it could not get past, such as that of a revoked token.
func (m *Mirror) Wait() error {
	<-m.done
	return m.err
}
