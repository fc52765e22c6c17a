package api

import (
	"net/http"
	"net/http/pprof"
	"slices"

	"github.com/julienschmidt/httprouter"

	"github.com/skillcenter/skillcenter/api/metrics"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const metricsPath, profilePath = "/metrics", "/debug/pprof/{profile}"

// monitor is a route about the process, which matters most while the replica has no leader.
func (s *Server) monitor(path string, tier service.Tier, answer func(*exchange) error) httprouter.Handle {
	route := &Route{Name: http.MethodGet + " " + path, Method: http.MethodGet, Path: path, Tier: tier}
	return s.handle(func(x *exchange) error {
		x.route = route
		access, err := x.access()
		if err != nil {
			return err
		}
		access.OfProcess = true
		if x.call, err = s.service.Begin(x.r.Context(), access); err != nil {
			return err
		}
		return answer(x)
	})
}

func sendMetrics(x *exchange) error {
	measures, err := x.call.Measure(x.r.Context())
	if err != nil {
		return err
	}
	text, err := x.server.metrics.Text(measures)
	if err != nil {
		return err
	}
	x.setHeader("Content-Type", metrics.ContentType)
	x.send(http.StatusOK, text[:len(text)-1]) // send ends the last line
	return nil
}

func sendProfile(x *exchange) error {
	name := x.params.ByName("profile")
	handler := pprof.Handler(name)
	switch {
	case name == "profile":
		handler = http.HandlerFunc(pprof.Profile)
	case name == "trace":
		handler = http.HandlerFunc(pprof.Trace)
	case !slices.Contains([]string{"heap", "allocs", "goroutine"}, name):
		return protocol.Errorf(protocol.NotFound, "there is no profile %s", protocol.Quote(name)).WithHint("use profile, trace, heap, allocs or goroutine")
	}
	x.conn.setWorking(true)
	defer x.conn.setWorking(false)
	x.status = http.StatusOK
	handler.ServeHTTP(x.w, x.r)
	return nil
}
