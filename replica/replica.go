// Package replica assembles and stops one replica: its cluster, its service and
// its HTTP server. A start that fails leaves nothing open, and says why in one line.
package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// Replica is one running copy of skillcenter. Its methods are safe for concurrent use.
type Replica struct {
	url, httpAddr string
	credentials   protocol.Credentials

	cluster *cluster.Cluster
	service *service.Service
	server  *api.Server

	health   context.Context // ends, with the cause, when a part fails
	stopped  chan struct{}
	tasks    sync.WaitGroup
	stopOnce sync.Once
	stopErr  error
}

// Start returns once the replica listens, without waiting for a leader. ctx bounds only the start.
func Start(ctx context.Context, cfg Config) (*Replica, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := cfg.check(); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.HTTPAddr)
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	r, err := assemble(cfg, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	var fail context.CancelCauseFunc
	r.health, fail = context.WithCancelCause(context.WithoutCancel(ctx))
	r.tasks.Go(func() {
		if err := r.server.Serve(listener); err != nil {
			fail(fmt.Errorf("serve HTTP: %w", err))
		}
	})
	r.tasks.Go(func() {
		select {
		case <-r.cluster.Failed():
			fail(r.cluster.Err())
		case <-r.stopped:
		}
	})
	return r, nil
}

func assemble(cfg Config, bound *net.TCPAddr) (r *Replica, err error) {
	if cfg.HTTPURL, err = cfg.advertisedURL(bound); err != nil {
		return nil, err
	}
	if cfg.Secret, err = cfg.secret(); err != nil {
		return nil, err
	}
	r = &Replica{url: cfg.HTTPURL, httpAddr: bound.String(), credentials: cfg.credentials(), stopped: make(chan struct{})}
	if r.cluster, err = cluster.Open(cfg.Config); err != nil {
		return nil, err
	}
	r.service = service.New(r.cluster, service.Config{
		Secret: cfg.Secret, Overrides: cfg.Overrides, Audit: cfg.Audit, Logger: cfg.Logger,
		RosterOwner: cfg.RosterOwner, IntrospectionURL: cfg.IntrospectionURL, MaxTombstones: cfg.MaxTombstones,
	})
	cfg.HTTPLimits.Connections = cmp.Or(cfg.HTTPLimits.Connections, shareOfFiles(api.DefaultConnections))
	r.server = api.New(r.service, api.Config{Logger: cfg.Logger, Limits: cfg.HTTPLimits, SDKAnonymousReads: cfg.SDKAnonymousReads})
	return r, nil
}

// Stop ends readiness, hands over leadership, finishes requests and takes a
// snapshot. When ctx ends it stops waiting, and still closes everything. It may be repeated.
func (r *Replica) Stop(ctx context.Context) error {
	r.stopOnce.Do(func() {
		r.cluster.Handover(ctx)
		r.service.Stop()
		r.stopErr = errors.Join(r.server.Shutdown(ctx), r.cluster.Close())
		close(r.stopped)
		r.tasks.Wait()
	})
	return r.stopErr
}

// ID is the replica's name.
func (r *Replica) ID() string { return r.cluster.ReplicaID() }

// URL is where clients are told to reach the replica.
func (r *Replica) URL() string { return r.url }

// HTTPAddr is the address that the replica listens on for clients.
func (r *Replica) HTTPAddr() string { return r.httpAddr }

// GossipAddr is the address that other replicas can join.
func (r *Replica) GossipAddr() string { return r.cluster.GossipAddr() }

// Credentials are the three built-in credentials, after overrides.
func (r *Replica) Credentials() protocol.Credentials { return r.credentials }

// Ready is what GET /ready answers.
func (r *Replica) Ready() bool { return r.service.Ready() }

// Members lists the cluster's replicas as this one knows them.
func (r *Replica) Members() []cluster.Member { return r.cluster.Members() }

// Leads reports whether the replica takes itself for the leader.
func (r *Replica) Leads() bool {
	return slices.ContainsFunc(r.Members(), func(m cluster.Member) bool { return m.Leader && m.ReplicaID == r.ID() })
}

// Failed is closed when the replica cannot go on. The caller must then Stop it.
func (r *Replica) Failed() <-chan struct{} { return r.health.Done() }

// Err says why Failed was closed, or is nil.
func (r *Replica) Err() error { return context.Cause(r.health) }
