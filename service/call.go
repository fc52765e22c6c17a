package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/protocol"
)

// catchUpWait is how long a read with minRev waits for a replica that has just started.
const catchUpWait = 2 * time.Second

// Access is what a front knows of a request before it reads the body.
type Access struct {
	Tier               Tier
	Bearer, AdminToken string
	// Pass is from Call.NewPass, and stands in for a Bearer.
	Pass string
	// Route and Source are what the auth report counts by.
	Route, Source string
	Read          bool
	// OfProcess is set if the request is about this replica itself, which then need not have caught up.
	OfProcess bool
	protocol.ReadOptions
}

func (a *Access) presented() bool { return a.Bearer != "" || a.AdminToken != "" || a.Pass != "" }

// Call is one authenticated request. Its exported fields are for the front to pass on once the use case returns.
type Call struct {
	Warnings []string
	// Stale is set on a read from a replica that has no recent proof of being current.
	Stale bool
	// Deprecation is set if the answer is a deprecated version.
	Deprecation *protocol.Deprecation

	s     *Service
	state *fsm.State
	who   caller
}

// Begin authenticates a request, and waits until the replica is as current as it needs.
func (s *Service) Begin(ctx context.Context, a Access) (*Call, error) {
	c := &Call{s: s}
	// A request with no credential at all is refused even by a replica that cannot check one.
	presented := a.presented()
	if presented {
		if err := s.catchUp(ctx, a); err != nil {
			return nil, err
		}
	}
	var err error
	if c.who, err = s.admit(ctx, a); err != nil {
		return nil, err
	}
	if !presented {
		err = s.catchUp(ctx, a)
	}
	if err == nil && a.MinRev > 0 {
		err = s.cluster.WaitRev(ctx, a.MinRev)
	}
	if err == nil && a.Consistency == protocol.Strong && !plant.On(plant.StaleReads) {
		err = s.cluster.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	// In this order, a proof of being current never vouches for an older state.
	c.Stale = a.Read && a.Consistency != protocol.Strong && s.cluster.Stale()
	c.state = s.cluster.State()
	return c, nil
}

// catchUp keeps a replica that has just started from answering out of an old snapshot.
func (s *Service) catchUp(ctx context.Context, a Access) error {
	switch {
	case s.cluster.CaughtUp() || a.Tier == Inspector || a.OfProcess:
		return nil
	case !a.Read || a.Consistency == protocol.Strong:
		return s.cluster.Sync(ctx)
	case a.MinRev > 0:
		ctx, cancel := context.WithTimeout(ctx, catchUpWait)
		defer cancel()
		if s.cluster.Sync(ctx) == nil {
			return nil
		}
	}
	return protocol.Errorf(protocol.NotReady, "this replica has not caught up since it started").
		WithHint("try again, or try another replica")
}

// Refusal is what a client may know of an error: of one that is not the protocol's, only that there was one. It is nil for nil.
func Refusal(err error) *protocol.Error {
	if refusal, is := errors.AsType[*protocol.Error](err); is || err == nil {
		return refusal
	}
	return protocol.Errorf(protocol.Internal, "the replica failed to answer").WithHint("its log has the cause, under this request's id")
}

// Rev is that of the state which the call read, or which shows its write.
func (c *Call) Rev() int64 { return c.state.Rev() }

// Caller is a node's id or a token's name.
func (c *Call) Caller() string { return c.who.actor.Name }

func (c *Call) warn(format string, args ...any) {
	const maxWarnings = 40
	if len(c.Warnings) < maxWarnings {
		c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
	}
}

// sync makes the call's state hold every write that was acknowledged before.
func (c *Call) sync(ctx context.Context) error {
	err := c.s.cluster.Sync(ctx)
	c.state = c.s.cluster.State()
	return err
}

// propose commits a command in the caller's name.
func (c *Call) propose(ctx context.Context, cmd fsm.Command) (fsm.Result, error) {
	if _, declares := cmd.(*fsm.ApplySkills); declares && plant.On(plant.EarlyAck) {
		time.AfterFunc(100*time.Millisecond, func() { _, _ = c.s.cluster.Propose(context.Background(), fsm.As(c.who.actor, cmd)) })
		return fsm.Result{}, nil
	}
	return c.commit(ctx, fsm.As(c.who.actor, cmd))
}

func (c *Call) commit(ctx context.Context, cmd fsm.Command) (fsm.Result, error) {
	result, err := c.s.cluster.Propose(ctx, cmd)
	c.state = c.s.cluster.State()
	return result, err
}

func (c *Call) delete(ctx context.Context, cmd fsm.Command) (protocol.Deleted, error) {
	result, err := c.propose(ctx, cmd)
	return protocol.Deleted{Deleted: result.Deleted}, err
}
