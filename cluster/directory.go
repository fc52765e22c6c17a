package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/internal/sleep"
)

// saveInterval is how often the members' addresses are checked for changes to save.
const saveInterval = time.Second

// card is what a replica gossips about itself.
type card struct {
	ID        string `cbor:"1,keyasint"` // its server id
	Boot      uint64 `cbor:"2,keyasint"`
	ClusterID string `cbor:"3,keyasint"`
	Expect    int    `cbor:"4,keyasint"`
	RaftAddr  string `cbor:"5,keyasint"`
	HTTPURL   string `cbor:"6,keyasint"`
	MQTTURL   string `cbor:"7,keyasint"`

	NodeTTL time.Duration `cbor:"8,keyasint"`
}

func (c card) encode() []byte {
	b, _ := cbor.Marshal(c) // strings and integers always encode
	return b
}

// listing is the last that was heard of a replica.
type listing struct {
	Card       card
	GossipAddr string
	alive      bool
	rev        int64
}

// directory maps server ids to addresses, which Raft's configuration never holds.
type directory struct {
	mu       sync.Mutex
	listings map[string]listing
	changed  signal
}

func newDirectory(saved []listing) *directory {
	d := &directory{listings: map[string]listing{}, changed: newSignal()}
	for _, l := range saved {
		d.listings[l.Card.ID] = l
	}
	return d
}

// note ignores news of a replica's earlier start, which lingers in gossip.
func (d *directory) note(l listing) (restarted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	old, known := d.listings[l.Card.ID]
	// A directory restored from a copy counts its starts again, so the living outrank the dead.
	if l.Card.Boot >= old.Card.Boot || l.alive && !old.alive {
		l.rev = old.rev
		d.listings[l.Card.ID] = l
		d.changed.raise()
		return known && l.Card.Boot != old.Card.Boot
	}
	return false
}

func (d *directory) noteRev(id string, rev int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if l, ok := d.listings[id]; ok {
		l.rev = rev
		d.listings[id] = l
	}
}

func (d *directory) lookup(id string) (listing, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l, ok := d.listings[id]
	return l, ok
}

func (d *directory) alive(id raft.ServerID) bool {
	l, _ := d.lookup(string(id))
	return l.alive
}

// shortestTTL is the least of own and those of the living replicas.
func (d *directory) shortestTTL(own time.Duration) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.listings {
		if l.alive {
			own = min(own, l.Card.NodeTTL)
		}
	}
	return own
}

// living lists the replicas that gossip holds to be alive, this one included, by id.
func (d *directory) living() []listing {
	d.mu.Lock()
	all := slices.Collect(maps.Values(d.listings))
	d.mu.Unlock()
	all = slices.DeleteFunc(all, func(l listing) bool { return !l.alive })
	slices.SortFunc(all, func(a, b listing) int { return cmp.Compare(a.Card.ID, b.Card.ID) })
	return all
}

// peerListings is the addresses of the other members.
func (c *Cluster) peerListings() []listing {
	var peers []listing
	for _, s := range c.transport.servers() {
		if l, ok := c.directory.lookup(string(s.ID)); ok && l.Card.ID != c.id {
			peers = append(peers, listing{Card: l.Card, GossipAddr: l.GossipAddr})
		}
	}
	return peers
}

// savePeers keeps the members' addresses on disk, so that a restart needs neither seeds nor gossip.
func (c *Cluster) savePeers(ctx context.Context) {
	var saved []listing
	for running := true; running; {
		running = sleep.For(ctx, saveInterval)
		if peers := c.peerListings(); !slices.Equal(peers, saved) {
			if err := c.dir.save(keyPeers, peers); err != nil {
				c.warnings.warn("cannot save the other replicas' addresses", "error", err)
				continue
			}
			saved = peers
		}
	}
}

func (c *Cluster) seeds() []string {
	seeds := slices.Clone(c.cfg.Join)
	for _, l := range c.peerListings() {
		seeds = append(seeds, l.GossipAddr)
	}
	return seeds
}

func (c *Cluster) joinInterval() time.Duration {
	switch {
	case c.view.Load().leader == "":
		return joinEagerly
	case slices.ContainsFunc(c.transport.servers(), func(s raft.Server) bool { return !c.directory.alive(s.ID) }):
		return joinMissing
	}
	return joinAnyway
}
