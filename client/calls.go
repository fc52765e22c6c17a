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

// Cluster lists the replicas, and teaches the client their addresses. It needs the admin token.
func (c *Client) Cluster(ctx context.Context, opts ...Option) (protocol.Cluster, error) {
	return Do(ctx, c, protocol.RouteCluster, protocol.Empty{}, opts...)
}

// Stats counts what the cluster holds. It needs the admin token.
func (c *Client) Stats(ctx context.Context, opts ...Option) (protocol.Stats, error) {
	return Do(ctx, c, protocol.RouteStats, protocol.Empty{}, opts...)
}
