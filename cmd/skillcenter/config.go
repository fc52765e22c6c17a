package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

func configCommand() *cobra.Command {
	cmd := group("config", "Read and write scoped config", configListCommand(), configGetCommand(), configSetCommand(), configDeleteCommand())
	cmd.Long = cmd.Short + ". A scope is global, type:<peerType> or node:<nodeId>."
	return cmd
}

func configListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [SCOPE]", Short: "List the entries of every scope, or of one", Args: cobra.MaximumNArgs(1)}
	return looking(cmd, true, func(ctx context.Context, l look) error {
		var filter protocol.ListConfigRequest
		if filter.PageSize = protocol.MaxPageSize; len(l.args) > 0 {
			filter.Scope = l.args[0]
		}
		header := []string{"SCOPE", "KEY", "REV", "VALUE", "VFS PATH"}
		return printList(l.stdout, l.asJSON, l.ConfigEntries(ctx, filter, l.opts...), header, func(e protocol.ConfigEntry) []string {
			return []string{e.Scope, e.Key, strconv.FormatInt(e.Rev, 10), brief(string(e.Value)), brief(e.VFSPath)}
		})
	})
}

func configGetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "get SCOPE KEY", Short: "Show one entry", Args: cobra.ExactArgs(2)}
	return looking(cmd, true, func(ctx context.Context, l look) error {
		e, err := l.ConfigEntry(ctx, l.args[0], l.args[1], l.opts...)
		if err != nil {
			return err
		}
		if l.asJSON {
			return printJSON(l.stdout, e)
		}
		t := newTable(l.stdout)
		t.field("Value", string(e.Value))
		t.field("VFS path", e.VFSPath)
		t.row("Rev", strconv.FormatInt(e.Rev, 10))
		t.row("Updated", timeText(e.UpdatedAt))
		return t.Flush()
	})
}

// ifRevFlag adds --if-rev, and returns what reads it: nil if it was not given.
func ifRevFlag(cmd *cobra.Command) func() *int64 {
	rev := cmd.Flags().Int64("if-rev", 0, "only if the entry is at this `rev`; 0 means that it is absent")
	return func() *int64 {
		if !cmd.Flags().Changed("if-rev") {
			return nil
		}
		return rev
	}
}

func configSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set SCOPE KEY [VALUE]",
		Short: "Write an entry's JSON value, its VFS path or both",
		Example: "  skillcenter config set global limits '{\"pages\": 20}' --if-rev 0\n" +
			"  skillcenter config set type:ocr model --string large\n  skillcenter config set global offset -- -1",
		Args: cobra.RangeArgs(2, 3),
	}
	f, ifRev := cmd.Flags(), ifRevFlag(cmd)
	asString := f.Bool("string", false, "VALUE is plain text, to be stored as a JSON string")
	vfsPath := f.String("vfs-path", "", "the `path` of content that is kept elsewhere; '' clears it")
	return looking(cmd, true, func(ctx context.Context, l look) (err error) {
		req := protocol.SetConfigRequest{ConfigKey: protocol.ConfigKey{Scope: l.args[0], Key: l.args[1]}, IfRev: ifRev()}
		if f.Changed("vfs-path") {
			req.VFSPath = vfsPath
		}
		if len(l.args) == 3 {
			if req.Value, err = configValue(l.args[2], *asString); err != nil {
				return err
			}
		} else if req.VFSPath == nil || *asString {
			return usagef("give a VALUE, or only --vfs-path")
		}
		e, err := l.SetConfig(ctx, req, l.opts...)
		if err != nil {
			return err
		}
		return printOutcome(l, e, fmt.Sprintf("Config %s/%s is at rev %d.", e.Scope, e.Key, e.Rev))
	})
}

func configValue(text string, asString bool) (protocol.JSON, error) {
	if asString {
		quoted, err := protocol.Marshal(text)
		if err != nil {
			return nil, usagef("the value %s is not UTF-8", protocol.Quote(text))
		}
		return quoted, nil
	}
	switch value := protocol.JSON(text); {
	case !value.IsValid():
		return nil, usagef("the value %s is not JSON; to store it as text, add --string", protocol.Quote(text))
	case value.Kind() == 'n':
		return nil, usagef("null would leave the value as it is; to remove the entry, use config delete")
	default:
		return value, nil
	}
}

func configDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete SCOPE KEY", Short: "Delete an entry", Args: cobra.ExactArgs(2)}
	ifRev := ifRevFlag(cmd)
	return looking(cmd, true, func(ctx context.Context, l look) error {
		key := protocol.ConfigKey{Scope: l.args[0], Key: l.args[1]}
		gone, err := l.DeleteConfig(ctx, protocol.DeleteConfigRequest{ConfigKey: key, IfRev: ifRev()}, l.opts...)
		if err != nil {
			return err
		}
		if !gone.Deleted {
			return printOutcome(l, gone, "There is no config "+key.Scope+"/"+key.Key+".")
		}
		return printOutcome(l, gone, "Config "+key.Scope+"/"+key.Key+" is deleted.")
	})
}
