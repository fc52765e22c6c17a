// Package client is skillcenter's Go SDK: a Client for consumers and
// operators, a Node for a process that hosts skills, and a Mirror for a
// consumer that resolves from its own copy of the center. A Client and a Node
// also exchange messages, through the replicas' MQTT brokers. A Client calls
// skills through the cluster, and a Node's Worker runs them.
//
// A call goes to the replica that last worked, and moves on when that one is
// down, silent, not ready or stale. It never follows a redirect. A write is
// sent twice only if that is harmless, and its error says what became of it:
// protocol.OutcomeUnknown if it may have been applied, ErrUnreachable if no
// replica got it. Other refusals are a *protocol.Error; see protocol.ReasonOf.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

const (
	defaultRetryFor = 10 * time.Second
	maxIdlePerAddr  = 64
	// maxIdleTime is under a replica's own, so that a write does not meet a connection as it closes.
	maxIdleTime = 20 * time.Second
	// maxHandshake ends one that the transport carries on after its request has given up.
	maxHandshake = 30 * time.Second
)

// ErrUnreachable means that no replica answered. A write that fails with it was not sent.
var ErrUnreachable = errors.New("no replica is reachable")

// Config says where a cluster is and how to talk to it.
type Config struct {
	// Addrs are URLs of replicas; host:port stands for http://host:port. They
	// are kept for good, beside any that the cluster names later.
	Addrs []string
	// Brokers are mqtt:// or mqtts:// URLs; host:port stands for the first. They
	// too are kept for good. Without any, the client asks the cluster.
	Brokers []string
	// AppToken opens the consumer calls. AdminToken opens the admin calls, and
	// the consumer calls if there is no AppToken. A Node needs neither.
	AppToken, AdminToken string
	// RootCAs, if set, are trusted for https and mqtts in place of the system's, and
	// host:port then stands for those schemes. See ReadCAs. It excludes HTTPClient.
	RootCAs *x509.CertPool
	// HTTPClient, if set, carries the requests. Its redirect policy is not used.
	// The TLS settings of its *http.Transport also serve for mqtts.
	HTTPClient *http.Client
	// RetryFor is how long a failing call starts new rounds of the replicas. Zero means 10 s.
	RetryFor time.Duration
}

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	http                 http.Client
	ownTransport         bool
	book, brokers        *addressBook
	messenger            *messenger
	appToken, adminToken string
	retryFor             time.Duration
	ownKeys              *rate.Limiter
}

// New checks the addresses. It makes no connection.
func New(cfg Config) (*Client, error) {
	if len(cfg.Addrs) == 0 {
		return nil, errors.New("there is no address of a replica")
	}
	if cfg.RootCAs != nil && cfg.HTTPClient != nil {
		return nil, errors.New("both RootCAs and HTTPClient are set: put the CAs in the TLS settings of its transport")
	}
	book, err := newAddressBook("http", cfg.RootCAs != nil, cfg.Addrs)
	if err != nil {
		return nil, err
	}
	brokers, err := newAddressBook("mqtt", cfg.RootCAs != nil, cfg.Brokers)
	if err != nil {
		return nil, err
	}
	brokers.plain, brokers.loopback = brokers.plain || book.plain, brokers.loopback || book.loopback
	c := &Client{book: book, brokers: brokers, appToken: cfg.AppToken, adminToken: cfg.AdminToken, retryFor: cmp.Or(cfg.RetryFor, defaultRetryFor)}
	c.ownKeys = rate.NewLimiter(ownKeyRate, ownKeyBurst)
	c.messenger = newMessenger(context.Background(), c, nil)
	if cfg.HTTPClient != nil {
		c.http = *cfg.HTTPClient
	} else {
		c.ownTransport = true
		c.http.Transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: maxIdlePerAddr, IdleConnTimeout: maxIdleTime,
			TLSClientConfig: &tls.Config{RootCAs: cfg.RootCAs}, TLSHandshakeTimeout: maxHandshake, ForceAttemptHTTP2: true,
		}
	}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// Addrs are the URLs that the client knows: those it was given, then those it learned.
func (c *Client) Addrs() []string { return c.book.known() }

// Close releases idle connections, that of Send and Multicast among them, unless
// they belong to Config.HTTPClient. The client stays usable.
func (c *Client) Close() {
	c.messenger.release()
	if c.ownTransport {
		c.http.CloseIdleConnections()
	}
}
