package cluster

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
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

// identify loads or makes the replica's identity, and counts this start.
func (d *dataDir) identify(cfg Config) error {
	check := hex.EncodeToString(cfg.Secret.Key("data-directory")[:8])
	var id identity
	if err := d.load(keyIdentity, &id); err != nil {
		return err
	}
	hasData := d.lastIndex > 0
	switch {
	case id.DiskID == "" && hasData:
		return d.unreadable(logFile, errors.New("it has lost the replica's identity"))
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
		if err := d.set(keyRaftTerm, make([]byte, 8)); err != nil {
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
