// Package demo runs a throwaway cluster on loopback and gives a tour of it.
//
// The replicas and nodes are the real ones, and each line of the tour reports
// a reply that the cluster gave. Close leaves nothing behind.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

const (
	size     = 3
	freePort = "127.0.0.1:0"
	// electionTimeout is above the default, since the demo may share a busy laptop with its own build.
	electionTimeout = 500 * time.Millisecond
	maxStop         = 10 * time.Second
	pollEvery       = 20 * time.Millisecond
	watchEvery      = time.Second
)

// Demo is a cluster of three replicas with some nodes.
type Demo struct {
	dir       string
	secret    protocol.Secret
	httpAddrs [size]string
	mqttAddrs [size]string
	replicas  []*replica.Replica
	clients   []*client.Client
	nodes     []*client.Node
	stopNodes context.CancelFunc
	traffic   sync.WaitGroup
}

// New prepares a demo whose first replica listens at firstAddr, or on a free
// port if that is empty or taken. Close must follow.
func New(firstAddr string) (*Demo, error) {
	dir, err := os.MkdirTemp("", "skillcenter-demo-")
	if err != nil {
		return nil, fmt.Errorf("make the demo's folder: %w", err)
	}
	return &Demo{dir: dir, secret: protocol.Secret(rand.Text()), httpAddrs: [size]string{firstAddr}, stopNodes: func() {}}, nil
}

// URLs are those of the replicas.
func (d *Demo) URLs() (urls []string) {
	for _, r := range d.replicas {
		urls = append(urls, r.URL())
	}
	return urls
}

// MQTTURLs are those of the replicas' brokers.
func (d *Demo) MQTTURLs() (urls []string) {
	for _, r := range d.replicas {
		urls = append(urls, r.MQTTURL())
	}
	return urls
}

// Credentials open the demo's cluster, and no other.
func (d *Demo) Credentials() protocol.Credentials { return d.secret.Credentials() }

// Wait returns nil when ctx ends, or the error of a replica that fails first.
func (d *Demo) Wait(ctx context.Context) error {
	for {
		for _, r := range d.replicas {
			if err := r.Err(); err != nil {
				return fmt.Errorf("%s: %w", r.ID(), err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchEvery):
		}
	}
}

// Close logs the nodes out, stops the replicas and removes their data.
func (d *Demo) Close() error {
	d.stopNodes()
	d.traffic.Wait()
	var errs []error
	for _, n := range d.nodes {
		errs = append(errs, n.Wait())
	}
	for _, c := range d.clients {
		c.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxStop)
	defer cancel()
	stopped := make([]error, len(d.replicas))
	var all sync.WaitGroup
	for i, r := range d.replicas {
		all.Go(func() { stopped[i] = r.Stop(ctx) })
	}
	all.Wait()
	return cmp.Or(cmp.Or(errs...), cmp.Or(stopped...), os.RemoveAll(d.dir))
}

// start starts replica i for the first time or again, at its old addresses if they are still free.
func (d *Demo) start(ctx context.Context, i int) (*replica.Replica, error) {
	cfg := replica.Config{HTTPAddr: cmp.Or(d.httpAddrs[i], freePort), MQTTAddr: cmp.Or(d.mqttAddrs[i], freePort)}
	cfg.ID = fmt.Sprintf("sc%d", i+1)
	cfg.DataDir = filepath.Join(d.dir, cfg.ID)
	cfg.Secret, cfg.BootstrapExpect, cfg.ElectionTimeout = d.secret, size, electionTimeout
	cfg.RaftAddr, cfg.GossipAddr = freePort, freePort
	for j, other := range d.replicas {
		if j != i {
			cfg.Join = append(cfg.Join, other.GossipAddr())
		}
	}
	r, err := replica.Start(ctx, cfg)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "listen" && errors.As(op, new(*os.SyscallError)) {
		cfg.HTTPAddr, cfg.MQTTAddr = freePort, freePort
		r, err = replica.Start(ctx, cfg)
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", cfg.ID, err)
	}
	d.httpAddrs[i], d.mqttAddrs[i] = r.HTTPAddr(), r.MQTTAddr()
	return r, nil
}

// connect gives a client that starts at these replicas.
func (d *Demo) connect(replicas ...*replica.Replica) (*client.Client, error) {
	cfg := client.Config{AppToken: d.Credentials().AppToken, AdminToken: d.Credentials().AdminToken}
	for _, r := range replicas {
		cfg.Addrs, cfg.Brokers = append(cfg.Addrs, r.URL()), append(cfg.Brokers, r.MQTTURL())
	}
	c, err := client.New(cfg)
	if err == nil {
		d.clients = append(d.clients, c)
	}
	return c, err
}

// leaderOtherThan waits until the replicas but one are ready, and that one does not lead. Pass -1 for all.
func (d *Demo) leaderOtherThan(ctx context.Context, c *client.Client, absent int) (leader int, err error) {
	for {
		view, err := c.Cluster(ctx)
		if err != nil {
			return 0, fmt.Errorf("find the leader: %w", err)
		}
		leader, ready := -1, true
		for i, r := range d.replicas {
			if i == absent {
				continue
			}
			if ready = ready && r.Ready(); r.ID() == view.LeaderID {
				leader = i
			}
		}
		if ready && leader >= 0 {
			return leader, nil
		}
		select {
		case <-ctx.Done():
			return 0, fmt.Errorf("wait for a leader: %w", ctx.Err())
		case <-time.After(pollEvery):
		}
	}
}
