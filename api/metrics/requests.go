// Package metrics writes a replica's figures as Prometheus text.
//
// Every label has a small, fixed set of values: nothing that a client sends becomes one.
package metrics

import (
	"bytes"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// ContentType is that of Text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

const prefix = "skillcenter_"

// Registry holds what one server counts itself.
type Registry struct {
	own       *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

// New also reports on the Go runtime and the process.
func New() *Registry {
	r := &Registry{
		own: prometheus.NewRegistry(),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "http_requests_total", Help: "HTTP requests answered, by route and by OK or the error's reason.",
		}, []string{"route", "outcome"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "http_request_duration_seconds", Help: "Time to answer an HTTP request, with any wait that it asked for.",
			Buckets: []float64{.0001, .0005, .002, .01, .05, .25, 1, 5, 30},
		}, []string{"route"}),
	}
	r.own.MustRegister(r.requests, r.durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

// Observe counts a request. The route is a name from the route table, and the reason is empty for a success.
func (r *Registry) Observe(route string, reason protocol.Reason, took time.Duration) {
	outcome := "OK"
	if reason != "" {
		outcome = "OTHER" // a skill's own, which may be anything
	}
	if reason != "" && reason.Kind().Reason == reason {
		outcome = string(reason)
	}
	r.requests.WithLabelValues(route, outcome).Inc()
	r.durations.WithLabelValues(route).Observe(took.Seconds())
}

// Text is the counts so far, and the measures.
func (r *Registry) Text(m service.Measures) ([]byte, error) {
	now := prometheus.NewRegistry()
	now.MustRegister(measured{m})
	families, err := prometheus.Gatherers{now, r.own}.Gather()
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}
