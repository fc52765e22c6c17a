//go:build unix

package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// The feed workload writes and deletes config, skills and nodes while mirrors,
// each a Key, read pages from any replica. A page whose Value is "first" had no
// cursor. At the end, center is what the lists hold, at the Rev of each mirror's last page.
func init() {
	define(Workload{Name: "feed", Run: runFeed, Check: checkFeed, Catches: []Catch{{plant.DroppedTombstone, "kill"}}})
}

const (
	// Of a writer's ids, it changes the newest few, so that each is left behind in some state for good.
	recentIDs = 4
	// A mirror that forgets does so once in this many pages.
	pagesToForget = 150
)

type mirror struct {
	*actor
	name, cursor string
}

func runFeed(ctx context.Context, env *Env) func(context.Context) error {
	var mirrors []*mirror
	clients := crowd{env: env}
	clients.add(ctx, 1, 2*pace, func(a *actor) func() {
		ids := []string{a.unique()}
		return func() {
			if a.IntN(3) == 0 {
				ids = append(ids[max(0, len(ids)+1-recentIDs):], a.unique())
			}
			a.change(ids[a.IntN(len(ids))])
		}
	})
	clients.add(ctx, 1, pace, func(a *actor) func() {
		m, forgets := &mirror{actor: a, name: a.unique()}, len(mirrors) == 0
		mirrors = append(mirrors, m)
		return func() {
			if m.hop(); forgets && m.IntN(pagesToForget) == 0 {
				m.cursor = ""
			}
			m.readPage(1 + m.IntN(30))
		}
	})
	clients.Wait()
	return func(ctx context.Context) error {
		return testbed.Poll(ctx, "the center to hold still", func(ctx context.Context) error { return readCenter(ctx, mirrors) })
	}
}

func (a *actor) change(id string) {
	op := history.Op{Kind: "change", Key: id}
	switch a.IntN(7) {
	case 0, 1:
		do(a, op, protocol.RouteSetConfig, setConfig(id, a.unique()))
	case 2:
		do(a, op, protocol.RouteDeleteConfig, protocol.DeleteConfigRequest{ConfigKey: configKey(id)})
	case 3:
		do(a, op, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: []protocol.Declaration{{SkillID: id, Version: fmt.Sprint(1 + a.IntN(3))}}})
	case 4:
		do(a, op, protocol.RouteDeleteSkill, protocol.DeleteSkillRequest{SkillID: id})
	case 5:
		a.activate(history.Op{Kind: op.Kind, Key: id + "-0"})
	default:
		do(a, op, protocol.RouteEvictNode, protocol.NodeRequest{NodeID: id + "-0"})
	}
}

func (m *mirror) readPage(size int) (op history.Op, more bool) {
	op = history.Op{Kind: "page", Key: m.name}
	if m.cursor == "" {
		op.Value = "first"
	}
	page := call(m.actor, &op, protocol.RouteChanges, protocol.ChangesRequest{
		Kinds: []protocol.Kind{protocol.KindNode, protocol.KindSkill, protocol.KindConfig}, Paging: protocol.Paging{PageSize: size, Cursor: m.cursor},
	})
	for _, change := range page.Items {
		op.Items = append(op.Items, itemOfChange(change))
	}
	if m.record(op) || op.Reason == protocol.CursorExpired {
		m.cursor = page.NextCursor
	}
	return op, page.HasMore
}

// readCenter fails unless the mirrors' last pages and the lists are all at one rev.
func readCenter(ctx context.Context, mirrors []*mirror) error {
	var revs []int64
	for _, m := range mirrors {
		m.hop()
		op, more := m.readPage(protocol.MaxPageSize)
		for more && ctx.Err() == nil {
			op, more = m.readPage(protocol.MaxPageSize)
		}
		revs = append(revs, op.Rev)
	}
	a := mirrors[0].actor
	nodes, nodesErr := list(ctx, a, protocol.RouteListNodes, protocol.ListNodesRequest{}, func(n protocol.Node) history.Item { return nodeItem(n.NodeRecord) })
	skills, skillsErr := list(ctx, a, protocol.RouteListSkills, protocol.ListSkillsRequest{}, func(s protocol.SkillEntry) history.Item { return skillItem(s.SkillID, s.Versions) })
	config, configErr := list(ctx, a, protocol.RouteListConfig, protocol.ListConfigRequest{}, configItem)
	center := a.reading("center", slices.Concat(nodes, skills, config))
	if call(a, &center, protocol.RouteCluster, protocol.Empty{}); slices.ContainsFunc(revs, func(rev int64) bool { return rev == 0 || rev != center.Rev }) {
		return fmt.Errorf("the mirrors are at the revs %d, and the center at %d", revs, center.Rev)
	}
	err := errors.Join(nodesErr, skillsErr, configErr)
	if err == nil {
		a.record(center)
	}
	return err
}

