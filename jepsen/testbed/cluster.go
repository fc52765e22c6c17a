//go:build unix

package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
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
	// Disks gives each of the Replicas a Disk. Close copies the data directories from them into Dir.
	Disks bool
}

// Cluster is a set of replica processes that share a random secret.
type Cluster struct {
	Replicas []*Replica
	// Spare is one more, which is down until it is started, and then joins the others.
	// Methods that speak of every replica leave it out, but for Close and RemoveData.
	Spare       *Replica
	Secret      protocol.Secret
	Credentials protocol.Credentials

	cfg     Config
	client  *client.Client
	closed  atomic.Bool
	mu      sync.Mutex
	crashes []Crash
}

// Crash is an exit that nobody asked for or expected, or a Stop that did not end with status 0.
type Crash struct {
	ReplicaID string
	At        time.Time
	Status    string // such as "exit status 2"
	LastLine  string
}

func (c Crash) String() string {
	return fmt.Sprintf("%s crashed at %s: %s, after %q", c.ReplicaID, c.At.Format(time.StampMilli), c.Status, c.LastLine)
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

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.cfg.Replicas < 1 {
		return fmt.Errorf("a cluster needs at least 1 replica, not %d", c.cfg.Replicas)
	}
	if err := os.MkdirAll(c.cfg.Dir, 0o750); err != nil {
		return fmt.Errorf("make the cluster's directory: %w", err)
	}
	var urls []string
	first := map[string]*Replica{}
	for i := range c.cfg.Replicas {
		r := c.newReplica(i)
		c.Replicas = append(c.Replicas, r)
		if err := r.Readdress(ctx); err != nil {
			return err
		}
		if c.cfg.Disks {
			if r.Disk, err = NewDisk(ctx, r.DataDir+".disk"); err != nil {
				return err
			}
			r.DataDir = filepath.Join(r.Disk.Path, "data")
		}
		urls, first[r.Addrs().HTTP] = append(urls, r.URL()), r
	}
	c.Spare = c.newReplica(len(c.Replicas))
	if err := c.Spare.Readdress(ctx); err != nil {
		return err
	}
	follow := func(ctx context.Context, network, addr string) (net.Conn, error) {
		if r := first[addr]; r != nil {
			addr = r.Addrs().HTTP
		}
		return c.cfg.Network.Dial(ctx, network, addr)
	}
	if c.client, err = client.New(client.Config{
		Addrs: urls, AppToken: c.Credentials.AppToken, AdminToken: c.Credentials.AdminToken,
		HTTPClient: &http.Client{Transport: &http.Transport{DialContext: follow, MaxIdleConnsPerHost: maxIdleConns}},
	}); err != nil {
		return err
	}
	return c.StartAll()
}

func (c *Cluster) newReplica(index int) *Replica {
	id := fmt.Sprint("sc", index+1)
	return &Replica{
		Index: index, ID: id, DataDir: filepath.Join(c.cfg.Dir, id), LogPath: filepath.Join(c.cfg.Dir, id+".log"), cluster: c,
		http: &http.Client{Transport: &http.Transport{DialContext: c.cfg.Network.Dial, MaxIdleConnsPerHost: maxIdleConns}},
	}
}

// Client fails over among the replicas. Their first addresses follow them when they move, as names would.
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
	return slices.DeleteFunc(slices.Clone(c.Replicas), func(other *Replica) bool { return other == r })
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

// Close kills every replica and closes the disks and the network. It may be repeated.
func (c *Cluster) Close() (err error) {
	c.closed.Store(true)
	for _, r := range c.withSpare() {
		r.starting.Lock() // a start that is under way must finish first
		r.Kill()
		err = errors.Join(err, c.leaveDisk(r))
		r.starting.Unlock()
	}
	return errors.Join(err, c.cfg.Network.Close())
}

func (c *Cluster) leaveDisk(r *Replica) (err error) {
	if r.Disk == nil {
		return nil
	}
	if _, missing := os.Stat(r.DataDir); missing == nil {
		err = os.CopyFS(filepath.Join(c.cfg.Dir, r.ID), os.DirFS(r.DataDir))
	}
	return errors.Join(err, r.Disk.Close())
}

// RemoveData deletes the data directories that a closed cluster has left in Config.Dir.
func (c *Cluster) RemoveData() (err error) {
	for _, r := range c.withSpare() {
		err = errors.Join(err, os.RemoveAll(filepath.Join(c.cfg.Dir, r.ID)))
	}
	return err
}

func (c *Cluster) withSpare() []*Replica {
	if c.Spare == nil { // the start failed
		return c.Replicas
	}
	return append(slices.Clip(c.Replicas), c.Spare)
}
