package console

import (
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

type overviewData struct {
	protocol.Cluster
	protocol.Stats
	Plots []plot
}

// Lag is how many writes a replica is behind the one that is furthest.
func (o overviewData) Lag(r protocol.Replica) (lag int64) {
	for _, other := range o.Replicas {
		lag = max(lag, other.Rev-r.Rev)
	}
	return lag
}

// Live counts the nodes that can get calls.
func (o overviewData) Live() int { return o.Nodes.Active + o.Nodes.Online }

func overview(v *visit) (_ Reply, err error) {
	var d overviewData
	if d.Cluster, err = v.call.Cluster(v.Context(), nil); err != nil {
		return Reply{}, err
	}
	if d.Stats, err = v.call.Stats(v.Context(), nil); err != nil {
		return Reply{}, err
	}
	trend := v.call.Trend(v.Context())
	perSecond := func(n int64) float64 { return float64(n) / service.TrendStep.Seconds() }
	d.Plots = []plot{
		newPlot("resolves", phrase("Resolves a second"), trend, func(m service.Moment) float64 { return perSecond(m.Resolves) }),
		newPlot("calls", phrase("Calls a second"), trend, func(m service.Moment) float64 { return perSecond(m.Calls) }),
		newPlot("errors", phrase("Errors a second"), trend, func(m service.Moment) float64 { return perSecond(m.Failures) }),
		newPlot("live", phrase("Live nodes"), trend, func(m service.Moment) float64 { return float64(m.LiveNodes) }),
	}
	return show(v, "overview", "Overview", d)
}
