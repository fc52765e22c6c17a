package system

import (
	"context"
	"net/http"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// Center is three skillcenter replicas, with authentication and the log's syncs on.
type Center struct {
	*testbed.Cluster
	via        *http.Transport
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
		Cluster: cluster, via: newTransport(),
		app: bearing(cluster.Credentials.AppToken), admin: headerOf(protocol.HeaderAdminToken, cluster.Credentials.AdminToken),
	}
	if _, err := c.Leader(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Center) at(member int, header http.Header) caller {
	return caller{c.via, c.Replicas[member].URL(), header}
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
func (c *Center) Put(ctx context.Context, member int) error {
	return c.PutSized(ctx, member, ValueBytes)
}

// PutSized writes a config entry.
func (c *Center) PutSized(ctx context.Context, member, size int) error {
	key, value := c.writes.next(size)
	_, err := ask(ctx, c.at(member, c.admin), protocol.RouteSetConfig, "/api/sc/admin/config/global/"+key, protocol.SetConfigRequest{Value: value})
	return err
}

// Resolve asks for any skill.
func (c *Center) Resolve(member int, strong bool) load.Op {
	to, query := c.at(member, c.app), ""
	if strong {
		query = "?consistency=strong"
	}
	return func(ctx context.Context) error { return to.resolve(ctx, query, c.data.anySkill()) }
}

// Watch follows the config entries on a member. Its Op returns when one has changed since the last time.
func (c *Center) Watch(ctx context.Context, member int) (load.Op, error) {
	to, cursor := c.at(member, c.app), ""
	read := func(ctx context.Context, query string) (*protocol.Changes, error) {
		page, err := ask(ctx, to, protocol.RouteChanges, protocol.RouteChanges.Path()+"?kinds=CONFIG&cursor="+cursor+query, protocol.ChangesRequest{})
		if err == nil {
			cursor = page.NextCursor
		}
		return page, err
	}
	for more := true; more; {
		page, err := read(ctx, "&consistency=strong")
		if err != nil {
			return nil, err
		}
		more = page.HasMore
	}
	return func(ctx context.Context) error {
		for {
			if page, err := read(ctx, "&waitMs=10000"); err != nil || len(page.Items) > 0 {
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
