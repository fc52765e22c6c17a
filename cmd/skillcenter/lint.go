package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol/contract/lint"
)

// lintReport is what lint --json prints.
type lintReport struct {
	Findings []placedFinding `json:"findings"`
}

type placedFinding struct {
	lint.Finding
	skillfile.Place
}

func lintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "lint PATH...", Short: "Advise on how well an agent can use the skills in files", Args: cobra.MinimumNArgs(1),
		Example: "  skillcenter lint skills/\n  skillcenter lint --strict tools.json",
	}
	strict := cmd.Flags().Bool("strict", false, "exit 1 if there is any finding")
	asJSON := cmd.Flags().Bool("json", false, "print the findings as JSON")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		report, skills, failures := lintFiles(cmd.ErrOrStderr(), paths)
		if err := report.print(cmd.OutOrStdout(), *asJSON); err != nil {
			return err
		}
		for _, failure := range failures {
			fmt.Fprintln(cmd.ErrOrStderr(), "error:", printable(failure.Error()))
		}
		counts := fmt.Sprintf("skills: %d, findings: %d, errors: %d", skills, len(report.Findings), len(failures))
		if len(failures) > 0 || *strict && len(report.Findings) > 0 {
			return fmt.Errorf("lint failed; %s", counts)
		}
		fmt.Fprintln(cmd.ErrOrStderr(), counts)
		return nil
	}
	return cmd
}

func lintFiles(stderr io.Writer, paths []string) (report lintReport, skills int, failures []skillfile.Failure) {
	files := skillfile.Collect(skillfile.Options{AsWritten: true}, paths...)
	warn(stderr, files.Warnings...)
	failures = files.Failures
	for _, skill := range files.Skills {
		findings, err := lint.Check(&skill.Declaration)
		if err != nil {
			failures = append(failures, skillfile.Failure{Place: skill.Place, SkillID: skill.SkillID, Err: err})
			continue
		}
		skills++
		for _, f := range findings {
			report.Findings = append(report.Findings, placedFinding{f, skill.Place})
		}
	}
	return report, skills, failures
}

// print groups the findings by skill and rule, and gives each group's fix once.
func (r lintReport) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return printJSON(w, r)
	}
	sameSkill := func(a, b placedFinding) bool { return a.Place == b.Place && a.SkillID == b.SkillID }
	for i, f := range r.Findings {
		if i == 0 || !sameSkill(r.Findings[i-1], f) {
			fmt.Fprintln(w, printable(fmt.Sprintf("%s (%s)", f.SkillID, f.Place)))
		}
		fmt.Fprintln(w, printable(fmt.Sprintf("  [%s] %s: %s", f.Rule, f.Path, f.Message)))
		if i == len(r.Findings)-1 || !sameSkill(r.Findings[i+1], f) || r.Findings[i+1].Rule != f.Rule {
			fmt.Fprintln(w, "    fix:", f.Fix)
		}
	}
	return nil
}
