package main

import (
	"strings"
	"testing"
)

func TestLintAdvisesAndGoesOnPastBadFiles(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.write("clean/greet/SKILL.md", "---\nname: greet\ndescription: Greets people\n---\nSay hello.\n")
	sh.write("loose.json", `{"tools":[{"name":"echo","description":"Echoes","inputSchema":{"properties":{"a\u001b[2J":{"type":"string"}}}}]}`)
	sh.write("bad.json", `{"skillId":"bad","inputSchema":{"properties":{"a":{"type":"text"}}}}`)

	sh.start("lint", "--strict", "--json", "clean").exits(0, `"findings": []`)
	sh.start("lint", "loose.json").exits(0, "echo (loose.json", `[unbounded-input] inputSchema.a\x1b[2J`, "fix: add maxLength")
	sh.start("lint", "--strict", "loose.json").exits(1, "findings: 4")
	first := decoded[lintReport](sh.start("lint", "--json", "loose.json")).Findings[0]
	if first.SkillID != "echo" || first.Rule != "missing-description" || first.Fix == "" || first.File != "loose.json" {
		t.Errorf("the first finding is %+v", first)
	}
	mixed := sh.start("lint", "absent.yaml", "bad.json", "loose.json").exits(1, "absent.yaml", "bad.json", "not a valid JSON Schema", "errors: 2")
	if !strings.Contains(mixed.stdout.String(), "[unbounded-input]") {
		t.Errorf("the good file was not linted: %s", &mixed.stdout)
	}
	sh.write("other.json", `{"name":"echo","inputSchema":{}}`)
	sh.start("lint", "loose.json", "other.json").exits(0, "echo (loose.json", "echo (other.json")
	sh.start("lint").exits(2, "--help")
}
