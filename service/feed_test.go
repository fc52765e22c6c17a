package service_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// follower reads the feed one item at a time.
type follower struct {
	user
	req protocol.ChangesRequest
}

func (c *center) follow(kinds ...protocol.Kind) *follower {
	return &follower{c.app, protocol.ChangesRequest{Kinds: kinds, Paging: protocol.Paging{PageSize: 1}}}
}

// brief writes changes as KIND:id, with a minus before a deletion.
func brief(items []protocol.Change) string {
	return strings.Join(idsOf(items, func(c protocol.Change) string {
		return map[bool]string{true: "-"}[c.Deleted] + string(c.Kind) + ":" + c.ID
	}), " ")
}

func (f *follower) next() protocol.Changes {
	f.t.Helper()
	page := do(f.user, protocol.RouteChanges, f.req)
	f.req.Cursor = page.NextCursor
	return page
}

func (f *follower) drain() string {
	f.t.Helper()
	var items []protocol.Change
	for more := true; more; {
		page := f.next()
		items, more = append(items, page.Items...), page.HasMore
	}
	return brief(items)
}

// watch starts a long poll. The channel gets its changes, or the reason for its error.
func (f *follower) watch(ctx context.Context) <-chan string {
	woken, req := make(chan string, 1), f.req
	req.WaitMs = protocol.MaxWait.Milliseconds()
	go func() {
		page, err := client.Do(ctx, f.client, protocol.RouteChanges, req, f.opts...)
		woken <- brief(page.Items) + string(protocol.ReasonOf(err))
	}()
	return woken
}

// waitFor waits until that many of the process's requests are waiting for a change. Its tests cannot be parallel.
func waitFor(t *testing.T, watchers int) {
	t.Helper()
	replicatest.Eventually(t, fmt.Sprint(watchers, " waiting watchers"), func() bool {
		var stacks bytes.Buffer
		return pprof.Lookup("goroutine").WriteTo(&stacks, 2) == nil && strings.Count(stacks.String(), ").awaitChange(") == watchers
	})
}

func TestThousandWatchersWakeOnOneRelevantChangeAndLeaveNothingBehind(t *testing.T) {
	const watchers = 1000
	c := start(t, 1)
	n := c.node("a")
	f := c.follow(protocol.KindNode, protocol.KindConfig)
	f.drain()
	before := pprof.Lookup("goroutine").Count()
	var all []<-chan string
	for range watchers {
		all = append(all, f.watch(t.Context()))
	}
	waitFor(t, watchers)
	for i := range 20 {
		do(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{Load: new(float64(i) / 20)})
	}
	c.admin.apply(skill("unwanted", "1"))
	c.setConfig("global/k", "1")
	for _, woken := range all {
		if got := <-woken; got != "CONFIG:global/k" { // a watcher that woke early would have had nothing
			t.Fatalf("a watcher got %q", got)
		}
	}

	f.drain()
	ctx, hangUp := context.WithCancel(t.Context())
	for range watchers / 10 {
		f.watch(ctx)
	}
	waitFor(t, watchers/10)
	hangUp()
	replicatest.Eventually(t, "the goroutines to end", func() bool {
		f.client.Close()
		c.admin.client.Close()
		return pprof.Lookup("goroutine").Count() <= before
	})
}

// Consul 5450: a change to only a node's address woke no watcher.
func TestWatcherOnAnotherReplicaWakesOnANewEndpointAlone(t *testing.T) {
	c := start(t, 3)
	n := c.node("a", skill("ocr", "1"))
	f := &follower{user: c.bearer(2, c.Credentials.AppToken).with(client.MinRev(c.hash().Rev))}
	f.drain()
	woken := f.watch(t.Context())
	waitFor(t, 1)
	do(n.user, protocol.RouteHeartbeat, protocol.HeartbeatRequest{Load: new(0.9)})
	n.report(skill("ocr", "1"))
	do(n.user, protocol.RouteUpdateNode, protocol.UpdateNodeRequest{NodeID: n.id, NodeSettings: protocol.NodeSettings{Endpoint: new("http://moved:1")}})
	equal(t, "the change", <-woken, "NODE:a-1")
	if value := string(f.next().Items[0].Value); !strings.Contains(value, "http://moved:1") || !strings.Contains(value, `"ocr"`) || strings.Contains(value, "load") {
		t.Errorf("the value is %s", value)
	}
}

