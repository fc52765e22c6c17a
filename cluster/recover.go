package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/protocol"
)

// Recover makes the stopped replica in dir the only voter of a new cluster, with all that its
// disk holds and the effects of a restore. It may be repeated. progress is told of the log entries replayed.
func Recover(dir string, progress func(done, total int64)) (out protocol.Recovery, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("data directory %s: %w", dir, err)
		}
	}()
	if _, err := os.Stat(filepath.Join(dir, logFile)); err != nil {
		return out, fmt.Errorf("it holds no replica: %w", err)
	}
	d, err := openDataDir(dir, hclog.NewNullLogger())
	if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, d.bolt.Close()) }()
	var id identity
	if err := d.load(keyIdentity, &id); err != nil {
		return out, err
	}
	if id.DiskID == "" || d.lastIndex == 0 {
		return out, errors.New("it holds no cluster's data, so it is not a survivor")
	}

	if d.snapshots.newest.ID != "" { // opening it checks it, while nothing has been changed
		if _, state, err := d.snapshots.Open(d.snapshots.newest.ID); err == nil {
			_ = state.Close()
		} else if d.health.Err() != nil {
			return out, err
		}
	}
	// The new id comes first: with it, a former peer that returns can never be heard, even if the rest is interrupted.
	id.ClusterID = newClusterID()
	if err := d.setIdentity(id); err != nil {
		return out, err
	}
	m := &recovering{machine: newMachine(d, DefaultSnapshotThreshold, newOutbox(), func() {}), progress: progress}
	conf, store := raft.DefaultConfig(), &checkedLog{dir: d}
	conf.LocalID, conf.Logger = raft.ServerID(id.serverID()), hclog.NewNullLogger()
	self := raft.Server{ID: conf.LocalID, Address: raft.ServerAddress(conf.LocalID)}
	_, offline := raft.NewInmemTransport(self.Address)
	err = raft.RecoverCluster(conf, m, store, store, d.snapshots, offline, raft.Configuration{Servers: []raft.Server{self}})
	if err := cmp.Or(context.Cause(d.health), err); err != nil {
		return out, err
	}
	return protocol.Recovery{ReplicaID: id.ReplicaID, ClusterID: id.ClusterID, Contents: m.fsm.State().Contents()}, nil
}

// recovering replays a log, and has the one snapshot that follows hold the recovered state.
type recovering struct {
	*machine
	progress func(done, total int64)
	before   uint64 // the index before the first entry
	begun    bool
}

func (r *recovering) Apply(entry *raft.Log) any {
	if !r.begun {
		r.before, r.begun = entry.Index-1, true
	}
	r.progress(int64(entry.Index-r.before), int64(r.dir.lastIndex-r.before))
	return r.machine.Apply(entry)
}

func (r *recovering) Snapshot() (raft.FSMSnapshot, error) {
	r.fsm.Recover(time.Now().UnixMilli())
	return r.machine.Snapshot()
}
