package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

// brokerPatience is short, since the rest of what env prints needs no cluster.
const brokerPatience = 2 * time.Second

func envCommand() *cobra.Command {
	var t target
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print export lines for the addresses and the three credentials",
		Long: `Print export lines for the addresses and the three credentials. SC_ADDR is --addr, else SC_PUBLIC_ADDR, else SC_ADDR.
SC_MQTT_URLS comes from the cluster at --addr, else SC_ADDR, and is empty if that does not answer.
SC_CA_CERT is printed, as an absolute path, if --ca-cert or SC_CA_CERT is set.`,
		Example: `  eval "$(skillcenter env)"`,
		Args:    cobra.NoArgs,
	}
	t.flags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the variables as a JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		public := target{addr: cmp.Or(t.addr, variable("SC_PUBLIC_ADDR")), caCert: t.caCert}
		c, err := public.connect(protocol.Credentials{})
		if err != nil {
			return err
		}
		cred, err := t.credentials(func(c protocol.Credentials) bool {
			return c.AdminToken != "" && c.AppToken != "" && c.ActivationCode != ""
		})
		if err != nil {
			return needing("all three credentials", err)
		}
		brokers, err := t.brokers(cmd.Context(), cred)
		if err != nil {
			warn(cmd.ErrOrStderr(), "SC_MQTT_URLS is empty: "+err.Error())
		}
		var trust []export
		if t.caFile() != "" {
			path, err := filepath.Abs(t.caFile())
			if err != nil {
				return fmt.Errorf("--ca-cert: %w", err)
			}
			trust = []export{{varCACert, path}}
		}
		return printEnv(cmd.OutOrStdout(), *asJSON, c.Addrs(), brokers.URLs, cred, trust...)
	}
	return cmd
}

// brokers does not ask at SC_PUBLIC_ADDR, which may lead nowhere from inside a container.
func (t *target) brokers(ctx context.Context, cred protocol.Credentials) (protocol.Brokers, error) {
	c, err := t.connect(cred)
	if err != nil {
		return protocol.Brokers{}, err
	}
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	return c.Brokers(ctx)
}

// export is a variable that env prints.
type export struct{ name, value string }

func printEnv(w io.Writer, asJSON bool, addrs, brokers []string, cred protocol.Credentials, more ...export) error {
	exports := append([]export{
		{"SC_ADDR", strings.Join(addrs, ",")}, {"SC_MQTT_URLS", strings.Join(brokers, ",")},
		{varAdminToken, cred.AdminToken}, {varAppToken, cred.AppToken}, {varActivation, cred.ActivationCode},
	}, more...)
	if asJSON {
		values := map[string]string{}
		for _, e := range exports {
			values[e.name] = e.value
		}
		return printJSON(w, values)
	}
	for _, e := range exports {
		if _, err := fmt.Fprintf(w, "export %s=%s\n", e.name, shellWord(e.value)); err != nil {
			return err
		}
	}
	return nil
}
