package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client/sidecar"
	"github.com/skillcenter/skillcenter/protocol"
)

const maxReadyWait = 3 * time.Second

func readyCommand() *cobra.Command {
	var t target
	cmd := &cobra.Command{
		Use:   "ready",
		Short: "Exit 0 if the first replica of --addr knows a leader and has caught up",
		Args:  cobra.NoArgs,
	}
	t.addrFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := t.connect(protocol.Credentials{})
		if err != nil {
			return err
		}
		probe, err := sidecar.Probe(c.Addrs()[0] + "/ready")
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), maxReadyWait)
		defer cancel()
		if err := probe(ctx); err != nil {
			return fmt.Errorf("not ready: %w", err)
		}
		fmt.Fprintln(cmd.OutOrStdout(), "ready")
		return nil
	}
	return cmd
}
