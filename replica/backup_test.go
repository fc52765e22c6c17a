package replica_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func backupOf(t *testing.T, r *replica.Replica) []byte {
	t.Helper()
	var file bytes.Buffer
	noError(t, adminOf(t, r).Backup(t.Context(), &file, client.Strong()))
	return file.Bytes()
}

// tablesOf reads a backup by the published layout, and gives each table's records.
func tablesOf(backup []byte) map[string][]string {
	names := strings.Fields(`end meta nodes pulses accounts sessions skills versions marks audit tokens config claims joins
		routes agents summaries messages deadLetters holders calls outcomes parts retirees`)
	tables := map[string][]string{}
	for rest := backup[len("skillcenter state\n")+2:]; rest[0] != 0; {
		end := 5 + binary.BigEndian.Uint32(rest[1:])
		tables[names[rest[0]]] = append(tables[names[rest[0]]], string(rest[5:end]))
		rest = rest[end+4:]
	}
	return tables
}

// wantRestored compares every table, apart from what a restore drops or ends.
func wantRestored(t *testing.T, backup []byte, r *replica.Replica) {
	t.Helper()
	was, is := tablesOf(backup), tablesOf(backupOf(t, r))
	for _, dropped := range []string{"sessions", "messages", "holders", "parts", "retirees"} {
		if len(is[dropped]) > 0 {
			t.Errorf("%s has %d %s", r.ID(), len(is[dropped]), dropped)
		}
		delete(was, dropped)
	}
	is["audit"] = is["audit"][1:] // the restore itself
	for _, name := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))) {
		if name != "meta" && !slices.Equal(was[name], is[name]) {
			t.Errorf("the backup has %d %s, and %s has %d that differ", len(was[name]), name, r.ID(), len(is[name]))
		}
	}
}

func neverExpire(cfg *replica.Config) { cfg.NodeTTL = time.Hour }

func startNode(t *testing.T, r *replica.Replica, skillID string) *client.Node {
	t.Helper()
	cfg := client.NodeConfig{ActivationCode: r.Credentials().ActivationCode, Skills: []protocol.Declaration{{SkillID: skillID}}}
	cfg.SysID, cfg.Port = skillID, new(1)
	node, err := client.StartNode(t.Context(), adminOf(t, r), cfg)
	noError(t, err)
	t.Cleanup(func() { _ = node.Wait() })
	return node
}

func TestBackupUnderLoadRestoresIntoANewCluster(t *testing.T) {
	t.Parallel()
	old := replicatest.Start(t, 3, neverExpire)
	node := startNode(t, old.Replicas[0], "translate")
	noError(t, node.SetScenes(t.Context(), []protocol.SceneInfo{{SceneID: "desk"}}))
	noError(t, node.Send(t.Context(), node.ID(), protocol.Message{Payload: []byte("queued")}))

	var written atomic.Int64
	var writers sync.WaitGroup
	writing, stop := context.WithCancel(t.Context())
	for _, r := range old.Replicas {
		admin, value := adminOf(t, r), protocol.JSON(`"`+strings.Repeat("x", 8<<10)+`"`)
		writers.Go(func() {
			for i := 0; i < 1000 && writing.Err() == nil; i++ {
				key := protocol.ConfigKey{Scope: protocol.GlobalScope, Key: fmt.Sprint(r.ID(), ".", i)}
				if _, err := admin.SetConfig(writing, protocol.SetConfigRequest{ConfigKey: key, Value: value}); err == nil {
					written.Add(1)
				}
			}
		})
	}
	replicatest.Eventually(t, "enough for several parts", func() bool { return written.Load() > 100 })
	acknowledged := written.Load()
	backup := backupOf(t, old.Replicas[old.Follower()])
	stop()
	writers.Wait()
	if tables := tablesOf(backup); len(tables["sessions"]) == 0 || len(tables["messages"]) == 0 || int64(len(tables["config"])) < acknowledged {
		t.Fatalf("the backup lacks a session, a message or one of %d acknowledged writes", acknowledged)
	}

	fresh := replicatest.Start(t, 3, neverExpire)
	_, err := adminOf(t, fresh.Replicas[fresh.Follower()]).Restore(t.Context(), protocol.RestoreRequest{}, bytes.NewReader(backup))
	noError(t, err)
	fresh.Restart(0)
	for _, r := range fresh.Replicas {
		wantRestored(t, backup, r)
		found, err := client.Do(t.Context(), adminOf(t, r), protocol.RouteListSkills, protocol.ListSkillsRequest{Query: "translating"}, client.Strong())
		if err != nil || len(found.Items) != 1 {
			t.Errorf("a search on %s gave %+v, %v", r.ID(), found, err)
		}
	}
}

