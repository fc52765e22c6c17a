package service

import (
	"context"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/protocol"
)

var feedKinds = []protocol.Kind{
	fsm.KindNode: protocol.KindNode, fsm.KindSkill: protocol.KindSkill, fsm.KindKB: protocol.KindKB,
	fsm.KindScene: protocol.KindScene, fsm.KindAgent: protocol.KindAgent, fsm.KindConfig: protocol.KindConfig,
}

// kindSet has a bit for each fsm.Kind.
type kindSet uint64

func (s kindSet) has(kind fsm.Kind) bool { return s&(1<<kind) != 0 }

// kindSetOf takes none for all.
func kindSetOf(kinds []protocol.Kind) (set kindSet) {
	for bit, kind := range feedKinds {
		if len(kinds) == 0 || slices.Contains(kinds, kind) {
			set |= 1 << bit
		}
	}
	return set
}

// feedCursor is a reader's place in the feed. Readers keep it across releases, so its numbers are permanent.
type feedCursor struct {
	ClusterID string  `cbor:"1,keyasint"`
	Kinds     kindSet `cbor:"2,keyasint"`
	// Start is the rev at which the reader began. It never held what was deleted by then.
	Start int64 `cbor:"3,keyasint"`
	// Seen is the rev of the state that it last read. It must never read an older one.
	Seen  int64        `cbor:"4,keyasint"`
	After fsm.Position `cbor:"5,keyasint"`
}

func (at *feedCursor) text() string {
	data, _ := cbor.Marshal(at) // strings and integers always encode
	return encodeChecked(data)
}

func (at *feedCursor) wants(m *fsm.Mark) bool {
	return at.Kinds.has(m.At.Kind) && (m.DeletedAt == 0 || m.At.Rev > at.Start && !plant.On(plant.DroppedTombstone))
}

// mayHaveMissed reports whether a tombstone that the reader wants may have been collected before it got there.
func (at *feedCursor) mayHaveMissed(state *fsm.State) bool {
	for kind := range fsm.Kind(len(feedKinds)) {
		if gone := state.Horizon(kind); at.Kinds.has(kind) && gone > at.Start && gone >= at.After.Rev {
			return true
		}
	}
	return false
}

func errCursorExpired(why string) *protocol.Error {
	return protocol.Errorf(protocol.CursorExpired, "%s", why).WithField("cursor").WithHint("drop what you hold, and start again without a cursor")
}

// feedCursor opens the request's cursor, and waits until the call's state is no older than what it has seen.
func (c *Call) feedCursor(ctx context.Context, req *protocol.ChangesRequest) (at feedCursor, err error) {
	switch clusterID := c.s.cluster.ClusterID(); {
	case req.Cursor == "":
		return feedCursor{ClusterID: clusterID, Kinds: kindSetOf(req.Kinds), Start: c.state.Rev()}, nil
	case cbor.Unmarshal(decodeChecked(req.Cursor), &at) != nil || at.Kinds == 0:
		return at, errCursor()
	case at.ClusterID != clusterID:
		return at, errCursorExpired("this cursor is from another cluster")
	case len(req.Kinds) > 0 && kindSetOf(req.Kinds) != at.Kinds:
		return at, protocol.Invalid("kinds", "are not those that the cursor began with").WithHint("omit them, or start again without a cursor")
	}
	err = c.s.cluster.WaitRev(ctx, at.Seen)
	c.state = c.s.cluster.State()
	return at, err
}
