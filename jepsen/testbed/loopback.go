//go:build unix

package testbed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports come in blocks from below every system's default ephemeral range, so
// that no outgoing connection or listener on port 0 takes one while its replica
// is down. Whoever listens on a block's first port owns the other four, which
// keeps testbeds apart across processes and leaves nothing to clean up.
const (
	firstPort        = 20000
	blockSize        = 5
	blocks           = 2000
	maxBlockAttempts = 200
)

// Loopback is the Network of 127.0.0.1. Its zero value is ready to use.
type Loopback struct {
	mu     sync.Mutex
	claims []net.Listener
}

// Place implements Network. Former addresses stay claimed, since peers may still dial them.
func (l *Loopback) Place(ctx context.Context, _ int) (addrs Addrs, err error) {
	for range maxBlockAttempts {
		if addrs, err = l.claim(ctx, firstPort+blockSize*rand.IntN(blocks)); err == nil {
			return addrs, nil
		}
	}
	return Addrs{}, fmt.Errorf("find free ports: %w", err)
}

func (l *Loopback) claim(ctx context.Context, base int) (Addrs, error) {
	at := func(offset int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(base+offset)) }
	claim, err := new(net.ListenConfig).Listen(ctx, "tcp", at(0))
	if err != nil {
		return Addrs{}, err
	}
	addrs := Addrs{HTTP: at(1), MQTT: at(2), Raft: at(3), Gossip: at(4)}
	if err := checkFree(ctx, addrs); err != nil {
		return Addrs{}, errors.Join(err, claim.Close())
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claims = append(l.claims, claim)
	return addrs, nil
}

// checkFree finds programs that know nothing of blocks.
func checkFree(ctx context.Context, addrs Addrs) error {
	var config net.ListenConfig
	for _, addr := range []string{addrs.HTTP, addrs.MQTT, addrs.Raft, addrs.Gossip} {
		listener, err := config.Listen(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		_ = listener.Close()
	}
	socket, err := config.ListenPacket(ctx, "udp", addrs.Gossip)
	if err != nil {
		return err
	}
	return socket.Close()
}

// Enter implements Network.
func (*Loopback) Enter(_ int, f func() error) error { return f() }

// Dial implements Network.
func (*Loopback) Dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, addr)
}

// Close implements Network.
func (l *Loopback) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, claim := range l.claims {
		err = errors.Join(err, claim.Close())
	}
	l.claims = nil
	return err
}
