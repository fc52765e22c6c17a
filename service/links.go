package service

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
)

const (
	// reviewInterval is how often idle links are checked. A busy one is checked at each message.
	reviewInterval = 250 * time.Millisecond
	// staleGrace is how long a replica that is stale keeps its links.
	staleGrace = time.Second
	// lostAfter is how long a replica may be out of the leader's reach before what it held is released.
	lostAfter   = 5 * time.Second
	maxReleases = 4096 // in one command
)

// linkTable is this replica's links. Its lock is never taken under that of a link.
type linkTable struct {
	mu     sync.Mutex
	byName map[linkName]*Link
	// byLease has a lease from before it is proposed, so that one in the state and not here is orphaned.
	byLease map[fsm.Lease]*Link
	// byGroup has "" for those who hear every group, and whether each hears its own.
	byGroup map[string]map[*Link]bool
}

func newLinkTable() *linkTable {
	return &linkTable{byName: map[linkName]*Link{}, byLease: map[fsm.Lease]*Link{}, byGroup: map[string]map[*Link]bool{}}
}

func (t *linkTable) add(l *Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old := t.byName[l.name]; old != nil {
		old.end(ErrTakenOver)
	}
	t.byName[l.name] = l
}

func (t *linkTable) remove(l *Link) {
	l.mu.Lock()
	endings, groups := slices.Collect(maps.Keys(l.leases)), slices.Collect(maps.Keys(l.groups.joined))
	l.mu.Unlock()
	for _, ending := range endings {
		l.release(ending)
	}
	for _, group := range groups {
		l.leaveGroup(group)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName[l.name] == l {
		delete(t.byName, l.name)
	}
}

func (t *linkTable) all() []*Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byName))
}

// setLease forgets the lease if l is nil.
func (t *linkTable) setLease(lease fsm.Lease, l *Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byLease[lease] = l; l == nil {
		delete(t.byLease, lease)
	}
}

func (t *linkTable) holderOf(lease fsm.Lease) *Link {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byLease[lease]
}

// wake nudges the holder, if it is on this replica.
func (t *linkTable) wake(h *fsm.Holder) {
	if l := t.holderOf(h.Lease); l != nil {
		l.Nudge()
	}
}

// RunLinks does the work that links need beside their own, until ctx ends.
func (s *Service) RunLinks(ctx context.Context) {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { s.announceArrivals(ctx) })
	tasks.Go(func() { every(ctx, reviewInterval, s.linkReviewer()) })
	// This also clears what an earlier run of the replica held.
	every(ctx, reviewInterval, func() {
		s.releaseAll(ctx, s.cluster.Propose, func(h *fsm.Holder) bool {
			return h.ReplicaID == s.cluster.ReplicaID() && s.links.holderOf(h.Lease) == nil
		})
	})
}

// linkReviewer ends the links that no longer stand, and all of them once the replica has been cut off for some seconds.
func (s *Service) linkReviewer() func() {
	staleFor := time.Duration(0) // in reviews, so that a pause of the process does not count
	return func() {
		if staleFor += reviewInterval; !s.cluster.Stale() {
			staleFor = 0
		}
		for _, l := range s.links.all() {
			if staleFor > staleGrace {
				l.end(errNoLink())
			}
			l.mu.Lock()
			l.stands(s.cluster.State())
			l.mu.Unlock()
		}
	}
}

// releaseLost is the leader's duty of releasing what failed replicas held.
func (s *Service) releaseLost(ctx context.Context, l *cluster.Leadership) {
	every(ctx, time.Second, func() {
		reached := l.Reached(lostAfter)
		s.releaseAll(ctx, l.Propose, func(h *fsm.Holder) bool { return !slices.Contains(reached, h.ReplicaID) })
	})
}

// releaseAll needs no handling of a failure: the next round finds the same holders.
func (s *Service) releaseAll(ctx context.Context, propose func(context.Context, fsm.Command) (fsm.Result, error), orphaned func(*fsm.Holder) bool) {
	leases := collect(where(s.cluster.State().Holders(), orphaned), func(h *fsm.Holder) fsm.Lease { return h.Lease })
	for part := range slices.Chunk(leases, maxReleases) {
		_, _ = propose(ctx, &fsm.Release{Leases: part})
	}
}

func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}
