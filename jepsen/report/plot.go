package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/jepsen/history"
)

// The plot's area, and the latencies at its bottom and top. The template leaves room around it.
const (
	plotWidth, plotHeight = 1000, 160
	fastest, slowest      = 100 * time.Microsecond, 10 * time.Second
)

// plot is one workload's latencies over the run.
type plot struct {
	Workload       string
	Series         []series
	Bands          []band
	XTicks, YTicks []tick
	// Median and P99 are of the requests that succeeded.
	Median, P99 time.Duration
}

// series is the operations of one outcome, as an SVG path of dots.
type series struct {
	Outcome history.Outcome
	Count   int
	Path    string
}

type band struct {
	X, Y, Width int
	Kind, Title string
}

type tick struct {
	At    int
	Label string
}

type timeAxis time.Duration

func (length timeAxis) x(t time.Duration) int { return int(int64(t) * plotWidth / int64(length)) }

func y(latency time.Duration) int {
	up := math.Log(float64(min(max(latency, fastest), slowest))/float64(fastest)) / math.Log(float64(slowest/fastest))
	return int(math.Round(plotHeight * (1 - up)))
}

func plotsOf(h history.History) (plots []plot) {
	var names []string
	length := time.Second
	for _, op := range h.Ops {
		if length = max(length, op.End); !slices.Contains(names, op.Workload) {
			names = append(names, op.Workload)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		plots = append(plots, plotOf(name, h.Of(name), timeAxis(length)))
	}
	return plots
}

func plotOf(name string, h history.History, axis timeAxis) plot {
	p := plot{Workload: name}
	for latency := fastest; latency <= slowest; latency *= 10 {
		p.YTicks = append(p.YTicks, tick{y(latency), latency.String()})
	}
	step := (time.Duration(axis)/12/(5*time.Second) + 1) * 5 * time.Second
	for t := time.Duration(0); t <= time.Duration(axis); t += step {
		p.XTicks = append(p.XTicks, tick{axis.x(t), t.String()})
	}
	for _, f := range h.Faults {
		kind, _, _ := strings.Cut(f.Nemesis, ":")
		b := band{X: axis.x(f.Start), Width: max(1, axis.x(f.Length())), Kind: kind, Title: f.Nemesis + ": " + strings.Join(f.Evidence, "; ")}
		if kind == "partition" { // apart from the others, which it may overlap
			b.Y = plotHeight / 2
		}
		p.Bands = append(p.Bands, b)
	}
	var latencies []time.Duration
	for _, outcome := range []history.Outcome{history.OK, history.Failed, history.Unknown} {
		var path strings.Builder
		drawn := map[[2]int]bool{} // one dot to a place, however long the run
		for _, op := range h.Ops {
			if op.Outcome != outcome || op.Length() == 0 {
				continue
			}
			if at := [2]int{axis.x(op.Start) &^ 1, y(op.Length()) &^ 1}; !drawn[at] {
				drawn[at] = true
				fmt.Fprintf(&path, "M%d %dh0", at[0], at[1])
			}
			if outcome == history.OK {
				latencies = append(latencies, op.Length().Round(10*time.Microsecond))
			}
		}
		p.Series = append(p.Series, series{outcome, h.Count(outcome), path.String()})
	}
	if slices.Sort(latencies); len(latencies) > 0 {
		p.Median, p.P99 = latencies[len(latencies)/2], latencies[len(latencies)*99/100]
	}
	return p
}
