package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestDocsWritesPagesToStdoutAndFiles(t *testing.T) {
	t.Parallel()
	sh := newShell(t).at(replicatest.Start(t, 1))
	sh.write("skills.yaml", `
- {skillId: greet, version: 1.0.0, inputSchema: {properties: {name: {type: string}}}}
- {skillId: greet, version: 1.1.0, inputSchema: {properties: {name: {type: string}, polite: {type: boolean}}}}
- {skillId: Greet, instructions: Wave.}`)
	sh.start("node", "--sys-id", "greeter", "--port", "1", "--skills", "skills.yaml").prints("is live")

	sh.start("docs").exits(0, "# Greet 1.0.0", "Wave.", "# greet 1.1.0", "Compatible with 1.0.0", "`inputSchema.polite`")
	sh.start("docs", "greet@~1.0", "--format", "html").exits(0, "<h1>greet 1.0.0</h1>")
	if got := decoded[protocol.Page[protocol.Docs]](sh.start("docs", "greet", "--json")).Items; len(got) != 1 || got[0].Format != protocol.Markdown {
		t.Errorf("--json gave %+v", got)
	}
	sh.start("docs", "--format", "html", "--out", "site").exits(0, "Greet.html", "greet~2.html")
	if page, err := os.ReadFile(filepath.Join(sh.dir, "site", "greet~2.html")); !strings.Contains(string(page), "<h1>greet 1.1.0</h1>") {
		t.Errorf("the file has %q, %v", page, err)
	}
	sh.start("docs", "--format", "html").exits(2, "--out")
	sh.start("docs", "--format", "pdf").exits(2, "md, html")
	sh.start("docs", "absent").exits(1, "NOT_FOUND")
	sh.start("docs", "greet@9").exits(1, "no version")
	sh.start("docs", "../greet", "--out", "site").exits(1, "not a valid id")
}
