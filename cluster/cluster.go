// Package cluster keeps one replica's state machine in step with the others'.
//
// It guarantees that an acknowledged command is on a majority of disks, has been
// applied exactly once, and is visible in State on the replica that took it;
// that NO_LEADER and RATE_LIMITED mean not applied, now or later; that State is
// linearizable after Sync; and that no node expires within the TTL of a
// heartbeat that was acknowledged. Any replica takes any call, and holds it
// through an election.
//
// Callers must expose State only once CaughtUp, must commit fsm.Revive when
// Heartbeat asks for it, and must stop the replica when Failed is closed.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/fsm"
)

const (
	// cachedEntries is how many recent log entries are served from memory.
	cachedEntries = 64
	// commitReminder paces Raft's own notice of the commit index, which only backs up pushCommit.
	commitReminder = 500 * time.Millisecond
	// snapshotCheck paces Raft's own count of entries, which only backs up the count of commands.
	snapshotCheck = 10 * time.Second
	// drainWait bounds how long Close waits for Raft to answer what it was asked.
	drainWait = time.Second
)

// Cluster is one replica's part in the cluster. Its methods are safe for concurrent use.
type Cluster struct {
	cfg      Config
	id       string // the server id
	raftAddr string
	log      *slog.Logger
	warnings *warnings

	dir       *dataDir
	store     *checkedLog
	port      *peer.Port
	transport *transport
	raft      *raft.Raft
	machine   *machine
	gossip    *gossip
	directory *directory
	promise   promise

	view      atomic.Pointer[view]
	leading   atomic.Pointer[Leadership]
	duties    duties
	hungUp    signal // a replica has closed a Raft connection
	outbox    *outbox
	syncs     *batcher[struct{}, int64]
	beats     *batcher[Beat, []beatReply]
	vitals    vitalsTable
	freshness freshness

	leaderChanges atomic.Int64

	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	tasks     sync.WaitGroup
	futures   sync.WaitGroup // goroutines waiting on Raft; see await
	closeOnce sync.Once
}

// Open starts the replica. It returns at once, without waiting for a leader.
func Open(cfg Config) (*Cluster, error) {
	cfg = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		return nil, err
	}
	c := &Cluster{cfg: cfg, log: cfg.Logger, warnings: newWarnings(cfg.Logger), outbox: newOutbox()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.freshness.init()
	c.duties.added, c.hungUp = newSignal(), newSignal()
	c.syncs, c.beats = newBatcher(c.askSync), newBatcher(c.passBeats)
	c.setView("", 0)
	if err := c.open(); err != nil {
		c.cancel()
		return nil, errors.Join(err, c.release())
	}
	c.start()
	return c, nil
}

func (c *Cluster) open() (err error) {
	raftLog := c.warnings.forRaft()
	var saved []listing
	if c.dir, err = openDataDir(c.cfg.DataDir, raftLog); err == nil {
		err = cmp.Or(c.dir.identify(c.cfg), c.dir.load(keyPeers, &saved))
	}
	if err != nil {
		return fmt.Errorf("data directory %s: %w", c.cfg.DataDir, err)
	}
	c.id, c.directory = c.dir.self().serverID(), newDirectory(saved)

	advertised, err := AdvertiseHost(c.cfg.Advertise, c.cfg.RaftAddr)
	if err != nil {
		return fmt.Errorf("--raft: %w", err)
	}
	c.port, err = peer.Listen(peer.Config{
		Addr: c.cfg.RaftAddr, Key: c.cfg.Secret.Key("raft-tls"), Host: host{c},
		Stall: c.cfg.stallTimeout(), Dial: c.cfg.dial, HungUp: c.hungUp.raise,
		Refused: func(remote string, cause error) {
			c.warnings.warn("refused a connection to the Raft port", "from", remote, "why", cause)
		},
	})
	if err != nil {
		return fmt.Errorf("--raft: %w", err)
	}
	c.raftAddr = net.JoinHostPort(advertised, strconv.Itoa(c.port.Number()))

	if err := c.openRaft(raftLog); err != nil {
		return fmt.Errorf("data directory %s: %w", c.cfg.DataDir, err)
	}
	if c.gossip, err = openGossip(c.ctx, c.cfg, c.card, c.directory, c.port, c.warnings); err != nil {
		return fmt.Errorf("--gossip: %w", err)
	}
	return nil
}

