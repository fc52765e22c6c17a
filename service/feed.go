package service

import (
	"context"
	"fmt"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// changeOverhead is more than an item takes beside its id and value.
const changeOverhead = 96

// Changes reads the change feed, and if asked waits for something to read.
func (c *Call) Changes(ctx context.Context, req *protocol.ChangesRequest) (protocol.Changes, error) {
	if c.who.limited() {
		return protocol.Changes{}, errLimited("follow the change feed")
	}
	at, err := c.feedCursor(ctx, req)
	if err != nil {
		return protocol.Changes{}, err
	}
	out, err := c.readFeed(&at, req.Paging)
	if err != nil || len(out.Items) > 0 || req.WaitMs == 0 {
		return out, err
	}
	// One wait is enough: only an installed snapshot ends it early with nothing to read.
	c.awaitChange(ctx, at.Kinds, time.Duration(req.WaitMs)*time.Millisecond)
	if err := ctx.Err(); err != nil {
		return out, err
	}
	c.Stale, c.state = c.s.cluster.Stale(), c.s.cluster.State()
	if err := c.state.Confirm(c.who.actor, now()); err != nil {
		return out, err
	}
	return c.readFeed(&at, req.Paging)
}

func (c *Call) awaitChange(ctx context.Context, kinds kindSet, most time.Duration) {
	changed := func(kind fsm.Kind) <-chan struct{} {
		if kinds.has(kind) {
			return c.state.Changed(kind)
		}
		return nil
	}
	select {
	case <-changed(fsm.KindNode):
	case <-changed(fsm.KindSkill):
	case <-changed(fsm.KindKB):
	case <-changed(fsm.KindScene):
	case <-changed(fsm.KindAgent):
	case <-changed(fsm.KindConfig):
	case <-time.After(most):
	case <-c.s.life.Done():
	case <-ctx.Done():
	}
}

// readFeed cuts the page after the cursor, and moves the cursor past it.
func (c *Call) readFeed(at *feedCursor, paging protocol.Paging) (out protocol.Changes, err error) {
	if at.mayHaveMissed(c.state) {
		return out, errCursorExpired("a deletion after this cursor is no longer kept, or a backup has been restored")
	}
	fill := newFilling(paging)
	for mark := range where(c.state.Changes(at.After), at.wants) {
		if out.HasMore = fill.full(); out.HasMore {
			break
		}
		item := protocol.Change{Kind: feedKinds[mark.At.Kind], ID: mark.At.ID, Rev: mark.At.Rev, Deleted: mark.DeletedAt != 0}
		if !item.Deleted {
			if item.Value, err = c.feedValue(mark.At.Kind, item.ID); err != nil {
				return out, fmt.Errorf("encode %s %s: %w", item.Kind, item.ID, err)
			}
		}
		if out.HasMore = !fill.take(len(item.ID) + len(item.Value) + changeOverhead); out.HasMore {
			break
		}
		out.Items, at.After = append(out.Items, item), mark.At
	}
	if at.Seen = c.state.Rev(); !out.HasMore {
		at.After = fsm.EndOf(at.Seen)
	}
	out.NextCursor = at.text()
	return out, nil
}

// feedValue is the stored fields of a record that exists.
func (c *Call) feedValue(kind fsm.Kind, id string) ([]byte, error) {
	switch kind {
	case fsm.KindNode:
		return protocol.Marshal(c.wholeNode(c.state.Node(id)).NodeRecord)
	case fsm.KindSkill:
		skill := c.state.Skill(id)
		versions := each(skill.Versions, func(v string) protocol.Skill { return c.wholeSkill(c.state.Version(id, v)) })
		return protocol.Marshal(protocol.SkillRecord{SkillID: id, Policy: policyOf(&skill), Versions: versions})
	case fsm.KindKB:
		return protocol.Marshal(c.kbRecord(c.state.Latest(kind, id)))
	case fsm.KindScene:
		return protocol.Marshal(c.sceneView(c.state.Latest(kind, id)))
	case fsm.KindAgent:
		return protocol.Marshal(c.agentView(c.state.Agent(id)))
	default:
		return protocol.Marshal(configView(c.state.Config(id)))
	}
}
