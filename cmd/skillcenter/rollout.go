package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

func drainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drain NODE", Short: "Stop giving a node new calls", Args: cobra.ExactArgs(1)}
	undo := cmd.Flags().Bool("undo", false, "give it calls again")
	return looking(cmd, true, func(ctx context.Context, l look) error {
		n, err := l.EditNode(ctx, protocol.UpdateNodeRequest{NodeID: l.args[0], Draining: new(!*undo)}, l.opts...)
		if err != nil {
			return err
		}
		if n.Draining {
			return printOutcome(l, n, "Node "+n.NodeID+" is draining.")
		}
		return printOutcome(l, n, "Node "+n.NodeID+" is not draining.")
	})
}

func promoteCommand() *cobra.Command {
	return looking(&cobra.Command{
		Use:     "promote SKILL RANGE",
		Short:   "Set the versions that callers get when they name none",
		Example: "  skillcenter promote ocr.scan 2\n  skillcenter promote ocr.scan ''   # back to the lowest line that runs",
		Args:    cobra.ExactArgs(2),
	}, true, promote)
}

func promote(ctx context.Context, l look) error {
	p, err := l.SetPolicy(ctx, protocol.PolicyRequest{SkillID: l.args[0], DefaultVersion: &l.args[1]}, l.opts...)
	if err != nil {
		return err
	}
	if p.DefaultVersion == "" {
		return printOutcome(l, p, "Skill "+p.SkillID+" has no default version.")
	}
	if unserved(ctx, l, p) {
		warn(l.stderr, "no live node provides "+p.SkillID+"@"+p.DefaultVersion+" yet")
	}
	return printOutcome(l, p, "Skill "+p.SkillID+" defaults to "+p.DefaultVersion+".")
}

// unserved catches a misspelt skill or range, which a policy accepts. It is false if it cannot tell.
func unserved(ctx context.Context, l look, p protocol.SkillPolicy) bool {
	skill, err := l.Skill(ctx, p.SkillID, "", client.MinRev(p.Rev))
	if err != nil {
		return protocol.ReasonOf(err) == protocol.NotFound
	}
	wanted, err := protocol.ParseRange(p.DefaultVersion)
	return err == nil && !slices.ContainsFunc(skill.Providers, func(p protocol.Provider) bool { return p.Status.Live() && wanted.Tolerates(p.Version) })
}
