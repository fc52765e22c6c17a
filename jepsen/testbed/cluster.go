//go:build unix

package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// Config describes a cluster.
type Config struct {
	Binary   string // from Build
	Dir      string // gets each replica's data directory and log, which outlast the cluster
	Replicas int
	// Flags and Env (NAME=value) are added to those of every start. No SC_ variable is inherited.
	Flags, Env []string
	// Network belongs to the cluster from Start on, even if that fails. Nil means Loopback.
	Network Network
}

// Cluster is a set of replica processes that share a random secret.
type Cluster struct {
	Replicas    []*Replica
	Secret      protocol.Secret
	Credentials protocol.Credentials

	cfg     Config
	client  *client.Client
	closed  atomic.Bool
	mu      sync.Mutex
	crashes []Crash
}

// Crash is an exit that nobody asked for, or a Stop that did not end with status 0.
type Crash struct {
	ReplicaID string
	At        time.Time
	Status    string // such as "exit status 2"
}

func (c Crash) String() string {
	return fmt.Sprintf("%s crashed at %s: %s", c.ReplicaID, c.At.Format(time.StampMilli), c.Status)
}

// Start starts every replica, without waiting for them to be ready. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	if cfg.Network == nil {
		cfg.Network = new(Loopback)
	}
	secret := protocol.Secret(rand.Text())
	c := &Cluster{Secret: secret, Credentials: secret.Credentials(), cfg: cfg}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if c.cfg.Replicas < 1 {
		return fmt.Errorf("a cluster needs at least 1 replica, not %d", c.cfg.Replicas)
	}
	if err := os.MkdirAll(c.cfg.Dir, 0o750); err != nil {
		return fmt.Errorf("make the cluster's directory: %w", err)
	}
	var urls []string
	for i := range c.cfg.Replicas {
		id := fmt.Sprint("sc", i+1)
		r := &Replica{
			Index: i, ID: id, DataDir: filepath.Join(c.cfg.Dir, id), LogPath: filepath.Join(c.cfg.Dir, id+".log"), cluster: c,
			http: &http.Client{Transport: &http.Transport{DialContext: c.cfg.Network.Dial, MaxIdleConnsPerHost: maxIdleConns}},
		}
		c.Replicas = append(c.Replicas, r)
		if err := r.Readdress(ctx); err != nil {
			return err
		}
		urls = append(urls, r.URL())
	}
	var err error
	if c.client, err = client.New(client.Config{
		Addrs: urls, AppToken: c.Credentials.AppToken, AdminToken: c.Credentials.AdminToken, HTTPClient: c.Replicas[0].http,
	}); err != nil {
		return err
	}
	return c.StartAll()
}

// Client fails over among the addresses that the replicas had at the start.
func (c *Cluster) Client() *client.Client { return c.client }

// StartAll starts the replicas that are down.
func (c *Cluster) StartAll() (err error) {
	for _, r := range c.Replicas {
		if !r.Running() {
			err = errors.Join(err, r.Start())
		}
	}
	return err
}

// Others lists every replica but one.
func (c *Cluster) Others(r *Replica) []*Replica {
	return slices.Delete(slices.Clone(c.Replicas), r.Index, r.Index+1)
}

// Crashes lists the crashes so far, oldest first. After Close it is complete.
func (c *Cluster) Crashes() []Crash {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.crashes)
}

func (c *Cluster) record(crash Crash) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.crashes = append(c.crashes, crash)
}

// Close kills every replica and closes the network. It may be repeated.
func (c *Cluster) Close() error {
	c.closed.Store(true)
	for _, r := range c.Replicas {
		r.starting.Lock() // a start that is under way must finish first
		r.Kill()
		r.starting.Unlock()
	}
	return c.cfg.Network.Close()
}
