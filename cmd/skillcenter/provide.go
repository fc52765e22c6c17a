package main

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/bridge"
	"github.com/skillcenter/skillcenter/protocol"
)

const instanceLength = 10

type provideOptions struct {
	bridge.Config
	target
}

func provideCommand() *cobra.Command {
	var o provideOptions
	cmd := &cobra.Command{
		Use:   "provide --sys-id S [--prefix NAME] (-- COMMAND... | --url URL)",
		Short: "Serve the tools of an MCP server as skills",
		Long: `Start an MCP server, or connect to one, declare its tools as skills and pass it their calls until SIGTERM or Ctrl-C.
A server that crashes is restarted. Run this twice, and the server is highly available.`,
		Example: "  skillcenter provide --sys-id files --prefix files -- ./files-server /srv/docs\n" +
			"  skillcenter provide --sys-id crm --url http://127.0.0.1:3000/mcp",
	}
	o.provideFlags(cmd.Flags())
	o.flags(cmd)
	o.mqttFlag(cmd)
	logger := logFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := o.complete(cmd, args); err != nil {
			return err
		}
		c, err := o.connectNode(&o.Node)
		if err != nil {
			return err
		}
		defer c.Close()
		o.Node.Logger, o.Stderr = logger(cmd.ErrOrStderr()), cmd.ErrOrStderr()
		o.OnLive = func(nodeID string, tools int) {
			fmt.Fprintf(cmd.OutOrStdout(), "Node %s is live. Tools provided: %d.\n", nodeID, tools)
		}
		return bridge.Run(cmd.Context(), c, o.Config)
	}
	return cmd
}

func (o *provideOptions) provideFlags(f *pflag.FlagSet) {
	f.SortFlags = false
	f.StringVar(&o.Node.SysID, "sys-id", "", "the server's `name`; the node's id is NAME-PORT~INSTANCE (required)")
	f.StringVar(&o.Prefix, "prefix", "", "name each skill `NAME`__TOOL, to keep it apart from other servers' tools")
	f.StringVar(&o.URL, "url", "", "`URL` of a streamable HTTP server, in place of a command")
	f.IntVar(&o.Concurrency, "concurrency", client.DefaultConcurrency, "how many calls the server gets at once")
	f.DurationVar(&o.Refresh, "refresh", bridge.DefaultRefresh, "how often to list the tools, beside when the server announces a change")
	o.Node.Port = f.Int("port", 0, "the port in the node's id")
	f.StringVar(&o.Node.Instance, "instance", "", "`name` that tells copies apart (default: a random one)")
	placementFlags(f, &o.Node, true)
}

func (o *provideOptions) complete(cmd *cobra.Command, args []string) error {
	switch {
	case o.Node.SysID == "":
		return usagef("--sys-id is required")
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		return usagef("unexpected argument %s; the server's command goes after --", protocol.Quote(args[0]))
	case o.Concurrency < 1 || o.Refresh <= 0:
		return usagef("--concurrency and --refresh must be above 0")
	}
	if o.Command = args; !cmd.Flags().Changed("instance") {
		o.Node.Instance = strings.ToLower(rand.Text()[:instanceLength])
	}
	if err := o.Check(); err != nil {
		return usageError{err}
	}
	return nil
}
