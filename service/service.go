// Package service holds each use case once, for every front.
//
// A front starts a request with Begin, which authenticates it and waits until
// the replica is as current as it asks, and then calls one use case of the
// Call. Requests must have passed protocol.Check. Reads come from the one state
// that Begin chose. Writes are confirmed by the state machine, their
// authorisation included, and are visible on this replica when they return.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service/gateway"
	"github.com/skillcenter/skillcenter/service/search"
)

const (
	// DefaultRosterOwner is the sysId whose nodes write the roster.
	DefaultRosterOwner = "studio"
	// DefaultMaxTombstones is how many deletions the change feed remembers.
	DefaultMaxTombstones = 100_000

	sweepInterval = 500 * time.Millisecond
)

// Config is what a replica's service needs beside its cluster. Every replica should have the same.
type Config struct {
	Secret protocol.Secret
	// Overrides that are not empty replace the credentials that Secret stands for.
	Overrides protocol.Credentials
	// Audit lets node and app requests without a good credential through, and counts them.
	Audit       bool
	RosterOwner string
	// IntrospectionURL, if set, is an RFC 7662 endpoint that is asked about unknown app tokens.
	IntrospectionURL  string
	MaxTombstones     int
	IdempotencyWindow time.Duration
	Logger            *slog.Logger
}

// Service is the use cases of one replica.
type Service struct {
	cluster   *cluster.Cluster
	cfg       Config
	signer    signer
	builtins  builtins
	verifiers []verifier
	rates     rates
	tickets   tickets
	index     *search.Index
	restoring sync.Mutex

	unauthenticated, deprecated *counters
	resolves, calls             tally
	trend                       trend

	gateway    *gateway.Gateway
	links      *linkTable
	multicasts *cluster.Broadcast[*groupMessage]

	// life ends when the replica begins to stop.
	life context.Context
	stop func()
}

// New adds the service's duties to a cluster.
func New(c *cluster.Cluster, cfg Config) *Service {
	cfg.RosterOwner = cmp.Or(cfg.RosterOwner, DefaultRosterOwner)
	cfg.MaxTombstones = cmp.Or(cfg.MaxTombstones, DefaultMaxTombstones)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	s := &Service{
		cluster: c, cfg: cfg,
		signer:          signer{key: cfg.Secret.Key("signatures"), clusterID: c.ClusterID},
		builtins:        newBuiltins(cfg),
		tickets:         tickets{unused: map[string]int64{}},
		unauthenticated: newCounters(c, "service.unauthenticated"),
		deprecated:      newCounters(c, "service.deprecated"),
	}
	s.index = search.New(c.State)
	ctx, cancel := context.WithCancel(context.Background())
	s.life = ctx
	var following sync.WaitGroup
	following.Go(func() { s.index.Follow(ctx) })
	following.Go(func() { s.followTrend(ctx) })
	cluster.Answer(c, methodTrend, s.trend.read)
	s.stop = sync.OnceFunc(func() {
		cancel()
		following.Wait()
	})
	s.verifiers = []verifier{sessionVerifier{s}, tokenVerifier{s}}
	if cfg.IntrospectionURL != "" {
		s.verifiers = append(s.verifiers, newIntrospector(cfg.IntrospectionURL, cfg.Logger))
	}
	s.links = newLinkTable()
	s.multicasts = cluster.NewBroadcast(c, "service.multicast", func(m *groupMessage) { s.links.fanOut(m, nil) })
	s.gateway = gateway.New(c, gateway.Config{Window: cfg.IdempotencyWindow, View: s.viewOf(caller{}), Wake: s.links.wake})
	c.AddDuty(s.sweep)
	c.AddDuty(s.releaseLost)
	return s
}

// Ready reports whether the replica knows a leader and has caught up.
func (s *Service) Ready() bool { return s.cluster.Ready() }

// Shed is RATE_LIMITED while writes are being refused for lack of room. A front asks before it reads a large one.
func (s *Service) Shed() error { return s.cluster.Shed() }

// Stop makes requests that wait for a change return. All others go on working.
func (s *Service) Stop() { s.stop() }

// sweep is the leader's duty of deleting what has outlived its time. An idle cluster writes nothing.
func (s *Service) sweep(ctx context.Context, l *cluster.Leadership) {
	cmd := &fsm.Sweep{MaxTombstones: s.cfg.MaxTombstones}
	every(ctx, sweepInterval, func() {
		for cmd.Due(s.cluster.State(), now()) {
			if _, err := l.Propose(ctx, cmd); err != nil {
				break // the next tick finds the same work
			}
		}
	})
}

func now() int64 { return time.Now().UnixMilli() }
