package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

func envCommand() *cobra.Command {
	var t target
	cmd := &cobra.Command{
		Use:     "env",
		Short:   "Print export lines for the address and the three credentials",
		Long:    "Print export lines for the address and the three credentials. The address is --addr, else SC_PUBLIC_ADDR, else SC_ADDR.",
		Example: `  eval "$(skillcenter env)"`,
		Args:    cobra.NoArgs,
	}
	t.flags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "print the variables as a JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t.addr = cmp.Or(t.addr, variable("SC_PUBLIC_ADDR"))
		c, err := t.connect(protocol.Credentials{})
		if err != nil {
			return err
		}
		cred, err := t.credentials(func(c protocol.Credentials) bool {
			return c.AdminToken != "" && c.AppToken != "" && c.ActivationCode != ""
		})
		if err != nil {
			return needing("all three credentials", err)
		}
		return printEnv(cmd.OutOrStdout(), *asJSON, c.Addrs(), cred)
	}
	return cmd
}

func printEnv(w io.Writer, asJSON bool, addrs []string, cred protocol.Credentials) error {
	values := map[string]string{
		"SC_ADDR": strings.Join(addrs, ","), varAdminToken: cred.AdminToken, varAppToken: cred.AppToken, varActivation: cred.ActivationCode,
	}
	if asJSON {
		return printJSON(w, values)
	}
	for _, name := range []string{"SC_ADDR", varAdminToken, varAppToken, varActivation} {
		if _, err := fmt.Fprintf(w, "export %s=%s\n", name, shellWord(values[name])); err != nil {
			return err
		}
	}
	return nil
}
