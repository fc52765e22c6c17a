package metrics

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// measured collects one reading of a replica.
type measured struct{ service.Measures }

func (measured) Describe(chan<- *prometheus.Desc) {}

// sink takes one sample. A name that ends in _total is a counter's.
type sink chan<- prometheus.Metric

func put[N ~int | ~int64 | ~uint64 | ~float64](out sink, name, help string, value N, label ...string) {
	kind, labels := prometheus.GaugeValue, prometheus.Labels{}
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	if len(label) > 0 {
		labels[label[0]] = label[1]
	}
	out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, float64(value))
}

func putBy[N ~int | ~int64](out sink, name, help, label string, values map[string]N) {
	for key, value := range values {
		put(out, name, help, value, label, key)
	}
}

func bit(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func outcomes(t service.Tally) map[string]int64 {
	return map[string]int64{"succeeded": t.Succeeded, "failed": t.Failed}
}

func (m measured) Collect(out chan<- prometheus.Metric) {
	put(out, "ready", "1 if this replica knows a leader, has caught up and is not stopping.", bit(m.Ready))
	put(out, "stale", "1 after two seconds without proof that this replica is current.", bit(m.Stale))
	put(out, "raft_leader", "1 if this replica leads.", bit(m.Leads))
	put(out, "raft_has_leader", "1 if this replica knows a leader.", bit(m.HasLeader))
	put(out, "raft_leader_changes_total", "Leaders that this replica has come to know.", m.LeaderChanges)
	put(out, "raft_term", "Raft's term.", m.Term)
	put(out, "raft_last_index", "The last entry in this replica's log.", m.LastIndex)
	put(out, "raft_commit_index", "The last entry known to be committed.", m.CommitIndex)
	put(out, "raft_log_writes_total", "Synced appends to the log.", m.LogWrites)
	put(out, "raft_log_write_seconds_total", "Time spent in those appends.", m.LogWriteTime.Seconds())
	put(out, "raft_waiting_bytes", "Writes that this replica has taken and not answered.", m.WaitingBytes)
	put(out, "raft_snapshot_bytes", "The size of the last snapshot taken since the start.", m.SnapshotBytes)
	put(out, "raft_snapshots_installed_total", "Snapshots received from a leader.", m.SnapshotsInstalled)
	putBy(out, "raft_members", "Replicas in the cluster.", "role", map[string]int{"voter": m.Voters, "nonvoter": m.NonVoters})
	putBy(out, "gossip_members", "Replicas in the cluster, as gossip sees them.", "health", map[string]int{string(protocol.Alive): m.Alive, string(protocol.Failed): m.Failed})
	put(out, "gossip_health_score", "Above 0 while this replica is slow to answer probes.", m.GossipHealth)
	putBy(out, "resolves_total", "Resolves answered by this replica.", "outcome", outcomes(m.Resolves))
	putBy(out, "calls_total", "Calls answered by this replica, over HTTP and MCP.", "outcome", outcomes(m.Calls))
	put(out, "mqtt_connections", "MQTT clients connected to this replica.", m.Links)
	put(out, "state_budget_bytes", "The most replicated state.", m.Budget)
	if m.Stats != nil {
		put(out, "rev", "The rev that this replica has applied.", m.Rev)
		collectState(out, m.Stats)
	}
}

func collectState(out sink, s *protocol.Stats) {
	put(out, "state_bytes", "Replicated state that counts against the budget.", s.StateBytes)
	putBy(out, "nodes", "Nodes in the cluster.", "status", map[string]int{
		string(protocol.Registered): s.Nodes.Registered, string(protocol.Active): s.Nodes.Active,
		string(protocol.Online): s.Nodes.Online, string(protocol.Offline): s.Nodes.Offline,
	})
	put(out, "sessions", "Open sessions.", s.Sessions)
	put(out, "skills", "Skills in the catalog.", s.Skills.Catalog)
	putBy(out, "provider_rows", "Versions that nodes provide.", "node", map[string]int{"live": s.Skills.LiveResidency, "other": s.Skills.Residency - s.Skills.LiveResidency})
	put(out, "queue_inboxes", "Inboxes that hold a message.", s.Queues.Inboxes)
	put(out, "queue_messages", "Messages that wait in inboxes.", s.Queues.Messages)
	put(out, "queue_bytes", "The size of those messages.", s.Queues.Bytes)
	put(out, "dead_letters_total", "Messages that left an inbox unacknowledged.", s.Queues.DeadLetters)
	put(out, "calls_pending", "Calls that have not ended.", s.Calls.Pending)
	put(out, "call_keys", "Idempotency keys that are kept.", s.Calls.Keys)
	put(out, "call_outcome_bytes", "The size of the outcomes that are kept.", s.Calls.OutcomeBytes)
}
