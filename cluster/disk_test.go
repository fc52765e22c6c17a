package cluster

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
)

// stopped is the directory of a lone replica, with a snapshot and a log on either side of it.
func stopped(t *testing.T) (g *group, dir string) {
	g = formed(t, 1, func(cfg *Config) { cfg.TrailingLogs = minTrailingLogs })
	for i := range 40 {
		put(t, g.leader(), fmt.Sprint("early-", i))
	}
	put(t, g.leader(), "trailing")
	g.leader().snapshot()
	put(t, g.leader(), "canary")
	put(t, g.leader(), "later")
	g.crash(g.leader())
	return g, g.dirs["r1"]
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	to := t.TempDir()
	if err := os.CopyFS(to, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return to
}

func TestDamagedFileIsNamedWithItsRemedy(t *testing.T) {
	t.Parallel()
	g, dir := stopped(t)
	replace := func(old, with string) func([]byte) []byte {
		return func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(old), []byte(with)) }
	}
	halve := func(b []byte) []byte { return b[:len(b)/2] }
	flip := func(at int) func([]byte) []byte {
		return func(b []byte) []byte {
			b[at] ^= 1
			return b
		}
	}
	for _, c := range []struct {
		file   string
		change func([]byte) []byte
	}{
		{logFile, replace("canary", "canard")},
		{logFile, replace("trailing", "training")},
		{logFile, func(b []byte) []byte { return b[:3*os.Getpagesize()] }},
		{logFile, func([]byte) []byte { return nil }},
		{logFile, flip(pageHeader + 40)},
		{logFile, flip(os.Getpagesize() + pageHeader + 40)},
		{logFile, replace(`"Boot":1`, `"Boot":3`)},
		{formatFile, replace("1", "\x00")},
		{"snapshots/*/" + stateFile, halve},
		{"snapshots/*/" + stateFile, replace("trailing", "training")},
		{"snapshots/*/" + metaFile, halve},
		{"snapshots/*/" + metaFile, replace(`"Suffrage":0`, `"Suffrage":1`)},
	} {
		cfg := g.config("r1", 1)
		cfg.DataDir = copyOf(t, dir)
		rewrite(t, filepath.Join(cfg.DataDir, c.file), c.change)
		for range 2 { // a refusal must not turn into a start
			wantRefusal(t, cfg, filepath.Base(c.file)+" is damaged")
			wantRefusal(t, cfg, "empty the data directory")
		}
		if _, err := Recover(cfg.DataDir, func(int64, int64) {}); err == nil {
			t.Errorf("a replica with a damaged %s was recovered", c.file)
		}
	}
	if err := os.RemoveAll(filepath.Join(dir, snapshotsDir)); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, g.config("r1", 1), metaFile+" is damaged")
}

func TestEmptiedLogIsDamageEvenBeforeTheFirstSnapshot(t *testing.T) {
	t.Parallel()
	g := formed(t, 1, nil)
	put(t, g.leader(), "only")
	g.crash(g.leader())
	rewrite(t, filepath.Join(g.dirs["r1"], logFile), func([]byte) []byte { return nil })
	wantRefusal(t, g.config("r1", 1), logFile+" is damaged")
}

func TestDamageToBoltsPagesIsAnErrorAndNoCrash(t *testing.T) {
	t.Parallel()
	_, dir := stopped(t)
	random, page, refused := rand.New(rand.NewPCG(1, 2)), os.Getpagesize(), 0
	for range 200 {
		damaged := copyOf(t, dir)
		rewrite(t, filepath.Join(damaged, logFile), func(b []byte) []byte {
			b[random.IntN(min(10, len(b)/page))*page+random.IntN(48)] ^= 1 << random.IntN(8)
			return b
		})
		d, err := openDataDir(damaged, hclog.NewNullLogger())
		if err == nil {
			err = d.bolt.Close()
		} else if refused++; strings.Contains(err.Error(), "is damaged") {
			err = nil
		}
		if err != nil {
			t.Error(err)
		}
	}
	if refused == 0 {
		t.Error("no damage reached a page in use")
	}
}

func TestReplicaThatCannotWriteStopsAndTheOthersCarryOn(t *testing.T) {
	t.Parallel()
	for name, strike := range map[string]func(g *group, leader, follower *Cluster) *Cluster{
		logFile: func(_ *group, leader, _ *Cluster) *Cluster {
			_ = leader.dir.bolt.Close()
			return leader
		},
		// Its first write is then the next term, at which Raft would panic.
		logFile + ":": func(g *group, leader, follower *Cluster) *Cluster {
			_ = follower.dir.bolt.Close()
			g.close(leader)
			g.start(leader.ReplicaID(), 3)
			return follower
		},
		snapshotsDir: func(g *group, _, follower *Cluster) *Cluster {
			path := follower.dir.pathOf(snapshotsDir)
			if os.Remove(path) != nil || os.WriteFile(path, nil, 0o600) != nil {
				g.t.Fatal("cannot put a file in the folder's place")
			}
			follower.snapshot()
			return follower
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := formed(t, 3, nil)
			put(t, g.leader(), "before")
			g.converged()
			leader, follower := g.roles()
			struck := strike(g, leader, follower)
			put(t, g.except(struck)[0], "after")
			eventually(t, "the failure", func() bool { return struck.Err() != nil })
			if text := struck.Err().Error(); !strings.Contains(text, struck.dir.pathOf(name)) || struck.Ready() {
				t.Errorf("ready is %v, after %s", struck.Ready(), text)
			}
		})
	}
}
