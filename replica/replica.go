// Package replica assembles and stops one replica: its cluster, its service, its
// HTTP server and its broker. A start that fails leaves nothing open, and says why in one line.
package replica

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/api/console"
	"github.com/skillcenter/skillcenter/broker"
	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// Replica is one running copy of skillcenter. Its methods are safe for concurrent use.
type Replica struct {
	url, mqttURL string
	http, mqtt   net.Listener // mqtt may be nil
	credentials  protocol.Credentials

	cluster *cluster.Cluster
	service *service.Service
	server  *api.Server
	broker  *broker.Broker

	health              context.Context // ends, with the cause, when a part fails
	stopped, brokerDone chan struct{}
	tasks               sync.WaitGroup
	stopOnce            sync.Once
	stopErr             error
}

// Start returns once the replica listens, without waiting for a leader. ctx bounds only the start.
func Start(ctx context.Context, cfg Config) (*Replica, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cert, err := cfg.loadCertificate()
	if err != nil {
		return nil, err
	}
	r := &Replica{stopped: make(chan struct{}), brokerDone: make(chan struct{})}
	if err = r.listen(ctx, &cfg); err == nil {
		err = r.assemble(cfg)
	}
	if err != nil {
		closeAll(r.http, r.mqtt)
		return nil, err
	}
	if cert != nil {
		r.secure(cert)
	}
	r.tasks.Go(func() {
		defer close(r.brokerDone)
		if r.mqtt != nil {
			r.broker.Serve(r.mqtt)
		}
	})
	var fail context.CancelCauseFunc
	r.health, fail = context.WithCancelCause(context.WithoutCancel(ctx))
	r.tasks.Go(func() {
		if err := r.server.Serve(r.http); err != nil {
			fail(fmt.Errorf("serve HTTP: %w", err))
		}
	})
	r.tasks.Go(func() { r.service.FollowCalls(r.stopped) })
	r.tasks.Go(func() {
		select {
		case <-r.cluster.Failed():
			fail(r.cluster.Err())
		case <-r.stopped:
		}
	})
	return r, nil
}

func closeAll(listeners ...net.Listener) {
	for _, l := range listeners {
		if l != nil {
			_ = l.Close()
		}
	}
}

// listen binds the clients' ports, and settles their URLs.
func (r *Replica) listen(ctx context.Context, cfg *Config) (err error) {
	if r.http, err = new(net.ListenConfig).Listen(ctx, "tcp", cfg.HTTPAddr); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	if cfg.HTTPURL, err = cfg.advertisedURL("http", cfg.HTTPURL, cfg.HTTPAddr, r.http); err != nil || cfg.MQTTAddr == "" {
		return err
	}
	if r.mqtt, err = new(net.ListenConfig).Listen(ctx, "tcp", cfg.MQTTAddr); err != nil {
		return fmt.Errorf("--mqtt: %w", err)
	}
	cfg.MQTTURL, err = cfg.advertisedURL("mqtt", cfg.MQTTURL, cfg.MQTTAddr, r.mqtt)
	return err
}

// secure puts the clients' ports on TLS, before they are served.
func (r *Replica) secure(cert *certificate) {
	cert.warnIfUnfit(r.url, r.mqttURL)
	r.http = cert.secure(r.http, "http")
	if r.mqtt != nil {
		r.mqtt = cert.secure(r.mqtt, "mqtt")
	}
	r.tasks.Go(func() { cert.follow(r.stopped) })
}

func (r *Replica) assemble(cfg Config) (err error) {
	if cfg.Secret, err = cfg.secret(); err != nil {
		return err
	}
	r.url, r.mqttURL, r.credentials = cfg.HTTPURL, cfg.MQTTURL, cfg.credentials()
	if r.cluster, err = cluster.Open(cfg.Config); err != nil {
		return err
	}
	r.service = service.New(r.cluster, service.Config{
		Secret: cfg.Secret, Overrides: cfg.Overrides, Audit: cfg.Audit, Logger: cfg.Logger,
		RosterOwner: cfg.RosterOwner, IntrospectionURL: cfg.IntrospectionURL, MaxTombstones: cfg.MaxTombstones, IdempotencyWindow: cfg.IdempotencyWindow,
	})
	cfg.HTTPLimits.Connections = cmp.Or(cfg.HTTPLimits.Connections, shareOfFiles(api.DefaultConnections))
	r.server = api.New(r.service, api.Config{Logger: cfg.Logger, Limits: cfg.HTTPLimits, SDKAnonymousReads: cfg.SDKAnonymousReads})
	cfg.MQTTLimits.Connections = cmp.Or(cfg.MQTTLimits.Connections, shareOfFiles(broker.DefaultConnections))
	r.broker = broker.New(r.service, broker.Config{Logger: cfg.Logger, Limits: cfg.MQTTLimits})
	return nil
}

// Stop ends readiness, hands over leadership, finishes requests and takes a
// snapshot. When ctx ends it stops waiting, and still closes everything. It may be repeated.
func (r *Replica) Stop(ctx context.Context) error {
	r.stopOnce.Do(func() {
		r.cluster.Handover(ctx)
		r.service.Stop()
		closeAll(r.mqtt)
		r.server.Shutdown(ctx)
		select {
		case <-r.brokerDone:
		case <-ctx.Done():
		}
		r.stopErr = r.cluster.Close()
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
func (r *Replica) HTTPAddr() string { return r.http.Addr().String() }

// MQTTURL is where clients are told to reach the broker, or empty if there is none.
func (r *Replica) MQTTURL() string { return r.mqttURL }

// MQTTAddr is the address that the broker listens on, or empty if there is none.
func (r *Replica) MQTTAddr() string {
	if r.mqtt == nil {
		return ""
	}
	return r.mqtt.Addr().String()
}

// GossipAddr is the address that other replicas can join.
func (r *Replica) GossipAddr() string { return r.cluster.GossipAddr() }

// Credentials are the three built-in credentials, after overrides.
func (r *Replica) Credentials() protocol.Credentials { return r.credentials }

// SignInLink opens the console on this replica as the built-in admin, once, within an hour.
func (r *Replica) SignInLink() string { return r.url + console.SignInPath(r.service.NewTicket()) }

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
