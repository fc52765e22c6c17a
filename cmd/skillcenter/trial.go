package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client/trial"
	"github.com/skillcenter/skillcenter/protocol"
)

const maxLoadCalls, maxLoadConcurrency = 10_000_000, 1000

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test SKILL[@RANGE]",
		Short:   "Call a skill with its saved cases, and with boundary and invalid arguments",
		Example: "  skillcenter test text.count\n  skillcenter test text.count --load 2000 --concurrency 32",
		Args:    cobra.ExactArgs(1),
	}
	load := cmd.Flags().Int("load", 0, "instead, make this many `calls`, and report rate and latency")
	concurrency := cmd.Flags().Int("concurrency", 8, "how many `calls` of --load are under way at a time")
	yes := cmd.Flags().Bool("yes", false, "call a skill that is not idempotent without asking")
	return calling(cmd, func(ctx context.Context, l look, req protocol.CallRequest) error {
		if *load < 0 || *load > maxLoadCalls || *concurrency < 1 || *concurrency > maxLoadConcurrency {
			return usagef("--load goes up to %d, and --concurrency from 1 to %d", maxLoadCalls, maxLoadConcurrency)
		}
		t, err := trial.New(ctx, l.Client, req)
		if err != nil {
			return err
		}
		if !t.Skill.Idempotent && !*yes {
			fmt.Fprintf(l.stderr, "%s is not idempotent, and each call has its real effect. Go on? [y/N] ", printable(t.Skill.SkillID))
			if !agrees(ctx, cmd.InOrStdin()) {
				fmt.Fprintln(l.stderr)
				return hintedError{errors.New("nothing was called"), "answer y, or give --yes"}
			}
		}
		if *load > 0 {
			return runLoad(ctx, l, t, *load, *concurrency)
		}
		return runCases(ctx, l, t)
	})
}

// agrees leaves its reader behind if ctx ends: the process is then about to exit.
func agrees(ctx context.Context, stdin io.Reader) bool {
	answer := make(chan string, 1)
	go func() {
		lines := bufio.NewScanner(stdin)
		lines.Scan()
		answer <- strings.ToLower(strings.TrimSpace(lines.Text()))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-ctx.Done():
		return false
	}
}

type trialReport struct {
	SkillID string          `json:"skillId"`
	Version string          `json:"version"`
	Failed  int             `json:"failed"`
	Cases   []trial.Verdict `json:"cases"`
}

func runCases(ctx context.Context, l look, t *trial.Trial) error {
	report := trialReport{SkillID: t.Skill.SkillID, Version: t.Skill.Version}
	for _, c := range t.Cases {
		v := t.Run(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if report.Cases = append(report.Cases, v); !v.Passed {
			report.Failed++
		}
		if !l.asJSON {
			printVerdict(l.stdout, v)
		}
	}
	sentence := fmt.Sprintf("%s@%s: %d passed, %d failed.", report.SkillID, report.Version, len(t.Cases)-report.Failed, report.Failed)
	if err := printOutcome(l, report, sentence); err != nil || report.Failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %d cases failed", report.Failed, len(t.Cases))
}

func printVerdict(w io.Writer, v trial.Verdict) {
	fmt.Fprintf(w, "%-4s  %-8s  %s\n", map[bool]string{true: "ok", false: "FAIL"}[v.Passed], v.Kind, printable(brief(v.Name)))
	if v.Arguments != nil {
		fmt.Fprintf(w, "%16swith %s\n", "", printable(brief(string(v.Arguments))))
	}
	if v.Note != "" {
		fmt.Fprintf(w, "%16s%s\n", "", printable(v.Note))
	}
}

func runLoad(ctx context.Context, l look, t *trial.Trial, calls, concurrency int) error {
	r, err := t.Load(ctx, calls, concurrency)
	if err != nil {
		return err
	}
	sentence := fmt.Sprintf("%d calls, %d failed, %.0f a second. Latency in ms: p50 %.1f, p90 %.1f, p99 %.1f, max %.1f.",
		r.Calls, r.Failed, r.PerSecond, r.P50Ms, r.P90Ms, r.P99Ms, r.MaxMs)
	if err := printOutcome(l, r, sentence); err != nil || r.Failed == 0 {
		return err
	}
	return fmt.Errorf("%d calls failed; the first: %s", r.Failed, r.FirstError)
}
