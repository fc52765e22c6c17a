package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

// maxStop is within the 10 s that Docker gives before it kills.
const maxStop = 9 * time.Second

type serveOptions struct {
	replica.Config
	secretFile   string
	createSecret bool
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run one replica",
		Long: `Run one replica until SIGTERM or Ctrl-C. With no flags it is a durable cluster of one, on loopback.

Each flag is also an environment variable: --data-dir is SC_DATA_DIR. The flag wins.
The cluster secret is SC_SECRET, else --secret-file; a lone replica with neither makes its own.
SC_ADMIN_TOKEN, SC_APP_TOKEN and SC_ACTIVATION_CODE replace the credentials that the secret gives.`,
		Args: cobra.NoArgs,
	}
	o.flags(cmd.Flags())
	auth := choiceFlag(cmd, "auth", "audit lets nodes and consumers without a valid credential through", "enforce", "audit")
	logger := logFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		inherited, err := fromEnvironment(cmd.Flags())
		if err != nil {
			return err
		}
		o.Audit, o.Logger = auth.value == "audit", logger(cmd.ErrOrStderr())
		if err := o.complete(cmd.Flags()); err != nil {
			return nameVariable(err, inherited)
		}
		pacing, stopPacing := context.WithCancel(cmd.Context())
		defer stopPacing()
		go replica.PaceCollector(pacing)
		r, err := replica.Start(cmd.Context(), o.Config)
		if err != nil && cmd.Context().Err() != nil {
			return nil // told to stop while starting
		}
		if err != nil {
			return nameVariable(err, inherited)
		}
		o.welcome(cmd.OutOrStdout(), r)
		return serveUntilStopped(cmd.Context(), r)
	}
	return cmd
}

func (o *serveOptions) flags(f *pflag.FlagSet) {
	f.SortFlags = false
	f.StringVar(&o.ID, "id", "", "the replica's `name` (default: made once and kept in the data directory)")
	f.StringVar(&o.DataDir, "data-dir", defaultDataDir, "`folder` for the log and snapshots; locked while in use")
	f.StringVar(&o.HTTPAddr, "http", defaultHTTP, "`host:port` for clients")
	f.StringVar(&o.MQTTAddr, "mqtt", "127.0.0.1:1883", "`host:port` for MQTT clients")
	f.StringVar(&o.TLSCert, "tls-cert", "", "PEM `file` with the certificate, then its chain; puts HTTP and MQTT on TLS, and is reloaded when it changes")
	f.StringVar(&o.TLSKey, "tls-key", "", "PEM `file` with the key of --tls-cert")
	f.StringVar(&o.RaftAddr, "raft", "127.0.0.1:8126", "`host:port` for Raft and forwarded requests")
	f.StringVar(&o.GossipAddr, "gossip", "127.0.0.1:8127", "`host:port` for gossip, TCP and UDP")
	f.StringVar(&o.Advertise, "advertise", "", "`host` or IP that peers use (default: from the bind address)")
	f.StringVar(&o.HTTPURL, "advertise-http", "", "`URL` that clients are told (default: from --advertise and --http)")
	f.StringVar(&o.MQTTURL, "advertise-mqtt", "", "`URL` of the broker that clients are told (default: from --advertise and --mqtt)")
	f.StringSliceVar(&o.Join, "join", nil, "comma-separated gossip `addresses`, tried for ever; may include this replica")
	f.IntVar(&o.BootstrapExpect, "bootstrap-expect", 0, "how many empty replicas form a new cluster (default 1, or with --join 0: only join)")
	f.StringVar(&o.secretFile, "secret-file", "", "`file` with the cluster secret")
	f.BoolVar(&o.createSecret, "create-secret", false, "make --secret-file if it is absent")
	f.DurationVar(&o.NodeTTL, "node-ttl", replica.DefaultNodeTTL, "silence after which a node is OFFLINE; at least 1s")
	f.DurationVar(&o.ElectionTimeout, "election-timeout", replica.DefaultElectionTimeout, "raise it on slow networks or disks")
	f.Uint64Var(&o.SnapshotThreshold, "snapshot-threshold", replica.DefaultSnapshotThreshold, "commands between snapshots")
	f.Uint64Var(&o.TrailingLogs, "trailing-logs", replica.DefaultTrailingLogs, "log entries kept after a snapshot")
	o.StateBudget = replica.DefaultStateBudget
	f.Var((*byteSize)(&o.StateBudget), "state-budget", "the most replicated state, such as 512MiB")
	f.DurationVar(&o.IdempotencyWindow, "idempotency-window", replica.DefaultIdempotencyWindow, "how long a call's key is kept after it ends")
	f.StringVar(&o.RosterOwner, "roster-owner", replica.DefaultRosterOwner, "the `sysId` whose nodes write the roster")
	f.BoolVar(&o.SDKAnonymousReads, "sdk-anonymous-reads", false, "let anyone read the catalog and scenes under /api/v1")
	f.StringVar(&o.IntrospectionURL, "app-introspection-url", "", "`URL` of an RFC 7662 endpoint that is asked about unknown app tokens")
}

