package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

func replicaCommand() *cobra.Command {
	remove := looking(&cobra.Command{
		Use: "remove ID", Short: "Take a replica out of the cluster, unless that would break the quorum", Args: cobra.ExactArgs(1),
	}, true, func(ctx context.Context, l look) error {
		out, err := l.RemoveReplica(ctx, l.args[0], l.opts...)
		switch {
		case err != nil:
			return err
		case !out.Deleted:
			return hintedError{fmt.Errorf("there is no replica %s", protocol.Quote(l.args[0])), "skillcenter status lists them"}
		}
		return printOutcome(l, out, "Replica "+l.args[0]+" is removed. If it is running, it stops by itself.")
	})
	return group("replica", "Change the cluster's members", remove)
}

func recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover --data-dir DIR",
		Short: "Make a stopped survivor the only voter, when a majority is lost for good",
		Long: `Make a stopped survivor the only voter of a new cluster. Use it only when a majority of the replicas is lost for good.

It keeps all that this disk holds; writes that only the others had are lost. Like a restore, it drops
sessions and queued messages, ends pending calls and expires cursors. Former replicas can join only once emptied.`,
		Args: cobra.NoArgs,
	}
	dir := cmd.Flags().String("data-dir", variable("SC_DATA_DIR"), "the survivor's `folder`, or $SC_DATA_DIR")
	asJSON := cmd.Flags().Bool("json", false, "print the outcome as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *dir == "" {
			return usagef("name the survivor's folder with --data-dir")
		}
		bar := newProgress(cmd.ErrOrStderr(), "Replaying the log")
		out, err := replica.Recover(*dir, func(done, total int64) { bar.show(done, total, plainCount) })
		if bar.clear(); err != nil {
			return err
		}
		return printOutcome(look{asJSON: *asJSON, stdout: cmd.OutOrStdout()}, out, fmt.Sprintf(
			"Replica %s is now the only voter, with %s. Start it, then start the others empty, with --join.", out.ReplicaID, describeContents(out.Contents)))
	}
	return cmd
}
