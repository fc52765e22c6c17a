// Command bench measures skillcenter beside etcd, or at scale by itself. docs/performance.md has the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/skillcenter/skillcenter/bench/system"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

// plan is how much is measured.
type plan struct {
	// nodes is the number in the comparison, and at full scale.
	nodes int
	// Each rate is the median of runs of runTime, and each gap that of strikes.
	runs, strikes int
	runTime       time.Duration
	// soakTime is how long the nodes live at full scale.
	soakTime time.Duration
}

var (
	fullPlan  = plan{nodes: 10_000, runs: 5, strikes: 9, runTime: 4 * time.Second, soakTime: 5 * time.Minute}
	quickPlan = plan{nodes: 10_000, runs: 3, strikes: 5, runTime: 2 * time.Second, soakTime: time.Minute}
)

// bench is one run of the program.
type bench struct {
	plan
	binary, dir string
	progress    io.Writer
}

// report can also be written as JSON.
type report interface{ print(w io.Writer) }

type options struct {
	quick, json, scale bool
	chart, profiles    string
}

func main() {
	system.ServeIfChild()
	var o options
	flag.BoolVar(&o.quick, "quick", false, "fewer and shorter runs, in under 5 minutes")
	flag.BoolVar(&o.json, "json", false, "print the ratios and the raw figures as JSON")
	flag.BoolVar(&o.scale, "scale", false, "in place of the comparison, run skillcenter idle, with 10,000 nodes, and overloaded (Linux only)")
	flag.StringVar(&o.chart, "chart", "", "also draw the ratios in this SVG `file`")
	flag.StringVar(&o.profiles, "profiles", "", "in place of the comparison, save profiles of skillcenter's workloads in this `folder`")
	flag.Parse()
	if flag.NArg() > 0 || o.scale && o.chart != "" || o.profiles != "" && (o.scale || o.json || o.chart != "") {
		fmt.Fprintln(os.Stderr, "usage: bench [--quick] [--json] [--chart FILE | --scale], or bench [--quick] --profiles FOLDER")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	b := bench{plan: fullPlan, progress: os.Stderr}
	if o.quick {
		b.plan = quickPlan
	}
	if b.dir, err = os.MkdirTemp("", "skillcenter-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	b.say("%d cores, %s, etcd %s, data in %s", runtime.NumCPU(), runtime.Version(), system.EtcdVersion(), b.dir)
	if b.binary, err = testbed.Build(ctx, b.dir); err != nil {
		return err
	}
	if o.profiles != "" {
		return b.profile(ctx, o.profiles)
	}
	if o.scale {
		result, err := b.scale(ctx)
		if err != nil {
			return err
		}
		return errors.Join(o.write(result), result.broken())
	}
	result, err := b.compare(ctx)
	if err != nil {
		return err
	}
	if err = o.write(result); err == nil && o.chart != "" {
		err = os.WriteFile(o.chart, result.chart(), 0o644)
	}
	return err
}

func (o options) write(r report) error {
	if !o.json {
		r.print(os.Stdout)
		return nil
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(r)
}

func (b *bench) say(format string, args ...any) { fmt.Fprintf(b.progress, format+"\n", args...) }
