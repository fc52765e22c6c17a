package replica

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow by leastHeadroom between collections, or by leastPercent of what is live if that is more.
	leastHeadroom = 64 << 20
	leastPercent  = 40
	// mostPercent bounds the overshoot when a small heap grows between two looks.
	mostPercent = 400
)

// PaceCollector suits Go's garbage collector to a process that is one replica, until ctx ends, unless $GOGC is set.
// With a small state, the default spends a quarter of the time on marking; with a large one, it doubles the memory.
func PaceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 0; ; {
		metrics.Read(live)
		if next := int(min(mostPercent, max(leastPercent, 100*leastHeadroom/max(1, live[0].Value.Uint64())))); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}
