package cluster

import (
	"context"
	"errors"

	"github.com/skillcenter/skillcenter/cluster/peer"
)

const methodBeats peer.Method[[]Beat, []beatReply] = "cluster.beats"

// Beat is one heartbeat of a node. A nil field leaves that vital as it is.
type Beat struct {
	NodeID      string   `cbor:"1,keyasint"`
	Load        *float64 `cbor:"2,keyasint"`
	ActiveTasks *int     `cbor:"3,keyasint"`
}

type beatReply struct {
	Revive bool         `cbor:"1,keyasint,omitempty"`
	Vitals vitalsRecord `cbor:"2,keyasint"`
}

// Heartbeat returns once a leader in contact with a quorum has the beat, and
// writes nothing to the log. If revive is set, the log holds or may hold the
// node's silence, and the caller must commit fsm.Revive before acknowledging.
func (c *Cluster) Heartbeat(ctx context.Context, b Beat) (revive bool, err error) {
	err = c.hold(ctx, func(ctx context.Context) error {
		replies, i, err := c.beats.join(ctx, b)
		if err == nil {
			revive = replies[i].Revive
		}
		return err
	})
	return revive, err
}

func (c *Cluster) passBeats(beats []Beat) ([]beatReply, error) {
	replies, err := askLeader(c, c.view.Load(), methodBeats, c.takeBeats, beats)
	if err != nil {
		return nil, err
	}
	if len(replies) != len(beats) {
		return nil, errors.New("the leader did not answer every heartbeat")
	}
	for _, r := range replies {
		c.vitals.learn(r.Vitals)
	}
	return replies, nil
}

func (c *Cluster) takeBeats(ctx context.Context, beats []Beat) ([]beatReply, error) {
	l, err := c.leadership()
	if err != nil {
		return nil, err
	}
	if _, err := l.confirmLease(ctx); err != nil {
		return nil, err
	}
	replies := make([]beatReply, len(beats))
	for i, revive := range l.liveness.hear(beats) {
		replies[i] = beatReply{Revive: revive, Vitals: c.vitals.record(l.term, beats[i])}
	}
	return replies, nil
}
