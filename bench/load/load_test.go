package load

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestDriveCountsOnlyTheTimedSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := Drive(t.Context(), 4, 10*time.Second, Shared(func(context.Context) error {
			time.Sleep(10 * time.Millisecond)
			return nil
		}))
		if err != nil || s.PerSecond < 399 || s.PerSecond > 400 || s.P50Ms != 10 || s.P99Ms != 10 {
			t.Errorf("four workers at 10 ms gave %+v, %v", s, err)
		}
	})
}

func TestOneFailureLeavesNoRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		refused := errors.New("refused")
		s, err := Drive(t.Context(), 4, time.Second, Shared(func(context.Context) error {
			if time.Sleep(time.Millisecond); calls.Add(1) == 2000 {
				return refused
			}
			return nil
		}))
		if !errors.Is(err, refused) || s != (Sample{}) {
			t.Errorf("got %+v, %v", s, err)
		}
	})
}

func TestLongestGapIsTheOutageWhetherAttemptsFailOrHang(t *testing.T) {
	const every, outage = 5 * time.Millisecond, 700 * time.Millisecond
	for name, suffer := range map[string]func(context.Context){"fail": func(context.Context) {}, "hang": func(ctx context.Context) { <-ctx.Done() }} {
		synctest.Test(t, func(t *testing.T) {
			var backAt atomic.Int64
			gap, err := LongestGap(t.Context(), every, func(ctx context.Context) error {
				if time.Now().UnixNano() >= backAt.Load() {
					return nil
				}
				suffer(ctx)
				return errors.New("down")
			}, func() error {
				backAt.Store(time.Now().Add(outage).UnixNano())
				return nil
			})
			if err != nil || gap < outage || gap > outage+every {
				t.Errorf("attempts that %s gave %s, %v", name, gap, err)
			}
		})
	}
}