func TestGoldenBackupRestoresWhole(t *testing.T) {
	t.Parallel()
	backup, err := os.ReadFile("../fsm/testdata/format-1.snapshot")
	noError(t, err)
	r := replicatest.Start(t, 1, neverExpire).Replicas[0]
	contents, err := adminOf(t, r).Restore(t.Context(), protocol.RestoreRequest{}, bytes.NewReader(backup))
	noError(t, err)
	// Whatever has a time to live is long past it, so the leader sweeps it at any moment.
	tables := tablesOf(backup)
	if contents.Nodes != len(tables["nodes"]) || contents.Nodes == 0 {
		t.Errorf("restored %+v from %d nodes", contents, len(tables["nodes"]))
	}
	now := tablesOf(backupOf(t, r))
	for _, name := range []string{"skills", "versions", "config", "agents"} {
		if len(tables[name]) == 0 || !slices.Equal(tables[name], now[name]) {
			t.Errorf("the backup has %d %s, and the replica has %d that differ", len(tables[name]), name, len(now[name]))
		}
	}
}

func TestBadBackupIsRefusedAndHarmsNothing(t *testing.T) {
	t.Parallel()
	r := replicatest.Start(t, 1).Replicas[0]
	admin := adminOf(t, r)
	declareSkill(t, r, "in-backup")
	backup := backupOf(t, r)
	declareSkill(t, r, "later")
	before, err := admin.StateHash(t.Context())
	noError(t, err)

	bad := [][]byte{append(slices.Clone(backup), '\n')}
	for at := 0; at < len(backup); at += 7 {
		altered := slices.Clone(backup)
		altered[at] ^= 1 << (at % 8)
		bad = append(bad, altered, backup[:at])
	}
	for _, file := range bad {
		if _, err := admin.Restore(t.Context(), protocol.RestoreRequest{Force: true}, bytes.NewReader(file)); protocol.ReasonOf(err) != protocol.MalformedBody {
			t.Fatalf("a bad backup of %d bytes gave %v", len(file), err)
		}
	}
	if _, err := admin.Restore(t.Context(), protocol.RestoreRequest{}, bytes.NewReader(backup)); protocol.ReasonOf(err) != protocol.InUse {
		t.Errorf("without force, a restore over data gave %v", err)
	}
	if after, err := admin.StateHash(t.Context()); err != nil || after != before {
		t.Errorf("the state went from %v to %v, %v", before, after, err)
	}
}

// Consul's issue 20642: a restore put the index back, and left blocking queries waiting.
func TestRestoreExpiresAWaitingWatcherAndRevStillGrows(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 3, func(cfg *replica.Config) { cfg.NodeTTL = 3 * time.Second })
	admin, watcher := adminOf(t, c.Replicas[c.Leader()]), adminOf(t, c.Replicas[c.Follower()])
	declareSkill(t, c.Replicas[0], "in-backup")
	backup := backupOf(t, c.Replicas[0])
	startNode(t, c.Replicas[0], "later")
	mirror, err := client.StartMirror(t.Context(), watcher, client.MirrorConfig{})
	noError(t, err)
	t.Cleanup(func() { _ = mirror.Wait() })
	var before, after client.Meta
	read, err := watcher.Changes(t.Context(), protocol.ChangesRequest{Kinds: []protocol.Kind{protocol.KindConfig}}, client.Strong(), client.Into(&before))
	noError(t, err)

	woken := make(chan error)
	go func() {
		req := protocol.ChangesRequest{WaitMs: 55_000}
		req.Cursor = read.NextCursor
		_, err := watcher.Changes(t.Context(), req)
		woken <- err
	}()
	declareSkill(t, c.Replicas[0], "lost")
	_, err = admin.Restore(t.Context(), protocol.RestoreRequest{Force: true}, bytes.NewReader(backup))
	noError(t, err)
	if err := <-woken; protocol.ReasonOf(err) != protocol.CursorExpired {
		t.Errorf("the watcher got %v", err)
	}
	if _, err := watcher.Stats(t.Context(), client.Strong(), client.Into(&after)); err != nil || after.Rev <= before.Rev {
		t.Errorf("rev went from %d to %d, %v", before.Rev, after.Rev, err)
	}
	replicatest.Eventually(t, "the node to come back by itself, and the mirror to start again", func() bool {
		view := mirror.View()
		_, kept := view.Skill("lost")
		_, err := view.Resolve(protocol.ResolveRequest{SkillID: "later"})
		return view.Rev() >= after.Rev && !kept && err == nil
	})
}
