package client

import (
	"context"
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// All walks every page of a list, from the request's cursor on. An error ends the walk.
func All[Req, Item any, Paged interface {
	*Req
	Pager() *protocol.Paging
}](ctx context.Context, c *Client, route protocol.Route[Req, protocol.Page[Item]], req Req, opts ...Option) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		req := req // the sequence may be ranged over again
		paging := Paged(&req).Pager()
		for {
			page, err := Do(ctx, c, route, req, opts...)
			if err == nil && page.HasMore && (page.NextCursor == "" || page.NextCursor == paging.Cursor) {
				err = protocol.Errorf(protocol.Internal, "the list has more pages, but its cursor does not advance")
			}
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if !page.HasMore {
				return
			}
			paging.Cursor = page.NextCursor
		}
	}
}

// Resolve picks the node that should get a call.
func (c *Client) Resolve(ctx context.Context, req protocol.ResolveRequest, opts ...Option) (protocol.Resolution, error) {
	return Do(ctx, c, protocol.RouteResolve, req, opts...)
}

// Skill is the latest version of a skill within a range, which may be empty, and its providers.
func (c *Client) Skill(ctx context.Context, skillID, version string, opts ...Option) (protocol.SkillDetail, error) {
	return Do(ctx, c, protocol.RouteGetSkill, protocol.GetSkillRequest{SkillID: skillID, Version: version}, opts...)
}

// Skills walks the catalog.
func (c *Client) Skills(ctx context.Context, filter protocol.ListSkillsRequest, opts ...Option) iter.Seq2[protocol.SkillEntry, error] {
	return All(ctx, c, protocol.RouteListSkills, filter, opts...)
}

// Node is one node, with the skills that it provides.
func (c *Client) Node(ctx context.Context, nodeID string, opts ...Option) (protocol.Node, error) {
	return Do(ctx, c, protocol.RouteGetNode, protocol.NodeRequest{NodeID: nodeID}, opts...)
}

// Nodes walks the node table.
func (c *Client) Nodes(ctx context.Context, filter protocol.ListNodesRequest, opts ...Option) iter.Seq2[protocol.Node, error] {
	return All(ctx, c, protocol.RouteListNodes, filter, opts...)
}

// KB is one knowledge base, with its addresses, hot first.
func (c *Client) KB(ctx context.Context, kbID string, opts ...Option) (protocol.KB, error) {
	return Do(ctx, c, protocol.RouteGetKB, protocol.GetKBRequest{KBID: kbID}, opts...)
}

// KBs walks the knowledge bases.
func (c *Client) KBs(ctx context.Context, filter protocol.ListKBsRequest, opts ...Option) iter.Seq2[protocol.KB, error] {
	return All(ctx, c, protocol.RouteListKBs, filter, opts...)
}

// Scene is one scene.
func (c *Client) Scene(ctx context.Context, sceneID string, opts ...Option) (protocol.Scene, error) {
	return Do(ctx, c, protocol.RouteGetScene, protocol.GetSceneRequest{SceneID: sceneID}, opts...)
}

// Scenes walks the scenes.
func (c *Client) Scenes(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.Scene, error] {
	return All(ctx, c, protocol.RouteListScenes, paging, opts...)
}

// Routes walks the HTTP routes that nodes serve.
func (c *Client) Routes(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.NodeRoute, error] {
	return All(ctx, c, protocol.RouteListRoutes, paging, opts...)
}

// Agent is one entry of the roster.
func (c *Client) Agent(ctx context.Context, agentID string, opts ...Option) (protocol.Agent, error) {
	return Do(ctx, c, protocol.RouteGetAgent, protocol.GetAgentRequest{AgentID: agentID}, opts...)
}

// Agents walks the roster.
func (c *Client) Agents(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.Agent, error] {
	return All(ctx, c, protocol.RouteListAgents, paging, opts...)
}

// Summaries walks the summaries of contexts and tasks.
func (c *Client) Summaries(ctx context.Context, filter protocol.ListSummariesRequest, opts ...Option) iter.Seq2[protocol.Summary, error] {
	return All(ctx, c, protocol.RouteListSummaries, filter, opts...)
}

// Clone is every fact about a node, or what the nodes of a type share.
func (c *Client) Clone(ctx context.Context, req protocol.CloneRequest, opts ...Option) (protocol.Clone, error) {
	return Do(ctx, c, protocol.RouteClone, req, opts...)
}

// Changes reads one page of the change feed. A Mirror follows the feed by itself.
func (c *Client) Changes(ctx context.Context, req protocol.ChangesRequest, opts ...Option) (protocol.Changes, error) {
	return Do(ctx, c, protocol.RouteChanges, req, opts...)
}
