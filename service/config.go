package service

import (
	"context"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// ListConfig lists the entries of every scope, or of one.
func (c *Call) ListConfig(_ context.Context, req *protocol.ListConfigRequest) (protocol.Page[protocol.ConfigEntry], error) {
	return page("config", req.Paging, c.state.Configs(req.Scope), func(e *fsm.Config) string { return fsm.ConfigID(e.Scope, e.Key) }, configView)
}

// GetConfig reads one entry of one scope.
func (c *Call) GetConfig(_ context.Context, req *protocol.ConfigKey) (protocol.ConfigEntry, error) {
	entry := c.state.Config(fsm.ConfigID(req.Scope, req.Key))
	if entry == nil {
		return protocol.ConfigEntry{}, protocol.Errorf(protocol.NotFound, "the scope %s has no key %s", req.Scope, req.Key)
	}
	return configView(entry), nil
}

// SetConfig writes an entry.
func (c *Call) SetConfig(ctx context.Context, req *protocol.SetConfigRequest) (protocol.ConfigEntry, error) {
	result, err := c.propose(ctx, &fsm.SetConfig{Scope: req.Scope, Key: req.Key, Value: req.Value, VFSPath: req.VFSPath, IfRev: req.IfRev})
	if err != nil {
		return protocol.ConfigEntry{}, err
	}
	return configView(result.Config), nil
}

// DeleteConfig deletes an entry.
func (c *Call) DeleteConfig(ctx context.Context, req *protocol.DeleteConfigRequest) (protocol.Deleted, error) {
	return c.delete(ctx, &fsm.DeleteConfig{ID: fsm.ConfigID(req.Scope, req.Key), IfRev: req.IfRev})
}

func configView(e *fsm.Config) protocol.ConfigEntry {
	return protocol.ConfigEntry{Scope: e.Scope, Key: e.Key, Value: e.Value, VFSPath: e.VFSPath, UpdatedAt: e.UpdatedAt, Rev: e.Rev}
}