func nodeItem(n protocol.NodeRecord) history.Item {
	if n.Status == protocol.Registered {
		return history.Item{}
	}
	return history.Item{Key: "NODE " + n.NodeID, Value: fmt.Sprint(n.Status, " at ", n.Rev)}
}

func skillItem(id string, versions []string) history.Item {
	return history.Item{Key: "SKILL " + id, Value: strings.Join(versions, " ")}
}

func configItem(e protocol.ConfigEntry) history.Item {
	return history.Item{Key: "CONFIG " + e.Scope + "/" + e.Key, Value: fmt.Sprint(e.Value, " at ", e.Rev)}
}

// itemOfChange gives a value that cannot be read as it stands, so that it equals nothing in the center.
func itemOfChange(c protocol.Change) history.Item {
	var node protocol.NodeRecord
	var skill protocol.SkillRecord
	var entry protocol.ConfigEntry
	item := history.Item{Key: string(c.Kind) + " " + c.ID, Value: string(c.Value), Rev: c.Rev}
	switch {
	case c.Deleted:
		item.Value = ""
	case c.Kind == protocol.KindNode && protocol.Unmarshal(c.Value, &node) == nil:
		item.Value = nodeItem(node).Value
	case c.Kind == protocol.KindConfig && protocol.Unmarshal(c.Value, &entry) == nil:
		item.Value = configItem(entry).Value
	case c.Kind == protocol.KindSkill && protocol.Unmarshal(c.Value, &skill) == nil:
		var versions []string
		for _, v := range skill.Versions {
			versions = append(versions, v.Version)
		}
		item.Value = skillItem(c.ID, versions).Value
	}
	return item
}

// copyOfCenter is a mirror, rebuilt from its pages.
type copyOfCenter struct {
	values           map[string]string
	itemRev, pageRev int64
}

func checkFeed(h history.History) (v history.Verdict) {
	copies, changes, deletions := map[string]*copyOfCenter{}, 0, 0
	for _, op := range h.Ops {
		switch {
		case op.Reason == protocol.CursorExpired:
			v.Violate("the cursor of %s expired at %s, though no run lasts long enough to collect a tombstone", op.Key, op.End)
		case op.Outcome != history.OK:
		case op.Kind == "page":
			if op.Value == "first" {
				copies[op.Key] = &copyOfCenter{values: map[string]string{}}
			}
			changes, deletions = changes+len(op.Items), deletions+copies[op.Key].apply(&v, op)
		case op.Kind == "center":
			for _, name := range slices.Sorted(maps.Keys(copies)) {
				copies[name].compare(&v, name, op.Items)
			}
		}
	}
	v.Summary = fmt.Sprintf("%d mirrors read %d changes, %d of them deletions, in %d pages", len(copies), changes, deletions, h.Count(history.OK, "page"))
	v.Need("changes", h.Count(history.OK, "change"), fewSuccesses)
	v.Need("pages", h.Count(history.OK, "page"), fewSuccesses)
	v.Need("readings of the center", h.Count(history.OK, "center"), 1)
	return v
}

func (c *copyOfCenter) apply(v *history.Verdict, page history.Op) (deletions int) {
	if page.Rev < c.pageRev {
		v.Violate("%s gave %s a page at rev %d after one at %d", page.Replica, page.Key, page.Rev, c.pageRev)
	}
	c.pageRev = page.Rev
	for _, item := range page.Items {
		if item.Rev < c.itemRev {
			v.Violate("%s gave %s %s at rev %d after a change at %d", page.Replica, page.Key, item.Key, item.Rev, c.itemRev)
		}
		if c.itemRev, c.values[item.Key] = item.Rev, item.Value; item.Value == "" {
			delete(c.values, item.Key)
			deletions++
		}
	}
	return deletions
}

func (c *copyOfCenter) compare(v *history.Verdict, name string, center []history.Item) {
	extra := maps.Clone(c.values)
	for _, item := range center {
		if c.values[item.Key] != item.Value {
			v.Violate("%s has %q for %s, and the center has %q", name, c.values[item.Key], item.Key, item.Value)
		}
		delete(extra, item.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		v.Violate("%s still has %s, which the center has not", name, key)
	}
}
