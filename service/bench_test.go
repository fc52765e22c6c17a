package service_test

import (
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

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
