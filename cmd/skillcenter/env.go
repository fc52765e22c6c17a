package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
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
SC_MQTT_URLS comes from the cluster at --addr, else SC_ADDR, and is empty if that does not answer.`,
		Example: `  eval "$(skillcenter env)"`,
		Args:    cobra.NoArgs,
	}
	t.flags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the variables as a JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		public := target{addr: cmp.Or(t.addr, variable("SC_PUBLIC_ADDR"))}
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
		return printEnv(cmd.OutOrStdout(), *asJSON, c.Addrs(), brokers.URLs, cred)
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

func printEnv(w io.Writer, asJSON bool, addrs, brokers []string, cred protocol.Credentials) error {
	values := map[string]string{
		"SC_ADDR": strings.Join(addrs, ","), "SC_MQTT_URLS": strings.Join(brokers, ","),
		varAdminToken: cred.AdminToken, varAppToken: cred.AppToken, varActivation: cred.ActivationCode,
	}
	if asJSON {
		return printJSON(w, values)
	}
	for _, name := range []string{"SC_ADDR", "SC_MQTT_URLS", varAdminToken, varAppToken, varActivation} {
		if _, err := fmt.Fprintf(w, "export %s=%s\n", name, shellWord(values[name])); err != nil {
			return err
		}
	}
	return nil
}
