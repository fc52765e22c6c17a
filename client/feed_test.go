package client_test

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

const keptTombstones = 3

func lasting(cfg *replica.Config) { cfg.NodeTTL, cfg.MaxTombstones = time.Hour, keptTombstones }

func collect[T any](t *testing.T, walk iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range walk {
		must(t, err)
		items = append(items, item)
	}
	return items
}

func jsonOf[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := protocol.Marshal(value)
	must(t, err)
	return string(text)
}

// rev is one that includes every write so far.
func (c *center) rev() int64 {
	c.t.Helper()
	var meta client.Meta
	_, err := c.admin.Stats(c.t.Context(), client.Strong(), client.Into(&meta))
	must(c.t, err)
	return meta.Rev
}

func (c *center) setConfig(key, value string) {
	c.t.Helper()
	_, err := c.admin.SetConfig(c.t.Context(), protocol.SetConfigRequest{ConfigKey: protocol.ConfigKey{Scope: "global", Key: key}, Value: protocol.JSON(value)})
	must(c.t, err)
}

func (c *center) deleteConfig(key string) {
	c.t.Helper()
	_, err := c.admin.DeleteConfig(c.t.Context(), protocol.DeleteConfigRequest{ConfigKey: protocol.ConfigKey{Scope: "global", Key: key}})
	must(c.t, err)
}

// loseTombstones returns once every tombstone that there was has been collected, and a newer one too.
func (c *center) loseTombstones() {
	c.t.Helper()
	probe := protocol.ChangesRequest{Kinds: []protocol.Kind{protocol.KindConfig}}
	page, err := c.admin.Changes(c.t.Context(), probe, client.Strong())
	must(c.t, err)
	probe.Cursor = page.NextCursor
	for i := range keptTombstones + 1 {
		c.setConfig(fmt.Sprint("filler", i), "0")
		c.deleteConfig(fmt.Sprint("filler", i))
	}
	replicatest.Eventually(c.t, "a collection", func() bool {
		_, err := c.admin.Changes(c.t.Context(), probe, client.Strong())
		return protocol.ReasonOf(err) == protocol.CursorExpired
	})
	for _, url := range c.URLs() {
		_, err := connect(c.t, client.Config{AdminToken: c.Credentials.AdminToken}, url).Stats(c.t.Context(), client.MinRev(c.rev()))
		must(c.t, err)
	}
}

// holding is records as JSON, by kind and id.
type holding map[string]string

func hold[T any](t *testing.T, h holding, kind protocol.Kind, id string, record T) {
	h[string(kind)+" "+id] = jsonOf(t, record)
}

// held reads the center through its ordinary lists. They lack skills that have only a policy, so the caller names the policies.
func (c *center) held(policies map[string]string) holding {
	t, ctx, at, h := c.t, c.t.Context(), client.MinRev(c.rev()), holding{}
	for _, listed := range collect(t, c.admin.Nodes(ctx, protocol.ListNodesRequest{}, at)) {
		n, err := c.admin.Node(ctx, listed.NodeID, at)
		must(t, err)
		hold(t, h, protocol.KindNode, n.NodeID, n.NodeRecord)
	}
	for id, version := range policies {
		if version != "" {
			hold(t, h, protocol.KindSkill, id, protocol.SkillRecord{SkillID: id, Policy: protocol.Policy{DefaultVersion: version}})
		}
	}
	for _, listed := range collect(t, c.admin.Skills(ctx, protocol.ListSkillsRequest{}, at)) {
		record := protocol.SkillRecord{SkillID: listed.SkillID}
		for _, version := range listed.Versions {
			s, err := c.admin.Skill(ctx, listed.SkillID, version, at)
			must(t, err)
			record.Policy, record.Versions = s.Policy, append(record.Versions, s.Skill)
		}
		hold(t, h, protocol.KindSkill, record.SkillID, record)
	}
	for _, kb := range collect(t, c.admin.KBs(ctx, protocol.ListKBsRequest{}, at)) {
		for i := range kb.Addresses {
			kb.Addresses[i].Temperature = ""
		}
		slices.SortFunc(kb.Addresses, func(a, b protocol.KBAddress) int { return cmp.Compare(a.NodeID, b.NodeID) })
		hold(t, h, protocol.KindKB, kb.KBID, kb)
	}
	for _, s := range collect(t, c.admin.Scenes(ctx, protocol.Paging{}, at)) {
		hold(t, h, protocol.KindScene, s.SceneID, s)
	}
	for _, a := range collect(t, c.admin.Agents(ctx, protocol.Paging{}, at)) {
		hold(t, h, protocol.KindAgent, a.AgentID, a)
	}
	for _, e := range collect(t, c.admin.ConfigEntries(ctx, protocol.ListConfigRequest{}, at)) {
		hold(t, h, protocol.KindConfig, e.Scope+"/"+e.Key, e)
	}
	return h
}

