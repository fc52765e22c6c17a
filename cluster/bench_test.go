package cluster

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const benchClients = 64

func benchGroup(b *testing.B) (leader, follower *Cluster) {
	return formed(b, 3, func(cfg *Config) { cfg.Logger, cfg.NodeTTL = slog.New(slog.DiscardHandler), time.Hour }).roles()
}

// drive runs op b.N times from concurrent clients, and reports the log entries that it took.
func drive(b *testing.B, leader *Cluster, clients int, op func(i int) error) {
	var next atomic.Int64
	var wg sync.WaitGroup
	index := leader.raft.LastIndex()
	b.ResetTimer()
	for range clients {
		wg.Go(func() {
			for i := int(next.Add(1)); i <= b.N; i = int(next.Add(1)) {
				if err := op(i); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	b.ReportMetric(float64(leader.raft.LastIndex()-index)/float64(b.N), "entries/op")
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "ops/s")
}

func BenchmarkWriteThroughFollower(b *testing.B) {
	leader, follower := benchGroup(b)
	for _, clients := range []int{1, benchClients} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			drive(b, leader, clients, func(i int) error {
				_, err := follower.Propose(b.Context(), set(fmt.Sprint("k", i%1000), 1000+i%7))
				return err
			})
		})
	}
}

func BenchmarkStrongReadThroughFollower(b *testing.B) {
	leader, follower := benchGroup(b)
	drive(b, leader, benchClients, func(int) error { return follower.Sync(b.Context()) })
}

func BenchmarkTenThousandNodes(b *testing.B) {
	leader, follower := benchGroup(b)
	nodes := make([]string, 10_000)
	var wg sync.WaitGroup
	for c := range benchClients {
		wg.Go(func() {
			for i := c; i < len(nodes); i += benchClients {
				nodes[i] = activate(b, leader, i)
			}
		})
	}
	wg.Wait()
	b.Run("heartbeat through a follower", func(b *testing.B) {
		drive(b, leader, benchClients, func(i int) error {
			_, err := follower.Heartbeat(b.Context(), Beat{NodeID: nodes[i%len(nodes)], Load: new(0.5)})
			return err
		})
	})
	b.Run("review of silence", func(b *testing.B) {
		l, err := leader.leadership()
		if err != nil {
			b.Fatal(err)
		}
		for b.Loop() {
			l.liveness.review(true)
		}
	})
}
