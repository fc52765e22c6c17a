package service

import (
	"context"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// ReportSummaries adds or replaces summaries. Later ones in the list count as newer.
func (c *Call) ReportSummaries(ctx context.Context, req *protocol.SummaryReport) (protocol.Count, error) {
	if err := distinct("summaries", "summaryId", req.Summaries, func(s protocol.SummaryInfo) string { return s.SummaryID }); err != nil {
		return protocol.Count{}, err
	}
	dropped := max(0, len(req.Summaries)-protocol.MaxSummaries)
	if dropped > 0 {
		c.warn("a node keeps its newest %d summaries, so the first %d of these were not kept", protocol.MaxSummaries, dropped)
	}
	texts := each(req.Summaries[dropped:], func(s protocol.SummaryInfo) fsm.SummaryText { return fsm.SummaryText(s) })
	return c.report(ctx, req.NodeID, len(req.Summaries), &fsm.ReportSummaries{NodeID: req.NodeID, Summaries: texts})
}

// ListSummaries lists the summaries that pass the filters.
func (c *Call) ListSummaries(_ context.Context, req *protocol.ListSummariesRequest) (protocol.Page[protocol.Summary], error) {
	summaries := where(c.state.Summaries(req.NodeID), func(s *fsm.Summary) bool {
		return passes(req.Kind, s.Text.Kind) && passes(req.SceneID, s.Text.SceneID) && passes(req.AgentID, s.Text.AgentID)
	})
	return page("summaries", req.Paging, summaries, (*fsm.Summary).Key, summaryView)
}

func summaryView(s *fsm.Summary) protocol.Summary {
	return protocol.Summary{SummaryInfo: protocol.SummaryInfo(s.Text), NodeID: s.NodeID, UpdatedAt: s.UpdatedAt, Rev: s.Rev}
}
