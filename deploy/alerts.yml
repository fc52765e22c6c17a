# Example Prometheus rules. They assume that the job is named skillcenter. See docs/monitoring.md.
groups:
  - name: skillcenter
    rules:
      - alert: SkillcenterNoLeader
        expr: max by (job) (skillcenter_raft_leader) == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "No replica leads, so writes and calls fail. Start a majority, or recover."}
      - alert: SkillcenterReplicaDown
        expr: up{job="skillcenter"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.instance }} is down. The last line of its log has the cause."}
      - alert: SkillcenterMemberFailed
        expr: max by (job) (skillcenter_gossip_members{health="FAILED"}) > 0
        for: 10m
        labels: {severity: warn}
        annotations: {summary: "A member has failed, and still counts towards the majority. Start it, or remove it."}
      - alert: SkillcenterReplicaStale
        expr: skillcenter_stale == 1
        for: 1m
        labels: {severity: warn}
        annotations: {summary: "{{ $labels.instance }} is cut off or behind, and serves old data."}
      - alert: SkillcenterLeadersKeepChanging
        expr: increase(skillcenter_raft_leader_changes_total[15m]) > 5
        labels: {severity: warn}
        annotations: {summary: "Leaders keep changing. Look for a slow disk or network."}
      - alert: SkillcenterSlowDisk
        expr: rate(skillcenter_raft_log_write_seconds_total[5m]) / rate(skillcenter_raft_log_writes_total[5m]) > 0.05
        for: 10m
        labels: {severity: warn}
        annotations: {summary: "{{ $labels.instance }} takes over 50 ms to sync its log."}
      - alert: SkillcenterStateNearBudget
        expr: skillcenter_state_bytes / skillcenter_state_budget_bytes > 0.8
        for: 5m
        labels: {severity: warn}
        annotations: {summary: "The state is over 80% of its budget."}
      - alert: SkillcenterRequestsFail
        expr: sum by (job) (rate(skillcenter_http_requests_total{outcome=~"INTERNAL|NO_LEADER|OUTCOME_UNKNOWN|RATE_LIMITED"}[5m])) > 1
        for: 5m
        labels: {severity: warn}
        annotations: {summary: "More than one request a second fails or is shed."}
      - alert: SkillcenterNodesLost
        expr: max by (job) (delta(skillcenter_nodes{status="OFFLINE"}[5m])) > 0.2 * max by (job) (sum by (job, instance) (skillcenter_nodes))
        labels: {severity: warn}
        annotations: {summary: "A fifth of the nodes went OFFLINE within five minutes."}
      - alert: SkillcenterDeadLetters
        expr: max by (job) (increase(skillcenter_dead_letters_total[15m])) > 0
        labels: {severity: warn}
        annotations: {summary: "Messages left an inbox unacknowledged. GET admin/dead-letters lists them."}
