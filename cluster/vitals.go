package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/internal/sleep"
)

const (
	// sweepInterval is how often the vitals of deleted nodes are dropped.
	sweepInterval = 10 * time.Second
	// maxVitalsPerPoll bounds a reply; the rest wait for their nodes' next heartbeats.
	maxVitalsPerPoll = 100_000
)

// Vitals is what a node's heartbeats say. It lives in memory, outside the log.
type Vitals struct {
	Load            float64 `cbor:"1,keyasint,omitempty"`
	ActiveTasks     int     `cbor:"2,keyasint,omitempty"`
	LastHeartbeatAt int64   `cbor:"3,keyasint,omitempty"` // epoch ms; 0 if none is known
}

// version orders heartbeats without comparing clocks: by the leader's term, then its count.
type version struct {
	Term uint64 `cbor:"1,keyasint"`
	Seq  uint64 `cbor:"2,keyasint"`
}

func (v version) after(o version) bool { return v.Term > o.Term || v.Term == o.Term && v.Seq > o.Seq }

type vitalsRecord struct {
	NodeID  string  `cbor:"1,keyasint"`
	Vitals  Vitals  `cbor:"2,keyasint"`
	Version version `cbor:"3,keyasint"`
}

// vitalsTable is read without a lock.
type vitalsTable struct {
	records sync.Map // node id → *vitalsRecord, never changed in place
	mu      sync.Mutex
	seq     uint64
}

// Vitals is the latest known of a node, or zero. Heartbeats taken by other
// replicas show within about a second.
func (c *Cluster) Vitals(nodeID string) Vitals { return c.vitals.get(nodeID).Vitals }

func (t *vitalsTable) get(nodeID string) vitalsRecord {
	if r, ok := t.records.Load(nodeID); ok {
		return *r.(*vitalsRecord)
	}
	return vitalsRecord{}
}

// record is the leader taking in a heartbeat.
func (t *vitalsTable) record(term uint64, b Beat) vitalsRecord {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seq++
	r := t.get(b.NodeID)
	r.NodeID, r.Version, r.Vitals.LastHeartbeatAt = b.NodeID, version{term, t.seq}, time.Now().UnixMilli()
	if b.Load != nil {
		r.Vitals.Load = *b.Load
	}
	if b.ActiveTasks != nil {
		r.Vitals.ActiveTasks = *b.ActiveTasks
	}
	t.records.Store(b.NodeID, &r)
	return r
}

// learn is a follower taking the leader's word.
func (t *vitalsTable) learn(r vitalsRecord) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Version.after(t.get(r.NodeID).Version) {
		t.records.Store(r.NodeID, &r)
	}
}

// since lists the records newer than have, and the version to ask from next time.
func (t *vitalsTable) since(term uint64, have version) (records []vitalsRecord, upTo version) {
	t.mu.Lock()
	upTo = version{term, t.seq}
	t.mu.Unlock()
	if upTo == have {
		return nil, upTo
	}
	for _, value := range t.records.Range {
		if r := value.(*vitalsRecord); r.Version.after(have) && len(records) < maxVitalsPerPoll {
			records = append(records, *r)
		}
	}
	return records, upTo
}

func (c *Cluster) sweepVitals(ctx context.Context) {
	for sleep.For(ctx, sweepInterval) {
		state := c.State()
		for id, value := range c.vitals.records.Range {
			if state.Node(value.(*vitalsRecord).NodeID) == nil {
				c.vitals.records.CompareAndDelete(id, value)
			}
		}
	}
}
