//go:build unix

package testbed

import (
	"net"
	"net/netip"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLoopbackPortsStayClaimedAfterAMove(t *testing.T) {
	t.Parallel()
	var first, second Loopback
	t.Cleanup(func() { _, _ = first.Close(), second.Close() })
	addrs, err := first.Place(t.Context(), 0)
	must(t, err)
	base := int(netip.MustParseAddrPort(addrs.HTTP).Port()) - 1
	_, err = first.Place(t.Context(), 0)
	must(t, err)
	if _, err := second.claim(t.Context(), base); err == nil {
		t.Error("another network took ports that a replica once had")
	}
}

func TestLoopbackAvoidsPortsThatOtherProgramsHold(t *testing.T) {
	t.Parallel()
	var network Loopback
	t.Cleanup(func() { _ = network.Close() })
	addrs, err := network.Place(t.Context(), 0)
	must(t, err)
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = taken.Close() }()
	addrs.Raft = taken.Addr().String()
	if checkFree(t.Context(), addrs) == nil {
		t.Error("a port with a listener passed as free")
	}
}
