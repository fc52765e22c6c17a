package system

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/skillcenter/skillcenter/bench/load"
)

const configPrefix = "/config/"

// within is the range of the keys under a prefix that ends in a slash.
func within(prefix string) (key, end []byte) {
	return []byte(prefix), []byte(prefix[:len(prefix)-1] + "0")
}

func skillPrefix(skillID string) string { return "/skills/" + skillID + "/" }

// Fill gives each node a lease of an hour, and under it a key for each row. A value is what resolve says of a provider.
func (e *Etcd) Fill(ctx context.Context, data Data) error {
	e.data = data
	return load.Each(ctx, fillers, data.Nodes, func(ctx context.Context, node int) error {
		conn := e.members[node%Size].conns[0]
		lease, err := pb.NewLeaseClient(conn).LeaseGrant(ctx, &pb.LeaseGrantRequest{ID: int64(node + 1), TTL: int64(time.Hour.Seconds())})
		value := fmt.Appendf(nil, `{"endpoint":%q,"version":%q}`, endpointOf(node), version)
		for row := 0; row < data.Rows && err == nil; row++ {
			key := skillPrefix(data.skillOf(node, row)) + nodeIDOf(node)
			_, err = pb.NewKVClient(conn).Put(ctx, &pb.PutRequest{Key: []byte(key), Value: value, Lease: lease.ID})
		}
		return err
	})
}

// over spreads the workers over so many of a member's connections. They use the generated
// stubs, which spares etcd what its own client library costs.
func (e *Etcd) over(member, conns int, open func(context.Context, *grpc.ClientConn) (load.Op, error)) load.Work {
	return func(ctx context.Context, worker int) (load.Op, error) {
		return open(ctx, e.members[member].conns[worker%conns])
	}
}

// Range reads the providers of any skill.
func (e *Etcd) Range(member, conns int, linearizable bool) load.Work {
	return e.over(member, conns, func(_ context.Context, conn *grpc.ClientConn) (load.Op, error) {
		kv := pb.NewKVClient(conn)
		return func(ctx context.Context) error {
			key, end := within(skillPrefix(e.data.anySkill()))
			reply, err := kv.Range(ctx, &pb.RangeRequest{Key: key, RangeEnd: end, Serializable: !linearizable})
			if err == nil && len(reply.Kvs) != providersEach {
				return fmt.Errorf("etcd has %d keys under %s", len(reply.Kvs), key)
			}
			return err
		}, nil
	})
}

// RangeByGateway is a serializable Range in JSON.
func (e *Etcd) RangeByGateway(member int) load.Work {
	to, text := newLean(e.members[member].addr), base64.StdEncoding.EncodeToString
	return load.Shared(func(context.Context) error {
		key, end := within(skillPrefix(e.data.anySkill()))
		body := `{"key":"` + text(key) + `","range_end":"` + text(end) + `","serializable":true}`
		return to.send(http.MethodPost, "/v3/kv/range", nil, []byte(body), want{`"value"`, providersEach})
	})
}

// KeepAlive renews any lease. Each worker keeps a stream open, which is etcd's cheapest way.
func (e *Etcd) KeepAlive(member, conns int) load.Work {
	return e.over(member, conns, func(ctx context.Context, conn *grpc.ClientConn) (load.Op, error) {
		stream, err := pb.NewLeaseClient(conn).LeaseKeepAlive(ctx)
		return func(context.Context) error {
			if err := stream.Send(&pb.LeaseKeepAliveRequest{ID: int64(rand.N(e.data.Nodes) + 1)}); err != nil {
				return err
			}
			reply, err := stream.Recv()
			if err == nil && reply.TTL <= 0 {
				return fmt.Errorf("etcd has no lease %d", reply.ID)
			}
			return err
		}, err
	})
}

// Put implements Cluster.
func (e *Etcd) Put(ctx context.Context, member int) error {
	return e.put(ctx, e.members[member].conns[0])
}

// Puts is Put over so many connections.
func (e *Etcd) Puts(member, conns int) load.Work {
	return e.over(member, conns, func(_ context.Context, conn *grpc.ClientConn) (load.Op, error) {
		return func(ctx context.Context) error { return e.put(ctx, conn) }, nil
	})
}

func (e *Etcd) put(ctx context.Context, conn *grpc.ClientConn) error {
	key, value := e.writes.next(ValueBytes)
	_, err := pb.NewKVClient(conn).Put(ctx, &pb.PutRequest{Key: []byte(configPrefix + key), Value: value})
	return err
}

// Watch is as Center.Watch, and lasts as long as ctx.
func (e *Etcd) Watch(ctx context.Context, member int) (load.Op, error) {
	conn := e.members[member].conns[0]
	key, end := within(configPrefix)
	if _, err := pb.NewKVClient(conn).Range(ctx, &pb.RangeRequest{Key: key}); err != nil { // the member has every earlier write
		return nil, err
	}
	stream, err := pb.NewWatchClient(conn).Watch(ctx)
	if err != nil {
		return nil, err
	}
	create := &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: key, RangeEnd: end}}
	if err := stream.Send(&pb.WatchRequest{RequestUnion: create}); err != nil {
		return nil, err
	}
	_, err = stream.Recv() // it is made
	return func(context.Context) error {
		for {
			if reply, err := stream.Recv(); err != nil || len(reply.Events) > 0 {
				return err
			}
		}
	}, err
}
