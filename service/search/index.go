// Package search ranks the catalog's skills by their relevance to a text, with BM25.
//
// The index is derived from the state, in memory and off the apply path. A
// ranking depends only on the query and on the state that comes back with it,
// so replicas at one rev rank alike. A query has no syntax.
package search

import (
	"context"
	"maps"
	"math"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/skillcenter/skillcenter/fsm"
)

const (
	// A reader takes one share of the lock, and a writer takes all.
	oneShare, allShares = 1, math.MaxInt32
	// batchSize is how many skills are indexed before looking whether to give up.
	batchSize = 2048
)

// Index is safe for concurrent use.
type Index struct {
	current func() *fsm.State

	// lock is a read-write lock that a cancelled request can stop waiting for.
	lock   *semaphore.Weighted
	corpus corpus
	// rev is that of the last state that was indexed in full.
	rev int64
	// epoch is shared by just the states that have the corpus's skills, and is nil
	// while an update is unfinished. Keeping a state instead would pin its other tables.
	epoch <-chan struct{}
}

// New is an index of whatever state current returns.
func New(current func() *fsm.State) *Index {
	return &Index{current: current, lock: semaphore.NewWeighted(allShares), corpus: newCorpus()}
}

// Follow indexes changes as they come, so that searches seldom wait, until ctx ends.
func (ix *Index) Follow(ctx context.Context) {
	for ix.lock.Acquire(ctx, allShares) == nil {
		state, err := ix.update(ctx)
		ix.lock.Release(allShares)
		if err != nil {
			return
		}
		select {
		case <-state.Changed(fsm.KindSkill):
		case <-ctx.Done():
		}
	}
}

// Search lists the skills that match, best first, and says of which state: the
// one given or, if the index is not at that one, the current. It fails only if ctx ends.
func (ix *Index) Search(ctx context.Context, state *fsm.State, query string) ([]*fsm.Skill, *fsm.State, error) {
	hits, ok, err := ix.scoreAt(ctx, state, query)
	if err == nil && !ok {
		hits, state, err = ix.scoreCurrent(ctx, query)
	}
	return rank(hits), state, err
}

func (ix *Index) scoreAt(ctx context.Context, state *fsm.State, query string) (hits []hit, ok bool, err error) {
	if err := ix.lock.Acquire(ctx, oneShare); err != nil {
		return nil, false, err
	}
	defer ix.lock.Release(oneShare)
	if ix.epoch != state.Changed(fsm.KindSkill) {
		return nil, false, nil
	}
	return ix.corpus.score(query), true, nil
}

// scoreCurrent keeps the lock from updating to scoring, so that a stream of writes cannot starve it.
func (ix *Index) scoreCurrent(ctx context.Context, query string) ([]hit, *fsm.State, error) {
	if err := ix.lock.Acquire(ctx, allShares); err != nil {
		return nil, nil, err
	}
	defer ix.lock.Release(allShares)
	state, err := ix.update(ctx)
	if err != nil {
		return nil, nil, err
	}
	return ix.corpus.score(query), state, nil
}

// update indexes the current state, and returns it. The caller holds all of the lock.
func (ix *Index) update(ctx context.Context) (*fsm.State, error) {
	state := ix.current()
	if ix.epoch == state.Changed(fsm.KindSkill) {
		return state, nil
	}
	ids := ix.outdated(state)
	ix.epoch = nil
	for batch := range slices.Chunk(ids, batchSize) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		ix.corpus.refresh(state, batch)
	}
	ix.rev, ix.epoch = state.Rev(), state.Changed(fsm.KindSkill)
	return state, nil
}

// outdated lists, once each, the skills that the corpus may have otherwise than the state.
func (ix *Index) outdated(state *fsm.State) (ids []string) {
	after := fsm.EndOf(ix.rev)
	// The feed is no guide after an unfinished update, once it has forgotten a
	// deletion that the corpus has not seen, or if an older snapshot was restored.
	if ix.epoch == nil || state.Horizon(fsm.KindSkill) > ix.rev || state.Rev() < ix.rev {
		after, ids = fsm.Position{}, slices.Collect(maps.Keys(ix.corpus.slots))
	}
	for mark := range state.Changes(after) {
		if mark.At.Kind == fsm.KindSkill {
			ids = append(ids, mark.At.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
