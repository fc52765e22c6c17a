package service

import (
	"maps"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// rates holds each token to its ratePerSecond on this replica, with a second's worth in hand.
type rates struct {
	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

func (r *rates) take(state *fsm.State, t *fsm.Token) error {
	if t == nil || t.RatePerSecond == 0 {
		return nil
	}
	at, limiter := time.Now(), r.limiter(state, t)
	if limiter.AllowN(at, 1) {
		return nil
	}
	err := protocol.Errorf(protocol.RateLimited, "this token may make %g requests a second", t.RatePerSecond)
	waitSeconds := min((1-limiter.TokensAt(at))/t.RatePerSecond, time.Hour.Seconds())
	err.Retry.AfterMs = max(1, int64(math.Ceil(waitSeconds*1000)))
	return err
}

func (r *rates) limiter(state *fsm.State, t *fsm.Token) *rate.Limiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters[t.ID] == nil {
		if r.limiters == nil {
			r.limiters = map[string]*rate.Limiter{}
		}
		maps.DeleteFunc(r.limiters, func(id string, _ *rate.Limiter) bool { return state.Token(id) == nil })
		r.limiters[t.ID] = rate.NewLimiter(rate.Limit(t.RatePerSecond), int(math.Ceil(t.RatePerSecond)))
	}
	return r.limiters[t.ID]
}
