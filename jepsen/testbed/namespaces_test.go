//go:build unix

package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

// lab is three hosts that echo TCP, and note the datagrams they get, on the Raft and gossip ports.
type lab struct {
	*Namespaces
	t     *testing.T
	addrs [3]Addrs
	heard sync.Map
	sent  int
}

func newLab(t *testing.T) *lab {
	t.Helper()
	n, err := NewNamespaces(t.Context())
	if errors.Is(err, ErrUnavailable) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	l := &lab{Namespaces: n, t: t}
	for i := range l.addrs {
		l.place(i)
	}
	return l
}

func (l *lab) place(host int) {
	var err error
	l.addrs[host], err = l.Place(l.t.Context(), host)
	must(l.t, err)
	for _, addr := range []string{l.addrs[host].Raft, l.addrs[host].Gossip} {
		must(l.t, l.Enter(host, func() error { return l.serve(addr) }))
	}
}

func (l *lab) serve(addr string) error {
	var config net.ListenConfig
	listener, err := config.Listen(l.t.Context(), "tcp", addr)
	if err != nil {
		return err
	}
	socket, err := config.ListenPacket(l.t.Context(), "udp", addr)
	if err != nil {
		return err
	}
	l.t.Cleanup(func() { _, _ = listener.Close(), socket.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(l.t.Context(), func() { _ = conn.Close() })
			go func() { _, _ = io.Copy(conn, conn) }()
		}
	}()
	go func() {
		buf := make([]byte, 64)
		for n, _, err := socket.ReadFrom(buf); err == nil; n, _, err = socket.ReadFrom(buf) {
			l.heard.Store(string(buf[:n]), true)
		}
	}()
	return nil
}

func (l *lab) dial(ctx context.Context, from int, network, addr string) (conn net.Conn, err error) {
	err = l.Enter(from, func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, addr)
		return err
	})
	if err == nil {
		l.t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

func (l *lab) dropped() uint64 {
	n, err := l.Dropped(l.t.Context())
	must(l.t, err)
	return n
}

// datagramPasses sends one, and waits until it has either arrived or been counted as dropped.
// No TCP connection may be retransmitting into a cut meanwhile.
func (l *lab) datagramPasses(from int, addr string) (passed bool) {
	l.t.Helper()
	before := l.dropped()
	conn, err := l.dial(l.t.Context(), from, "udp", addr)
	must(l.t, err)
	l.sent++
	message := fmt.Sprint(l.sent)
	_, err = io.WriteString(conn, message)
	must(l.t, err)
	must(l.t, Poll(l.t.Context(), "a datagram", func(context.Context) error {
		if _, passed = l.heard.Load(message); !passed && l.dropped() == before {
			return errors.New("it has neither arrived nor been dropped")
		}
		return nil
	}))
	return passed
}

func echo(conn net.Conn, patience time.Duration) error {
	_ = conn.SetDeadline(time.Now().Add(patience))
	if _, err := conn.Write([]byte{1}); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

func TestCutDropsDatagramsOfOneLinkDirectionAndPort(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for _, ports := range []Ports{AllPorts, RaftPort, GossipPort} {
		must(t, l.Cut(t.Context(), 0, 1, ports))
		for _, link := range [][2]int{{0, 1}, {1, 0}, {0, 2}, {2, 1}} {
			to := l.addrs[link[1]]
			for port, addr := range map[Ports]string{RaftPort: to.Raft, GossipPort: to.Gossip} {
				cut := link == [2]int{0, 1} && (ports == AllPorts || ports == port)
				if passed := l.datagramPasses(link[0], addr); passed == cut {
					t.Errorf("with ports %d cut from 0 to 1, a datagram over %v to port %d passed: %t", ports, link, port, passed)
				}
			}
		}
		must(t, l.Heal(t.Context()))
	}
	if n := l.dropped(); n != 4 {
		t.Errorf("%d packets were counted as dropped, want 4", n)
	}
}

func TestCutStallsOpenConnectionsButNotClients(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	connect := func(from int, addr string) net.Conn {
		conn, err := l.dial(t.Context(), from, "tcp", addr)
		must(t, err)
		must(t, echo(conn, MaxWait))
		return conn
	}
	stalled := map[string]net.Conn{"request": connect(0, l.addrs[1].Raft), "reply": connect(1, l.addrs[0].Raft)}
	gossip := connect(0, l.addrs[1].Gossip)
	must(t, l.Cut(t.Context(), 0, 1, RaftPort))
	for what, conn := range stalled {
		if err := echo(conn, 200*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("an echo whose %s crosses the cut gave %v, want silence", what, err)
		}
	}
	must(t, echo(gossip, MaxWait))

	for from := range l.addrs {
		for to := range l.addrs {
			must(t, l.Cut(t.Context(), from, to, AllPorts))
		}
	}
	for _, addrs := range l.addrs {
		conn, err := l.Dial(t.Context(), "tcp", addrs.Raft)
		must(t, err)
		must(t, errors.Join(echo(conn, MaxWait), conn.Close()))
	}

	must(t, l.Heal(t.Context()))
	for _, conn := range stalled {
		must(t, echo(conn, MaxWait))
	}
}

func TestNewAddressesKeepTheirCuts(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	old := l.addrs[1]
	must(t, l.Cut(t.Context(), 0, 1, AllPorts))
	l.place(1)
	if l.addrs[1].Gossip == old.Gossip {
		t.Fatalf("the address is still %s", old.Gossip)
	}
	if l.datagramPasses(0, l.addrs[1].Gossip) || !l.datagramPasses(2, l.addrs[1].Gossip) {
		t.Error("the cut did not follow the replica to its new address")
	}
	if err := l.Cut(t.Context(), 0, 7, AllPorts); err == nil {
		t.Error("a cut to a replica that does not exist succeeded")
	}
}

func TestNamespacesLeaveTheHostAlone(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	hostAddrs, err := net.InterfaceAddrs()
	must(t, err)
	for _, addr := range hostAddrs {
		if addr.String() == hubAddress || netip.MustParsePrefix(addr.String()) == l.last {
			t.Errorf("the host has the address %s", addr)
		}
	}
	if _, err := net.InterfaceByName(linkName(0)); err == nil {
		t.Errorf("the host has the link %s", linkName(0))
	}
	must(t, l.Close())
	if err := l.Heal(t.Context()); err == nil {
		t.Error("nft still ran after Close")
	}
}

func TestNamespacesSayWhichProgramIsMissing(t *testing.T) {
	newLab(t)
	t.Setenv("PATH", t.TempDir())
	_, err := NewNamespaces(t.Context())
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "iproute2") {
		t.Errorf("got %v, want it to name iproute2", err)
	}
}
