package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/cluster/peer"
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

// removalCheck is how often a replica that hears from no leader asks whether it is still a member.
const removalCheck = 500 * time.Millisecond

const (
	methodRemove peer.Method[removal, *protocol.Error] = "cluster.remove"
	// methodRemoved asks a leader whether a server id has been removed.
	methodRemoved peer.Method[string, bool] = "cluster.removed"
)

type removal struct {
	ReplicaID string    `cbor:"1,keyasint"`
	By        fsm.Actor `cbor:"2,keyasint"`
}

func named(replicaID string) func(raft.Server) bool {
	return func(s raft.Server) bool { return replicaOf(string(s.ID)) == replicaID }
}

// Remove takes a replica out of the cluster, and reports whether it was a member. If
// it is running, it fails soon after. It is IN_USE if those left could not commit a write.
func (c *Cluster) Remove(ctx context.Context, by fsm.Actor, replicaID string) (bool, error) {
	if err := c.Sync(ctx); err != nil || !slices.ContainsFunc(c.transport.servers(), named(replicaID)) {
		return false, err
	}
	var refusal *protocol.Error
	maybe := false
	err := c.hold(ctx, func(context.Context) (err error) {
		refusal, err = askLeader(c, c.view.Load(), methodRemove, c.takeRemoval, removal{replicaID, by})
		maybe = maybe || err != nil && !errors.Is(err, peer.ErrNotSent)
		return err
	})
	switch {
	case errors.Is(c.Err(), errRemoved) && replicaID == c.ReplicaID():
		return true, nil
	case err != nil && maybe:
		return false, errUnknown()
	case err == nil && refusal != nil:
		return false, refusal
	}
	return err == nil, err
}

func (c *Cluster) takeRemoval(ctx context.Context, r removal) (*protocol.Error, error) {
	l, err := c.leadership()
	if err != nil {
		return nil, err
	}
	l.changing.Lock()
	defer l.changing.Unlock()
	retire := &fsm.Retire{ReplicaID: r.ReplicaID}
	var left []raft.ServerID
	for _, s := range c.transport.servers() {
		switch {
		case named(r.ReplicaID)(s):
			retire.ServerIDs = append(retire.ServerIDs, string(s.ID))
		case s.Suffrage == raft.Voter:
			left = append(left, s.ID)
		}
	}
	living := l.rollCall(ctx, left)
	switch {
	case len(retire.ServerIDs) == 0: // an earlier leader has done it
		_, err := l.barrier()
		return nil, err
	case len(left) == 0:
		return protocol.Errorf(protocol.InUse, "%s is the only voter", r.ReplicaID).WithHint("add another replica first"), nil
	case 2*living <= len(left):
		return protocol.Errorf(protocol.InUse, "without %s, only %d of %d voters would be running, which is no majority", r.ReplicaID, living, len(left)).
			WithHint("start or remove the failed replicas first"), nil
	}
	if result, err := l.Propose(ctx, fsm.As(r.By, retire)); result.Err != nil {
		return result.Err, nil
	} else if err != nil {
		return nil, err
	}
	c.log.Info("removing a replica", "replica", r.ReplicaID)
	// Not under ctx, which ends when a leader that removes itself steps down.
	wait, cancel := context.WithTimeout(c.ctx, c.cfg.callTimeout())
	defer cancel()
	for _, id := range retire.ServerIDs {
		if err := c.await(wait, func() raft.Future { return c.raft.RemoveServer(raft.ServerID(id), 0, c.cfg.callTimeout()) }); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// rollCall counts the replicas that answer from now on, until a majority of them has. One that has just died would pass for answering.
func (l *Leadership) rollCall(ctx context.Context, ids []raft.ServerID) (present int) {
	asked := time.Now()
	for 2*present <= len(ids) && time.Since(asked) < l.c.contactWindow() && sleep.For(ctx, retryPause) {
		present = 0
		for _, id := range ids {
			if _, heard := l.c.transport.progress(id, l.term); string(id) == l.c.id || heard.After(asked) {
				present++
			}
		}
	}
	return present
}

func (c *Cluster) tellRemoved(ctx context.Context, serverID string) (bool, error) {
	if !c.State().Retired(serverID) || slices.ContainsFunc(c.transport.servers(), func(s raft.Server) bool { return string(s.ID) == serverID }) {
		return false, nil
	}
	_, err := c.takeSync(ctx, syncRequest{Starting: true}) // so that the removal is committed
	return err == nil, err
}

var errRemoved = errors.New("was removed from the cluster")

// learnOfRemoval has to ask, since no leader writes to a replica that it has removed.
func (c *Cluster) learnOfRemoval(ctx context.Context) {
	for sleep.For(ctx, removalCheck) {
		if c.view.Load().leader != "" && !c.Stale() {
			continue
		}
		for _, l := range c.directory.living() {
			if l.Card.ID == c.id || l.Card.ClusterID == "" || l.Card.ClusterID != c.ClusterID() {
				continue
			}
			ask, cancel := context.WithTimeout(ctx, c.cfg.callTimeout())
			removed, _ := methodRemoved.Call(ask, c.port, l.Card.ID, c.id)
			cancel()
			if removed {
				c.dir.fail(fmt.Errorf("replica %s %w; to add it again, empty %s and start it with --join", c.ReplicaID(), errRemoved, c.dir.path))
				return
			}
		}
	}
}
