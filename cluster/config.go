package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/hashicorp/go-sockaddr"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/protocol"
)

// What a zero in Config stands for.
const (
	DefaultNodeTTL           = 15 * time.Second
	DefaultElectionTimeout   = 250 * time.Millisecond
	DefaultSnapshotThreshold = 100_000
	DefaultTrailingLogs      = 2048
	DefaultStateBudget       = 1 << 30
)

const (
	minNodeTTL         = time.Second
	minElectionTimeout = 10 * time.Millisecond
	// minTrailingLogs exceeds the entries that a leader has in flight. With fewer,
	// Raft can send a deposed leader the same snapshot for ever.
	minTrailingLogs = 16
)

// Config describes one replica.
type Config struct {
	ID      string // empty: made once and kept in DataDir
	DataDir string
	Secret  protocol.Secret

	// RaftAddr and GossipAddr are bound; port 0 picks a free one.
	RaftAddr, GossipAddr string
	// Advertise is the host or IP that peers use. See AdvertiseHost.
	Advertise string
	// HTTPURL and MQTTURL are what clients are told about this replica.
	HTTPURL, MQTTURL string

	// Join lists gossip addresses as host:port. They are resolved and tried for ever.
	Join []string
	// BootstrapExpect is how many empty replicas form a new cluster; 0 only joins.
	BootstrapExpect int

	NodeTTL, ElectionTimeout time.Duration
	// SnapshotThreshold counts commands; TrailingLogs counts log entries.
	SnapshotThreshold, TrailingLogs uint64
	StateBudget                     int64
	Logger                          *slog.Logger

	dial peer.DialFunc // lets tests break links
}

func (cfg Config) withDefaults() Config {
	cfg.NodeTTL = cmp.Or(cfg.NodeTTL, DefaultNodeTTL)
	cfg.ElectionTimeout = cmp.Or(cfg.ElectionTimeout, DefaultElectionTimeout)
	cfg.SnapshotThreshold = cmp.Or(cfg.SnapshotThreshold, DefaultSnapshotThreshold)
	cfg.TrailingLogs = max(cmp.Or(cfg.TrailingLogs, DefaultTrailingLogs), minTrailingLogs)
	cfg.StateBudget = cmp.Or(cfg.StateBudget, DefaultStateBudget)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	return cfg
}

func (cfg Config) check() error {
	switch {
	case cfg.DataDir == "":
		return errors.New("--data-dir is empty")
	case cfg.Secret == "":
		return errors.New("there is no cluster secret")
	case cfg.NodeTTL < minNodeTTL:
		return fmt.Errorf("--node-ttl is %s, but must be at least %s", cfg.NodeTTL, minNodeTTL)
	case cfg.ElectionTimeout < minElectionTimeout:
		return fmt.Errorf("--election-timeout is %s, but must be at least %s", cfg.ElectionTimeout, minElectionTimeout)
	case cfg.BootstrapExpect < 0:
		return fmt.Errorf("--bootstrap-expect is %d, but cannot be negative", cfg.BootstrapExpect)
	case cfg.StateBudget < 0:
		return fmt.Errorf("--state-budget is %d, but cannot be negative", cfg.StateBudget)
	}
	for _, addr := range cfg.Join {
		if host, port, err := net.SplitHostPort(addr); err != nil || host == "" || port == "" {
			return fmt.Errorf("--join %q is not host:port", addr)
		}
	}
	if cfg.ID != "" {
		return protocol.CheckID("--id", cfg.ID)
	}
	return nil
}

// callTimeout is how long a call to a peer may take before its connection is given up.
func (cfg Config) callTimeout() time.Duration { return max(time.Second, 4*cfg.ElectionTimeout) }

// stallTimeout is the same for Raft's own messages, which wait for the peer's disk.
func (cfg Config) stallTimeout() time.Duration { return 2 * cfg.callTimeout() }

// AdvertiseHost is the host at which others reach a listener: advertise if it
// is set, else the host of bindAddr, else (bound to every interface) a private IP.
func AdvertiseHost(advertise, bindAddr string) (string, error) {
	if advertise != "" {
		if _, _, err := net.SplitHostPort(advertise); err == nil {
			return "", fmt.Errorf("--advertise %q must be a host or IP, without a port", advertise)
		}
		if net.ParseIP(advertise).IsUnspecified() {
			return "", fmt.Errorf("--advertise %s is not an address that others can reach", advertise)
		}
		return advertise, nil
	}
	host, _, err := net.SplitHostPort(bindAddr)
	if err != nil {
		return "", fmt.Errorf("address %q is not host:port", bindAddr)
	}
	if host != "" && !net.ParseIP(host).IsUnspecified() {
		return host, nil
	}
	ip, err := sockaddr.GetPrivateIP()
	if err != nil {
		return "", fmt.Errorf("find a private IP for %s (or set --advertise): %w", bindAddr, err)
	}
	if ip == "" {
		return "", fmt.Errorf("this machine has no private IP to advertise for %s: set --advertise", bindAddr)
	}
	return ip, nil
}
