package cluster

import (
	"context"
	"sync"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/internal/gather"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

// What may wait for one peer. More is dropped.
const (
	maxBroadcastItems = 16384
	maxBroadcastBytes = 8 << 20
)

type parcel[T any] struct {
	From  string `cbor:"1,keyasint"`
	Boot  uint64 `cbor:"3,keyasint"`
	Seq   uint64 `cbor:"4,keyasint"`
	Items []T    `cbor:"2,keyasint"`
}

// Broadcast carries items to the other replicas outside the log: at most once, and in
// the order in which this replica sent them. A peer that is slow delays no other.
type Broadcast[T any] struct {
	c      *Cluster
	method peer.Method[parcel[T], struct{}]

	sending sync.Mutex
	queues  map[string]*gather.Queue[T] // by server id

	receiving sync.Mutex
	last      map[string]parcel[T] // by sender, without items
}

// NewBroadcast makes this replica receive what others send under the same name. receive must not wait.
func NewBroadcast[T any](c *Cluster, name string, receive func(T)) *Broadcast[T] {
	b := &Broadcast[T]{c: c, method: peer.Method[parcel[T], struct{}](name), queues: map[string]*gather.Queue[T]{}, last: map[string]parcel[T]{}}
	b.method.Handle(c.port, func(_ context.Context, p parcel[T]) (struct{}, error) {
		b.receiving.Lock()
		defer b.receiving.Unlock()
		// A parcel that its sender gave up on can still arrive, after the next.
		if last := b.last[p.From]; p.Boot != last.Boot || p.Seq > last.Seq {
			b.last[p.From] = parcel[T]{Boot: p.Boot, Seq: p.Seq}
			for _, item := range p.Items {
				receive(item)
			}
		}
		return struct{}{}, nil
	})
	return b
}

// Send queues an item for every other member, and does not wait.
func (b *Broadcast[T]) Send(item T, size int) {
	b.sending.Lock()
	defer b.sending.Unlock()
	for _, s := range b.c.transport.servers() {
		if id := string(s.ID); id != b.c.id {
			if b.queues[id] == nil {
				b.queues[id] = gather.New(maxBroadcastItems, maxBroadcastBytes, b.sender(id))
			}
			b.queues[id].Offer(item, size)
		}
	}
}

func (b *Broadcast[T]) sender(to string) func([]T) {
	var seq uint64
	return func(items []T) {
		ctx, cancel := context.WithTimeout(b.c.ctx, b.c.cfg.stallTimeout())
		defer cancel()
		seq++
		if _, err := b.method.Call(ctx, b.c.port, to, parcel[T]{From: b.c.id, Boot: b.c.dir.self().Boot, Seq: seq, Items: items}); err != nil {
			sleep.For(ctx, retryPause)
		}
	}
}
