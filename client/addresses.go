package client

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	maxLearned = 32
	// shunFor is how long a replica that failed is not worth asking for a fresher answer.
	shunFor = 5 * time.Second
)

// addressBook orders the replicas, or their brokers, by how well they have been answering.
type addressBook struct {
	scheme string
	// implied is the scheme of a bare host:port.
	implied string
	given   []string
	// plain and loopback say whether any given address is. A learned one may be
	// only then: credentials must not leave TLS, or go to a stranger on this machine.
	plain, loopback bool

	mu      sync.Mutex
	learned []string
	order   []address // replaced, never edited
}

type address struct {
	url      string
	failedAt time.Time
}

func (a address) shunned() bool { return time.Since(a.failedAt) < shunFor }

// newAddressBook takes the scheme without TLS: http or mqtt.
func newAddressBook(scheme string, implyTLS bool, addrs []string) (*addressBook, error) {
	b := &addressBook{scheme: scheme, implied: scheme}
	if implyTLS {
		b.implied += "s"
	}
	for _, text := range addrs {
		u, err := b.parse(text)
		if err != nil {
			return nil, err
		}
		b.plain = b.plain || u.Scheme == scheme
		b.loopback = b.loopback || isLoopback(u)
		if !slices.Contains(b.given, u.String()) {
			b.given = append(b.given, u.String())
			b.order = append(b.order, address{url: u.String()})
		}
	}
	return b, nil
}

func (b *addressBook) parse(text string) (*url.URL, error) {
	full := strings.TrimSpace(text)
	if !strings.Contains(full, "://") {
		full = b.implied + "://" + full
	}
	u, err := url.Parse(strings.TrimRight(full, "/"))
	if err == nil && u.User != nil {
		return nil, fmt.Errorf("the address of %s holds a user name, which is not supported", protocol.Quote(u.Host))
	}
	if err != nil || u.Scheme != b.scheme && u.Scheme != b.scheme+"s" || u.Hostname() == "" || strings.ContainsAny(full, "?#") {
		example := map[string]string{"http": "http://127.0.0.1:8125", "mqtt": "mqtt://127.0.0.1:1883"}[b.scheme]
		return nil, fmt.Errorf("address %s is not a URL like %s", protocol.Quote(text), example)
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

func (b *addressBook) known() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Concat(b.given, b.learned)
}

// bestFirst must not be changed by the caller.
func (b *addressBook) bestFirst() []address {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.order
}

func (b *addressBook) worked(url string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a := (address{url: url}); len(b.order) > 0 && b.order[0] != a {
		if rest, found := b.without(url); found {
			b.order = slices.Insert(rest, 0, a)
		}
	}
}

func (b *addressBook) failed(url string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if rest, found := b.without(url); found {
		b.order = slices.Insert(rest, len(rest), address{url, time.Now()})
	}
}

func (b *addressBook) without(url string) (rest []address, found bool) {
	rest = slices.DeleteFunc(slices.Clone(b.order), func(a address) bool { return a.url == url })
	return rest, len(rest) < len(b.order)
}

// learn replaces the learned addresses with the cluster's current list.
func (b *addressBook) learn(urls []string) {
	if len(urls) == 0 {
		return
	}
	var learned []string
	for _, text := range urls[:min(len(urls), maxLearned)] {
		u, err := b.parse(text)
		if err != nil || u.Scheme == b.scheme && !b.plain || isLoopback(u) && !b.loopback {
			continue
		}
		if !slices.Contains(b.given, u.String()) && !slices.Contains(learned, u.String()) {
			learned = append(learned, u.String())
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	order := slices.DeleteFunc(slices.Clone(b.order), func(a address) bool {
		return !slices.Contains(b.given, a.url) && !slices.Contains(learned, a.url)
	})
	for _, url := range learned {
		if !slices.Contains(b.learned, url) {
			order = append(order, address{url: url})
		}
	}
	b.learned, b.order = learned, order
}

// replicasIn lists the replicas that a reply names.
func replicasIn[Reply any](reply *Reply) (urls []string) {
	switch r := any(reply).(type) {
	case *protocol.Activation:
		return r.Bootstrap.ReplicaURLs
	case *protocol.Clone:
		return r.Bootstrap.ReplicaURLs
	case *protocol.Cluster:
		for _, replica := range r.Replicas {
			urls = append(urls, replica.HTTPURL)
		}
	}
	return urls
}

// brokersIn lists the brokers that a reply names.
func brokersIn[Reply any](reply *Reply) []string {
	switch r := any(reply).(type) {
	case *protocol.Activation:
		return r.Bootstrap.MQTT.URLs
	case *protocol.Clone:
		return r.Bootstrap.MQTT.URLs
	case *protocol.Brokers:
		return r.URLs
	}
	return nil
}
