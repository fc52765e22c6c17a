package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/report"
)

func TestPageShowsVerdictsRequestsAndFaultsAsText(t *testing.T) {
	t.Parallel()
	r := report.Report{
		Seed: 42, NotRun: []string{"partition: no root"},
		Verdicts: []history.Verdict{
			{Checker: "set", Result: history.Undecided},
			{Checker: "register", Result: history.Violated, Violations: []string{"read <script>"}, Picture: []byte("a picture")},
		},
		History: history.History{
			Ops:    []history.Op{{Workload: "set", Outcome: history.OK, Span: history.Span{Start: 9 * time.Second, End: 10 * time.Second}}},
			Faults: []history.Fault{{Nemesis: "pause:leader", Span: history.Span{Start: time.Second, End: 3 * time.Second}}},
		},
	}
	dir := t.TempDir()
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	for file, parts := range map[string][]string{
		report.Page: {
			`This run is <span class="VIOLATED">`, "read &lt;script&gt;", `href="register.html"`, "partition: no root",
			`<rect class="pause" x="100" y="0" width="200"`, `<path class="ok" d="M900 32h0"`,
		},
		"register.html": {"a picture"}, "seed": {"42"}, "history.jsonl": {`"workload":"set"`}, "faults.jsonl": {"pause:leader"},
	} {
		text, err := os.ReadFile(filepath.Join(dir, file))
		for _, part := range parts {
			if !strings.Contains(string(text), part) {
				t.Errorf("%s lacks %s (%v)", file, part, err)
			}
		}
	}
}
