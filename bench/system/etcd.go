package system

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	etcdversion "go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/server/v3/embed"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

// EtcdVersion is that of the server which is built in.
func EtcdVersion() string { return etcdversion.Version }

// MaxConns is the most gRPC connections that work can be spread over.
const MaxConns = 64

// Etcd is three members on their defaults, which sync their log, and have no authentication or TLS.
type Etcd struct {
	ports   testbed.Loopback
	members [Size]etcdMember
	writes  writes
	data    Data
}

type etcdMember struct {
	child
	addr  string
	conns []*grpc.ClientConn // each connects when first used
}

// StartEtcd returns when there is a leader. A zero timeout is etcd's own. Close it even after an error.
func StartEtcd(ctx context.Context, dir string, electionTimeout time.Duration) (*Etcd, error) {
	e := new(Etcd)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return e, err
	}
	var peers []string
	for i := range e.members {
		addrs, err := e.ports.Place(ctx, i)
		if err != nil {
			return e, err
		}
		name := "e" + strconv.Itoa(i+1)
		e.members[i] = etcdMember{addr: addrs.HTTP, child: child{
			role: "etcd", logPath: filepath.Join(dir, name+".log"),
			args: []string{name, filepath.Join(dir, name), addrs.HTTP, addrs.Raft, electionTimeout.String()},
		}}
		peers = append(peers, name+"=http://"+addrs.Raft)
	}
	for i := range e.members {
		m := &e.members[i]
		m.args = append(m.args, strings.Join(peers, ","))
		if err := errors.Join(m.start(), m.connect()); err != nil {
			return e, err
		}
	}
	_, err := e.Leader(ctx)
	return e, err
}

func (m *etcdMember) connect() error {
	const redial = 50 * time.Millisecond
	for range MaxConns {
		conn, err := grpc.NewClient("passthrough:///"+m.addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: redial, MaxDelay: redial}, MinConnectTimeout: 5 * time.Second}))
		if err != nil {
			return err
		}
		m.conns = append(m.conns, conn)
	}
	return nil
}

func serveEtcd(args []string) error {
	cfg := embed.NewConfig()
	cfg.Name, cfg.Dir, cfg.InitialCluster, cfg.LogLevel = args[0], args[1], args[5], "error"
	cfg.ListenClientUrls, cfg.ListenPeerUrls = []url.URL{{Scheme: "http", Host: args[2]}}, []url.URL{{Scheme: "http", Host: args[3]}}
	cfg.AdvertiseClientUrls, cfg.AdvertisePeerUrls = cfg.ListenClientUrls, cfg.ListenPeerUrls
	if timeout, _ := time.ParseDuration(args[4]); timeout > 0 {
		cfg.ElectionMs = uint(timeout.Milliseconds())
		cfg.TickMs = cfg.ElectionMs / 10 // as in its defaults, and in ours
	}
	server, err := embed.StartEtcd(cfg)
	if err != nil {
		return err
	}
	return <-server.Err()
}

// Leader implements Cluster.
func (e *Etcd) Leader(ctx context.Context) (leader int, err error) {
	err = testbed.Poll(ctx, "etcd's leader", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		var leaders []int
		for i, m := range e.members {
			if _, err := pb.NewKVClient(m.conns[0]).Range(ctx, &pb.RangeRequest{Key: []byte("/")}); err != nil {
				return err
			}
			status, err := pb.NewMaintenanceClient(m.conns[0]).Status(ctx, &pb.StatusRequest{})
			if err != nil {
				return err
			}
			if status.Leader == status.Header.MemberId {
				leaders = append(leaders, i)
			}
		}
		if len(leaders) != 1 {
			return fmt.Errorf("%d members say that they lead", len(leaders))
		}
		leader = leaders[0]
		return nil
	})
	return leader, err
}

// Strike implements Cluster.
func (e *Etcd) Strike(member int, kill bool) (undo func() error, err error) {
	m := &e.members[member]
	if !kill {
		return func() error { return m.cmd.Process.Signal(syscall.SIGCONT) }, m.cmd.Process.Signal(syscall.SIGSTOP)
	}
	m.kill()
	return m.start, nil
}

// Close kills the members.
func (e *Etcd) Close() (err error) {
	for i := range e.members {
		e.members[i].kill()
		for _, conn := range e.members[i].conns {
			err = errors.Join(err, conn.Close())
		}
	}
	return errors.Join(err, e.ports.Close())
}
