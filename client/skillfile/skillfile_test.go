package skillfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	schema   = `{"maximum":123456789012345678901234567890,"step":0.10,"on":true}`
	scanJSON = `{"skillId": "scan", "version": 1.10, "tags": ["2024", "true"], "inputSchema": ` + schema + `}`
	scanYAML = "skillId: scan\nversion: 1.10\ntags: [2024, true]\ninputSchema:\n  maximum: 123456789012345678901234567890\n  step: 0.10\n  on: True\n"
	scanWant = `[{"skillId":"scan","version":"1.10.0","inputSchema":` + schema + `,"tags":["2024","true"]}]`
)

func read(file, text string) (skills string, warnings []string, err error) {
	return readWith(skillfile.Options{}, file, text)
}

func readWith(opts skillfile.Options, file, text string) (skills string, warnings []string, err error) {
	c := skillfile.Parse(opts, file, []byte(text))
	if len(c.Failures) > 0 {
		return "", nil, c.Failures[0]
	}
	var declarations []protocol.Declaration
	for _, skill := range c.Skills {
		declarations = append(declarations, skill.Declaration)
	}
	out, err := protocol.Marshal(declarations)
	return string(out), c.Warnings, err
}

func forms() map[string]string {
	item := "- " + strings.ReplaceAll(scanYAML, "\n", "\n  ")
	return map[string]string{
		"one.json": scanJSON, "list.json": "[\n\t" + scanJSON + "]", "wrapped.json": `{"skills": [` + scanJSON + `]}`,
		"no-extension": scanJSON, "one.yaml": scanYAML, "list.yml": item, "wrapped.yaml": "skills:\n" + item,
		"documents.yaml": "---\n# nothing\n---\n" + scanYAML + "---\n",
	}
}

func TestEveryFormGivesTheSameSkillHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	for file, text := range forms() {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll("\n"+text+"\n\n", "\n", "\r\n"), utf16} {
			if got, warnings, err := read(file, saved); got != scanWant || warnings != nil || err != nil {
				t.Errorf("%s as %q: got %s, %v, %v", file, saved, got, warnings, err)
			}
		}
	}
}

func TestYAMLsOwnNotationsBecomeJSON(t *testing.T) {
	t.Parallel()
	got, _, err := read("a.yaml", `
- &base {skillId: a, name: Base, metadata: {hex: 0x1F, big: 1_000, half: .5, day: 2024-01-02, 7: ~}}
- {<<: *base, skillId: b, metadata: {}}`)
	want := `[{"skillId":"a","name":"Base","metadata":{"hex":31,"big":1000,"half":0.5,"day":"2024-01-02","7":null}},{"skillId":"b","name":"Base","metadata":{}}]`
	if got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestUnknownFieldsAreNamed(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"a.json", "a.yaml"} {
		text := "{\"kind\": 1, \"skills\": [\n{\"skillId\": \"a\", \"blurb\": \"x\"}]}"
		if file == "a.yaml" {
			text += " # not JSON"
		}
		want := []string{file + `: unknown field "kind" was ignored`, file + ": line 2: unknown field blurb was ignored"}
		if _, warnings, err := read(file, text); !slices.Equal(warnings, want) || err != nil {
			t.Errorf("got %q, %v", warnings, err)
		}
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	t.Parallel()
	bomb := "skillId: a\nmetadata:\n  l0: &l0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("  l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 8))
	}
	for _, tc := range [][3]string{
		{"a.json", " \n", "the file is empty"},
		{"a.yaml", "# only a comment", "the file is empty"},
		{"a.json", "{\n\"skillId\": \"a\",\n}", "not valid JSON"},
		{"a.json", "[\n{\"skillId\": \"a\"},\n{\"name\": \"b\"}]", "line 3: not a known format"},
		{"a.json", `{"skills": {}}`, "skills must be a list"},
		{"a.json", `[1]`, "a skill must be an object"},
		{"a.yaml", "a: [", "not valid YAML"},
		{"a.yaml", "just text", "a skill must be an object"},
		{"a.yaml", "- skillId: a\n- skillId: b\n  timeoutMs: -1", "line 2: timeoutMs is -1"},
		{"a.yaml", "skillId: a\ntags: x", "tags must be a list"},
		{"a.yaml", "skillId: a\nskillId: b", `line 2: the key "skillId" is given twice`},
		{"a.yaml", "skillId: a\nmetadata: {n: .inf}", "not a number that JSON can hold"},
		{"a.yaml", "skillId: a\nmetadata: {n: 010}", "leading zero"},
		{"a.yaml", "skillId: a\ninputSchema: !include x.json", `the tag "!include"`},
		{"a.yaml", "skillId: a\nmetadata: &m {self: *m}", "nests deeper"},
		{"a.yaml", "&m {<<: *m}", "nests deeper"},
		{"a.yaml", bomb, "too large once its aliases are expanded"},
		{"a.yaml", "- {skillId: a, version: 1, instructions: x}\n- {skillId: a, version: 1.0, instructions: y}", "line 2: skill a 1.0.0 has another contract in a.yaml: line 1"},
	} {
		if _, _, err := read(tc[0], tc[1]); err == nil || !strings.HasPrefix(err.Error(), tc[0]+": ") || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%q: got %v, want %s", tc[1], err, tc[2])
		}
	}
}

func TestFoldersAreWalkedForSkillFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"a.JSON": `{"skillId":"a"}`, "sub/b.yml": "skillId: b", "docs/README.md": "x", ".git/c.json": "x", ".d.yaml": "x",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	set, err := skillfile.Read(dir, filepath.Join(dir, "a.JSON"))
	if err != nil || len(set.Skills) != 2 || set.Skills[0].SkillID != "a" || set.Skills[1].SkillID != "b" {
		t.Errorf("got %+v, %v", set, err)
	}
	for _, name := range []string{"docs", "absent"} {
		if _, err := skillfile.Read(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), filepath.Join(dir, name)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhatComesWithASkillMDNeedNotBeASkill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"pdf/SKILL.md": {Data: []byte("# No front matter")}, "pdf/assets/sizes.json": {Data: []byte(`[{"id": 1, "name": "A4"}]`)},
		"pdf/forms.md": {Data: []byte("---\nname: forms\ndescription: d\n---\n")}, "pdf/tool.yaml": {Data: []byte("skillId: tool")},
		"loose.md": {Data: []byte("---\nname: loose\ndescription: d\n---\n")}, "stray.json": {Data: []byte(`{"a4": 1}`)},
	}); err != nil {
		t.Fatal(err)
	}
	c := skillfile.Collect(skillfile.Options{}, dir)
	var ids []string
	for _, skill := range c.Skills {
		ids = append(ids, skill.SkillID)
	}
	if !slices.Equal(ids, []string{"loose", "pdf", "tool"}) || len(c.Warnings) != 1 || len(c.Failures) != 1 || filepath.Base(c.Failures[0].Place.File) != "stray.json" {
		t.Errorf("got %q, %q, %v", ids, c.Warnings, c.Failures)
	}
}

// FuzzParse holds that a file of any format is refused by name, or gives skills that read back the same from JSON.
func FuzzParse(f *testing.F) {
	files := []string{"f.json", "f.yaml", "f/SKILL.md", "f"}
	for kind := range files {
		for _, text := range forms() {
			f.Add(uint8(kind), text)
		}
		for name := range samples() {
			f.Add(uint8(kind), sample(f, name))
		}
		f.Add(uint8(kind), "- &a {skillId: a, metadata: {n: 0x1F}}\n- {<<: [*a], skillId: b}")
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		file := files[int(kind)%len(files)]
		skills, _, err := read(file, text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), file+": ") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		if again, warnings, err := read("again.json", skills); again != skills || len(warnings) > 0 && skills != "[]" || err != nil {
			t.Fatalf("%s read back as %s, %v, %v", skills, again, warnings, err)
		}
	})
}
