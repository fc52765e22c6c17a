package api_test

import (
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

// The figures include a minimal client on the same machine.
func BenchmarkHotRoutes(b *testing.B) {
	c, admins := start(b, 1)
	host := admins[0].bearer(enrol(c, admins, "a", skill("ocr")).session)
	for _, route := range []struct{ name, line, body string }{
		{"resolve", string(protocol.RouteResolve), `{"skillId":"ocr"}`},
		{"heartbeat", string(protocol.RouteHeartbeat), `{"load":0.5}`},
	} {
		b.Run(route.name, func(b *testing.B) {
			host.t = b
			s, request := host.dial(), host.head(route.line, len(route.body))+route.body
			b.ReportAllocs()
			for b.Loop() {
				if r := s.say(request).reply(); r.Error != nil {
					b.Fatal(r)
				}
			}
		})
	}
}
