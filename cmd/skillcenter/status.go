package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

func statusCommand() *cobra.Command {
	return looking(&cobra.Command{
		Use:   "status",
		Short: "Show the replicas, the leader and what the cluster holds",
		Args:  cobra.NoArgs,
	}, true, showStatus)
}

func showStatus(ctx context.Context, l look) error {
	cluster, err := l.Cluster(ctx, l.opts...)
	if err != nil {
		return err
	}
	if l.asJSON {
		return printJSON(l.stdout, cluster)
	}
	t := newTable(l.stdout)
	t.row("Cluster", cmp.Or(cluster.ClusterID, "not formed yet"))
	t.row("Leader", fmt.Sprintf("%s (term %d)", cmp.Or(cluster.LeaderID, "none"), cluster.Term))
	// A replica that has not caught up has no counts, and its view of the others matters most then.
	if stats, err := l.Stats(ctx); err != nil {
		warn(l.stderr, "there are no counts: "+err.Error())
	} else {
		n := stats.Nodes
		t.row("Nodes", fmt.Sprintf("%d live, %d offline, %d not activated", n.Active+n.Online, n.Offline, n.Registered))
		t.row("Skills", fmt.Sprintf("%d in the catalog; %d of %d provider rows are live", stats.Skills.Catalog, stats.Skills.LiveResidency, stats.Skills.Residency))
		q := stats.Queues
		t.row("Queues", fmt.Sprintf("%d waiting in %d inboxes; %d dead letters", q.Messages, q.Inboxes, q.DeadLetters))
		t.row("Calls", fmt.Sprintf("%d pending, %d ended and remembered; %d keys; %s of outcomes",
			stats.Calls.Pending, stats.Calls.Ended, stats.Calls.Keys, new(byteSize(stats.Calls.OutcomeBytes))))
		t.row("State", new(byteSize(stats.StateBytes)).String())
	}
	fmt.Fprintln(t)
	t.row("REPLICA", "ROLE", "HEALTH", "REV", "URL")
	for _, r := range cluster.Replicas {
		t.row(r.ReplicaID, roleOf(r), string(r.Health), strconv.FormatInt(r.Rev, 10), r.HTTPURL)
	}
	return t.Flush()
}

func roleOf(r protocol.Replica) string {
	switch {
	case r.Leader:
		return "leader"
	case r.Voter:
		return "follower"
	}
	return "non-voter"
}
