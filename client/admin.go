package client

import (
	"context"
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// The calls in this file need Config.AdminToken.

// Cluster lists the replicas, and teaches the client their addresses.
func (c *Client) Cluster(ctx context.Context, opts ...Option) (protocol.Cluster, error) {
	return Do(ctx, c, protocol.RouteCluster, protocol.Empty{}, opts...)
}

// RemoveReplica takes a replica out of the cluster. It is IN_USE if that would leave no running majority.
func (c *Client) RemoveReplica(ctx context.Context, replicaID string, opts ...Option) (protocol.Deleted, error) {
	return Do(ctx, c, protocol.RouteRemoveReplica, protocol.ReplicaRef{ReplicaID: replicaID}, opts...)
}

// Stats counts what the cluster holds.
func (c *Client) Stats(ctx context.Context, opts ...Option) (protocol.Stats, error) {
	return Do(ctx, c, protocol.RouteStats, protocol.Empty{}, opts...)
}

// StateHash is the hash of one replica's state. Once chooses the replica.
func (c *Client) StateHash(ctx context.Context, opts ...Option) (protocol.StateHash, error) {
	return Do(ctx, c, protocol.RouteStateHash, protocol.Empty{}, opts...)
}

// Sessions walks the nodes' sessions.
func (c *Client) Sessions(ctx context.Context, filter protocol.ListSessionsRequest, opts ...Option) iter.Seq2[protocol.Session, error] {
	return All(ctx, c, protocol.RouteListSessions, filter, opts...)
}

// RevokeSession ends a session. Its node can log in again.
func (c *Client) RevokeSession(ctx context.Context, sessionID string, opts ...Option) (protocol.Deleted, error) {
	return Do(ctx, c, protocol.RouteRevokeSession, protocol.RevokeSessionRequest{SessionID: sessionID}, opts...)
}

// EditNode changes a node's settings, or drains it.
func (c *Client) EditNode(ctx context.Context, req protocol.UpdateNodeRequest, opts ...Option) (protocol.Node, error) {
	return Do(ctx, c, protocol.RouteEditNode, req, opts...)
}

// EvictNode deletes a node and what it reported.
func (c *Client) EvictNode(ctx context.Context, nodeID string, opts ...Option) (protocol.Deleted, error) {
	return Do(ctx, c, protocol.RouteEvictNode, protocol.NodeRequest{NodeID: nodeID}, opts...)
}

// DeleteSkill deletes a skill, or one version, from the catalog.
func (c *Client) DeleteSkill(ctx context.Context, req protocol.DeleteSkillRequest, opts ...Option) (protocol.Deleted, error) {
	return Do(ctx, c, protocol.RouteDeleteSkill, req, opts...)
}

// SetPolicy changes who may provide a skill, or its default version.
func (c *Client) SetPolicy(ctx context.Context, req protocol.PolicyRequest, opts ...Option) (protocol.SkillPolicy, error) {
	return Do(ctx, c, protocol.RouteSetPolicy, req, opts...)
}

// ConfigEntry is the entry of a key in exactly that scope.
func (c *Client) ConfigEntry(ctx context.Context, scope, key string, opts ...Option) (protocol.ConfigEntry, error) {
	return Do(ctx, c, protocol.RouteGetConfig, protocol.ConfigKey{Scope: scope, Key: key}, opts...)
}

// ConfigEntries walks the config.
func (c *Client) ConfigEntries(ctx context.Context, filter protocol.ListConfigRequest, opts ...Option) iter.Seq2[protocol.ConfigEntry, error] {
	return All(ctx, c, protocol.RouteListConfig, filter, opts...)
}

// SetConfig writes a config entry.
func (c *Client) SetConfig(ctx context.Context, req protocol.SetConfigRequest, opts ...Option) (protocol.ConfigEntry, error) {
	return Do(ctx, c, protocol.RouteSetConfig, req, opts...)
}

// DeleteConfig deletes a config entry.
func (c *Client) DeleteConfig(ctx context.Context, req protocol.DeleteConfigRequest, opts ...Option) (protocol.Deleted, error) {
	return Do(ctx, c, protocol.RouteDeleteConfig, req, opts...)
}

// CreateToken mints a token, which no later call shows again.
func (c *Client) CreateToken(ctx context.Context, req protocol.TokenRequest, opts ...Option) (protocol.MintedToken, error) {
	return Do(ctx, c, protocol.RouteCreateToken, req, opts...)
}

// Tokens walks the descriptions of the tokens.
func (c *Client) Tokens(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.Token, error] {
	return All(ctx, c, protocol.RouteListTokens, paging, opts...)
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, req protocol.RevokeTokenRequest, opts ...Option) (protocol.Deleted, error) {
	return Do(ctx, c, protocol.RouteRevokeToken, req, opts...)
}

// Audit walks the audit list, newest first.
func (c *Client) Audit(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.AuditEntry, error] {
	return All(ctx, c, protocol.RouteAudit, paging, opts...)
}

// AuthReport walks the counts of requests that only audit mode let through.
func (c *Client) AuthReport(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.AuthReportEntry, error] {
	return All(ctx, c, protocol.RouteAuthReport, paging, opts...)
}

// Deprecations walks the counts of resolves that gave a deprecated version.
func (c *Client) Deprecations(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.DeprecatedUse, error] {
	return All(ctx, c, protocol.RouteDeprecations, paging, opts...)
}

// Inboxes walks the inboxes that hold a message or have a subscriber.
func (c *Client) Inboxes(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.Inbox, error] {
	return All(ctx, c, protocol.RouteInboxes, paging, opts...)
}

// DeadLetters walks the messages that left an inbox unacknowledged, newest first.
func (c *Client) DeadLetters(ctx context.Context, paging protocol.Paging, opts ...Option) iter.Seq2[protocol.DeadLetter, error] {
	return All(ctx, c, protocol.RouteDeadLetters, paging, opts...)
}
