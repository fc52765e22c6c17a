package system

import (
	"context"
	"net/http"
	"slices"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// Center is three skillcenter replicas, with authentication and the log's syncs on.
type Center struct {
	*testbed.Cluster
	lean       [Size]lean
	app, admin http.Header
	writes     writes

	data     Data
	sessions []http.Header // by node
}

// StartCenter returns when there is a leader. Close it unless there is an error.
func StartCenter(ctx context.Context, binary, dir string, flags ...string) (*Center, error) {
	cluster, err := testbed.Start(ctx, testbed.Config{Binary: binary, Dir: dir, Replicas: Size, Flags: flags})
	if err != nil {
		return nil, err
	}
	c := &Center{
		Cluster: cluster,
		app:     bearing(cluster.Credentials.AppToken), admin: headerOf(protocol.HeaderAdminToken, cluster.Credentials.AdminToken),
	}
	for i, r := range c.Replicas {
		c.lean[i] = newLean(r.Addrs().HTTP)
	}
	if _, err := c.Leader(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// Leader implements Cluster.
func (c *Center) Leader(ctx context.Context) (int, error) {
	if err := c.WaitReady(ctx); err != nil {
		return 0, err
	}
	leader, err := c.Cluster.Leader(ctx)
	if err != nil {
		return 0, err
	}
	return leader.Index, nil
}

// Strike implements Cluster.
func (c *Center) Strike(member int, kill bool) (undo func() error, err error) {
	r := c.Replicas[member]
	if !kill {
		return r.Resume, r.Pause()
	}
	r.Kill()
	return r.Start, nil
}

// Put implements Cluster.
func (c *Center) Put(_ context.Context, member int) error { return c.PutSized(member, ValueBytes) }

// PutSized writes a config entry.
func (c *Center) PutSized(member, size int) error {
	key, value := c.writes.next(size)
	body := slices.Concat([]byte(`{"value":`), value, []byte("}"))
	return c.lean[member].send(http.MethodPut, "/api/sc/admin/config/global/"+key, c.admin, body, want{`"updatedAt"`, 1})
}

// Resolve asks for any skill.
func (c *Center) Resolve(member int, strong bool) load.Op {
	query := ""
	if strong {
		query = "?consistency=strong"
	}
	return func(context.Context) error { return c.lean[member].resolve(query, c.app, c.data.anySkill()) }
}

// ResolveByGoClient is a plain Resolve through skillcenter's client package, and so through net/http.
func (c *Center) ResolveByGoClient(member int) load.Op {
	return func(ctx context.Context) error {
		_, err := client.Do(ctx, c.Replicas[member].Client(), protocol.RouteResolve, protocol.ResolveRequest{SkillID: c.data.anySkill()}, client.Once())
		return err
	}
}

// Watch follows the config entries on a member. Its Op returns when one has changed since the last time.
func (c *Center) Watch(ctx context.Context, member int) (load.Op, error) {
	req := protocol.ChangesRequest{Kinds: []protocol.Kind{protocol.KindConfig}}
	read := func(ctx context.Context, opts ...client.Option) (protocol.Changes, error) {
		page, err := client.Do(ctx, c.Replicas[member].Client(), protocol.RouteChanges, req, opts...)
		req.Cursor = page.NextCursor
		return page, err
	}
	for more := true; more; {
		page, err := read(ctx, client.Strong())
		if err != nil {
			return nil, err
		}
		more = page.HasMore
	}
	req.WaitMs = 10_000
	return func(ctx context.Context) error {
		for {
			if page, err := read(ctx); err != nil || len(page.Items) > 0 {
				return err
			}
		}
	}, nil
}

// NodeRevs is the rev of each node that is live. An expiry changes it, however short.
func (c *Center) NodeRevs(ctx context.Context) (map[string]int64, error) {
	revs := map[string]int64{}
	for n, err := range c.Client().Nodes(ctx, protocol.ListNodesRequest{}, client.Strong()) {
		if err != nil {
			return nil, err
		}
		if n.Status.Live() {
			revs[n.NodeID] = n.Rev
		}
	}
	return revs, nil
}
