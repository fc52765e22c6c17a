package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// exitTrouble keeps an error of diff apart from a break, as diff(1) does.
const exitTrouble = 2

var errBreaks = errors.New("the change is breaking")

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two contracts, and say whether the change breaks callers",
		Long: `Compare two contracts. Each is a file or folder in any format that import reads, or SKILL@VERSION in the catalog.
It exits 0 if the change is compatible, 1 if it is breaking, and 2 on an error.`,
		Example: "  skillcenter diff old.json new.json\n  skillcenter diff ocr.scan@1.2.0 skills/scan.yaml",
		Args:    cobra.ExactArgs(2),
	}
	withCluster := looking(cmd, false, diff).RunE
	cmd.ValidArgsFunction = nil // complete file names
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if slices.ContainsFunc(args, inCatalog) {
			err = withCluster(cmd, args)
		} else {
			asJSON, _ := cmd.Flags().GetBool("json") // looking defines it
			err = diff(cmd.Context(), look{args: args, asJSON: asJSON, stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr()})
		}
		if err != nil && !errors.Is(err, errBreaks) {
			return exitError{err, exitTrouble}
		}
		return err
	}
	return cmd
}

// diffResult is what --json prints.
type diffResult struct {
	Breaking bool          `json:"breaking"`
	Changes  []skillChange `json:"changes"`
}

type skillChange struct {
	SkillID string `json:"skillId"`
	protocol.ContractChange
}

func diff(ctx context.Context, l look) error {
	old, err := readSide(ctx, l, l.args[0])
	if err != nil {
		return err
	}
	next, err := readSide(ctx, l, l.args[1])
	if err != nil {
		return err
	}
	result := compareSides(pairUp(old, next, l.args))
	if l.asJSON {
		err = printJSON(l.stdout, result)
	} else {
		result.print(l.stdout)
	}
	if err == nil && result.Breaking {
		return errBreaks
	}
	return err
}

// pairUp gives two lone skills one id, and compares a skill of the catalog with its namesake alone.
func pairUp(old, next side, args []string) (_, _ side) {
	oldIDs, nextIDs := slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(next))
	switch {
	case len(old) == 1 && len(next) == 1:
		old = side{nextIDs[0]: old[oldIDs[0]]}
	case inCatalog(args[0]):
		maps.DeleteFunc(next, func(id string, _ *contract.Contract) bool { return id != oldIDs[0] })
	case inCatalog(args[1]):
		maps.DeleteFunc(old, func(id string, _ *contract.Contract) bool { return id != nextIDs[0] })
	}
	return old, next
}

func compareSides(old, next side) (result diffResult) {
	both := maps.Clone(old)
	maps.Copy(both, next)
	for _, id := range slices.Sorted(maps.Keys(both)) {
		before, was := old[id]
		after, is := next[id]
		var changes []protocol.ContractChange
		switch {
		case !is:
			changes = append(changes, protocol.ContractChange{Kind: "SKILL_REMOVED", Breaking: true, Message: "the skill was removed"})
		case !was:
			changes = append(changes, protocol.ContractChange{Kind: "SKILL_ADDED", Message: "the skill was added"})
		default:
			changes = contract.Changes(before, after)
		}
		result.Breaking = result.Breaking || contract.Breaks(changes)
		for _, change := range changes {
			result.Changes = append(result.Changes, skillChange{id, change})
		}
	}
	return result
}

func (r diffResult) print(w io.Writer) {
	for _, change := range r.Changes {
		fmt.Fprintln(w, contractChangeText(change.SkillID, change.ContractChange))
	}
	if len(r.Changes) == 0 {
		fmt.Fprintln(w, "The contracts are the same.")
	}
}

func contractChangeText(skillID string, c protocol.ContractChange) string {
	text := "compatible"
	if c.Breaking {
		text = "BREAKING  "
	}
	for _, part := range []string{skillID, c.Path} {
		if part != "" {
			text += " " + part
		}
	}
	return printable(text + ": " + c.Message)
}
