//go:build unix

// Command jepsen runs skillcenter under faults, and judges the history.
//
// It exits 0 if the run is valid, 1 for a violation, and 2 if it could not run or could not decide.
package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/jepsen"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/nemesis"
	"github.com/skillcenter/skillcenter/jepsen/report"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends it at once
	result := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(int(result))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (result history.Result) {
	o := jepsen.Options{Progress: stderr}
	cmd := &cobra.Command{
		Use: "jepsen", Args: cobra.NoArgs, SilenceUsage: true,
		Long: `Build the server, run real replicas under faults, and judge what their clients saw.
Run it inside the repository. With no flags it runs a short mix of everything that it can.

Exit status: 0 if the run is valid, 1 for a violation, 2 if it could not run or could not decide.`,
		Example: "  go run ./cmd/jepsen --workload register --nemesis kill,pause,partition --duration 30s",
	}
	flags(cmd, &o)
	cmd.RunE = func(*cobra.Command, []string) error {
		if !cmd.Flags().Changed("seed") {
			o.Seed = uint64(rand.Uint32())
		}
		if o.Out == "" {
			o.Out = filepath.Join("jepsen-out", fmt.Sprint(time.Now().Format("20060102-150405-"), o.Seed))
		}
		out, err := jepsen.Run(ctx, o)
		if err != nil {
			return err
		}
		out.Print(stdout)
		fmt.Fprintln(stdout, "Report:", filepath.Join(o.Out, report.Page))
		result = out.Result()
		return nil
	}
	cmd.SetArgs(args)
	cmd.SetOut(stdout)
	cmd.SetErr(stderr)
	if cmd.Execute() != nil {
		return history.Undecided
	}
	return result
}

func flags(cmd *cobra.Command, o *jepsen.Options) {
	var bugs []string
	for _, p := range jepsen.Plants() {
		bugs = append(bugs, string(p.Bug))
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringSliceVar(&o.Workloads, "workload", nil, "comma-separated `names`, run together: "+strings.Join(jepsen.WorkloadNames(), ", "))
	f.StringSliceVar(&o.Nemeses, "nemesis", nil, "comma-separated `names`: "+strings.Join(nemesis.Names(), ", ")+
		"; one shape, such as partition:bridge; or "+jepsen.NoNemesis)
	f.DurationVar(&o.Duration, "duration", 30*time.Second, "for how long new faults begin; each nemesis strikes at least once")
	f.Uint64Var(&o.Seed, "seed", 0, "decides the faults and the clients' choices (default: random)")
	f.StringVar(&o.Out, "out", "", "`folder` for the report, history and logs (default: a new one in jepsen-out)")
	f.StringVar((*string)(&o.Plant), "plant", "", "build the server with a `bug`: "+strings.Join(bugs, ", "))
	f.IntVar(&o.Replicas, "replicas", 3, "how many replicas")
	f.DurationVar(&o.ElectionTimeout, "election-timeout", 250*time.Millisecond, "the replicas'; raise it on a busy machine")
}
