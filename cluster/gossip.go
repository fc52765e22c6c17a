package cluster

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/memberlist"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// Seeds are tried every joinEagerly while the replica has no leader, every
	// joinMissing while a member is missing, and otherwise every joinAnyway:
	// memberlist does not heal a partition by itself.
	joinEagerly = 250 * time.Millisecond
	joinMissing = time.Second
	joinAnyway  = 10 * time.Second

	gossipTimeout = 2 * time.Second
	// spreadWait bounds the wait for news of this replica to be gossiped.
	spreadWait = 500 * time.Millisecond
	// bindAttempts covers port 0 giving a TCP port whose UDP twin is taken.
	bindAttempts = 10
)

// gossip finds peers and writes what it hears into the directory.
type gossip struct {
	list      *memberlist.Memberlist
	addr      string
	directory *directory
	port      *peer.Port
	card      func() card
	warnings  *warnings
	// changed is raised when this replica's card has changed.
	changed signal
	// tried is closed once every seed has been tried.
	tried chan struct{}
}

func openGossip(ctx context.Context, cfg Config, self func() card, d *directory, port *peer.Port, w *warnings) (*gossip, error) {
	g := &gossip{directory: d, port: port, card: self, warnings: w, changed: newSignal(), tried: make(chan struct{})}
	longest := self()
	longest.ClusterID = newClusterID()
	if size := len(longest.encode()); size > memberlist.MetaMaxSize {
		return nil, fmt.Errorf("--id and the advertised addresses are together %d bytes too long", size-memberlist.MetaMaxSize)
	}
	host, err := AdvertiseHost(cfg.Advertise, cfg.GossipAddr)
	if err != nil {
		return nil, err
	}
	advertised, err := net.ResolveIPAddr("ip", host)
	if err != nil {
		return nil, fmt.Errorf("resolve the advertised host: %w", err)
	}
	sockets, err := bindGossip(cfg.GossipAddr, w)
	if err != nil {
		return nil, err
	}
	conf := memberlist.DefaultLANConfig()
	// A new name at each start: memberlist refuses a known name at a new address.
	conf.Name = self().ID + "#" + randomHex(4)
	conf.Transport = gossipTransport{sockets, ctx}
	conf.AdvertiseAddr, conf.AdvertisePort = advertised.IP.String(), sockets.GetAutoBindPort()
	conf.SecretKey = cfg.Secret.Key("gossip")
	conf.Delegate, conf.Events, conf.Logger = g, g, w.forGossip()
	conf.TCPTimeout, conf.EnableCompression = gossipTimeout, false
	conf.ProbeTimeout = max(cfg.ElectionTimeout, DefaultElectionTimeout)
	conf.ProbeInterval, conf.AwarenessMaxMultiplier, conf.SuspicionMaxTimeoutMult = 2*conf.ProbeTimeout, 2, 2
	conf.PushPullInterval = joinAnyway
	g.addr = net.JoinHostPort(conf.AdvertiseAddr, strconv.Itoa(conf.AdvertisePort))
	if g.list, err = memberlist.Create(conf); err != nil {
		_ = sockets.Shutdown()
		return nil, err
	}
	return g, nil
}

func bindGossip(addr string, w *warnings) (*memberlist.NetTransport, error) {
	bind, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, err
	}
	if bind.IP == nil {
		bind.IP = net.IPv4zero
	}
	conf := &memberlist.NetTransportConfig{BindAddrs: []string{bind.IP.String()}, BindPort: bind.Port, Logger: w.forGossip()}
	for attempt := 1; ; attempt++ {
		sockets, err := memberlist.NewNetTransport(conf)
		if err == nil || bind.Port != 0 || attempt == bindAttempts {
			return sockets, err
		}
	}
}

// gossipTransport abandons its dials when the replica stops.
type gossipTransport struct {
	*memberlist.NetTransport
	ctx context.Context
}

func (t gossipTransport) DialAddressTimeout(a memberlist.Address, timeout time.Duration) (net.Conn, error) {
	d := net.Dialer{Timeout: timeout}
	return d.DialContext(t.ctx, "tcp", a.Addr)
}

// rejoin keeps contacting the seeds that are not known to be alive.
func (g *gossip) rejoin(ctx context.Context, seeds func() []string, interval func() time.Duration) {
	g.join(ctx, seeds())
	close(g.tried)
	for last := time.Now(); sleep.For(ctx, joinEagerly); {
		if time.Since(last) >= interval() {
			g.join(ctx, seeds())
			last = time.Now()
		}
	}
}

func (g *gossip) join(ctx context.Context, seeds []string) {
	ctx, cancel := context.WithTimeout(ctx, gossipTimeout)
	defer cancel()
	var contacted sync.Map
	for _, e := range g.directory.living() {
		contacted.Store(e.GossipAddr, true)
	}
	var wg sync.WaitGroup
	for _, seed := range seeds {
		wg.Go(func() {
			host, port, _ := net.SplitHostPort(seed)
			ips, err := net.DefaultResolver.LookupHost(ctx, host)
			if err != nil {
				g.warnings.warn("cannot resolve a replica to join; still trying", "addr", seed, "error", err)
			}
			for _, ip := range ips {
				addr := net.JoinHostPort(ip, port)
				if _, done := contacted.LoadOrStore(addr, true); !done {
					wg.Go(func() { g.contact(addr) })
				}
			}
		})
	}
	wg.Wait()
}

func (g *gossip) contact(addr string) {
	if _, err := g.list.Join([]string{addr}); err != nil {
		g.warnings.warn("cannot join a replica (is it down, or has it another secret?); still trying", "addr", addr)
	}
}

// announce spreads this replica's card whenever it changes.
func (g *gossip) announce(ctx context.Context) {
	for g.changed.wait(ctx) {
		_ = g.list.UpdateNode(time.Millisecond) // it is queued; there is no need to see it go
	}
}

func (g *gossip) leave() { _ = g.list.Leave(spreadWait) }

func (g *gossip) note(n *memberlist.Node, alive bool) {
	var c card
	if err := cbor.Unmarshal(n.Meta, &c); err != nil || c.ID == "" {
		return
	}
	if g.directory.note(listing{Card: c, GossipAddr: n.Address(), alive: alive}) {
		g.port.HangUp(c.ID) // connections to a former address would each have to time out
	}
}

// The rest is memberlist's delegates. They must not call back into it.

func (g *gossip) NotifyJoin(n *memberlist.Node)   { g.note(n, true) }
func (g *gossip) NotifyUpdate(n *memberlist.Node) { g.note(n, true) }
func (g *gossip) NotifyLeave(n *memberlist.Node)  { g.note(n, false) }
func (g *gossip) NodeMeta(int) []byte             { return g.card().encode() }
func (*gossip) NotifyMsg([]byte)                  {}
func (*gossip) GetBroadcasts(int, int) [][]byte   { return nil }
func (*gossip) LocalState(bool) []byte            { return nil }
func (*gossip) MergeRemoteState([]byte, bool)     {}
