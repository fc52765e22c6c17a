package selection_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

type request = protocol.ResolveRequest

func first() float64 { return 0 }

// outcome is the candidates in order of node, or the error, then the exclusions.
func outcome(t *testing.T, c *center, req request) string {
	t.Helper()
	req.Explain = true
	got, err := selection.Resolve(c, &req, first)
	var words []string
	if e, ok := errors.AsType[*protocol.Error](err); ok {
		if e.Reason != protocol.NoProvider {
			return string(e.Reason) + " " + e.Field
		}
		if e.Details.Versions == nil || !e.Retry.Retryable {
			t.Errorf("NO_PROVIDER must be retryable and list versions: %+v", e)
		}
		words, got.Excluded = []string{fmt.Sprint("NO_PROVIDER ", e.Details.Versions)}, e.Details.Excluded
	} else {
		words = append(words, got.NodeID+"@"+got.Version)
		for _, a := range got.Alternatives {
			words = append(words, a.NodeID+"@"+a.Version)
		}
		slices.Sort(words)
	}
	if got.Excluded == nil {
		t.Error("excluded is nil")
	}
	for _, e := range got.Excluded {
		words = append(words, e.NodeID+":"+string(e.Why))
	}

	req.Explain = false
	if plain, _ := selection.Resolve(c, &req, first); plain.NodeID != got.NodeID || plain.Excluded != nil {
		t.Errorf("explain gave node %q, and without it the answer is %+v", got.NodeID, plain)
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, c *center, req request, want string) {
	t.Helper()
	if got := outcome(t, c, req); got != want {
		t.Errorf("%+v\n got %s\nwant %s", req, got, want)
	}
}

func TestCandidatesComeFromOneLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, running, version, defaultVersion, want string }{
		{"lowest line", "a=1.0.0 b=1.2.0 c=2.0.0", "", "", "a@1.0.0 b@1.2.0 c:VERSION"},
		{"lines compare as numbers", "a=10.0.0 b=9.0.0", "", "", "b@9.0.0 a:VERSION"},
		{"lowest line that runs", "-=1.0.0 a=2.0.0 b=3.0.0", "", "", "a@2.0.0 b:VERSION"},
		{"0.x minors are lines", "a=0.1.0 b=0.1.5 c=0.2.0", "", "", "a@0.1.0 b@0.1.5 c:VERSION"},
		{"a node's highest in the line", "a=1.0.0 a=1.10.0 a=1.9.0 a=2.0.0", "", "", "a@1.10.0"},
		{"a node's highest match", "a=1.0.0 a=1.1.0 a=1.2.0", "<1.2", "", "a@1.1.0"},
		{"highest matching line", "a=1.0.0 b=2.0.0 c=2.1.0 -=3.0.0", ">=1", "", "b@2.0.0 c@2.1.0 a:VERSION"},
		{"1 is any 1.x", "a=1.4.0 b=2.0.0", "1", "", "a@1.4.0 b:VERSION"},
		{"exact", "a=1.0.0 b=1.1.0", "1.0.0", "", "a@1.0.0 b:VERSION"},
		{"no match", "a=1.0.0 -=1.1.0", "2", "", "NO_PROVIDER [1.1.0 1.0.0] a:VERSION"},
		{"no rows", "-=1.0.0", "", "", "NO_PROVIDER [1.0.0]"},
		{"default", "a=1.0.0 b=2.0.0 c=2.1.0", "", "~2.1", "c@2.1.0 a:VERSION b:VERSION"},
		{"default that does not run", "a=1.0.0 b=2.0.0 -=3.0.0", "", "3", "a@1.0.0 b:VERSION"},
		{"a range beats the default", "a=1.0.0 b=2.0.0", "1", "2", "a@1.0.0 b:VERSION"},
		{"release before pre-release", "a=1.0.0-rc.1 b=2.0.0", "", "", "b@2.0.0 a:VERSION"},
		{"release before pre-release in a line", "a=1.0.0 a=1.1.0-rc.1 b=1.1.0-rc.1", "1", "", "a@1.0.0 b:VERSION"},
		{"only pre-releases", "a=1.0.0-rc.1 b=2.0.0-rc.1", "", "", "a@1.0.0-rc.1 b:VERSION"},
		{"only a pre-release in range", "a=1.0.0 b=2.1.0-rc.1", "2", "", "b@2.1.0-rc.1 a:VERSION"},
		{"a pre-release of the next line", "a=2.0.0-rc.1", "1", "", "NO_PROVIDER [2.0.0-rc.1] a:VERSION"},
		{"pre-release asked for", "a=1.0.0 b=1.1.0-rc.1", ">=1.0.0-0", "", "a@1.0.0 b@1.1.0-rc.1"},
		{"release before the default's pre-release", "a=1.0.0 b=2.1.0-rc.1", "", "2", "a@1.0.0 b:VERSION"},
		{"default among pre-releases", "a=1.1.0-rc.1 b=2.1.0-rc.1", "", "2", "b@2.1.0-rc.1 a:VERSION"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var rows []string
			for row := range strings.FieldsSeq(c.running) {
				rows = append(rows, strings.Replace(row, "=", " s@", 1))
			}
			src := newCenter(rows...)
			src.skills["s"].Policy.DefaultVersion = c.defaultVersion
			expect(t, src, request{SkillID: "s", Version: c.version}, c.want)
		})
	}
}

