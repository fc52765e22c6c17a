package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/skillcenter/skillcenter/bench/load"
)

// figure names one thing that is measured on one system.
type figure string

const (
	ourResolve       figure = "resolve"
	clientResolve    figure = "resolveByGoClient"
	bareResolve      figure = "bareHandler"
	etcdRange        figure = "etcdRange"
	etcdGateway      figure = "etcdGateway"
	ourStrong        figure = "strongResolve"
	etcdLinearizable figure = "etcdLinearizable"
	ourHeartbeat     figure = "heartbeat"
	etcdKeepAlive    figure = "etcdKeepAlive"
	ourWrite         figure = "write"
	etcdPut          figure = "etcdPut"
	ourFeed          figure = "feed"
	etcdWatch        figure = "etcdWatch"
	ourKill          figure = "kill"
	etcdKill         figure = "etcdKill"
	tunedKill        figure = "etcdTunedKill"
	ourPause         figure = "pause"
	etcdPause        figure = "etcdPause"
	tunedPause       figure = "etcdTunedPause"
)

// contest is one ratio: ours over theirs.
type contest struct {
	key, label   string
	ours, theirs figure
	// isTime is set if less is better.
	isTime bool
	target float64 // 0 if there is none
}

var contests = []contest{
	{"resolveVsEtcdHttp", "Resolve, against etcd's JSON gateway", ourResolve, etcdGateway, false, 3},
	{"resolveVsEtcdGrpc", "Resolve, against etcd's gRPC", ourResolve, etcdRange, false, 1},
	{"goClientVsEtcdGrpc", "The same, through our Go client", clientResolve, etcdRange, false, 0},
	{"resolveVsBare", "Resolve, against a bare handler", ourResolve, bareResolve, false, 0.8},
	{"strongRead", "Strong resolve", ourStrong, etcdLinearizable, false, 1.5},
	{"heartbeat", "Heartbeat", ourHeartbeat, etcdKeepAlive, false, 1.3},
	{"write", "Durable 1 KB write", ourWrite, etcdPut, false, 1.4},
	{"failoverKill", "Failover after a kill", ourKill, etcdKill, true, 0.6},
	{"failoverPause", "Failover after a pause", ourPause, etcdPause, true, 0.65},
	{"failoverKillSameTimeout", "Kill, with etcd on our timeout", ourKill, tunedKill, true, 0},
	{"failoverPauseSameTimeout", "Pause, with etcd on our timeout", ourPause, tunedPause, true, 0},
	{"feedLatency", "Write to watcher", ourFeed, etcdWatch, true, 2},
}

// comparison is the ratios of the medians, and every figure behind them.
type comparison struct {
	Ratios          map[string]float64       `json:"ratios"`
	Runs            map[figure][]load.Sample `json:"runs"`
	GapsMs          map[figure][]float64     `json:"gapsMs"`
	EtcdConnections map[figure]int           `json:"etcdConnections"`
}

func newComparison() *comparison {
	return &comparison{map[string]float64{}, map[figure][]load.Sample{}, map[figure][]float64{}, map[figure]int{}}
}

// median is a rate, or else a time in milliseconds, and how to print it.
func (c *comparison) median(name figure) (value float64, text string) {
	if gaps := c.GapsMs[name]; gaps != nil {
		return load.Median(gaps), fmt.Sprintf("%.0f ms, at worst %.0f", load.Median(gaps), slices.Max(gaps))
	}
	s := load.Medians(c.Runs[name])
	if s.PerSecond == 0 {
		return s.P50Ms, describe(s)
	}
	return s.PerSecond, describe(s)
}

func describe(s load.Sample) string {
	if s.PerSecond == 0 {
		return fmt.Sprintf("%.2f ms, p99 %.1f ms", s.P50Ms, s.P99Ms)
	}
	return fmt.Sprintf("%.0f/s, p99 %.1f ms", s.PerSecond, s.P99Ms)
}

func (c *comparison) takeRatios() {
	for _, k := range contests {
		ours, _ := c.median(k.ours)
		theirs, _ := c.median(k.theirs)
		c.Ratios[k.key] = ours / theirs
	}
}

func (k contest) verdict(ratio float64) string {
	sign, met := "≥", ratio >= k.target
	if k.isTime {
		sign, met = "≤", ratio <= k.target
	}
	switch {
	case k.target == 0:
		return ""
	case met:
		return fmt.Sprintf("%s %g", sign, k.target)
	}
	return fmt.Sprintf("%s %g, **missed**", sign, k.target)
}

func (c *comparison) print(w io.Writer) {
	fmt.Fprintln(w, "| Work | Key | skillcenter | The other | Ratio | Target |\n|---|---|---|---|---|---|")
	for _, k := range contests {
		_, ours := c.median(k.ours)
		_, theirs := c.median(k.theirs)
		fmt.Fprintf(w, "| %s | `%s` | %s | %s | %.2f | %s |\n", k.label, k.key, ours, theirs, c.Ratios[k.key], k.verdict(c.Ratios[k.key]))
	}
	fmt.Fprintln(w, "\netcd's gRPC connections:", c.EtcdConnections)
}
