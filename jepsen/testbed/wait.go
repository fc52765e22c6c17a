//go:build unix

package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

// MaxWait bounds every wait. It is meant for a machine that is heavily loaded.
const MaxWait = time.Minute

const (
	pollInterval = 50 * time.Millisecond
	// maxAttempt exceeds the time for which a replica holds a request through an election.
	maxAttempt = 10 * time.Second
)

// ErrDiverged is wrapped by the error for replicas that hold different states at one rev.
var ErrDiverged = errors.New("replicas have diverged")

// Poll repeats attempt until it succeeds. When time is up, the error says why it last failed.
func Poll(ctx context.Context, what string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	for last := error(nil); ; {
		attemptCtx, done := context.WithTimeout(ctx, maxAttempt)
		err := attempt(attemptCtx)
		done()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil { // an attempt that was cut short says little
			last = err
		}
		if !sleep.For(ctx, pollInterval) {
			return fmt.Errorf("wait for %s: %w: %w", what, ctx.Err(), last)
		}
	}
}

// WaitReady waits until each of the replicas, or with none given all, has said that it is ready.
// It fails at once for one that has exited.
func (c *Cluster) WaitReady(ctx context.Context, replicas ...*Replica) error {
	for _, r := range c.orAll(replicas) {
		var exited error
		err := Poll(ctx, r.ID+" to be ready", func(ctx context.Context) error {
			if _, exited = r.running("wait for"); exited != nil {
				return nil
			}
			return r.Ready(ctx)
		})
		if err := errors.Join(err, exited); err != nil {
			return err
		}
	}
	return nil
}

// Ready asks once whether the replica is ready, and if not says why.
func (r *Replica) Ready(ctx context.Context) error {
	if _, err := r.running("ask"); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL()+"/ready", nil)
	if err != nil {
		return err
	}
	resp, err := r.http.Do(req)
	if err != nil {
		return err
	}
	_ = resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("GET /ready: %s", resp.Status)
	}
	return nil
}

// Leader waits for a replica that says it leads, and that a majority names in the same term.
func (c *Cluster) Leader(ctx context.Context) (leader *Replica, err error) {
	err = Poll(ctx, "a leader", func(ctx context.Context) error {
		views, err := askEach(ctx, c.Replicas, protocol.RouteCluster)
		for i, claim := range views {
			followers := 0
			for _, v := range views {
				if v.LeaderID == claim.LeaderID && v.Term == claim.Term {
					followers++
				}
			}
			if claim.LeaderID == c.Replicas[i].ID && followers > len(views)/2 {
				leader = c.Replicas[i]
				return nil
			}
		}
		return errors.Join(errors.New("no majority names one"), err)
	})
	return leader, err
}

// Converged waits until the replicas, or with none given all, are at one rev that covers every
// write acknowledged so far. Two hashes for one rev, seen at any time, are ErrDiverged.
func (c *Cluster) Converged(ctx context.Context, replicas ...*Replica) (state protocol.StateHash, err error) {
	replicas = c.orAll(replicas)
	var diverged error
	err = Poll(ctx, "the replicas to converge", func(ctx context.Context) error {
		states, err := askEach(ctx, replicas, protocol.RouteStateHash, client.Strong())
		if err != nil {
			return err
		}
		state = states[0]
		diverged = divergence(replicas, states)
		for i, s := range states {
			if diverged == nil && s.Rev != state.Rev {
				return fmt.Errorf("%s is at rev %d, and %s at %d", replicas[0].ID, state.Rev, replicas[i].ID, s.Rev)
			}
		}
		return nil
	})
	return state, errors.Join(err, diverged)
}

func divergence(replicas []*Replica, states []protocol.StateHash) error {
	for i, a := range states {
		for j, b := range states[:i] {
			if a.Rev == b.Rev && a.Hash != b.Hash {
				return fmt.Errorf("%w: at rev %d, %s has %s and %s has %s", ErrDiverged, a.Rev, replicas[j].ID, b.Hash, replicas[i].ID, a.Hash)
			}
		}
	}
	return nil
}

// askEach asks the replicas at once. One that gives no reply has a zero in the list, and a part in the error.
func askEach[Reply any](ctx context.Context, replicas []*Replica, route protocol.Route[protocol.Empty, Reply], opts ...client.Option) ([]Reply, error) {
	replies, errs := make([]Reply, len(replicas)), make([]error, len(replicas))
	opts = append(opts, client.Once())
	var wg sync.WaitGroup
	for i, r := range replicas {
		if !r.Running() || r.Paused() {
			errs[i] = fmt.Errorf("%s is down or paused", r.ID)
			continue
		}
		wg.Go(func() {
			var err error
			if replies[i], err = client.Do(ctx, r.Client(), route, protocol.Empty{}, opts...); err != nil {
				errs[i] = fmt.Errorf("%s: %w", r.ID, err)
			}
		})
	}
	wg.Wait()
	return replies, errors.Join(errs...)
}

func (c *Cluster) orAll(replicas []*Replica) []*Replica {
	if len(replicas) == 0 {
		return c.Replicas
	}
	return replicas
}
