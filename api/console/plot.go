package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/service"
)

// plot is one figure over the last minutes. Its points are in a square of 100, which the page stretches.
type plot struct {
	Name, Title       string
	Minutes           int64
	Last, Top, Middle float64
	// Line is empty until there is a moment.
	Line, Area string
}

func newPlot(name string, title phrase, trend []service.Moment, value func(service.Moment) float64) plot {
	p := plot{Name: name, Title: string(title), Minutes: 1}
	var most float64
	for _, m := range trend {
		most = max(most, value(m))
	}
	p.Top = roundAbove(most)
	if p.Middle = p.Top / 2; len(trend) == 0 {
		return p
	}
	minute, first, last := time.Minute.Milliseconds(), trend[0], trend[len(trend)-1]
	p.Last, p.Minutes = value(last), max(1, (last.At-first.At+minute-1)/minute)
	x := func(m service.Moment) float64 { return 100 - 100*float64(last.At-m.At)/float64(p.Minutes*minute) }
	var points []string
	for _, m := range trend {
		points = append(points, fmt.Sprintf("%.1f,%.1f", x(m), 100-100*value(m)/p.Top))
	}
	p.Line = strings.Join(points, " ")
	p.Area = fmt.Sprintf("%.1f,100 %s 100,100", x(first), p.Line)
	return p
}

// roundAbove is a top for an axis whose half is a round number too.
func roundAbove(value float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(max(value, 1))))
	return 2 * power * (math.Floor(value/power/2) + 1)
}
