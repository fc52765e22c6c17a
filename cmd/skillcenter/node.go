package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/sidecar"
	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
)

type nodeOptions struct {
	client.NodeConfig
	target
	paths          []string
	check, forward string
	worker         client.WorkerConfig
}

func nodeCommand() *cobra.Command {
	var o nodeOptions
	cmd := &cobra.Command{
		Use:   "node --sys-id S --port P [--endpoint URL] [--skills PATH...] [--forward URL]",
		Short: "Keep a service in any language registered, as its sidecar",
		Long: `Register a service as a node, report its skills and send its heartbeats until SIGTERM or Ctrl-C, then log out.
It waits for a cluster that is down, and for an id that is in use.
With --forward it also takes the node's calls, and POSTs each to the service.`,
		Example: "  skillcenter node --sys-id ocr --port 9001 --endpoint http://ocr:9001 \\\n    --check http://127.0.0.1:9001/health --skills skills/",
	}
	o.nodeFlags(cmd.Flags())
	o.flags(cmd)
	o.mqttFlag(cmd)
	logger := logFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := o.complete(cmd, args); err != nil {
			return err
		}
		c, err := o.connectNode(&o.NodeConfig)
		if err != nil {
			return err
		}
		defer c.Close()
		o.Logger = logger(cmd.ErrOrStderr())
		if err := o.live(cmd.Context(), c, cmd.OutOrStdout()); cmd.Context().Err() == nil {
			return err
		}
		return nil // told to stop, perhaps while waiting
	}
	return cmd
}

func (o *nodeOptions) live(ctx context.Context, c *client.Client, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	node, err := client.StartNode(ctx, c, o.NodeConfig)
	if err != nil {
		return err
	}
	wait := node.Wait
	if o.worker.Handle != nil {
		worker, err := node.Serve(ctx, o.worker)
		if err != nil {
			stop()
			return cmp.Or(node.Wait(), err)
		}
		wait = worker.Wait
	}
	fmt.Fprintf(out, "Node %s is live. Skills reported: %d.\n", node.ID(), len(o.Skills))
	err = wait()
	stop()
	return cmp.Or(node.Wait(), err)
}

// nodeFlags sends every setting, given or not, so that none lingers from an earlier run with other flags.
func (o *nodeOptions) nodeFlags(f *pflag.FlagSet) {
	f.SortFlags = false
	f.StringVar(&o.SysID, "sys-id", "", "the service's `name`; the node's id is NAME-PORT (required)")
	o.Port = f.Int("port", 0, "the service's port (required)")
	f.StringVar(&o.Instance, "instance", "", "`name` that tells apart copies with the same --sys-id and --port")
	o.Endpoint = f.String("endpoint", "", "`URL` at which consumers reach the service")
	f.StringArrayVar(&o.paths, "skills", nil, "skill files in any format that import reads, or folders of them; more `PATH`s may follow")
	f.StringVar(&o.check, "check", "", "heartbeat only while a GET of this `URL` gives a 2xx status")
	f.StringVar(&o.forward, "forward", "", "take the node's calls, and POST each to this `URL`")
	f.IntVar(&o.worker.Concurrency, "concurrency", client.DefaultConcurrency, "how many `calls` are forwarded at a time")
	f.DurationVar(&o.worker.Grace, "grace", protocol.DefaultCallTimeout, "how long stopping waits for forwarded calls")
	placementFlags(f, &o.NodeConfig, false)
}

// placementFlags are those that every command which runs a node has.
func placementFlags(f *pflag.FlagSet, n *client.NodeConfig, ephemeral bool) {
	n.Labels = labels{}
	f.Var(labels(n.Labels), "label", "a label that resolve can select by; may be repeated")
	n.Weight = f.Int("weight", protocol.DefaultWeight, "share of the traffic, from 1 to 1000")
	n.Ephemeral = f.Bool("ephemeral", ephemeral, "delete the node at logout, or after 5 minutes offline")
	f.BoolVar(&n.Takeover, "takeover", false, "displace a live node with the same id, at the start only")
}

func (o *nodeOptions) complete(cmd *cobra.Command, args []string) (err error) {
	if o.SysID == "" || !cmd.Flags().Changed("port") {
		return usagef("--sys-id and --port are required")
	}
	if len(args) > 0 && len(o.paths) == 0 {
		return usagef("unexpected argument %s; paths go after --skills", protocol.Quote(args[0]))
	}
	if err := protocol.Check(&o.RegisterRequest); err != nil {
		return usageError{err}
	}
	if o.check != "" {
		if o.Healthy, err = sidecar.Probe(o.check); err != nil {
			return usagef("--check %v", err)
		}
	}
	if o.worker.Concurrency < 1 || o.worker.Grace <= 0 {
		return usagef("--concurrency and --grace must be above zero")
	}
	if o.forward != "" {
		if o.worker.Handle, err = sidecar.Forward(o.forward); err != nil {
			return usagef("--forward %v", err)
		}
	}
	set, err := skillfile.Read(append(o.paths, args...)...)
	if err != nil {
		return err
	}
	warn(cmd.ErrOrStderr(), set.Warnings...)
	o.Skills = set.Skills
	return nil
}
