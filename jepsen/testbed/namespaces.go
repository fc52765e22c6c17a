//go:build unix

package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// ErrUnavailable is wrapped by the error that says why this machine cannot have Namespaces.
var ErrUnavailable = errors.New("network namespaces are unavailable")

// Every replica has an IP of its own, so all use the same ports.
const (
	httpPort   = 8125
	raftPort   = 8126
	gossipPort = 8127
	mqttPort   = 1883
)

// hubAddress is the bridge's own. No namespace has a route beyond its subnet.
const hubAddress = "10.77.0.1/16"

// The bridge's MAC is fixed, or it would change as links are added.
const makeBridge = `link add name hub address 02:00:00:00:00:01 type bridge
address add ` + hubAddress + ` dev hub
link set dev hub up
`

// Namespaces is a Network whose links can be cut. Each replica has a Linux network
// namespace, joined to a bridge in one more, the hub, which holds the firewall
// rules and from which clients dial. Nothing is added to the host's network,
// and nothing has a name there, so a program that dies leaves nothing behind.
type Namespaces struct {
	hub *os.File

	mu       sync.Mutex
	replicas map[int]*os.File
	last     netip.Prefix // the address given out last
}

// NewNamespaces needs Linux, root, and the programs ip and nft.
func NewNamespaces(ctx context.Context) (*Namespaces, error) {
	hub, err := newNamespace()
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w: they need root, with CAP_SYS_ADMIN: %w", ErrUnavailable, err)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	n := &Namespaces{hub: hub, replicas: map[int]*os.File{}, last: netip.MustParsePrefix(hubAddress)}
	if err := ip(ctx, hub, makeBridge); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: they need ip (iproute2) and bridges: %w", ErrUnavailable, err), n.Close())
	}
	if _, err := n.nft(ctx, makeTable); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: they need nft (nftables) for bridges: %w", ErrUnavailable, err), n.Close())
	}
	return n, nil
}

// Place implements Network. A replica keeps its link, and so its cuts.
func (n *Namespaces) Place(ctx context.Context, replica int) (Addrs, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.replicas[replica] == nil {
		if err := n.attach(ctx, replica); err != nil {
			return Addrs{}, fmt.Errorf("make a namespace: %w", err)
		}
	}
	n.last = netip.PrefixFrom(n.last.Addr().Next(), n.last.Bits())
	err := ip(ctx, n.replicas[replica], fmt.Sprintf(`address flush dev eth0
address add %s dev eth0
link set dev eth0 up
link set dev lo up
`, n.last))
	if err != nil {
		return Addrs{}, fmt.Errorf("set an address: %w", err)
	}
	at := func(port uint16) string { return netip.AddrPortFrom(n.last.Addr(), port).String() }
	return Addrs{HTTP: at(httpPort), MQTT: at(mqttPort), Raft: at(raftPort), Gossip: at(gossipPort)}, nil
}

func (n *Namespaces) attach(ctx context.Context, replica int) error {
	ns, err := newNamespace()
	if err != nil {
		return err
	}
	err = ip(ctx, n.hub, fmt.Sprintf(`link add name %[1]s type veth peer name eth0 netns /proc/self/fd/3
link set dev %[1]s master hub up
`, linkName(replica)), ns)
	if err != nil {
		return errors.Join(err, ns.Close())
	}
	n.replicas[replica] = ns
	return nil
}

// linkName is the hub's end of a replica's link.
func linkName(replica int) string { return fmt.Sprint("replica", replica) }

func (n *Namespaces) namespaceOf(replica int) (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if ns := n.replicas[replica]; ns != nil {
		return ns, nil
	}
	return nil, fmt.Errorf("the network has no replica %d", replica)
}

// Enter implements Network.
func (n *Namespaces) Enter(replica int, f func() error) error {
	ns, err := n.namespaceOf(replica)
	if err != nil {
		return err
	}
	return inside(ns, f)
}

// Dial implements Network.
func (n *Namespaces) Dial(ctx context.Context, network, addr string) (conn net.Conn, err error) {
	// A name would be looked up, and perhaps dialled, by other threads: in the host's network.
	if _, err := netip.ParseAddrPort(addr); err != nil {
		return nil, fmt.Errorf("dial %q: %w", addr, err)
	}
	err = inside(n.hub, func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, addr)
		return err
	})
	return conn, err
}

// Close implements Network.
func (n *Namespaces) Close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.replicas == nil {
		return nil
	}
	err := n.hub.Close()
	for _, ns := range n.replicas {
		err = errors.Join(err, ns.Close())
	}
	n.replicas = nil
	return err
}

// ip runs a script of ip commands in ns. It has files from descriptor 3 on.
func ip(ctx context.Context, ns *os.File, script string, files ...*os.File) error {
	cmd := exec.CommandContext(ctx, "ip", "-batch", "-")
	cmd.Stdin, cmd.ExtraFiles = strings.NewReader(script), files
	_, err := outputInside(ns, cmd)
	return err
}

func outputInside(ns *os.File, cmd *exec.Cmd) (out []byte, err error) {
	err = inside(ns, func() (err error) {
		out, err = output(cmd)
		return err
	})
	return out, err
}
