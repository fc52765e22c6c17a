package service

import (
	"context"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// Audit lists who did what, newest first.
func (c *Call) Audit(_ context.Context, req *protocol.Paging) (protocol.Page[protocol.AuditEntry], error) {
	return page("audit", *req, c.state.Audit(), (*fsm.AuditEntry).Key, func(e *fsm.AuditEntry) protocol.AuditEntry {
		return protocol.AuditEntry{Who: e.Who, Action: e.Action, Target: e.Target, DoneAt: e.DoneAt, Rev: e.Rev}
	})
}

// AuthReport counts the requests that only audit mode let through, on the replicas that answer.
func (c *Call) AuthReport(ctx context.Context, req *protocol.Paging) (protocol.Page[protocol.AuthReportEntry], error) {
	return page("auth", *req, slices.Values(c.s.unauthenticated.total(ctx)), counter.sortKey, func(n counter) protocol.AuthReportEntry {
		return protocol.AuthReportEntry{Route: n.Key.Subject, Source: n.Key.Caller, Count: n.Count, LastSeenAt: n.LastSeenAt}
	})
}

// Deprecations counts who was given a deprecated version, on the replicas that answer.
func (c *Call) Deprecations(ctx context.Context, req *protocol.Paging) (protocol.Page[protocol.DeprecatedUse], error) {
	return c.FindDeprecations(ctx, "", nil, req)
}

// FindDeprecations is Deprecations, of one skill if that is named, and narrowed by words.
func (c *Call) FindDeprecations(ctx context.Context, skillID string, words Words, req *protocol.Paging) (protocol.Page[protocol.DeprecatedUse], error) {
	uses := where(slices.Values(c.s.deprecated.total(ctx)), func(n counter) bool {
		used, _, _ := strings.Cut(n.Key.Subject, "@")
		return passes(skillID, used) && words.In(n.Key.Subject, n.Key.Caller)
	})
	return page("deprecations", *req, uses, counter.sortKey, func(n counter) protocol.DeprecatedUse {
		name, argument, _ := strings.Cut(n.Key.Subject, " ")
		skillID, version, _ := strings.Cut(name, "@")
		return protocol.DeprecatedUse{SkillID: skillID, Version: version, Argument: argument, Caller: n.Key.Caller, Count: n.Count, LastSeenAt: n.LastSeenAt}
	})
}