func heldBy(t *testing.T, v *client.View) holding {
	h := holding{}
	for n := range v.Nodes() {
		hold(t, h, protocol.KindNode, n.NodeID, n)
	}
	for s := range v.Skills() {
		hold(t, h, protocol.KindSkill, s.SkillID, s)
	}
	for kb := range v.KBs() {
		hold(t, h, protocol.KindKB, kb.KBID, kb)
	}
	for s := range v.Scenes() {
		hold(t, h, protocol.KindScene, s.SceneID, s)
	}
	for a := range v.Agents() {
		hold(t, h, protocol.KindAgent, a.AgentID, a)
	}
	for e := range v.ConfigEntries() {
		hold(t, h, protocol.KindConfig, e.Scope+"/"+e.Key, e)
	}
	return h
}

func (h holding) mustEqual(t *testing.T, who string, want holding) {
	t.Helper()
	all := maps.Clone(h)
	maps.Copy(all, want)
	for key := range all {
		if h[key] != want[key] {
			t.Fatalf("%s has %s as\n%s\nand the center as\n%s", who, key, h[key], want[key])
		}
	}
}

// reader follows the feed by hand, a small page at a time, from any replica.
type reader struct {
	replicas []*client.Client
	cursor   string
	held     holding
	expired  int
}

func (r *reader) readPage(t *testing.T, random *rand.Rand, opts ...client.Option) (whole bool) {
	req := protocol.ChangesRequest{Paging: protocol.Paging{Cursor: r.cursor, PageSize: 1 + random.IntN(3)}}
	page, err := r.replicas[random.IntN(len(r.replicas))].Changes(t.Context(), req, opts...)
	if protocol.ReasonOf(err) == protocol.CursorExpired {
		r.cursor, r.held, r.expired = "", holding{}, r.expired+1
		return false
	}
	must(t, err)
	for _, c := range page.Items {
		if key := string(c.Kind) + " " + c.ID; c.Deleted {
			delete(r.held, key)
		} else {
			r.held[key] = string(c.Value)
		}
	}
	r.cursor = page.NextCursor
	return !page.HasMore
}

// roundRobin sends each request to the next replica.
type roundRobin struct {
	http.Transport
	urls []string
	turn atomic.Int64
}

func (rr *roundRobin) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = strings.TrimPrefix(rr.urls[int(rr.turn.Add(1))%len(rr.urls)], "http://")
	return rr.Transport.RoundTrip(r)
}

func TestAFollowerEndsEqualToTheCenterOrIsToldThatItsCursorExpired(t *testing.T) {
	c := startCenter(t, 3, lasting)
	random, pages := rand.New(rand.NewPCG(3, 1)), rand.New(rand.NewPCG(3, 2))
	w := &churn{center: c, random: random, sessions: map[int]string{}, policies: map[string]string{}}
	r := &reader{held: holding{}}
	for _, url := range c.URLs() {
		r.replicas = append(r.replicas, connect(t, client.Config{AppToken: c.Credentials.AppToken, RetryFor: time.Minute}, url))
	}
	m, _ := c.startMirror(&roundRobin{urls: c.URLs()}, client.MirrorConfig{PageSize: 2})

	kept, kinds := 0, map[string]bool{}
	for round := range 24 {
		before := r.expired
		for range 12 {
			if w.step(); pages.IntN(2) == 0 {
				r.readPage(t, pages)
			}
		}
		if round%8 == 4 {
			c.loseTombstones()
		}
		rev := c.rev()
		for whole := false; !whole; {
			whole = r.readPage(t, pages, client.MinRev(rev))
		}
		want := c.held(w.policies)
		r.held.mustEqual(t, fmt.Sprint("in round ", round, " the reader"), want)
		heldBy(t, c.reached(m)).mustEqual(t, fmt.Sprint("in round ", round, " the mirror"), want)
		if r.expired == before {
			kept++
		}
		for key := range want {
			kinds[strings.Fields(key)[0]] = true
		}
	}
	if kept == 0 || r.expired == 0 || len(kinds) != len(protocol.KindNode.Values()) {
		t.Errorf("the history is too tame: the cursor lasted %d rounds and expired %d times, with the kinds %v", kept, r.expired, kinds)
	}
}
