package search_test

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/service/search"
)

func TestKeptIndexRanksLikeAFreshOne(t *testing.T) {
	t.Parallel()
	words := strings.Fields("scan scans mail readFile file the 天气 天 文档 a b")
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(words), 0, 6), func(w []string) string { return strings.Join(w, " ") })
	id := rapid.SampledFrom(strings.Fields("a b scan mail_file c d"))
	version := rapid.SampledFrom([]string{"1.0.0", "2.0.0", "3.0.0-rc.1"})
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t)
		snapshots := [][]byte{r.snapshot()}
		compare := func(t *rapid.T) {
			fresh := search.New(r.State)
			for _, query := range append([]string{text.Draw(t, "query")}, words...) {
				r.expect(query, r.ranking(fresh, query))
			}
		}
		declare := func(t *rapid.T) {
			r.declare(id.Draw(t, "id"), version.Draw(t, "version"), fsm.About{Description: new(text.Draw(t, "text"))})
		}
		t.Repeat(map[string]func(*rapid.T){
			"declare": declare, "declare more": declare, "compare": compare,
			"delete": func(t *rapid.T) {
				r.do(&fsm.DeleteSkill{Target: fsm.Row{SkillID: id.Draw(t, "id"), Version: rapid.OneOf(rapid.Just(""), version).Draw(t, "version")}})
			},
			"set a policy":       func(t *rapid.T) { r.do(&fsm.SetPolicy{SkillID: id.Draw(t, "id"), AllowedNodes: []string{"n"}}) },
			"collect tombstones": func(*rapid.T) { r.do(&fsm.Sweep{}) },
			"restore":            func(*rapid.T) { r.must(r.Restore(bytes.NewReader(r.snapshot()))) },
			"take a snapshot":    func(*rapid.T) { snapshots = append(snapshots, r.snapshot()) },
			"go back": func(t *rapid.T) {
				i := rapid.IntRange(0, len(snapshots)-1).Draw(t, "snapshot")
				r.must(r.Restore(bytes.NewReader(snapshots[i])))
				snapshots = snapshots[:i+1] // the later ones are of a history that will not be repeated
				compare(t)
			},
		})
		compare(t)
	})
}

func TestDeletionIsSeenAfterItsTombstoneIsCollected(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.describe("a", "scan")
	r.describe("b", "scan")
	r.expect("scan", "a b")
	r.do(&fsm.DeleteSkill{Target: fsm.Row{SkillID: "a"}})
	r.do(&fsm.Sweep{})
	if r.State().Horizon(fsm.KindSkill) == 0 {
		t.Fatal("the tombstone was kept")
	}
	r.expect("scan", "b")
}

func TestCancelledUpdateIsMadeGood(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.describe("a", "scan")
	ctx, cancel := context.WithCancel(t.Context())
	r.index = search.New(func() *fsm.State { cancel(); return r.State() })
	if _, _, err := r.index.Search(ctx, r.State(), "scan"); !errors.Is(err, context.Canceled) {
		t.Fatalf("the search gave %v", err)
	}
	r.expect("scan", "a")
}

func TestResultsAreOfTheStateReturnedWhileWritesGoOn(t *testing.T) {
	t.Parallel()
	const skills = 200 // one a rev
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer cancel()
	tasks.Go(func() { r.index.Follow(ctx) })
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for asked := r.State(); asked.Rev() < skills; asked = r.State() {
				found, state, err := r.index.Search(ctx, asked, "scan")
				if err != nil || state.Rev() < asked.Rev() || int64(len(found)) != state.Rev() {
					t.Errorf("a search at rev %d found %d skills: %v", asked.Rev(), len(found), err)
					return
				}
			}
		})
	}
	for i := range skills {
		r.describe(strconv.Itoa(i), "scan")
	}
	readers.Wait()
}
