package demo

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// tide goes from 0 to 1 and back, so that the console's plots have a shape.
func tide(period time.Duration) float64 {
	return (1 + math.Sin(2*math.Pi*float64(time.Now().UnixNano()%int64(period))/float64(period))) / 2
}

// sendTraffic resolves and calls until ctx ends. It ignores the replies: the console counts them, failures included.
func sendTraffic(ctx context.Context, c *client.Client) {
	const tick, period = 40 * time.Millisecond, 50 * time.Second
	call := func(skillID, arguments string) {
		_, _ = c.Call(ctx, protocol.CallRequest{ResolveRequest: protocol.ResolveRequest{SkillID: skillID}, Arguments: protocol.JSON(arguments)})
	}
	for ctx.Err() == nil {
		switch roll := rand.N(100); {
		case rand.Float64() > 0.4+0.6*tide(period):
		case roll < 70:
			_, _ = c.Resolve(ctx, protocol.ResolveRequest{SkillID: "text.count"})
		case roll < 75:
			_, _ = c.Resolve(ctx, protocol.ResolveRequest{SkillID: retiredSkill})
		case roll < 98:
			call("text.count", `{"text": "to be or not to be"}`)
		default:
			call("text.count", `{"text": 7}`)
		}
		time.Sleep(tick)
	}
}
