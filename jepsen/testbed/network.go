//go:build unix

package testbed

import (
	"context"
	"net"
)

// Addrs are the addresses, each host:port, on which a replica listens.
type Addrs struct {
	HTTP, MQTT, Raft, Gossip string
}

// Network is where replicas run. It knows them by their index.
type Network interface {
	// Place gives a replica four addresses that none has had on this network.
	Place(ctx context.Context, replica int) (Addrs, error)
	// Enter calls f so that the processes and sockets that it makes, on its own
	// goroutine, are where the replica is.
	Enter(replica int, f func() error) error
	// Dial connects a client, whatever is cut between the replicas.
	Dial(ctx context.Context, network, addr string) (net.Conn, error)
	// Close gives back all that the network holds. It may be repeated.
	Close() error
}
