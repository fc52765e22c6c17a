//go:build unix

package testbed

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// Ports selects the traffic that a cut drops.
type Ports uint16

// A cut of one port also drops the replies that come from that port.
const (
	AllPorts   Ports = 0
	RaftPort   Ports = raftPort
	GossipPort Ports = gossipPort
)

// Only traffic between replicas is forwarded. That of clients starts and ends
// at the bridge, so no rule in this chain can touch it.
const makeTable = `add table bridge testbed
add counter bridge testbed dropped
add chain bridge testbed cuts { type filter hook forward priority 0; }
`

var packetCount = regexp.MustCompile(`packets (\d+)`)

// Cut silently drops the TCP and UDP packets that one replica sends to another,
// on open connections too, until Heal. Datagrams still go the other way; TCP,
// which needs both directions, stalls.
func (n *Namespaces) Cut(ctx context.Context, from, to int, ports Ports) error {
	for _, replica := range []int{from, to} {
		if _, err := n.namespaceOf(replica); err != nil {
			return fmt.Errorf("cut a link: %w", err)
		}
	}
	matches := []string{""}
	if ports != AllPorts {
		matches = []string{fmt.Sprintf("th dport %d", ports), fmt.Sprintf("th sport %d", ports)}
	}
	var rules strings.Builder
	for _, match := range matches {
		// ARP passes, so that a healed link works at once.
		fmt.Fprintf(&rules, "add rule bridge testbed cuts iifname %q oifname %q meta l4proto { tcp, udp } %s counter name dropped drop\n",
			linkName(from), linkName(to), match)
	}
	if _, err := n.nft(ctx, rules.String()); err != nil {
		return fmt.Errorf("cut a link: %w", err)
	}
	return nil
}

// Heal ends every cut.
func (n *Namespaces) Heal(ctx context.Context) error {
	if _, err := n.nft(ctx, "flush chain bridge testbed cuts\n"); err != nil {
		return fmt.Errorf("heal the links: %w", err)
	}
	return nil
}

// Dropped counts the packets that all cuts have dropped, healed ones included.
func (n *Namespaces) Dropped(ctx context.Context) (uint64, error) {
	out, err := n.nft(ctx, "list counter bridge testbed dropped\n")
	if err != nil {
		return 0, fmt.Errorf("count dropped packets: %w", err)
	}
	found := packetCount.FindSubmatch(out)
	if found == nil {
		return 0, fmt.Errorf("count dropped packets: nft printed %q", out)
	}
	return strconv.ParseUint(string(found[1]), 10, 64)
}

// nft runs a script in the hub, as one transaction.
func (n *Namespaces) nft(ctx context.Context, script string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "nft", "-f", "-")
	cmd.Stdin = strings.NewReader(script)
	return outputInside(n.hub, cmd)
}
