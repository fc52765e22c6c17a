package fsm

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Listing is what a resolve reads of one skill. In a large catalog it costs a few cache misses, and the trees dozens.
type Listing struct {
	// Skill is nil if there is none.
	Skill *Skill
	// Highest is its highest version, if it has one.
	Highest   *Version
	Providers []Residency
}

// shelf maps skill ids to *slot. It is shared by a state and all its successors, and no command reads it.
type shelf = sync.Map

// slot holds a listing, once someone has asked for it. Each change of the skill gives it a new slot before
// that change is published, so a slot that is on the shelf is right for every state from its rev on.
type slot struct {
	rev     int64
	listing atomic.Pointer[Listing]
}

// Listing must not be changed.
func (s *State) Listing(skillID string) *Listing {
	found, _ := s.shelf.Load(skillID)
	slot, ok := found.(*slot)
	if !ok || slot.rev > s.Rev() {
		return s.gather(skillID)
	}
	l := slot.listing.Load()
	if l == nil {
		l = s.gather(skillID)
		slot.listing.Store(l)
	}
	return l
}

func (s *State) gather(skillID string) *Listing {
	l := &Listing{Skill: s.skills.get(skillID), Providers: slices.Collect(s.Providers(skillID))}
	if l.Skill != nil && len(l.Skill.Versions) > 0 {
		l.Highest = s.Version(skillID, l.Skill.Versions[0])
	}
	return l
}

// outdate is for a change to a skill's versions or providers.
func (tx *txn) outdate(skillID string) {
	if found, ok := tx.shelf.Load(skillID); ok && found.(*slot).rev != tx.Rev() {
		tx.shelve(skillID, true)
	}
}

// shelve gives a skill an empty slot, or if present is false none.
func (tx *txn) shelve(skillID string, present bool) {
	shelf := tx.shelf
	former, was := shelf.LoadAndDelete(skillID)
	if present {
		shelf.Store(skillID, &slot{rev: tx.Rev()})
	}
	tx.undo = append(tx.undo, func() {
		if shelf.Delete(skillID); was {
			shelf.Store(skillID, former)
		}
	})
}