func (c *Cluster) openRaft(log hclog.Logger) error {
	c.machine = newMachine(c.dir, c.cfg.SnapshotThreshold, c.outbox, func() { c.transport.pushCommit() })
	c.transport = newTransport(c.ctx, c.port.Stream(), c.cfg.stallTimeout(), log)
	c.store = &checkedLog{dir: c.dir}
	entries, err := raft.NewLogCache(cachedEntries, c.store)
	if err != nil {
		return err
	}
	conf := raft.DefaultConfig()
	conf.LocalID, conf.Logger, conf.NoLegacyTelemetry, conf.ShutdownOnRemove = raft.ServerID(c.id), log, true, false
	conf.HeartbeatTimeout, conf.ElectionTimeout, conf.LeaderLeaseTimeout = c.cfg.ElectionTimeout, c.cfg.ElectionTimeout, c.cfg.ElectionTimeout
	conf.CommitTimeout, conf.SnapshotInterval = commitReminder, snapshotCheck
	conf.SnapshotThreshold, conf.TrailingLogs = c.cfg.SnapshotThreshold, c.cfg.TrailingLogs
	err = c.dir.guard(func() (err error) {
		c.raft, err = raft.NewRaft(conf, c.machine, entries, c.store, c.dir.snapshots, c.transport)
		return err
	})
	if err := cmp.Or(c.Err(), err); err != nil {
		return err
	}
	c.store.running.Store(true)
	c.transport.raft.Store(c.raft)
	c.machine.installed.Store(0) // the snapshot on disk does not count
	if servers := c.transport.servers(); len(servers) == 1 && servers[0].ID == conf.LocalID {
		return campaign(c.raft)
	}
	return nil
}

func (c *Cluster) start() {
	methodConfirm.Handle(c.port, c.confirm)
	methodForward.Handle(c.port, c.takeForward)
	methodSync.Handle(c.port, c.takeSync)
	methodBeats.Handle(c.port, c.takeBeats)
	methodPoll.Handle(c.port, c.takePoll)
	methodRemove.Handle(c.port, c.takeRemoval)
	methodRemoved.Handle(c.port, c.tellRemoved)
	methodWitness.Handle(c.port, c.testify)
	methodRev.Handle(c.port, func(context.Context, struct{}) (int64, error) { return c.State().Rev(), nil })
	c.port.Serve()
	c.AddDuty(c.admitReplicas)
	c.AddDuty(c.expireSilent)
	for _, task := range []func(context.Context){
		c.watchLeader, c.leadWhenElected, c.succeedDeadLeaders, c.forward, c.syncs.run, c.beats.run, c.keepFresh,
		c.sweepVitals, c.snapshotWhenDue, c.form, c.savePeers, c.gossip.announce, c.learnOfRemoval, c.withdrawOnFailure,
		func(ctx context.Context) { c.gossip.rejoin(ctx, c.seeds, c.joinInterval) },
	} {
		c.tasks.Go(func() { task(c.ctx) })
	}
}

// Close takes a snapshot, leaves gossip and stops the replica. It may be repeated.
func (c *Cluster) Close() error { return c.stop(true) }

func (c *Cluster) stop(tidily bool) (err error) {
	c.closeOnce.Do(func() {
		c.freshness.leaving.Store(true)
		c.cancel()
		c.tasks.Wait()
		if tidily {
			c.snapshot()
			c.gossip.leave()
		}
		c.drainFutures()
		err = c.release()
	})
	return err
}

