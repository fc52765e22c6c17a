package sleep_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skillcenter/skillcenter/internal/sleep"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for _, step := range []struct {
			asked, slept time.Duration
			alive        bool
		}{{time.Second, time.Second, true}, {time.Hour, 59 * time.Second, false}, {0, 0, false}} {
			began := time.Now()
			if alive := sleep.For(ctx, step.asked); alive != step.alive || time.Since(began) != step.slept {
				t.Errorf("slept %v and reported %t, want %+v", time.Since(began), alive, step)
			}
		}
	})
}
