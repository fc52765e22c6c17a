package main

import (
	"bytes"
	"encoding/xml"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/bench/system"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestMain(m *testing.M) {
	system.ServeIfChild()
	m.Run()
}

func TestASmallComparisonGivesEveryRatio(t *testing.T) {
	b := bench{plan: plan{nodes: 90, runs: 1, strikes: 1, runTime: 400 * time.Millisecond}, dir: t.TempDir(), progress: t.Output()}
	var err error
	if b.binary, err = testbed.Build(t.Context(), b.dir); err != nil {
		t.Fatal(err)
	}
	c, err := b.compare(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range strings.Fields("resolveVsEtcdHttp resolveVsEtcdGrpc resolveVsBare strongRead heartbeat write failoverKill failoverPause feedLatency") {
		if ratio := c.Ratios[key]; ratio <= 0 || math.IsNaN(ratio) || math.IsInf(ratio, 0) {
			t.Errorf("%s is %v", key, ratio)
		}
	}
	var chart struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(c.chart(), &chart); err != nil || len(chart.Bars) != 1+len(contests) {
		t.Errorf("the chart has %d rectangles, %v", len(chart.Bars), err)
	}
}

func TestTheTableMarksWhatIsMissed(t *testing.T) {
	c := newComparison()
	c.Runs[ourWrite] = []load.Sample{{PerSecond: 100}, {PerSecond: 130}, {PerSecond: 900}}
	c.Runs[etcdPut] = []load.Sample{{PerSecond: 100}}
	c.GapsMs[ourKill], c.GapsMs[etcdKill] = []float64{50}, []float64{100}
	c.GapsMs[ourPause], c.GapsMs[etcdPause] = []float64{70}, []float64{100}
	c.takeRatios()
	var table bytes.Buffer
	c.print(&table)
	for _, want := range []string{"| 1.30 | ≥ 1.4, **missed** |", "| 0.50 | ≤ 0.6 |", "| 0.70 | ≤ 0.65, **missed** |"} {
		if !strings.Contains(table.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &table)
		}
	}
}

func TestEachLimitOfScaleCanBeBroken(t *testing.T) {
	good := func() *scaling {
		return &scaling{Soaks: []soak{{Elections: 1}}, Overload: overload{Writes: load.Outcomes{Failed: map[string]int{string(protocol.RateLimited): 1}}}}
	}
	if err := good().broken(); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*scaling){
		"idle":           func(s *scaling) { s.IdleCorePercent = maxIdlePercent },
		"expired":        func(s *scaling) { s.Soaks[0].Expired = 1 },
		"election":       func(s *scaling) { s.Soaks[0].Elections = 2 },
		"memory":         func(s *scaling) { s.Soaks[0].PeakMiB = maxMiB },
		"under overload": func(s *scaling) { s.Overload.PeakMiB = maxMiB },
		"never refused":  func(s *scaling) { s.Overload.Writes.Failed = nil },
		"resolves":       func(s *scaling) { s.Overload.Resolves.Failed = map[string]int{"no reply": 1} },
	} {
		s := good()
		if spoil(s); s.broken() == nil || !strings.Contains(s.broken().Error(), want) {
			t.Errorf("want an error about %q, got %v", want, s.broken())
		}
	}
}
