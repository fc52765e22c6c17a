package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/demo"
)

const thingsToTry = `
  skillcenter status
  skillcenter nodes
  skillcenter skills
  skillcenter resolve text.count --label zone=eu --explain
  skillcenter call text.count '{"text": "to be or not to be"}'
  skillcenter test temperature.convert
  curl -H 'X-SC-Protocol: 1' -H "Authorization: Bearer $SC_APP_TOKEN" -d '{"skillId":"text.count"}' %s/api/sc/app/resolve

Or open the console. This link signs you in, once:

  %s

Ctrl-C stops the demo and removes its data.
`

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run three replicas and some nodes on loopback, and stop the leader",
		Args:  cobra.NoArgs,
	}
	once := cmd.Flags().Bool("once", false, "exit after the tour, and use only free ports")
	first := cmd.Flags().String("http", defaultHTTP, "`host:port` of the first replica; a free port if that is taken")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		ctx, out := cmd.Context(), cmd.OutOrStdout()
		if *once && !cmd.Flags().Changed("http") {
			*first = ""
		}
		d, err := demo.New(*first)
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, d.Close()) }()
		if err = d.Tour(ctx, out); err == nil && !*once {
			err = d.Liven(ctx)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		if *once || ctx.Err() != nil {
			return nil
		}
		fmt.Fprint(out, "\nThe cluster keeps serving. Paste this into another terminal:\n\n")
		if err := printEnv(out, false, d.URLs(), d.MQTTURLs(), d.Credentials()); err != nil {
			return err
		}
		fmt.Fprintf(out, "\nThen try:\n"+thingsToTry, d.URLs()[0], d.SignInLink())
		return d.Wait(ctx)
	}
	return cmd
}
