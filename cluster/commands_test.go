package cluster

import (
	"bytes"
	"testing"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// set writes a value of the given size under a key.
func set(key string, size int) fsm.Command {
	return &fsm.SetConfig{Scope: protocol.GlobalScope, Key: key, Value: bytes.Repeat([]byte("7"), size)}
}

func has(c *Cluster, key string) bool {
	return c.State().Config(fsm.ConfigID(protocol.GlobalScope, key)) != nil
}

func commit(t testing.TB, c *Cluster, cmd fsm.Command) fsm.Result {
	t.Helper()
	result, err := c.Propose(t.Context(), cmd)
	if err != nil {
		t.Fatalf("%T through %s: %v", cmd, c.ReplicaID(), err)
	}
	return result
}

func put(t testing.TB, c *Cluster, key string) fsm.Result {
	t.Helper()
	return commit(t, c, set(key, 1))
}

func activate(t testing.TB, c *Cluster, port int) (nodeID string) {
	t.Helper()
	identity := fsm.Identity{SysID: "node", Port: port}
	commit(t, c, &fsm.Activate{Identity: identity})
	return identity.NodeID()
}

func revival(node string) fsm.Command  { return &fsm.Revive{NodeID: node} }
func deletion(node string) fsm.Command { return &fsm.DeleteNode{NodeID: node} }

func refusedCommand() (fsm.Command, protocol.Reason) {
	return &fsm.UpdateNode{NodeID: "absent-1"}, protocol.NotFound
}
