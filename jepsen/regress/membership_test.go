//go:build unix

package regress

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// Consul 1580, Nacos 11950: servers that came back on new addresses never elected a leader.
func TestClusterReformsWhenEveryAddressChanges(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprintf("%d of %[1]d", size), func(t *testing.T) {
			t.Parallel()
			b := start(t, size, noExpiry)
			leader := b.leader()
			provider, clusterID := b.enrol(leader, "provider"), b.status(leader).ClusterID

			testbed.Kill(b.Replicas...)
			for _, r := range b.Replicas {
				must(t, r.Readdress(t.Context()))
			}
			b.restart()

			b.declare(b.leader(), "after", "the move")
			b.converge()
			for _, r := range b.Replicas {
				must(t, provider.resolve(t.Context(), r))
				b.wantSkill(r, "after", "the move")
				b.waitForMembers(r, clusterID)
			}
		})
	}
}

// waitForMembers waits until r lists every replica, and no other, as a voter at its present address.
func (b *bed) waitForMembers(r *testbed.Replica, clusterID string) {
	b.t.Helper()
	b.eventually(r.ID+" to list the members", func(ctx context.Context) error {
		status, err := once(ctx, r, protocol.RouteCluster, protocol.Empty{})
		listed := slices.EqualFunc(status.Replicas, b.Replicas, func(got protocol.Replica, want *testbed.Replica) bool {
			return got.ReplicaID == want.ID && got.HTTPURL == want.URL() && got.Voter
		})
		if err == nil && (!listed || status.ClusterID != clusterID) {
			return fmt.Errorf("it reports %+v, and the cluster was %s", status, clusterID)
		}
		return err
	})
}

// hashicorp/raft 122: two servers that had lost their disks outvoted the one with the data.
func TestWipedReplicasNeverOverwriteTheSurvivor(t *testing.T) {
	t.Parallel()
	b := start(t, 3)
	survivor := b.leader()
	wiped := b.Others(survivor)
	clusterID := b.status(survivor).ClusterID

	// One disk is put aside before the write. Giving it back at the end restores
	// a quorum in which only the survivor can have the data.
	lagging, aside := wiped[0], t.TempDir()+"/disk"
	lagging.Kill()
	must(t, os.Rename(lagging.DataDir, aside))
	b.declare(survivor, "precious", "only here")
	for _, r := range wiped {
		r.Kill()
		must(t, r.Wipe())
	}

	must(t, b.StartAll())
	b.wantNoNewCluster(wiped, clusterID)
	b.wantSkill(survivor, "precious", "only here")

	// Again, with the empty pair up first and the survivor restarting into it.
	survivor.Kill()
	b.wantNoNewCluster(wiped, clusterID)
	must(t, survivor.Start())
	b.wantNoNewCluster(b.Replicas, clusterID)

	lagging.Kill()
	must(t, lagging.Wipe())
	must(t, os.Rename(aside, lagging.DataDir))
	b.restart()
	b.converge()
	for _, r := range b.Replicas {
		b.wantSkill(r, "precious", "only here")
		b.waitForMembers(r, clusterID)
	}
}

// wantNoNewCluster gives the replicas time for an election, and fails if they found a cluster or get a quorum.
func (b *bed) wantNoNewCluster(replicas []*testbed.Replica, clusterID string) {
	b.t.Helper()
	for _, r := range replicas {
		b.status(r) // it is listening
	}
	throughout(time.Now().Add(3*electionTimeout), func() {
		for _, r := range replicas {
			if id := b.status(r).ClusterID; id != "" && id != clusterID {
				b.t.Fatalf("%s is in the new cluster %s", r.ID, id)
			}
			if r.Ready(b.t.Context()) == nil {
				b.t.Fatalf("%s is ready, though two of three disks are lost", r.ID)
			}
		}
	})
}
