//go:build unix

package regress

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	ttl             = 4 * time.Second
	electionTimeout = time.Second
	// noExpiry is the flag for tests whose nodes send no heartbeats.
	noExpiry     = "--node-ttl=1h"
	logTailLines = 40
)

// server builds the program under test, once.
var server func() (string, error)

func TestMain(m *testing.M) {
	// The tests mostly wait, so all may run at once however few cores there are.
	if err := flag.Set("test.parallel", "32"); err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "skillcenter-regress")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	server = sync.OnceValues(func() (string, error) {
		noteSources()
		return testbed.Build(context.Background(), dir)
	})
	m.Run()
}

// noteSources lists the module's directories. The server is not imported, so
// only this tells go test that a cached result is void when its source changes.
func noteSources() {
	const root = "../.."
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != root && strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
}

// bed is a cluster whose failures fail the test.
type bed struct {
	*testbed.Cluster
	t *testing.T
}

func start(t *testing.T, replicas int, flags ...string) *bed {
	t.Helper()
	return startOn(t, new(testbed.Loopback), replicas, flags...)
}

func startOn(t *testing.T, network testbed.Network, replicas int, flags ...string) *bed {
	t.Helper()
	binary, err := server()
	must(t, err)
	c, err := testbed.Start(t.Context(), testbed.Config{
		Binary: binary, Dir: t.TempDir(), Replicas: replicas, Network: network,
		Flags: append([]string{"--node-ttl=" + ttl.String(), "--election-timeout=" + electionTimeout.String()}, flags...),
	})
	must(t, err)
	b := &bed{Cluster: c, t: t}
	t.Cleanup(b.close)
	must(t, c.WaitReady(t.Context()))
	return b
}

func (b *bed) close() {
	if err := b.Close(); err != nil {
		b.t.Error(err)
	}
	for _, crash := range b.Crashes() {
		b.t.Error(crash)
	}
	if !b.t.Failed() {
		return
	}
	for _, r := range b.Replicas {
		tail, err := r.LogTail(logTailLines)
		if err != nil {
			tail = err.Error()
		}
		b.t.Logf("the end of %s's log:\n%s", r.ID, tail)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bed) eventually(what string, attempt func(context.Context) error) {
	b.t.Helper()
	must(b.t, testbed.Poll(b.t.Context(), what, attempt))
}

// throughout calls check, at least once, until the deadline has passed.
func throughout(deadline time.Time, check func()) {
	for check(); time.Now().Before(deadline); check() {
		time.Sleep(100 * time.Millisecond)
	}
}

// once sends one request to one replica.
func once[Req, Reply any](ctx context.Context, r *testbed.Replica, route protocol.Route[Req, Reply], req Req, opts ...client.Option) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, testbed.MaxWait)
	defer cancel()
	return client.Do(ctx, r.Client(), route, req, append(opts, client.Once())...)
}

// insist repeats a request until the replica grants it.
func insist[Req, Reply any](b *bed, r *testbed.Replica, route protocol.Route[Req, Reply], req Req, opts ...client.Option) (reply Reply) {
	b.t.Helper()
	b.eventually(fmt.Sprintf("%s on %s", route, r.ID), func(ctx context.Context) (err error) {
		reply, err = once(ctx, r, route, req, opts...)
		return err
	})
	return reply
}

func (b *bed) leader() *testbed.Replica {
	b.t.Helper()
	leader, err := b.Leader(b.t.Context())
	must(b.t, err)
	return leader
}

func (b *bed) status(r *testbed.Replica) protocol.Cluster {
	b.t.Helper()
	return insist(b, r, protocol.RouteCluster, protocol.Empty{})
}

func (b *bed) converge() {
	b.t.Helper()
	_, err := b.Converged(b.t.Context())
	must(b.t, err)
}

// restart starts the replicas that are down, and waits until all are ready.
func (b *bed) restart() {
	b.t.Helper()
	must(b.t, b.StartAll())
	must(b.t, b.WaitReady(b.t.Context()))
}

func declaration(skillID, description string) protocol.ApplyRequest {
	return protocol.ApplyRequest{Skills: []protocol.Declaration{{SkillID: skillID, Version: "1.0.0", Description: &description}}}
}

func (b *bed) declare(r *testbed.Replica, skillID, description string) {
	b.t.Helper()
	if applied := insist(b, r, protocol.RouteApplySkills, declaration(skillID, description)); len(applied.Succeeded) != 1 {
		b.t.Fatalf("declaring %s gave %+v", skillID, applied)
	}
}

// describe reads a skill's description from the replica's own memory.
func describe(ctx context.Context, r *testbed.Replica, skillID string) (string, error) {
	skill, err := once(ctx, r, protocol.RouteGetSkill, protocol.GetSkillRequest{SkillID: skillID})
	return skill.Description, err
}

func (b *bed) wantSkill(r *testbed.Replica, skillID, description string) {
	b.t.Helper()
	if got, err := describe(b.t.Context(), r, skillID); err != nil || got != description {
		b.t.Fatalf("%s describes %s as %q (error: %v), want %q", r.ID, skillID, got, err, description)
	}
}

// inEachRole runs a test with the leader as its victim, and with a follower.
func inEachRole(t *testing.T, test func(t *testing.T, pick func(*bed) *testbed.Replica)) {
	for role, pick := range map[string]func(*bed) *testbed.Replica{
		"leader":   (*bed).leader,
		"follower": func(b *bed) *testbed.Replica { return b.Others(b.leader())[0] },
	} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			test(t, pick)
		})
	}
}
