package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
)

func importCommand() *cobra.Command {
	var opts skillfile.Options
	cmd := &cobra.Command{
		Use:   "import PATH...",
		Short: "Add skills from files and folders to the catalog",
		Long: `Add skills to the catalog: our own JSON or YAML, MCP tools, SKILL.md, ooder's skill.yaml and A2A agent cards.
It goes on past a bad file, and exits 1 if anything failed. Running it again changes nothing.`,
		Example: "  skillcenter import --prefix-from-file servers/\n  skillcenter import --dry-run skills/pdf/SKILL.md",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("prefix") {
				if err := protocol.CheckID("--prefix", opts.Prefix); err != nil {
					return err
				}
			}
			return cobra.MinimumNArgs(1)(cmd, args)
		},
	}
	f := cmd.Flags()
	f.StringVar(&opts.Prefix, "prefix", "", "make each id `NAME`__id")
	f.BoolVar(&opts.PrefixFromFile, "prefix-from-file", false, "prefix each id with its file's name; for a SKILL.md, the folder above its own")
	f.BoolVar(&opts.AutoVersion, "auto-version", false, "ignore the files' versions, and let the center number the skills")
	dryRun := f.Bool("dry-run", false, "say what would happen, and write nothing")
	looking(cmd, true, func(ctx context.Context, l look) error {
		found := skillfile.Collect(opts, l.args...)
		warn(l.stderr, found.Warnings...)
		job := importJob{look: l, dryRun: *dryRun}
		for _, failure := range found.Failures {
			job.fail(failure)
		}
		return job.finish(job.send(ctx, found.Skills))
	})
	cmd.ValidArgsFunction = nil // complete file names
	return cmd
}

// importResult is what --json prints.
type importResult struct {
	Succeeded []importedSkill `json:"succeeded"`
	Failed    []importFailure `json:"failed"`
}

type importedSkill struct {
	protocol.AppliedSkill
	skillfile.Place
}

type importFailure struct {
	SkillID string `json:"skillId,omitzero"`
	skillfile.Place
	Error *protocol.Error `json:"error"`
}

// finish reports what is known, even if an error stopped the sending.
func (j *importJob) finish(stopped error) error {
	counts := map[protocol.Outcome]int{}
	for _, skill := range j.Succeeded {
		counts[skill.Outcome]++
	}
	summary := fmt.Sprintf("%d created, %d updated, %d unchanged, %d failed.",
		counts[protocol.Created], counts[protocol.Updated], counts[protocol.Unchanged], len(j.Failed))
	if j.dryRun {
		summary += " This was a dry run: nothing was written."
	}
	if err := printOutcome(j.look, j.importResult, summary); err != nil {
		return err
	}
	switch {
	case stopped != nil:
		return stopped
	case len(j.Failed) > 0:
		return fmt.Errorf("%d of %d could not be imported", len(j.Failed), len(j.Failed)+len(j.Succeeded))
	}
	return nil
}

func printFailure(w io.Writer, f importFailure) {
	subject := f.String()
	if f.SkillID != "" && !strings.HasPrefix(f.Error.Message, "skill "+f.SkillID+" ") {
		subject += ": " + f.SkillID
	}
	fmt.Fprintln(w, "failed:", printable(fmt.Sprintf("%s: %s (%s)", subject, f.Error.Message, f.Error.Reason)))
	for _, change := range f.Error.Details.Changes {
		fmt.Fprintln(w, " ", contractChangeText("", change))
	}
	if f.Error.Hint != "" {
		fmt.Fprintln(w, "  hint:", printable(f.Error.Hint))
	}
}
