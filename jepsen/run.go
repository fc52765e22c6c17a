//go:build unix

// Package jepsen runs real replicas under faults, and judges what their clients saw.
//
// It builds the server from the module that it is run in, and reaches it only
// through its public ports. A run is valid only if every checker had enough to
// judge and every kind of fault showed its effect.
package jepsen

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/nemesis"
	"github.com/skillcenter/skillcenter/jepsen/report"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/jepsen/workload"
)

// The replicas' settings: small, so that short faults reach expiry, snapshots and a trimmed log.
const (
	nodeTTL           = 3 * time.Second
	snapshotThreshold = 400
	trailingLogs      = 300
	// afterglow is how long clients go on once the cluster has recovered.
	afterglow = time.Second
)

// faultsChecker is the name of the verdict on the faults' evidence.
const faultsChecker = "faults"

type run struct {
	*plan
	cluster  *testbed.Cluster
	network  testbed.Network
	links    *testbed.Namespaces
	recorder *history.Recorder
	notRun   []string
}

// Run makes one run, and leaves its history, logs and report in Options.Out. An error means that there is no verdict.
func Run(ctx context.Context, o Options) (*report.Report, error) {
	p, err := newPlan(o)
	if err != nil {
		return nil, err
	}
	r := &run{plan: p}
	binDir, err := os.MkdirTemp("", "skillcenter-jepsen")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	if err := r.start(ctx, binDir); err != nil {
		return nil, err
	}
	troubles := r.drive(ctx)
	if err := r.cluster.Close(); err != nil {
		return nil, err
	}
	if ctx.Err() != nil { // what was seen so far can still show a violation
		r.workloads = slices.DeleteFunc(r.workloads, func(w workload.Workload) bool { return w.Name == workload.Convergence().Name })
		troubles[faultsChecker] = errors.New("the run was interrupted")
	}
	out := r.judge(troubles)
	if out.Result() == history.Valid { // otherwise the data may help to find the cause
		err = r.cluster.RemoveData()
	}
	return out, errors.Join(err, out.Write(r.Out))
}

func (r *run) say(format string, args ...any) { fmt.Fprintf(r.Progress, format+"\n", args...) }

func (r *run) start(ctx context.Context, binDir string) (err error) {
	if earlier, _ := filepath.Glob(filepath.Join(r.Out, "sc1*")); len(earlier) > 0 {
		return fmt.Errorf("--out %s holds an earlier run", r.Out)
	}
	cfg := testbed.Config{Dir: r.Out, Replicas: r.Replicas, Flags: []string{
		fmt.Sprint("--node-ttl=", nodeTTL), fmt.Sprint("--election-timeout=", r.ElectionTimeout),
		fmt.Sprint("--snapshot-threshold=", snapshotThreshold), fmt.Sprint("--trailing-logs=", trailingLogs),
	}}
	var tags []string
	if r.Plant != "" {
		tags, cfg.Env = []string{plant.Tag}, []string{plant.Variable + "=" + string(r.Plant)}
	}
	if cfg.Disks, err = r.tryDisks(ctx, binDir); err != nil {
		return err
	}
	r.say("Building the server")
	if cfg.Binary, err = testbed.Build(ctx, binDir, tags...); err != nil {
		return err
	}
	if err := r.makeNetwork(ctx); err != nil {
		return err
	}
	r.say("Running: %s", r.command())
	cfg.Network = r.network
	if r.cluster, err = testbed.Start(ctx, cfg); err != nil {
		return err
	}
	if err := r.cluster.WaitReady(ctx); err != nil {
		return errors.Join(fmt.Errorf("%w; the logs are in %s", err, r.Out), r.cluster.Close())
	}
	return nil
}