// complete settles what depends on several flags, and finds the secret.
func (o *serveOptions) complete(f *pflag.FlagSet) (err error) {
	// To the replica a zero means the default, which is not what someone who types one wants.
	for _, name := range []string{"node-ttl", "election-timeout", "snapshot-threshold", "trailing-logs", "idempotency-window"} {
		if value := f.Lookup(name).Value.String(); value == "0" || value == "0s" {
			return usagef("--%s must be above zero", name)
		}
	}
	if o.Join = commaList(o.Join...); len(o.Join) == 0 && !f.Changed("bootstrap-expect") {
		o.BootstrapExpect = 1
	}
	if o.Overrides, err = credentialVariables(); err != nil {
		return err
	}
	o.Secret, err = o.secret()
	return err
}

func (o *serveOptions) secret() (protocol.Secret, error) {
	secret, err := secretVariable()
	switch {
	case o.createSecret && o.secretFile == "":
		return "", usagef("--create-secret needs --secret-file")
	case secret != "" || o.secretFile == "":
		return secret, err
	case o.createSecret:
		return replica.EnsureSecret(o.secretFile)
	}
	return replica.ReadSecret(o.secretFile)
}

// nameVariable says which variable set the flag that an error blames.
func nameVariable(err error, inherited []string) error {
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return strings.ContainsRune(" :,;()", r) })
	for _, flag := range inherited {
		if slices.Contains(words, "--"+flag) {
			return fmt.Errorf("%w (--%s is set by %s)", err, flag, variableOf(flag))
		}
	}
	return err
}

func (o *serveOptions) welcome(w io.Writer, r *replica.Replica) {
	env := "skillcenter env"
	if r.URL() != "http://"+defaultHTTP {
		env += " --addr " + shellWord(r.URL())
	}
	if o.TLSCert != "" { // a client that trusts the certificate itself needs no CA
		env += " --ca-cert " + shellWord(cmp.Or(variable(varCACert), o.TLSCert))
	}
	if o.secretFile != "" {
		env += " --secret-file " + shellWord(o.secretFile)
	} else if o.Secret == "" && o.DataDir != defaultDataDir {
		env += " --data-dir " + shellWord(o.DataDir)
	}
	fmt.Fprintf(w, `Replica %s is running.
  HTTP    %s
  Console %[2]s/console
  MQTT    %s
  Gossip  %s
  Data    %s

Try, from this folder in another terminal:
  eval "$(%s)"
  skillcenter status
  skillcenter node --sys-id hello --port 9001 &
  skillcenter nodes
`, r.ID(), printable(r.URL()), printable(r.MQTTURL()), printable(r.GossipAddr()), printable(o.DataDir), printable(env))
}

func serveUntilStopped(ctx context.Context, r *replica.Replica) error {
	select {
	case <-ctx.Done():
	case <-r.Failed():
	}
	failure := r.Err()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), maxStop)
	defer cancel()
	if err := r.Stop(ctx); err != nil && failure == nil {
		return fmt.Errorf("stop: %w", err)
	}
	return failure
}
