package cluster

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
)

func wantRefusal(t *testing.T, cfg Config, want string) {
	t.Helper()
	c, err := Open(cfg)
	if err == nil {
		_ = c.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func rewrite(t *testing.T, pattern string, change func([]byte) []byte) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %v", pattern, paths)
	}
	content, err := os.ReadFile(paths[0])
	if err == nil {
		err = os.WriteFile(paths[0], change(content), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	t.Parallel()
	g := formed(t, 1, nil)
	running := g.leader()
	g.close(g.start("stopped", 0))
	for want, change := range map[string]func(*Config){
		"in use by another process":           func(cfg *Config) { cfg.DataDir = g.dirs["r1"] },
		"--raft: listen":                      func(cfg *Config) { cfg.RaftAddr = running.RaftAddr() },
		"--gossip: failed to start":           func(cfg *Config) { cfg.GossipAddr = running.GossipAddr() },
		`replica "stopped", but --id is "r9"`: func(cfg *Config) { cfg.ID = "r9" },
		"different cluster secret":            func(cfg *Config) { cfg.Secret += "x" },
		"--id":                                func(cfg *Config) { cfg.ID = "a@b" },
		`--join "nowhere" is not host:port`:   func(cfg *Config) { cfg.Join = []string{"nowhere"} },
		"--node-ttl":                          func(cfg *Config) { cfg.NodeTTL = time.Millisecond },
		"without a port":                      func(cfg *Config) { cfg.Advertise = "127.0.0.1:1" },
		"too long":                            func(cfg *Config) { cfg.HTTPURL = strings.Repeat("x", 600) },
	} {
		cfg := g.config("stopped", 0)
		change(&cfg)
		wantRefusal(t, cfg, want)
	}
	rewrite(t, filepath.Join(g.dirs["stopped"], formatFile), func([]byte) []byte { return []byte("2\r\n") })
	wantRefusal(t, g.config("stopped", 0), `data format "2"`)
}

func TestMadeUpIDIsKept(t *testing.T) {
	t.Parallel()
	g := newGroup(t, func(cfg *Config) { cfg.ID = "" })
	first := g.start("r1", 1)
	g.close(first)
	if again := g.start("r1", 1); first.ReplicaID() == "" || again.ReplicaID() != first.ReplicaID() {
		t.Errorf("the id was %q, then %q", first.ReplicaID(), again.ReplicaID())
	}
}

func TestUnknownFormatStopsTheReplicaForGood(t *testing.T) {
	t.Parallel()
	g := formed(t, 1, nil)
	c := g.leader()
	if err := c.raft.Apply(fsm.Entry{Format: fsm.Format + 1}.Encode(), 0).Error(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "failure", func() bool { return c.Err() != nil })
	<-c.Failed()
	if !strings.Contains(c.Err().Error(), "format") || c.Ready() {
		t.Errorf("ready is %v, after %v", c.Ready(), c.Err())
	}
	// Closing must not take a snapshot that skips the entry.
	g.close(c)
	again := g.start("r1", 1)
	eventually(t, "the same failure", func() bool { return again.Err() != nil })
	if again.CaughtUp() {
		t.Error("it caught up past an entry that it cannot apply")
	}
}

func TestAdvertiseHost(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ advertise, bind, want string }{
		{"sc1", "0.0.0.0:1", "sc1"},
		{"::1", ":1", "::1"},
		{"", "127.0.0.1:0", "127.0.0.1"},
		{"", "[::1]:0", "::1"},
		{"0.0.0.0", ":1", ""},
		{"", "8126", ""},
	} {
		if got, err := AdvertiseHost(c.advertise, c.bind); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("AdvertiseHost(%q, %q) = %q, %v", c.advertise, c.bind, got, err)
		}
	}
}

func TestLibrariesCannotFloodTheLog(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	w := newWarnings(slog.New(slog.NewTextHandler(&out, nil)))
	raftLog, gossipLog := w.forRaft(), w.forGossip()
	for i := range 100 {
		raftLog.Info("entering follower state")
		raftLog.Error("failed to heartbeat to", "peer", "r2", "attempt", i)
		gossipLog.Printf("[ERR] memberlist: Push/Pull with r2 failed: attempt %d", i)
	}
	if got := out.String(); strings.Count(got, "\n") != 2 || !strings.Contains(got, "peer=r2") || !strings.Contains(got, "Push/Pull") {
		t.Errorf("the log is:\n%s", got)
	}
}
