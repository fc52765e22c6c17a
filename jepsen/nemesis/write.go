//go:build unix

package nemesis

import (
	"context"
	"fmt"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// write sends values of at least size bytes through the replicas in turn: one at a time, so that each takes a log entry.
func (s *strike) write(replicas []*testbed.Replica, count, size int) error {
	key := protocol.ConfigKey{Scope: protocol.GlobalScope, Key: "filler"}
	for i := range count {
		r, value := replicas[i%len(replicas)], fmt.Sprintf(`"%0*d"`, size, s.Recorder.Now())
		err := testbed.Poll(s.ctx, "a write through "+r.ID, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := client.Do(ctx, r.Client(), protocol.RouteSetConfig, protocol.SetConfigRequest{ConfigKey: key, Value: protocol.JSON(value)}, client.Once())
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// carryOn waits for each of the replicas to take a write.
func (s *strike) carryOn(replicas []*testbed.Replica) error {
	return s.write(replicas, len(replicas), 0)
}