func TestEachExclusionHasItsReason(t *testing.T) {
	t.Parallel()
	c := newCenter("a s@1.0.0", "b s@1.0.0", "c s@1.0.0", "d s@1.0.0", "e s@1.0.0", "f s@2.0.0", "f s@3.0.0", "g s@2.1.0", "h s@2.1.0", "zz s@1.0.0")
	c.nodes["a"].Status = protocol.Offline
	c.nodes["b"].Draining = true
	c.nodes["h"].Status = protocol.Online
	c.nodes["h"].Labels = map[string]string{"gpu": "", "zone": "eu"}
	c.nodes["g"].Labels = map[string]string{"zone": "eu"}
	c.nodes["e"].Status = protocol.Registered
	c.skills["s"].Policy.AllowedNodes = []string{"?"}
	req := request{SkillID: "s", Version: "2", Digest: "digest of 2.1.0", Labels: c.nodes["h"].Labels, Exclude: []string{"x", "c"}}
	expect(t, c, req, "h@2.1.0 a:OFFLINE b:DRAINING c:EXCLUDED d:VERSION e:OFFLINE f:DIGEST g:LABELS zz:POLICY")

	// Nodes that are left out do not hold a resolve to their line.
	expect(t, c, request{SkillID: "s", Exclude: []string{"d", "c"}},
		"f@2.0.0 g@2.1.0 h@2.1.0 a:OFFLINE b:DRAINING c:EXCLUDED d:EXCLUDED e:OFFLINE zz:POLICY")
}

