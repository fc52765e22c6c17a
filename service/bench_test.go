package service_test

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// bare is a service with no front, whose skills s0, s1, … each have three providers.
func bare(b *testing.B, skills int) (*service.Service, protocol.Credentials) {
	b.Helper()
	secret := protocol.Secret(rand.Text())
	c, err := cluster.Open(cluster.Config{
		DataDir: b.TempDir(), Secret: secret, RaftAddr: "127.0.0.1:0", GossipAddr: "127.0.0.1:0", BootstrapExpect: 1,
		NodeTTL: time.Hour, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = c.Close() })
	const perNode, providers = 1000, 3
	for port := range skills / perNode * providers {
		identity := fsm.Identity{SysID: "host", Port: port}
		report := &fsm.ReportSkills{NodeID: identity.NodeID()}
		for i := range perNode {
			report.Declarations = append(report.Declarations, fsm.Declaration{Row: fsm.Row{SkillID: "s" + strconv.Itoa(port/providers*perNode+i), Version: "1.0.0"}})
		}
		for _, cmd := range []fsm.Command{&fsm.Activate{Identity: identity}, report} {
			if _, err := c.Propose(b.Context(), cmd); err != nil {
				b.Fatal(err)
			}
		}
	}
	return service.New(c, service.Config{Secret: secret}), secret.Credentials()
}

// Each round authenticates and resolves one of some skills that are spread evenly over the catalog.
// The paths to 10 stay in the processor's cache, and those to 1,000 in a large catalog do not.
func BenchmarkResolveByCatalogSize(b *testing.B) {
	for _, skills := range []int{1000, 100_000} {
		s, credentials := bare(b, skills)
		access := service.Access{Tier: service.App, Bearer: credentials.AppToken, Read: true}
		for _, asked := range []int{10, 1000} {
			requests := make([]protocol.ResolveRequest, asked)
			for i := range requests {
				requests[i].SkillID = "s" + strconv.Itoa(i*skills/asked)
			}
			b.Run(fmt.Sprintf("catalog=%d/asked=%d", skills, asked), func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					call, err := s.Begin(b.Context(), access)
					if err == nil {
						_, err = call.Resolve(b.Context(), &requests[i%asked])
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

// The heartbeats go over HTTP to a follower of three replicas.
func BenchmarkHealthyHeartbeat(b *testing.B) {
	c := start(b, 3)
	n := node{user: c.bearer(c.Follower(), c.node("a").session)}
	leader := c.adminAt(c.Leader())
	beat(n)
	before := do(leader, protocol.RouteCluster, protocol.Empty{}).LastLogIndex
	for b.Loop() {
		beat(n)
	}
	added := do(leader, protocol.RouteCluster, protocol.Empty{}).LastLogIndex - before
	b.ReportMetric(float64(added), "log-entries")
	if added != 0 {
		b.Errorf("%d heartbeats added %d log entries", b.N, added)
	}
}
