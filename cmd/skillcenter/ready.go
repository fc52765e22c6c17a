package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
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
	t.addrFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := t.connectDirectly()
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), maxReadyWait)
		defer cancel()
		if err := c.Ready(ctx); err != nil {
			return fmt.Errorf("not ready: %w", err)
		}
		fmt.Fprintln(cmd.OutOrStdout(), "ready")
		return nil
	}
	return cmd
}

// connectDirectly uses no proxy, whose health is not the replica's.
func (t *target) connectDirectly() (*client.Client, error) {
	c, err := t.connect(protocol.Credentials{})
	if err != nil {
		return nil, err
	}
	roots, err := t.rootCAs()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	return client.New(client.Config{Addrs: c.Addrs(), HTTPClient: &http.Client{Transport: transport}})
}
