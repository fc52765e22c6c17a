package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// look is one run of a command that calls a cluster.
type look struct {
	*client.Client
	opts           []client.Option
	meta           *client.Meta // of the last reply
	args           []string
	asJSON         bool
	stdout, stderr io.Writer
}

// looking gives a command the flags and the error handling that all callers share.
func looking(cmd *cobra.Command, admin bool, show func(context.Context, look) error) *cobra.Command {
	var t target
	var asJSON, strong bool
	t.flags(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the reply's data as JSON")
	needed := varAdminToken
	if !admin {
		needed = varAppToken
		cmd.Flags().BoolVar(&strong, "strong", false, "read through the leader: never stale, but fails without a quorum")
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cred, missing := t.credentials(func(c protocol.Credentials) bool { return c.AdminToken != "" || !admin && c.AppToken != "" })
		if missing != nil && !errors.Is(missing, errNoSecret) { // a cluster in audit mode needs none
			return missing
		}
		c, err := t.connect(cred)
		if err != nil {
			return err
		}
		defer c.Close()
		var meta client.Meta
		l := look{c, []client.Option{client.Into(&meta)}, &meta, args, asJSON, cmd.OutOrStdout(), cmd.ErrOrStderr()}
		if strong {
			l.opts = append(l.opts, client.Strong())
		}
		err = show(cmd.Context(), l)
		warn(l.stderr, meta.Warnings...)
		if meta.Stale {
			warn(l.stderr, meta.Addr+" is out of touch with a leader, so this may be stale")
		}
		switch refusal, refused := errors.AsType[*protocol.Error](err); {
		case !refused || refusal.Reason != protocol.Unauthenticated || refusal.Details.Source == protocol.SourceSkill:
			return err
		case missing != nil:
			return needing(needed, missing)
		}
		return hintedError{err, "check that " + needed + ", or else the secret, belongs to the cluster at " + meta.Addr}
	}
	return cmd
}
