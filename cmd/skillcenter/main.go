// Command skillcenter runs a replica of the skill registry, and talks to a cluster of them.
//
// Results go to stdout and everything else to stderr. It exits 1 on a failure
// and 2 on wrong usage. Text from users or from a cluster is printed with its
// control characters escaped.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func commands() []*cobra.Command {
	return []*cobra.Command{
		serveCommand(), demoCommand(), envCommand(), statusCommand(), nodesCommand(),
		skillsCommand(), resolveCommand(), watchCommand(), nodeCommand(), provideCommand(), readyCommand(), versionCommand(),
		callCommand(), testCommand(),
		drainCommand(), promoteCommand(), tokenCommand(), configCommand(), importCommand(), diffCommand(), lintCommand(), docsCommand(),
		backupCommand(), restoreCommand(), replicaCommand(), recoverCommand(),
	}
}

// group is a command that only holds others. Without a RunE, cobra would answer an unknown one with exit code 0.
func group(use, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.AddCommand(members...)
	var names []string
	for _, member := range members {
		names = append(names, member.Name())
	}
	cmd.RunE = func(*cobra.Command, []string) error { return usagef("name a command: %s", strings.Join(names, ", ")) }
	return cmd
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (exitCode int) {
	root := &cobra.Command{
		Use:           "skillcenter",
		Short:         "A highly available registry of AI-agent skills",
		Example:       "  skillcenter demo    # three replicas and some nodes, with a tour\n  skillcenter serve   # one durable replica on loopback",
		Version:       thisBuild().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	started := false // an error before that is cobra's, about the command line
	for _, cmd := range commands() {
		cmd.PersistentPreRun = func(*cobra.Command, []string) { started = true }
		root.AddCommand(cmd)
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// Without a RunE, cobra answers an unknown shell with the help text and exit code 0.
		completion.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, fish, powershell or zsh") }
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !started {
		err = usagef("%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return explain(stderr, cmd, err)
}

// usageError is a mistake in the command line or the environment.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// hintedError is a failure with advice.
type hintedError struct {
	error
	hint string
}

func (e hintedError) Unwrap() error { return e.error }

// exitError is a failure with an exit code of its own.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func explain(stderr io.Writer, cmd *cobra.Command, err error) (exitCode int) {
	message, hint, exitCode := err.Error(), "", exitFailure
	refusal, refused := errors.AsType[*protocol.Error](err)
	if refused {
		message, hint = message+" ("+string(refusal.Reason)+")", refusal.Hint
	}
	if errors.Is(err, client.ErrUnreachable) {
		hint = "name a running replica with --addr or SC_ADDR, or start one with: skillcenter serve"
	}
	if hinted, ok := errors.AsType[hintedError](err); ok {
		hint = hinted.hint
	}
	if coded, ok := errors.AsType[exitError](err); ok {
		exitCode = coded.code
	}
	if _, ok := errors.AsType[usageError](err); ok {
		hint, exitCode = "see "+cmd.CommandPath()+" --help", exitUsage
	}
	fmt.Fprintln(stderr, "skillcenter:", printable(message))
	if refused {
		for _, e := range refusal.Details.Excluded {
			fmt.Fprintln(stderr, printable(fmt.Sprintf("  excluded %s: %s", e.NodeID, e.Why)))
		}
	}
	if hint != "" {
		fmt.Fprintln(stderr, "hint:", printable(hint))
	}
	return exitCode
}