// release stops and closes whatever open got as far as making.
func (c *Cluster) release() (err error) {
	c.warnings.mute()
	if c.gossip != nil {
		err = c.gossip.list.Shutdown()
	}
	var stopped raft.Future
	if c.raft != nil {
		stopped = c.raft.Shutdown()
	}
	if c.transport != nil {
		err = errors.Join(err, c.transport.Close()) // frees Raft's goroutines from the network
		c.transport.wait()
	}
	if c.port != nil {
		c.port.Close()
	}
	if stopped != nil {
		err = errors.Join(err, stopped.Error())
	}
	if c.dir != nil {
		err = errors.Join(err, c.dir.bolt.Close())
	}
	return err
}

// await waits for Raft for as long as ctx lasts. Raft's own timeouts cover only the asking.
func (c *Cluster) await(ctx context.Context, ask func() raft.Future) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	c.futures.Go(func() { done <- ask().Error() })
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drainFutures comes before Raft's shutdown, after which a future may never be answered.
func (c *Cluster) drainFutures() {
	drained := make(chan struct{})
	go func() {
		c.futures.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainWait):
	}
}

// withdrawOnFailure cuts a failed replica off at once, so that the others carry on without waiting for it.
func (c *Cluster) withdrawOnFailure(ctx context.Context) {
	select {
	case <-c.Failed():
		c.cancel()
		_ = c.transport.Close() // never fails
		c.port.Close()
	case <-ctx.Done():
	}
}

// Failed is closed when the replica cannot write to its disk, meets damage or an unknown
// format, or has been removed from the cluster. It applies nothing more.
func (c *Cluster) Failed() <-chan struct{} { return c.dir.health.Done() }

// Err says why Failed was closed, or is nil.
func (c *Cluster) Err() error { return context.Cause(c.dir.health) }

// ReplicaID is this replica's name.
func (c *Cluster) ReplicaID() string { return replicaOf(c.id) }

// ClusterID is empty until the replica is part of a cluster.
func (c *Cluster) ClusterID() string { return c.dir.self().ClusterID }

// GossipAddr is the address that other replicas can join.
func (c *Cluster) GossipAddr() string { return c.gossip.addr }

// RaftAddr is the advertised address of the Raft port.
func (c *Cluster) RaftAddr() string { return c.raftAddr }

// NodeTTL is how long a node may be silent, whichever replica leads: each enforces its own setting.
func (c *Cluster) NodeTTL() time.Duration { return c.directory.shortestTTL(c.cfg.NodeTTL) }

// StateBudget is this replica's setting.
func (c *Cluster) StateBudget() int64 { return c.cfg.StateBudget }

// State is what this replica has applied so far.
func (c *Cluster) State() *fsm.State { return c.machine.fsm.State() }

// Advanced is closed when State next changes. Take it before reading State.
func (c *Cluster) Advanced() <-chan struct{} { return c.machine.fsm.Advanced() }

func (c *Cluster) card() card {
	self := c.dir.self()
	return card{
		ID: c.id, Boot: self.Boot, ClusterID: self.ClusterID, Expect: c.cfg.BootstrapExpect,
		RaftAddr: c.raftAddr, HTTPURL: c.cfg.HTTPURL, MQTTURL: c.cfg.MQTTURL, NodeTTL: c.cfg.NodeTTL,
	}
}

// host is the replica as its Raft port sees it.
type host struct{ c *Cluster }

func (h host) Identity() peer.Identity {
	return peer.Identity{ID: h.c.id, ClusterID: h.c.ClusterID(), Format: h.c.State().Format(), MaxFormat: fsm.Format}
}

func (h host) Adopt(clusterID string) error {
	changed, err := h.c.dir.adopt(clusterID)
	if changed && err == nil {
		h.c.log.Info("joined a cluster", "cluster", clusterID)
		h.c.gossip.changed.raise()
	}
	return err
}

func (h host) Resolve(id string) (string, bool) {
	l, ok := h.c.directory.lookup(id)
	return l.Card.RaftAddr, ok
}
