package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

// calling is looking for a command that calls the skill of its first argument.
func calling(cmd *cobra.Command, use func(context.Context, look, protocol.CallRequest) error) *cobra.Command {
	var req protocol.CallRequest
	req.Labels = labels{}
	cmd.Flags().Var(labels(req.Labels), "label", "only nodes with this label; may be repeated")
	timeout := cmd.Flags().Duration("timeout", 0, "how long a call may take (default the skill's own, else 30s)")
	looking(cmd, false, func(ctx context.Context, l look) (err error) {
		if req.SkillID, req.Version, err = skillAndRange(l.args[0]); err != nil {
			return err
		}
		if req.TimeoutMs = timeout.Milliseconds(); *timeout != 0 && *timeout < time.Millisecond {
			return usagef("--timeout must be at least 1ms")
		}
		return use(ctx, l, req)
	})
	cobra.CheckErr(cmd.Flags().MarkHidden("strong"))
	return cmd
}

func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "call SKILL[@RANGE] [JSON]",
		Short:   "Call a skill, and print its result",
		Long:    "Call a skill, and print its result. The arguments are a JSON object, or - to read one from stdin.",
		Example: `  skillcenter call text.count '{"text": "to be or not"}'` + "\n  skillcenter call 'pay@^2' --key order-17 - <payment.json",
		Args:    cobra.RangeArgs(1, 2),
	}
	key := cmd.Flags().String("key", "", "idempotency `key`: a repeat gets the first call's outcome, and runs nothing")
	return calling(cmd, func(ctx context.Context, l look, req protocol.CallRequest) (err error) {
		if req.IdempotencyKey = *key; len(l.args) > 1 {
			if req.Arguments, err = argumentsOf(l.args[1], cmd.InOrStdin()); err != nil {
				return err
			}
		}
		record, err := l.Call(ctx, req, l.opts...)
		switch {
		case err != nil:
			return err
		case l.asJSON:
			return printJSON(l.stdout, record)
		case record.Content != nil && (record.Result == nil || record.Result.Kind() == 'n'):
			return printJSON(l.stdout, record.Content)
		}
		return printJSON(l.stdout, record.Result)
	})
}

func argumentsOf(arg string, stdin io.Reader) (arguments protocol.JSON, err error) {
	text := []byte(arg)
	if arg == "-" {
		if text, err = io.ReadAll(io.LimitReader(stdin, protocol.MaxArgumentBytes+1)); err != nil {
			return nil, fmt.Errorf("read stdin: %w", err)
		}
	}
	if len(text) > protocol.MaxArgumentBytes {
		return nil, usagef("the arguments are over the limit of %d bytes", protocol.MaxArgumentBytes)
	}
	if err := protocol.Unmarshal(text, &arguments); err != nil {
		return nil, usagef("the arguments are not JSON: %v", err)
	}
	if arguments.Kind() != '{' {
		return nil, usagef("the arguments must be a JSON object")
	}
	return arguments, nil
}