func TestWaitEndsWithTheTokenOrTheReplica(t *testing.T) {
	c := start(t, 1)
	minted := c.mint(`{"name":"w","role":"APP"}`)
	revoked := (&follower{user: c.bearer(0, minted.Token)}).watch(t.Context())
	waitFor(t, 1)
	do(c.admin, protocol.RouteRevokeToken, protocol.RevokeTokenRequest{TokenID: minted.TokenID})
	c.setConfig("global/secret", "1")
	equal(t, "what a revoked token got", <-revoked, "UNAUTHENTICATED")

	stopped := c.follow(protocol.KindAgent).watch(t.Context())
	waitFor(t, 1)
	c.Stop(0)
	select {
	case got := <-stopped:
		equal(t, "the reply of a replica that stops", got, "")
	case <-time.After(protocol.MaxWait / 2):
		t.Error("the watcher still waits")
	}
}

// etcd 18089: a watch that resumed at a compacted deletion missed it silently.
func TestResumingAroundACollectedTombstoneGivesItOrExpires(t *testing.T) {
	t.Parallel()
	c := start(t, 1, func(cfg *replica.Config) { cfg.MaxTombstones = 2 })
	for _, key := range []string{"a", "b", "c", "kept"} {
		c.setConfig("global/"+key, "1")
	}
	remove := func(key string) {
		do(c.admin, protocol.RouteDeleteConfig, protocol.DeleteConfigRequest{ConfigKey: configKey("global/" + key)})
	}
	f, otherKind := c.follow(), c.follow(protocol.KindNode)
	f.drain()
	otherKind.drain()
	before := *f
	remove("a")
	equal(t, "the first deletion", f.drain(), "-CONFIG:global/a")
	after := *f
	remove("b")
	at := before
	equal(t, "a page that ends at it", brief(at.next().Items), "-CONFIG:global/a")
	remove("c")

	replicatest.Eventually(t, "the oldest tombstone to be collected", func() bool {
		page, err := try(c.app, protocol.RouteChanges, before.req)
		if err == nil && brief(page.Items) != "-CONFIG:global/a" {
			t.Fatalf("the deletion was skipped: %s", brief(page.Items))
		}
		return protocol.ReasonOf(err) == protocol.CursorExpired
	})
	refused(c.app, protocol.RouteChanges, at.req, protocol.CursorExpired) // it may have shared its rev with others
	equal(t, "what comes after it", after.drain(), "-CONFIG:global/b -CONFIG:global/c")
	equal(t, "a first walk", c.follow().drain(), "CONFIG:global/kept")
	equal(t, "another kind", otherKind.drain(), "")
}

func TestCursorIsGoodOnlyForItsOwnFeed(t *testing.T) {
	t.Parallel()
	c, other := start(t, 1), start(t, 1)
	c.admin.apply(skill("a", "1"), skill("b", "1"))
	f := c.follow(protocol.KindSkill)
	f.next()
	refused(other.app, protocol.RouteChanges, f.req, protocol.CursorExpired)
	f.req.Kinds = []protocol.Kind{protocol.KindNode}
	equal(t, "the field", refused(c.app, protocol.RouteChanges, f.req, protocol.InvalidField).Field, "kinds")
	f.req.Kinds = nil
	c.node("n")
	equal(t, "the rest, of the cursor's kinds and at the same rev", f.drain(), "SKILL:b")
	for _, cursor := range []string{"nonsense", f.req.Cursor[1:], do(c.app, protocol.RouteListSkills, protocol.ListSkillsRequest{Paging: protocol.Paging{PageSize: 1}}).NextCursor} {
		equal(t, "the field", refused(c.app, protocol.RouteChanges, protocol.ChangesRequest{Paging: protocol.Paging{Cursor: cursor}}, protocol.InvalidField).Field, "cursor")
	}
}
