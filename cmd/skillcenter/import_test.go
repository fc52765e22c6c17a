package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// realFiles is a folder of other people's files, which are not part of the project.
func realFiles(t *testing.T, folder string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../../../shared/data", folder))
	must(t, err)
	if _, err := os.Stat(path); err != nil {
		t.Skip("the real files are absent:", err)
	}
	return path
}

// printed is the JSON of a command that exits with a code.
func printed[T any](p *process, code int) (value T) {
	p.t.Helper()
	must(p.t, protocol.Unmarshal([]byte(p.exits(code).stdout.String()), &value))
	return value
}

// importsOnce runs an import twice, and checks that only the first changes anything.
func (s shell) importsOnce(code, succeeded, failed int, args ...string) importResult {
	s.t.Helper()
	args = append([]string{"import", "--json"}, args...)
	first, second := printed[importResult](s.start(args...), code), printed[importResult](s.start(args...), code)
	if len(first.Succeeded) != succeeded || len(second.Succeeded) != succeeded || len(first.Failed) != failed {
		s.t.Fatalf("%q: %d and then %d succeeded, and these failed: %+v", args, len(first.Succeeded), len(second.Succeeded), first.Failed)
	}
	for i, skill := range second.Succeeded {
		if skill.Outcome != protocol.Unchanged || skill.Version != first.Succeeded[i].Version {
			s.t.Errorf("%+v was imported again as %+v", first.Succeeded[i], skill)
		}
	}
	return first
}

func TestRealFilesImport(t *testing.T) {
	t.Parallel()
	realFiles(t, "")
	c := replicatest.Start(t, 1)
	sh := newShell(t).at(c)
	sh.importsOnce(0, 789, 0, "--prefix-from-file", realFiles(t, "mcp-tools"))
	sh.importsOnce(0, 138, 0, realFiles(t, "ooder"))
	sh.importsOnce(0, 7, 0, realFiles(t, "a2a-cards"))
	for _, f := range sh.importsOnce(1, 0, 6, realFiles(t, "ooder-broken")).Failed {
		if !strings.HasSuffix(f.File, "skill.yaml") || f.Line == 0 || !strings.HasPrefix(f.Error.Message, "not valid ") {
			t.Errorf("%s: %v", f.Place, f.Error)
		}
	}
	reader, err := client.New(client.Config{Addrs: c.URLs(), AppToken: c.Credentials.AppToken})
	must(t, err)
	defer reader.Close()
	for _, imported := range sh.importsOnce(0, 65, 0, "--prefix-from-file", realFiles(t, "skill-md")).Succeeded {
		skill, err := reader.Skill(t.Context(), imported.SkillID, imported.Version)
		must(t, err)
		if text, err := os.ReadFile(imported.File); string(text) != skill.Instructions || skill.Description == "" || err != nil {
			t.Errorf("%s does not read back: %v", imported.File, err)
		}
	}
}

func TestImportGoesOnPastFailuresAndExplainsThem(t *testing.T) {
	t.Parallel()
	sh := newShell(t).at(replicatest.Start(t, 1))
	sh.write("in/a.json", `{"tools": [{"name": "same", "inputSchema": {"required": ["a"]}}, {"name": "fine"}]}`)
	sh.write("in/b.json", `{"name": "same", "inputSchema": {"properties": {"p": {"pattern": "(?=x)"}}}}`)
	sh.write("in/c\x1b.yaml", "skillId: a\n  b: c")
	sh.start("import", "--dry-run", "in/a.json").exits(0, "2 created", "dry run")
	p := sh.start("import", "in").exits(1, `in/c\x1b.yaml: line 2: not valid YAML`,
		"in/a.json: line 1: skill same has no version, and another contract in in/b.json", "another contract in in/a.json")
	if got := p.stdout.String(); got != "1 created, 0 updated, 0 unchanged, 3 failed.\n" || strings.Contains(p.stderr.String(), "Importing") {
		t.Errorf("got %q and %q", got, &p.stderr)
	}
	sh.start("import", "--prefix-from-file", "in").exits(1, "warning: in/b.json: line 1: b__same: inputSchema")

	sh.write("v1.yaml", "{skillId: s, version: 1.0, inputSchema: {properties: {gone: {}}}}")
	sh.write("v2.yaml", "{skillId: s, version: 1.1, inputSchema: {}}")
	sh.start("import", "v1.yaml", "v2.yaml").exits(1, "failed: v2.yaml: line 1", "(BREAKING_CHANGE)", "  BREAKING ", "gone", "hint: ")
	if got := sh.importsOnce(0, 1, 0, "--auto-version", "v2.yaml").Succeeded[0]; got.Version != "2.0.0" {
		t.Errorf("got %+v", got)
	}
	sh.write("remote.json", `{"name": "r", "inputSchema": {"$ref": "http://127.0.0.1:1/s.json"}}`)
	sh.start("import", "remote.json").exits(1, "failed: remote.json: line 1: r: inputSchema")
	sh.start("import").exits(2)
	sh.start("import", "--prefix", "a b", "in").exits(2, "--prefix")
	sh.with("SC_ADMIN_TOKEN=wrong").start("import", "v1.yaml").exits(1, "stopped after 0 of 1", "SC_ADMIN_TOKEN")
}

func TestRepeatedIDsSettleInOneImport(t *testing.T) {
	t.Parallel()
	sh := newShell(t).at(replicatest.Start(t, 1))
	sh.write("repeats.yaml", `
- {skillId: a, version: 1, description: one}
- {skillId: a, version: 1, description: two, author: x}
- {skillId: b, description: one}
- {skillId: b, version: 3, description: two}
- {skillId: b, version: 2, description: three}
- {skillId: c, description: one, instructions: x}
- {skillId: c, description: two, instructions: y, version: 1}
- {skillId: c, description: three}
- {skillId: d, description: one, instructions: x}
- {skillId: d, description: two, version: 2}
- {skillId: e, description: one}
- {skillId: e, description: two, instructions: x}`)
	sh.importsOnce(0, 12, 0, "repeats.yaml")
}

func TestImportIsLargerThanOneRequest(t *testing.T) {
	t.Parallel()
	sh := newShell(t).at(replicatest.Start(t, 1))
	var lines strings.Builder
	for i := range protocol.MaxReportItems + 1 {
		fmt.Fprintf(&lines, `{"skillId": "s%d"}`+"\n", i)
	}
	for i := range 10 {
		fmt.Fprintf(&lines, `{"skillId": "long%d", "instructions": "%s"}`+"\n", i, strings.Repeat("x", protocol.MaxBodyBytes/9))
	}
	sh.write("many.json", lines.String())
	sh.start("import", "many.json").exits(0, "2011 created")
}

func TestSidecarReadsEveryFormat(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Abs("../../client/skillfile/testdata")
	must(t, err)
	node := newShell(t).at(replicatest.Start(t, 1)).start("node", "--sys-id", "all", "--port", "1", "--skills", samples)
	node.prints("Skills reported: 6")
	node.terminate()
}
