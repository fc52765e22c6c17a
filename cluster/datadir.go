package cluster

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// dataFormat is the layout of the data directory, written in formatFile.
	dataFormat = "1"
	formatFile = "format"
	logFile    = "raft.db"
	// lockWait is how long to wait for another process to release the directory.
	lockWait = time.Second

	keyIdentity = "skillcenter.identity"
	keyPeers    = "skillcenter.peers"
	keyRaftTerm = "CurrentTerm"
)

// identity is kept in the same file as Raft's log and votes, so that whatever
// loses those loses it too.
type identity struct {
	ReplicaID   string
	DiskID      string
	ClusterID   string
	SecretCheck string
	Boot        uint64 // counts starts, to tell a replica's newest address
}

// serverID is the replica's name in Raft. A wiped replica gets another, so it
// can never vote as its former self.
func (i identity) serverID() string { return i.ReplicaID + "@" + i.DiskID }

func replicaOf(serverID string) string {
	replicaID, _, _ := strings.Cut(serverID, "@")
	return replicaID
}

func randomHex(bytes int) string {
	b := make([]byte, bytes)
	_, _ = rand.Read(b) // never fails
	return hex.EncodeToString(b)
}

// dataDir is the locked data directory.
type dataDir struct {
	bolt      *raftboltdb.BoltStore
	snapshots *raft.FileSnapshotStore

	joining  sync.Mutex // held while the cluster id is decided
	identity atomic.Pointer[identity]
}

func openDataDir(cfg Config, log hclog.Logger) (*dataDir, error) {
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return nil, err
	}
	if err := checkFormat(filepath.Join(cfg.DataDir, formatFile)); err != nil {
		return nil, err
	}
	d := &dataDir{}
	err := unlessDamaged(func() (err error) {
		d.bolt, err = raftboltdb.New(raftboltdb.Options{
			Path:                    filepath.Join(cfg.DataDir, logFile),
			MsgpackUseNewTimeFormat: true,
			BoltOptions:             &bbolt.Options{Timeout: lockWait, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
		})
		if errors.Is(err, bolterrors.ErrTimeout) {
			return errors.New("it is in use by another process")
		} else if err != nil {
			return fmt.Errorf("open %s: %w", logFile, err)
		}
		if err := d.openSnapshots(cfg.DataDir, log); err != nil {
			return err
		}
		return d.identify(cfg)
	})
	if err != nil {
		if d.bolt != nil {
			_ = d.bolt.Close()
		}
		return nil, err
	}
	return d, nil
}

// unlessDamaged turns into an error the panic with which Bolt and Raft meet an unreadable log.
func unlessDamaged(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its log is damaged (%v); empty the directory to rejoin the other replicas", cause)
		}
	}()
	return read()
}

func checkFormat(path string) error {
	text, err := os.ReadFile(path) //nolint:gosec // inside the operator's data directory
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch format := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")); format {
	case dataFormat:
		return nil
	case "":
		return os.WriteFile(path, []byte(dataFormat+"\n"), 0o600)
	default:
		return fmt.Errorf("it has data format %.20q, but this release knows only format %s", format, dataFormat)
	}
}

func (d *dataDir) openSnapshots(dir string, log hclog.Logger) (err error) {
	// Only one is kept: falling back to an older one could forget acknowledged writes.
	if d.snapshots, err = raft.NewFileSnapshotStoreWithLogger(dir, 1, log); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "snapshots"))
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), ".tmp") { // cut short by a crash; Raft never removes these
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, "snapshots", e.Name())))
		}
	}
	return err
}

// identify loads or makes the replica's identity, and counts this start.
func (d *dataDir) identify(cfg Config) error {
	check := hex.EncodeToString(cfg.Secret.Key("data-directory")[:8])
	var id identity
	if err := d.load(keyIdentity, &id); err != nil {
		return err
	}
	lastIndex, err := d.bolt.LastIndex()
	if err != nil {
		return err
	}
	snapshots, err := d.snapshots.List()
	if err != nil {
		return err
	}
	hasData := lastIndex > 0 || len(snapshots) > 0
	switch {
	case id.DiskID == "" && hasData:
		return fmt.Errorf("its %s is lost or damaged; empty the directory to rejoin the other replicas", logFile)
	case id.DiskID == "":
		id = identity{ReplicaID: cmp.Or(cfg.ID, "replica-"+randomHex(3)), DiskID: randomHex(6), SecretCheck: check}
	case cfg.ID != "" && cfg.ID != id.ReplicaID:
		return fmt.Errorf("it belongs to replica %q, but --id is %q", id.ReplicaID, cfg.ID)
	case id.SecretCheck != check:
		return errors.New("it was made with a different cluster secret")
	}
	// A founder may have crashed in the middle of found: finish that, or undo it.
	if id.ClusterID == "" && hasData {
		id.ClusterID = newClusterID()
	} else if id.ClusterID == "" {
		if err := d.bolt.SetUint64([]byte(keyRaftTerm), 0); err != nil {
			return err
		}
	}
	id.Boot++
	return d.setIdentity(id)
}

func newClusterID() string { return randomHex(16) }

func (d *dataDir) self() identity { return *d.identity.Load() }

func (d *dataDir) setIdentity(id identity) error {
	if err := d.save(keyIdentity, id); err != nil {
		return err
	}
	d.identity.Store(&id)
	return nil
}

// adopt makes the replica part of an existing cluster, for good.
func (d *dataDir) adopt(clusterID string) (changed bool, err error) {
	d.joining.Lock()
	defer d.joining.Unlock()
	id := d.self()
	switch id.ClusterID {
	case clusterID:
		return false, nil
	case "":
		id.ClusterID = clusterID
		return true, d.setIdentity(id)
	}
	return false, fmt.Errorf("%s is in cluster %s, not %s", id.ReplicaID, id.ClusterID, clusterID)
}

// found starts a new cluster, unless the replica has been taken into one.
// Peers refuse Raft connections until the cluster id is set, so it comes last.
func (d *dataDir) found(bootstrap func() error) error {
	d.joining.Lock()
	defer d.joining.Unlock()
	id := d.self()
	if id.ClusterID != "" {
		return errors.New("already in a cluster")
	}
	if err := bootstrap(); err != nil {
		return err
	}
	id.ClusterID = newClusterID()
	return d.setIdentity(id)
}

// load leaves value as it is when the key was never saved.
func (d *dataDir) load(key string, value any) error {
	text, err := d.bolt.Get([]byte(key))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		return fmt.Errorf("read %s from %s: %w", key, logFile, err)
	}
	return nil
}

func (d *dataDir) save(key string, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = d.bolt.Set([]byte(key), text)
	}
	if err != nil {
		return fmt.Errorf("write %s to %s: %w", key, logFile, err)
	}
	return nil
}
