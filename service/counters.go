package service

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/cluster/peer"
)

const (
	// maxCounters bounds a replica's memory. Past it, new callers are counted together.
	maxCounters  = 10_000
	otherCallers = "(others)"
)

type counterKey struct {
	Subject string `cbor:"1,keyasint"`
	Caller  string `cbor:"2,keyasint"`
}

type counter struct {
	Key        counterKey `cbor:"1,keyasint"`
	Count      int64      `cbor:"2,keyasint"`
	LastSeenAt int64      `cbor:"3,keyasint"`
}

func (c counter) sortKey() string { return c.Key.Subject + "\x00" + c.Key.Caller }

// counters count who did something on this replica, since it started.
type counters struct {
	cluster *cluster.Cluster
	method  peer.Method[struct{}, []counter]

	mu     sync.Mutex
	counts map[counterKey]counter
}

func newCounters(c *cluster.Cluster, method peer.Method[struct{}, []counter]) *counters {
	cs := &counters{cluster: c, method: method, counts: map[counterKey]counter{}}
	cluster.Answer(c, method, func(context.Context, struct{}) ([]counter, error) { return cs.local(), nil })
	return cs
}

func (cs *counters) add(key counterKey) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if _, known := cs.counts[key]; !known && len(cs.counts) >= maxCounters {
		key.Caller = otherCallers
	}
	cs.counts[key] = counter{Key: key, Count: cs.counts[key].Count + 1, LastSeenAt: now()}
}

func (cs *counters) local() []counter {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.Collect(maps.Values(cs.counts))
}

// total sums the counts of the replicas that can be reached, in order of sortKey.
func (cs *counters) total(ctx context.Context) []counter {
	all := cs.local()
	for _, theirs := range cluster.AskPeers(ctx, cs.cluster, cs.method, struct{}{}) {
		all = append(all, theirs...)
	}
	sums := map[counterKey]counter{}
	for _, c := range all {
		sums[c.Key] = counter{c.Key, sums[c.Key].Count + c.Count, max(sums[c.Key].LastSeenAt, c.LastSeenAt)}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b counter) int { return strings.Compare(a.sortKey(), b.sortKey()) })
}
