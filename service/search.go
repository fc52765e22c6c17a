package service

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

const searchList = "search"

// hit is a skill at a place in a ranking.
type hit struct {
	place int
	skill *fsm.Skill
}

// key holds no score, as a write to any skill changes every score.
func (h hit) key() string { return placeKey(h.place) + h.skill.ID }

func placeKey(place int) string { return fmt.Sprintf("%010d:", place) }

// searchSkills lists, best first, the skills that match the query and pass the filters.
func (c *Call) searchSkills(ctx context.Context, req *protocol.ListSkillsRequest) (out protocol.Page[protocol.SkillEntry], err error) {
	ranked, state, err := c.s.index.Search(ctx, c.state, req.Query)
	if err != nil {
		return out, err
	}
	c.state = state
	hits := make([]hit, 0, len(ranked))
	for s := range c.filtered(c.visible(slices.Values(ranked)), req) {
		hits = append(hits, hit{len(hits), s})
	}
	paging := req.Paging
	if paging.Cursor != "" {
		if paging.Cursor, err = resume(paging.Cursor, hits); err != nil {
			return out, err
		}
	}
	return page(searchList, paging, slices.Values(hits), hit.key, func(h hit) protocol.SkillEntry { return c.skillEntry(h.skill) })
}

// resume fits a cursor to a ranking that may have changed since. It goes on
// after the skill that was given last or, if that is gone, at the place it had.
func resume(cursor string, hits []hit) (string, error) {
	parts := strings.Split(string(decodeChecked(cursor)), ":")
	if len(parts) != 3 || parts[0] != searchList {
		return "", errCursor()
	}
	place, err := strconv.Atoi(parts[1])
	if err != nil {
		return "", errCursor()
	}
	key := placeKey(place)
	if i := slices.IndexFunc(hits, func(h hit) bool { return h.skill.ID == parts[2] }); i >= 0 {
		key = hits[i].key()
	}
	return encodeChecked([]byte(searchList + ":" + key)), nil
}
