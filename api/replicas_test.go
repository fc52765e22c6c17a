package api_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestEachStepWorksAtOnceOnAnotherReplica(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 3)
	for i := range 30 {
		id := fmt.Sprint("n", i)
		via := []caller{admins[i%3], admins[(i+1)%3], admins[(i+2)%3]}
		n := enrol(c, via, id, skill(id))
		// The report went to via[1], where it must be visible without waiting.
		if got := must(via[1].bearer(n.session), protocol.RouteResolve, protocol.ResolveRequest{SkillID: id}); got.NodeID != n.id {
			t.Fatalf("%s resolved to %s", id, got.NodeID)
		}
	}
}

func TestStrongAndMinRevReadsSeeAWriteMadeElsewhere(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 3)
	leader, follower := admins[c.Leader()], admins[c.Follower()]
	var rev int64
	for i := range 20 {
		id := fmt.Sprint("s", i)
		rev = declare(leader, skill(id))
		option := []string{"consistency=STRONG", fmt.Sprint("minRev=", rev)}[i%2]
		if r := follower.send("GET /api/sc/app/skills/"+id+"?"+option, "").succeeds(); *r.Rev < rev {
			t.Fatalf("%s, want a rev from %d", r, rev)
		}
	}
	follower.send(fmt.Sprint("POST /api/sc/app/resolve?minRev=", rev+1000), `{"skillId":"s0"}`).fails(protocol.NotReady, "").has("Retry-After", "1")
}

func TestACutOffReplicaKeepsResolvingAndSaysThatItIsStale(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 2)
	n := enrol(c, admins, "a", skill("ocr"))
	leader, follower := c.Leader(), c.Follower()
	survivor := admins[leader].bearer(n.session)
	survivor.send("GET /api/sc/app/skills/ocr?consistency=strong", "").succeeds().has(protocol.HeaderStale, "")
	staleIs := func(want string) func() bool {
		return func() bool {
			return survivor.send("POST /api/sc/app/resolve", `{"skillId":"ocr"}`).succeeds().head.Get(protocol.HeaderStale) == want
		}
	}

	c.Stop(follower)
	replicatest.Eventually(t, "a stale reply", staleIs("true"))
	if r := survivor.send("GET /api/sc/app/skills/absent", "").has(protocol.HeaderStale, "true"); r.code != 404 {
		t.Errorf("%s, want 404", r)
	}
	survivor.send("GET /api/sc/app/skills/ocr?consistency=strong", "").fails(protocol.NoLeader, "")

	c.Restart(follower)
	replicatest.Eventually(t, "a current reply", staleIs(""))
}

// Nacos 13566.
func TestAWalkSeesEachItemOnceDespiteWritesAndChangesOfReplica(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 3)
	var want, seen []string
	var skills []protocol.Declaration
	for i := range 1001 {
		want = append(want, fmt.Sprintf("s%04d", i))
		skills = append(skills, skill(want[i]))
	}
	rev := declare(admins[0], skills...)

	page := protocol.Page[protocol.SkillEntry]{HasMore: true}
	for i := 0; page.HasMore; i++ {
		line := fmt.Sprintf("GET /api/sc/app/skills?minRev=%d&cursor=%s", rev, url.QueryEscape(page.NextCursor))
		page = dataOf[protocol.Page[protocol.SkillEntry]](admins[i%3].send(line, ""))
		if page.HasMore && len(page.Items) != protocol.DefaultPageSize || page.TotalCount < len(want) {
			t.Fatalf("page %d has %d items of %d", i, len(page.Items), page.TotalCount)
		}
		for _, item := range page.Items {
			if len(item.SkillID) == len(want[0]) {
				seen = append(seen, item.SkillID)
			}
		}
		// New items go behind, at and ahead of the cursor, and one that was seen gets a new version.
		last := seen[len(seen)-1]
		rev = declare(admins[(i+2)%3], skill(fmt.Sprint("a", i)), skill(last+".next"), skill(fmt.Sprint("z", i)),
			protocol.Declaration{SkillID: last, Version: "2.0.0"})
	}
	if !slices.Equal(seen, want) {
		t.Errorf("saw %d items, want each of %d once and in order: %v", len(seen), len(want), seen)
	}
}