func TestAnswerDescribesTheChosenNode(t *testing.T) {
	t.Parallel()
	c := newCenter("a s@1.2.0 scan", "b t@1.1.0 scan")
	mark := &protocol.Deprecation{Message: "use u"}
	c.skills["s"].deprecated = map[string]*protocol.Deprecation{"1.2.0": mark}
	c.loads["a"] = 0.25
	want := protocol.Resolution{
		NodeID: "a", Endpoint: "http://a", Inbox: "ooder/node/a/inbox", Status: protocol.Active,
		SkillID: "s", Version: "1.2.0", Digest: "digest of 1.2.0", Load: 0.25, Deprecation: mark,
		Alternatives: []protocol.Alternative{{NodeID: "b", Endpoint: "http://b", SkillID: "t", Version: "1.1.0"}},
	}
	if got, err := selection.Resolve(c, &request{CapabilityID: "scan"}, first); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func fleet(size int) *center {
	rows := make([]string, size)
	for i := range rows {
		rows[i] = fmt.Sprintf("n%03d s@1.%d.0", i, i%2)
	}
	return newCenter(rows...)
}

func TestListsAreBounded(t *testing.T) {
	t.Parallel()
	c := fleet(50)
	if got, err := selection.Resolve(c, &request{SkillID: "s"}, first); err != nil || len(got.Alternatives) != 3 {
		t.Errorf("got %+v, %v; want three alternatives", got, err)
	}
	if got := outcome(t, c, request{SkillID: "s", Version: "2"}); strings.Count(got, ":VERSION") != 20 || !strings.HasSuffix(got, "n019:VERSION") {
		t.Errorf("want the first 20 exclusions, got %s", got)
	}
}

func TestVersionsAreJudgedOnceAndNotPerProvider(t *testing.T) {
	cost := func(providers int) (allocations float64, lookups int) {
		c, req := fleet(providers), &request{SkillID: "s", Version: "^1", Digest: "digest of 1.1.0", AffinityKey: "k"}
		allocations = testing.AllocsPerRun(20, func() {
			c.versions = 0
			if _, err := selection.Resolve(c, req, first); err != nil {
				t.Fatal(err)
			}
		})
		return allocations, c.versions
	}
	few, fewLookups := cost(10)
	many, manyLookups := cost(500)
	if many > few+50 || manyLookups != fewLookups {
		t.Errorf("10 providers cost %v allocations and %d lookups, and 500 cost %v and %d", few, fewLookups, many, manyLookups)
	}
}

func TestTargetMustBeOneAndKnown(t *testing.T) {
	t.Parallel()
	c := newCenter("a s@1.0.0 scan")
	for want, requests := range map[string][]request{
		"MISSING_FIELD skillId":      {{}, {SceneID: "x"}},
		"INVALID_FIELD capabilityId": {{SkillID: "s", CapabilityID: "scan"}},
		"INVALID_FIELD agentId":      {{SkillID: "s", AgentID: "x"}, {CapabilityID: "scan", AgentID: "x"}},
		"INVALID_FIELD version":      {{AgentID: "x", Version: "1"}},
		"INVALID_FIELD digest":       {{AgentID: "x", Digest: "d"}},
		"NOT_FOUND skillId":          {{SkillID: "S"}},
		"NOT_FOUND capabilityId":     {{CapabilityID: "x"}},
		"NOT_FOUND agentId":          {{AgentID: "x"}},
		"NOT_FOUND sceneId":          {{SkillID: "s", SceneID: "x"}, {CapabilityID: "scan", SceneID: "x"}},
	} {
		for _, req := range requests {
			expect(t, c, req, want)
		}
	}
}

func TestCapabilityPoolsALineOfEachSkill(t *testing.T) {
	t.Parallel()
	c := newCenter("a s@1.0.0", "b s@2.0.0 scan", "c s@3.0.0 scan", "b t@5.0.0 scan", "c t@5.0.0 scan", "d u@1.0.0-rc.1 scan", "e v@1.0.0")
	expect(t, c, request{CapabilityID: "scan"}, "b@2.0.0 c@5.0.0 a:VERSION d:VERSION")
	expect(t, c, request{CapabilityID: "scan", Exclude: []string{"b", "c"}}, "d@1.0.0-rc.1 a:VERSION b:EXCLUDED c:EXCLUDED")
	expect(t, c, request{CapabilityID: "scan", Version: "9"}, "NO_PROVIDER [5.0.0 3.0.0 2.0.0 1.0.0-rc.1] a:VERSION b:VERSION c:VERSION d:VERSION")
}

func TestSceneBindingsGoByPriority(t *testing.T) {
	t.Parallel()
	c := newCenter("a s@1.0.0", "b s@2.0.0", "c s@2.1.0", "d t@1.0.0", "e u@1.0.0", "f v@1.0.0 scan")
	c.scenes = map[string][]protocol.CapabilityBinding{"desk": {
		{CapabilityID: "scan", SkillID: "u", Priority: -1},
		{CapabilityID: "scan", SkillID: "s", Version: "2", Priority: 5},
		{CapabilityID: "scan", SkillID: "undeclared", Priority: 9},
		{CapabilityID: "print", SkillID: "v", Priority: 9},
		{CapabilityID: "scan", SkillID: "t", Priority: 5},
	}}
	before := slices.Clone(c.scenes["desk"])
	expect(t, c, request{SceneID: "desk", CapabilityID: "scan"}, "b@2.0.0 c@2.1.0 d@1.0.0 a:VERSION e:PRIORITY")
	expect(t, c, request{SceneID: "desk", CapabilityID: "scan", Exclude: []string{"b", "c", "d"}}, "e@1.0.0 a:VERSION b:EXCLUDED c:EXCLUDED d:EXCLUDED")
	expect(t, c, request{SceneID: "desk", CapabilityID: "scan", Version: "<2.1"}, "b@2.0.0 d@1.0.0 a:VERSION c:VERSION e:PRIORITY")
	expect(t, c, request{SceneID: "desk", CapabilityID: "scan", Version: "3"},
		"NO_PROVIDER [2.1.0 2.0.0 1.0.0] a:VERSION b:VERSION c:VERSION d:VERSION e:VERSION")
	expect(t, c, request{SceneID: "desk", CapabilityID: "fax"}, "NOT_FOUND capabilityId")
	expect(t, c, request{SceneID: "desk", SkillID: "s"}, "b@2.0.0 c@2.1.0 a:VERSION")
	expect(t, c, request{SceneID: "desk", SkillID: "s", Version: "1"}, "a@1.0.0 b:VERSION c:VERSION")
	if !slices.Equal(before, c.scenes["desk"]) {
		t.Error("Resolve changed the source's bindings")
	}
	c.scenes["desk"] = nil
	expect(t, c, request{SceneID: "desk", SkillID: "s"}, "a@1.0.0 b:VERSION c:VERSION")
}

func TestAgentResolvesToItsNode(t *testing.T) {
	t.Parallel()
	c := newCenter("a s@1.0.0", "b s@1.0.0", "c s@1.0.0")
	c.nodes["b"].Status, c.nodes["c"].Draining = protocol.Offline, true
	c.agents = map[string]selection.Agent{"off": {NodeID: "a"}}
	for _, node := range []string{"a", "b", "c", "gone"} {
		c.agents["on-"+node] = selection.Agent{NodeID: node, Enabled: true}
	}
	want := protocol.Resolution{
		NodeID: "a", Endpoint: "http://a", Inbox: "ooder/node/a/inbox", Status: protocol.Active, AgentID: "on-a", Alternatives: []protocol.Alternative{},
	}
	if got, err := selection.Resolve(c, &request{AgentID: "on-a"}, first); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	expect(t, c, request{AgentID: "off"}, "NO_PROVIDER [] a:DISABLED")
	expect(t, c, request{AgentID: "on-b"}, "NO_PROVIDER [] b:OFFLINE")
	expect(t, c, request{AgentID: "on-c"}, "NO_PROVIDER [] c:DRAINING")
	expect(t, c, request{AgentID: "on-gone"}, "NO_PROVIDER [] gone:OFFLINE")
	expect(t, c, request{AgentID: "on-a", Exclude: []string{"a"}}, "NO_PROVIDER [] a:EXCLUDED")
	expect(t, c, request{AgentID: "on-a", Labels: map[string]string{"k": "v"}}, "NO_PROVIDER [] a:LABELS")
}

func TestHiddenSkillLeavesNoTrace(t *testing.T) {
	t.Parallel()
	open := protocol.CapabilityBinding{CapabilityID: "scan", SkillID: "s"}
	without := newCenter("a s@1.0.0 scan")
	without.scenes = map[string][]protocol.CapabilityBinding{"desk": {open}}
	with := newCenter("a s@1.0.0 scan", "a h@7.0.0 scan", "b h@7.0.0 scan", "c h@8.0.0 spy")
	with.scenes = map[string][]protocol.CapabilityBinding{"desk": {
		open, {CapabilityID: "scan", SkillID: "h", Priority: 1}, {CapabilityID: "spy", SkillID: "h"},
	}}
	with.hidden = "h"
	for _, req := range []request{{SkillID: "h"}, {CapabilityID: "scan"}, {CapabilityID: "spy"}} {
		for _, req.SceneID = range []string{"", "desk", "unknown"} {
			for _, req.Version = range []string{"", "7"} {
				req.Explain = true
				got, gotErr := selection.Resolve(with, &req, first)
				want, wantErr := selection.Resolve(without, &req, first)
				if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(gotErr, wantErr) {
					t.Errorf("%+v\n got %+v, %#v\nwant %+v, %#v", req, got, gotErr, want, wantErr)
				}
			}
		}
	}
}

func BenchmarkResolve(b *testing.B) {
	for _, providers := range []int{3, 100} {
		for name, req := range map[string]request{
			"plain": {SkillID: "s"}, "range": {SkillID: "s", Version: "^1"}, "affinity": {SkillID: "s", AffinityKey: "user-1"},
		} {
			b.Run(fmt.Sprintf("%s/providers=%d", name, providers), func(b *testing.B) {
				c := fleet(providers)
				b.ReportAllocs()
				for b.Loop() {
					if _, err := selection.Resolve(c, &req, first); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
