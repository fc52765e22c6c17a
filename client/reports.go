package client

import (
	"context"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// SetSkills replaces the skills that the node provides.
func (n *Node) SetSkills(ctx context.Context, skills []protocol.Declaration) error {
	r, err := n.skillsReport(skills)
	if err != nil {
		return err
	}
	return n.report(ctx, r)
}

func (n *Node) skillsReport(skills []protocol.Declaration) (report, error) {
	r, err := newReport("skills", protocol.RouteReportSkills, protocol.SkillsReport{Skills: skills}, func(r *protocol.SkillsReport) { r.NodeID = n.id })
	r.vital = true
	return r, err
}

// SetKBs replaces the knowledge bases that the node holds.
func (n *Node) SetKBs(ctx context.Context, kbs []protocol.ReportedKB) error {
	r, err := newReport("knowledge", protocol.RouteReportKBs, protocol.KBReport{KBs: kbs}, func(r *protocol.KBReport) { r.NodeID = n.id })
	if err != nil {
		return err
	}
	return n.report(ctx, r)
}

// SetScenes replaces the scenes that the node reports, and leaves its routes.
func (n *Node) SetScenes(ctx context.Context, scenes []protocol.SceneInfo) error {
	return n.reportScenes(ctx, "scenes", protocol.SceneReport{Scenes: append([]protocol.SceneInfo{}, scenes...)})
}

// SetRoutes replaces the HTTP routes that the node serves, and leaves its scenes.
func (n *Node) SetRoutes(ctx context.Context, routes []protocol.RouteInfo) error {
	return n.reportScenes(ctx, "routes", protocol.SceneReport{Routes: append([]protocol.RouteInfo{}, routes...)})
}

// reportScenes takes a request with one list, which must not be nil: that would leave it as it is.
func (n *Node) reportScenes(ctx context.Context, subject string, req protocol.SceneReport) error {
	r, err := newReport(subject, protocol.RouteReportScenes, req, func(r *protocol.SceneReport) { r.NodeID = n.id })
	if err != nil {
		return err
	}
	return n.report(ctx, r)
}

// SetRoster replaces the whole roster, which only nodes of its owner may do.
// sourceRev is the owner's own counter; one below the center's is REV_CONFLICT.
// With 0 the roster has no number, and is never repeated for a center that
// forgot the node, since it might overwrite a newer one.
func (n *Node) SetRoster(ctx context.Context, agents []protocol.AgentInfo, sourceRev int64) error {
	req := protocol.RosterReport{Agents: agents}
	if sourceRev != 0 {
		req.SourceRev = &sourceRev
	}
	r, err := newReport("roster", protocol.RouteReportRoster, req, func(r *protocol.RosterReport) { r.NodeID = n.id })
	if err != nil {
		return err
	}
	if sourceRev == 0 {
		r.again = func() sender { return nil }
	}
	return n.report(ctx, r)
}

// AddSummaries adds summaries, or replaces those with the same ids. A node
// keeps its newest hundred; within one call, the later are the newer.
func (n *Node) AddSummaries(ctx context.Context, summaries []protocol.SummaryInfo) error {
	req, err := checkedCopy(protocol.SummaryReport{Summaries: summaries}, func(r *protocol.SummaryReport) { r.NodeID = n.id })
	if err != nil {
		return err
	}
	return n.report(ctx, report{subject: "summaries", send: senderOf(protocol.RouteReportSummaries, req), again: func() sender {
		n.reporter.summaries = withSummaries(n.reporter.summaries, req.Summaries)
		return senderOf(protocol.RouteReportSummaries, protocol.SummaryReport{NodeID: n.id, Summaries: n.reporter.summaries})
	}})
}

// withSummaries follows the center: a summary that is sent unchanged keeps its
// age, and room is made by dropping the oldest of those that were not sent.
func withSummaries(held, sent []protocol.SummaryInfo) []protocol.SummaryInfo {
	sent = sent[max(0, len(sent)-protocol.MaxSummaries):]
	held = slices.Clone(held)
	for _, s := range sent {
		if !slices.Contains(held, s) {
			held = append(slices.DeleteFunc(held, func(old protocol.SummaryInfo) bool { return old.SummaryID == s.SummaryID }), s)
		}
	}
	excess := len(held) - protocol.MaxSummaries
	return slices.DeleteFunc(held, func(s protocol.SummaryInfo) bool {
		if excess <= 0 || slices.Contains(sent, s) {
			return false
		}
		excess--
		return true
	})
}
