package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestDiffAgreesWithARealHistory(t *testing.T) {
	t.Parallel()
	dir := realFiles(t, "mcp-history")
	index, err := os.ReadFile(filepath.Join(dir, "index.tsv"))
	must(t, err)
	for _, row := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		pair, verdict := filepath.Join(dir, cells[0]), cells[1]
		var out strings.Builder
		code := run(t.Context(), []string{"diff", pair + ".old.json", pair + ".new.json"}, &out, io.Discard)
		same := strings.Contains(out.String(), "are the same")
		agrees := map[string]bool{
			"breaking": code == 1, "compatible": code == 0 && !same, "docs_only": code == 0 && same, "equivalent": code == 0, "review": code < 2,
		}
		if !agrees[verdict] {
			t.Errorf("%s is %s (%s), but diff exits %d with:\n%s", cells[0], verdict, cells[2], code, &out)
		}
	}
}

func TestDiffPairsSkillsAndSetsItsExitCode(t *testing.T) {
	t.Parallel()
	sh := newShell(t).with("SC_ADDR=not an address")
	sh.write("one.json", `{"name": "a", "inputSchema": {"properties": {"p": {}}}}`)
	sh.write("other.yaml", "{skillId: z, inputSchema: {properties: {p: {}}}}")
	sh.write("two.json", `[{"name": "b", "inputSchema": {}}, {"name": "a", "inputSchema": {"properties": {"p": {}, "q": {}}}}]`)
	sh.write("bad.json", `{"name": "a", "inputSchema": {"$ref": "other.json"}}`)
	sh.start("diff", "one.json", "other.yaml").exits(0, "are the same")
	sh.start("diff", "one.json", "two.json").exits(0, "compatible a inputSchema", "compatible b: the skill was added")
	if got := printed[diffResult](sh.start("diff", "--json", "two.json", "one.json"), 1); !got.Breaking || len(got.Changes) != 2 || got.Changes[1].Kind != "SKILL_REMOVED" {
		t.Errorf("got %+v", got)
	}
	sh.start("diff", "--json", "one.json", "one.json").exits(0, `"breaking": false`, `"changes": []`)
	sh.start("diff", "one.json", "bad.json").exits(2, "bad.json: line 1: inputSchema")
	sh.start("diff", "one.json", "absent.json").exits(2, "absent.json")
	sh.start("diff", "one.json").exits(2)

	sh = sh.at(replicatest.Start(t, 1))
	sh.start("import", "one.json").exits(0)
	sh.start("import", "two.json").exits(0)
	sh.start("diff", "a@1.0.0", "a@1.1.0").exits(0, "compatible a")
	sh.start("diff", "two.json", "a@1").exits(0, "are the same")
	sh.start("diff", "a@1.1.0", "other.yaml").exits(1, "breaking")
	sh.start("diff", "a@9", "one.json").exits(2, "a@9", "NOT_FOUND")
}
