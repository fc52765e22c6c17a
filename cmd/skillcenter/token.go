package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

func tokenCommand() *cobra.Command {
	return group("token", "Create, list and revoke tokens", tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand())
}

func tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Mint a token, and show it once",
		Example: "  skillcenter token create billing --skills 'ocr.*' --rate 50 --expires 720h",
		Args:    cobra.ExactArgs(1),
	}
	var req protocol.TokenRequest
	f := cmd.Flags()
	role := choiceFlag(cmd, "role", "what the token is for", "app", "activation", "admin")
	f.StringSliceVar(&req.Skills, "skills", nil, "comma-separated `globs` of the only skills that it may see, or that its nodes may provide")
	f.StringSliceVar(&req.Nodes, "nodes", nil, "comma-separated `globs` of the only nodes that it may activate")
	f.Float64Var(&req.RatePerSecond, "rate", 0, "the most `requests` a second (default no limit)")
	expires := f.String("expires", "", "`when` it ends: a duration such as 720h, or an RFC 3339 time (default never)")
	return looking(cmd, true, func(ctx context.Context, l look) (err error) {
		// An unset shell variable must not turn a limited token into an unlimited one.
		if f.Changed("skills") && len(req.Skills) == 0 || f.Changed("nodes") && len(req.Nodes) == 0 {
			return usagef("--skills and --nodes need at least one glob; for no limit, leave them out")
		}
		if math.IsNaN(req.RatePerSecond) || math.IsInf(req.RatePerSecond, 0) {
			return usagef("--rate must be a finite number")
		}
		if f.Changed("expires") {
			if req.ExpiresAt, err = expiry(*expires); err != nil {
				return err
			}
		}
		req.Name, req.Role = l.args[0], protocol.Role(strings.ToUpper(role.value))
		minted, err := l.CreateToken(ctx, req, l.opts...)
		if err != nil {
			return err
		}
		if l.asJSON {
			return printJSON(l.stdout, minted)
		}
		fmt.Fprintln(l.stderr, "Keep the token now: it is not shown again.")
		t := newTable(l.stdout)
		t.row("ID", minted.TokenID)
		t.row("Token", minted.Token)
		return t.Flush()
	})
}

func expiry(text string) (ms int64, _ error) {
	at, _ := time.Parse(time.RFC3339, text)
	if d, err := time.ParseDuration(text); err == nil {
		at = time.Now().Add(d)
	}
	if !at.After(time.Now()) {
		return 0, usagef("--expires %s is not a duration such as 720h, or a future time such as 2099-01-31T00:00:00Z", protocol.Quote(text))
	}
	return at.UnixMilli(), nil
}

func tokenListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the tokens, without their secrets", Args: cobra.NoArgs}
	return looking(cmd, true, func(ctx context.Context, l look) error {
		tokens := l.Tokens(ctx, protocol.Paging{PageSize: protocol.MaxPageSize}, l.opts...)
		header := []string{"ID", "NAME", "ROLE", "SKILLS", "NODES", "RATE", "EXPIRES"}
		return printList(l.stdout, l.asJSON, tokens, header, func(t protocol.Token) []string {
			var rate string
			if t.RatePerSecond != 0 {
				rate = strconv.FormatFloat(t.RatePerSecond, 'f', -1, 64)
			}
			skills, nodes := brief(strings.Join(t.Skills, ",")), brief(strings.Join(t.Nodes, ","))
			return []string{t.TokenID, brief(t.Name), string(t.Role), skills, nodes, rate, timeText(t.ExpiresAt)}
		})
	})
}

func tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke ID", Short: "End a token", Args: cobra.ExactArgs(1)}
	cascade := cmd.Flags().Bool("cascade", false, "also end the accounts that it activated")
	return looking(cmd, true, func(ctx context.Context, l look) error {
		id := l.args[0]
		gone, err := l.RevokeToken(ctx, protocol.RevokeTokenRequest{TokenID: id, Cascade: *cascade}, l.opts...)
		if err != nil {
			return err
		}
		if !gone.Deleted {
			return printOutcome(l, gone, "No token has the id "+id+". For the ids, run: skillcenter token list")
		}
		return printOutcome(l, gone, "Token "+id+" is revoked.")
	})
}
