package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

func docsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "docs [SKILL[@RANGE]...]", Short: "Write the reference pages of some skills, or of all",
		Example: "  skillcenter docs text.count\n  skillcenter docs --format html --out site",
	}
	format := choiceFlag(cmd, "format", "the markup of the pages", protocol.Markdown.Values()...)
	dir := cmd.Flags().String("out", "", "write a file for each skill into this `folder`, and print their names")
	return looking(cmd, false, func(ctx context.Context, l look) error {
		if l.asJSON && *dir != "" {
			return usagef("use --json or --out, not both")
		}
		wanted, err := docsWanted(ctx, l, protocol.DocsFormat(format.value))
		if err != nil {
			return err
		}
		if *dir == "" && len(wanted) > 1 && !l.asJSON && format.value == string(protocol.HTML) {
			return usagef("%d HTML pages cannot share stdout: give --out, or name one skill", len(wanted))
		}
		var list struct {
			Items []protocol.Docs `json:"items"`
		}
		written := map[string]bool{}
		for i, req := range wanted {
			page, err := client.Do(ctx, l.Client, protocol.RouteSkillDocs, req, l.opts...)
			switch {
			case err != nil:
			case *dir != "":
				err = writePage(l, filepath.Join(*dir, freeName(written, req.SkillID)+"."+format.value), page.Content)
			case l.asJSON:
				list.Items = append(list.Items, page)
			default:
				_, err = fmt.Fprint(l.stdout, strings.Repeat("\n", min(i, 1)), printableLines(page.Content))
			}
			if err != nil {
				return err
			}
		}
		if l.asJSON {
			return printJSON(l.stdout, list)
		}
		return nil
	})
}

// docsWanted checks each id, since it may become the name of a file.
func docsWanted(ctx context.Context, l look, format protocol.DocsFormat) (wanted []protocol.DocsRequest, err error) {
	names := l.args
	if len(names) == 0 {
		for skill, err := range l.Skills(ctx, protocol.ListSkillsRequest{Paging: protocol.Paging{PageSize: protocol.MaxPageSize}}, l.opts...) {
			if err != nil {
				return nil, err
			}
			names = append(names, skill.SkillID)
		}
	}
	if len(names) == 0 {
		warn(l.stderr, "the catalog has no skills")
	}
	for _, name := range names {
		req := protocol.DocsRequest{Format: format}
		req.SkillID, req.Version, _ = strings.Cut(name, "@")
		if err := protocol.Check(&req); err != nil {
			return nil, err
		}
		wanted = append(wanted, req)
	}
	return wanted, nil
}

// freeName keeps apart two versions of a skill, and ids that some file systems take for the same.
func freeName(taken map[string]bool, id string) string {
	name := id
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s~%d", id, n)
	}
	taken[strings.ToLower(name)] = true
	return name
}

func writePage(l look, file, content string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(file, []byte(content), 0o666); err != nil {
		return err
	}
	_, err := fmt.Fprintln(l.stdout, printable(file))
	return err
}

// printableLines is printable for text that keeps its lines and tabs.
func printableLines(text string) string {
	return escape(text, func(r rune) string {
		if r == '\n' || r == '\t' {
			return string(r)
		}
		return printable(string(r))
	})
}
