package search_test

import (
	"bytes"
	"context"
	"strings"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/service/search"
)

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

// rig is a real state machine and its index.
type rig struct {
	*fsm.Machine
	t     tester
	index *search.Index
	seq   uint64
}

func newRig(t tester) *rig {
	m := fsm.New()
	return &rig{Machine: m, t: t, index: search.New(m.State)}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) do(cmd fsm.Command) {
	r.t.Helper()
	r.seq++
	proposal := fsm.Proposal{Origin: 1, Seq: r.seq, Floor: r.seq, SeenRev: r.State().Rev(), Body: fsm.Encode(cmd)}
	results, err := r.Apply(1, fsm.Entry{Format: fsm.Format, Time: 1, Budget: 1 << 30, Proposals: []fsm.Proposal{proposal}}.Encode())
	r.must(err)
	if results[0].Err != nil {
		r.t.Fatalf("%T was refused: %v", cmd, results[0].Err)
	}
}

func (r *rig) declare(id, version string, about fsm.About) {
	r.t.Helper()
	r.do(&fsm.ApplySkills{Declarations: []fsm.Declaration{{Row: fsm.Row{SkillID: id, Version: version}, About: about}}})
}

func (r *rig) describe(id, description string) {
	r.t.Helper()
	r.declare(id, "1.0.0", fsm.About{Description: &description})
}

func (r *rig) snapshot() []byte {
	var buf bytes.Buffer
	r.must(r.State().WriteSnapshot(&buf))
	return buf.Bytes()
}

func (r *rig) ranking(index *search.Index, query string) string {
	r.t.Helper()
	skills, _, err := index.Search(r.t.Context(), r.State(), query)
	r.must(err)
	ids := make([]string, len(skills))
	for i, s := range skills {
		ids[i] = s.ID
	}
	return strings.Join(ids, " ")
}

func (r *rig) expect(query, want string) {
	r.t.Helper()
	if got := r.ranking(r.index, query); got != want {
		r.t.Fatalf("%q finds %q, want %q", query, got, want)
	}
}