func (r *run) makeNetwork(ctx context.Context) (err error) {
	r.network = new(testbed.Loopback)
	if !slices.ContainsFunc(r.nemeses, nemesis.Nemesis.CutsLinks) {
		return nil
	}
	switch r.links, err = testbed.NewNamespaces(ctx); {
	case err == nil:
		r.network = r.links
	case r.mayLeaveOut && errors.Is(err, testbed.ErrUnavailable):
		r.leaveOut("partition", nemesis.Nemesis.CutsLinks, err)
	default:
		return fmt.Errorf("partition was not run: %w", err)
	}
	return nil
}

// tryDisks reports whether the replicas need disks of their own, and can have them.
func (r *run) tryDisks(ctx context.Context, dir string) (bool, error) {
	if !slices.ContainsFunc(r.nemeses, nemesis.Nemesis.NeedsDisks) {
		return false, nil
	}
	switch disk, err := testbed.NewDisk(ctx, filepath.Join(dir, "disk")); {
	case err == nil:
		return true, disk.Close()
	case r.mayLeaveOut && errors.Is(err, testbed.ErrNoDisks):
		r.leaveOut("disk", nemesis.Nemesis.NeedsDisks, err)
		return false, nil
	default:
		return false, fmt.Errorf("disk was not run: %w", err)
	}
}

func (r *run) leaveOut(name string, is func(nemesis.Nemesis) bool, why error) {
	r.notRun = append(r.notRun, name+": "+why.Error())
	r.nemeses = slices.DeleteFunc(r.nemeses, is)
	r.Nemeses = slices.DeleteFunc(r.Nemeses, func(other string) bool { return other == name })
}

func (r *run) env(w workload.Workload) *workload.Env {
	return &workload.Env{Name: w.Name, Cluster: r.cluster, Network: r.network, Recorder: r.recorder, NodeTTL: nodeTTL, Seed: r.Seed}
}

// drive runs the workloads through the faults and the recovery. It returns, by checker, what could not be done.
func (r *run) drive(ctx context.Context) (troubles map[string]error) {
	var ids []string
	for _, replica := range r.cluster.Replicas {
		ids = append(ids, replica.ID)
	}
	r.recorder = history.NewRecorder(ids, nodeTTL)
	working, stop := context.WithCancel(ctx)
	defer stop()
	finishes := make([]func(context.Context) error, len(r.workloads))
	var clients sync.WaitGroup
	for i, w := range r.workloads {
		clients.Go(func() { finishes[i] = w.Run(working, r.env(w)) })
	}

	troubles = map[string]error{faultsChecker: nemesis.Run(ctx, nemesis.Target{
		Cluster: r.cluster, Links: r.links, Recorder: r.recorder, NodeTTL: nodeTTL, Seed: r.Seed, LogLength: snapshotThreshold + trailingLogs + 100,
		Healed: func(f history.Fault) {
			r.say("%6.1fs  %-18s  %s", f.Start.Seconds(), f.Nemesis, strings.Join(f.Evidence, "; "))
		},
	}, r.nemeses, r.Duration)}

	convergence := workload.Convergence()
	converge := convergence.Run(ctx, r.env(convergence))
	time.AfterFunc(afterglow, stop)
	clients.Wait()
	r.say("Taking the final readings")
	r.workloads = append(r.workloads, convergence)
	for i, finish := range append(finishes, converge) {
		if finish != nil && ctx.Err() == nil {
			troubles[r.workloads[i].Name] = finish(ctx)
		}
	}
	return troubles
}

func (r *run) judge(troubles map[string]error) *report.Report {
	out := &report.Report{Command: r.command(), Seed: r.Seed, NotRun: r.notRun, History: r.recorder.History()}
	if missed := nemesis.Missed(r.nemeses, out.History); len(missed) > 0 {
		out.NotRun = append(out.NotRun, strings.Join(missed, ", ")+": the run ended before their turn")
	}
	for _, w := range append(r.workloads, workload.Workload{Name: faultsChecker, Check: nemesis.Check}) {
		v := w.Check(out.History.Of(w.Name))
		if v.Checker = w.Name; troubles[w.Name] != nil {
			v.Doubt("%v", troubles[w.Name])
		}
		out.Verdicts = append(out.Verdicts, v)
	}
	return out
}
