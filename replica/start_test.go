package replica_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestMain(m *testing.M) {
	// A gossip probe that is under way at a stop runs to its timeout, longer than goleak waits.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/hashicorp/memberlist.(*Memberlist).probeNode"))
}

const (
	anyPort    = "127.0.0.1:0"
	goodSecret = "a secret of enough length"
)

func lone(t *testing.T) replica.Config {
	return replica.Config{HTTPAddr: anyPort, Config: cluster.Config{
		DataDir: filepath.Join(t.TempDir(), "data"), RaftAddr: anyPort, GossipAddr: anyPort, BootstrapExpect: 1,
	}}
}

func start(t *testing.T, cfg replica.Config) *replica.Replica {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	r, err := replica.Start(ctx, cfg)
	cancel() // the replica outlives it
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(t, r) })
	replicatest.Eventually(t, "readiness", r.Ready)
	return r
}

func stop(t *testing.T, r *replica.Replica) {
	t.Helper()
	if err := r.Stop(context.Background()); err != nil || r.Err() != nil {
		t.Errorf("stopping gave %v, and the failure %v", err, r.Err())
	}
}

func refused(t *testing.T, cfg replica.Config, causes ...string) {
	t.Helper()
	r, err := replica.Start(t.Context(), cfg)
	if err == nil {
		stop(t, r)
		t.Fatalf("started, despite %v", causes)
	}
	for _, cause := range causes {
		if !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want one line with %q", err, cause)
		}
	}
}

func listen(t *testing.T, addr string) net.Listener {
	t.Helper()
	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestBadSettingsGetAOneLineCause(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(*replica.Config){
		"--join needs the cluster's secret":                          func(c *replica.Config) { c.Join = []string{anyPort} },
		"the cluster secret has 5 characters, and needs at least 16": func(c *replica.Config) { c.Secret = "short" },
		"SC_APP_TOKEN has 5 characters":                              func(c *replica.Config) { c.Overrides.AppToken = "short" },
		`--http "8125" is not host:port`:                             func(c *replica.Config) { c.HTTPAddr = "8125" },
		`--advertise-http "sc1:8125" is not a URL`:                   func(c *replica.Config) { c.HTTPURL = "sc1:8125" },
		"--data-dir is empty":                                        func(c *replica.Config) { c.DataDir = "" },
	} {
		cfg := lone(t)
		change(&cfg)
		refused(t, cfg, cause)
	}
}

// It is not parallel, so that no other test takes the ports that it frees.
func TestATakenPortIsNamedAndLeavesNothingOpen(t *testing.T) {
	for i, flag := range []string{"--http", "--raft", "--gossip"} {
		cfg := lone(t)
		var holders []net.Listener
		for _, addr := range []*string{&cfg.HTTPAddr, &cfg.RaftAddr, &cfg.GossipAddr} {
			holders = append(holders, listen(t, anyPort))
			*addr = holders[len(holders)-1].Addr().String()
		}
		taken := holders[i]
		for _, l := range slices.Delete(holders, i, i+1) {
			_ = l.Close()
		}
		refused(t, cfg, flag, taken.Addr().String(), "address already in use")
		_ = taken.Close()
		stop(t, start(t, cfg)) // on the same ports and directory
	}
}

func TestADataDirectoryServesOneReplicaAtATime(t *testing.T) {
	t.Parallel()
	cfg := lone(t)
	first := start(t, cfg)
	refused(t, cfg, cfg.DataDir, "in use by another process")
	stop(t, first)
	if second := start(t, cfg); second.ID() != first.ID() || second.Credentials() != first.Credentials() {
		t.Error("the name or the credentials changed with a restart")
	}
}

func TestNoSecretIsMadeForDataThatHadAnother(t *testing.T) {
	t.Parallel()
	cfg := lone(t)
	cfg.Secret = goodSecret
	stop(t, start(t, cfg))
	cfg.Secret = ""
	refused(t, cfg, "set SC_SECRET")
	if _, err := os.Stat(filepath.Join(cfg.DataDir, replica.SecretFile)); err == nil {
		t.Error("a secret was written")
	}
}

func TestOverridesAndTheAdvertisedURLReplaceTheDefaults(t *testing.T) {
	t.Parallel()
	cfg := lone(t)
	cfg.Secret, cfg.Overrides.AdminToken, cfg.HTTPURL = goodSecret, "an-admin-token-of-our-own", "https://sc.example/"
	r := start(t, cfg)
	want := cfg.Secret.Credentials()
	want.AdminToken = cfg.Overrides.AdminToken
	if r.Credentials() != want || r.URL() != "https://sc.example" {
		t.Errorf("got %v at %s", r.Credentials(), r.URL())
	}
	view, err := call[protocol.Cluster](t, "http://"+r.HTTPAddr(), want.AdminToken, "GET /api/sc/admin/cluster", "")
	if err != nil || view.Replicas[0].HTTPURL != r.URL() {
		t.Errorf("got %v, %v", view, err)
	}
}

func TestASecretIsReadAsEditorsSaveIt(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "secret")
	if _, err := replica.ReadSecret(path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file gave %v", err)
	}
	for text, want := range map[string]protocol.Secret{"\uFEFF" + goodSecret + "\r\n\r\n": goodSecret, "hunter2         \n": "", "": ""} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := replica.EnsureSecret(path)
		if got != want || want == "" && (err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%q gave %q, %v", text, string(got), err)
		}
	}
}

func TestRivalsMakeOnePrivateSecret(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "shared")
	secrets := make([]protocol.Secret, 16)
	var rivals sync.WaitGroup
	for i := range secrets {
		rivals.Go(func() {
			var err error
			if secrets[i], err = replica.EnsureSecret(filepath.Join(dir, "secret")); err != nil {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	if n := len(slices.Compact(secrets)); n != 1 {
		t.Errorf("got %d different secrets", n)
	}
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		t.Fatalf("the directory holds %v, %v", entries, err)
	}
	if info, err := entries[0].Info(); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}
