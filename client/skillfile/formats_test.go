package skillfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// samples are the files of testdata and their skills. TEXT stands for the whole file.
func samples() map[string]string {
	return map[string]string{
		"own.yaml": `[{"skillId":"ocr.scan","version":"1.10.0","inputSchema":{"properties":{"pages":{"type":"integer","maximum":20}}},"tags":["vision"]}]`,
		"tools.json": `[{"skillId":"tide_table","inputSchema":{"type":"object","properties":{"harbour":{"type":"string","default":null}}},"outputSchema":{"type":"object"},` +
			`"name":"Tide table","description":"High and low water at a harbour.","idempotent":true,"annotations":{"readOnlyHint":true}},` +
			`{"skillId":"Ring-Bell-51710b1707","inputSchema":{"type":"object"},"name":"Ring Bell","idempotent":false,"metadata":{"originalName":"Ring Bell"}}]`,
		"office/merge-pdf/SKILL.md": `[{"skillId":"merge-pdf","version":"1.10.0","instructions":TEXT,"name":"merge-pdf",` +
			`"description":"Join several PDF files into one.","tags":["pdf","文档"],"license":"MIT"}]`,
		"ooder.yaml": `[{"skillId":"skill-ledger","version":"2.10.0","name":"账本","tags":["money","2024"],"category":"biz","author":"Accounts",` +
			`"capabilities":[{"capabilityId":"post-entry","name":"Post"},{"capabilityId":"close-year"}]}]`,
		"card.json": `[{"skillId":"book_ferry","version":"0.2.0","name":"Book a ferry","tags":["travel"],"author":"Harbour Office","examples":[{"name":"Two seats on Friday"}]}]`,
	}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestEveryFormatIsReadHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	keys := regexp.MustCompile(`\b(apiVersion|kind|metadata|version|license|keywords|skills|tools|name)"?:`)
	for name, want := range samples() {
		plain := sample(t, name)
		texts := []string{plain, strings.ReplaceAll(plain, "\n", "\r\n"), strings.ReplaceAll(plain, "\n", "\r"), "\n \n" + plain + "\n\n", strings.TrimSpace(plain)}
		if name != "own.yaml" {
			texts = append(texts, keys.ReplaceAllStringFunc(plain, strings.ToUpper))
		}
		for _, text := range texts {
			quoted, _ := protocol.Marshal(text)
			little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
			for _, saved := range []string{text, "\uFEFF" + text, little, big} {
				file := filepath.Join(filepath.Dir(name), strings.ToUpper(filepath.Base(name)))
				if got, warnings, err := read(file, saved); got != strings.Replace(want, "TEXT", string(quoted), 1) || warnings != nil || err != nil {
					t.Fatalf("%s as %q: got %s, %v, %v", name, saved, got, warnings, err)
				}
			}
		}
	}
}

func TestDialectsAreKnownByContent(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","properties":{"q":{"type":"string"}},"required":["q"]}`
	const tool, input = `{"name":"t","inputSchema":` + schema + `}`, `"skillId":"t","inputSchema":` + schema
	for text, want := range map[string]string{
		tool: input, "[" + tool + "]": input, `{"tools":[null,` + tool + `]}`: input, tool + "\n" + tool: input,
		`{"name":"t","input_schema":` + schema + `}`:                                                                                              input,
		`[{"type":"function","function":{"name":"t","parameters":` + schema + `}}]`:                                                               input,
		`[{"name":"t","arguments":[{"name":"q","type":"string","desc":""}]}]`:                                                                     input,
		`[{"name":"t","arguments":[{"name":"q","type":"array|null","desc":"d","optional":true,"items":{"type":"string"}}]}]`:                      `{"q":{"type":["array","null"],"description":"d","items":{"type":"string"}}}},`,
		`[{"name":"u"},` + tool + `]`:                                                                                                             `"skillId":"u","inputSchema":{"type":"object"}`,
		"---\nname: a\ndescription: x\n---\nname: b\ndescription: y\n":                                                                            `"skillId":"b","inputSchema"`,
		"---\nname: a\nversion: V2\n---\nStep: one\n":                                                                                             `"skillId":"a","version":"2.0.0","instructions":"---\nname`,
		"---\nname: a\ndescription: Use when: asked\n---\nText\n":                                                                                 `"description":"Use when: asked"`,
		`{"id":"x","version":"1","name":"t","parameters":` + schema + `}`:                                                                         `"inputSchema":` + schema,
		`{"id":"x","version":"1","tools":[` + tool + `]}`:                                                                                         input,
		"id: flat\nname: Flat\ncategory: c\ntools: [saw]\nversion: 1":                                                                             `"skillId":"flat","version":"1.0.0","name":"Flat","category":"c"`,
		"apiVersion: skill.ooder.net/v1\nkind: SkillPackage\nmetadata: {name: only, displayName: Only, labels: [a]}":                              `"skillId":"only","name":"Only","tags":["a"]`,
		"apiVersion: ooder.io/v1\nmetadata: {skillId: s, skillName: S, scene: SYS}\nspec: {capabilities: [{capabilityId: c, capabilityName: C}]}": `"name":"S","sceneId":"SYS","capabilities":[{"capabilityId":"c","name":"C"}]`,
	} {
		if got, _, err := read("file", text); !strings.Contains(got, want) || err != nil {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func TestOnlyNullKeywordsAreDropped(t *testing.T) {
	t.Parallel()
	const kept = `"const":null,"enum":[null,{"a":null}],"examples":[{"a":null}],"x-data":{"a":null}`
	got, name, err := skillfile.Tool(protocol.JSON(`{"name":"a b","annotations":{"idempotentHint":true},"inputSchema":{"type":null,`+
		`"properties":{"default":null,"title":{"title":null,"anyOf":[{"format":null}],`+kept+`}}}}`), "p")
	want := `{"properties":{"default":{},"title":{"anyOf":[{}],` + kept + `}}}`
	if err != nil || string(got.InputSchema) != want || name != "a b" || !strings.HasPrefix(got.SkillID, "p__a-b-") || !*got.Idempotent {
		t.Errorf("got %s, %s, %q, %v", got.SkillID, got.InputSchema, name, err)
	}
}

func TestBadNamesBecomeDifferentIDs(t *testing.T) {
	t.Parallel()
	long, seen := strings.Repeat("x", 127), map[string]bool{}
	for _, name := range []string{"a b", "a/b", "a-b", "a_b", "_a", "天气", "地图", long + "1", long + "2", long + "12"} {
		skill, _, err := skillfile.Tool(protocol.JSON(`{"name":"`+name+`"}`), "my server")
		if err != nil || seen[skill.SkillID] || !strings.HasSuffix(skill.SkillID, name) && !strings.Contains(string(skill.Metadata), name) {
			t.Errorf("%s: got %s, %s, %v", name, skill.SkillID, skill.Metadata, err)
		}
		seen[skill.SkillID] = true
	}
}

func TestOptionsAndOddVersions(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"latest", "2025-11-20", "1.2.3.4"} {
		got, warnings, err := read("a.yaml", "skillId: a\nmetadata: {k: 1}\nversion: "+version)
		if got != `[{"skillId":"a","metadata":{"k":1,"originalVersion":"`+version+`"}}]` || len(warnings) != 1 || err != nil {
			t.Errorf("%s: got %s, %q, %v", version, got, warnings, err)
		}
	}
	var got []string
	for _, s := range skillfile.Collect(skillfile.Options{Prefix: "p", PrefixFromFile: true, AutoVersion: true}, "testdata").Skills {
		got = append(got, fmt.Sprint(s.SkillID, s.Version, ":", s.Place.Line))
	}
	want := "p__card__book_ferry:7 p__office__merge-pdf:1 p__ooder__skill-ledger:1 p__own__ocr.scan:2 p__tools__tide_table:6 p__tools__Ring-Bell-51710b1707:15"
	if strings.Join(got, " ") != want {
		t.Errorf("got %s", got)
	}
}

func TestBrokenFilesGetAMessage(t *testing.T) {
	t.Parallel()
	for _, tc := range [][3]string{
		{"SKILL.md", "---\nname: a\n", "line 1: the front matter has no closing ---"},
		{"SKILL.md", "---\nname: a\ntags: [a\n---\n", "not valid YAML"},
		{"SKILL.md", "---\nname: [a]\n---\n", "line 2: name must be text"},
		{"SKILL.md", "---\nname: a\n---\ncaf\xe9", "line 4: not valid UTF-8"},
		{"a.json", `{"jsonrpc":"2.0","error":{"message":"no"}}`, `is an error: "no"`},
		{"a.json", "{\"tools\":[\n{\"description\":\"d\"}]}", "line 2: the skill has no id or name"},
		{"a.json", `{"tools":[{"name":"a"}`, "not valid JSON"},
		{"a.json", `{"name":"a","inputSchema":{"type":"string"}}`, "must describe an object"},
		{"a.json", "// tools\n{\n\"tools\": []}", "line 1: not valid JSON"},
		{"a.json", `{"skillId":"a b"}`, "is not a valid id"},
		{"package.json", `{"name":"a","version":"1.0.0","description":"d"}`, "not a known format"},
		{"a.yaml", "apiVersion: ooder.io/v1\nkind: Scene\nmetadata: {id: a}", "line 2: kind must be Skill"},
	} {
		if _, _, err := read(tc[0], tc[1]); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%q: got %v, want %s", tc[1], err, tc[2])
		}
	}
}

// Not parallel: it counts the allocations of the whole process.
func TestFilesThatExpandAreRefusedInLittleMemory(t *testing.T) {
	aliases, defs := "l0: &l0 [x, x, x, x, x, x, x, x]\n", `"d0":{"type":"string"}`
	for i := 1; i <= 40; i++ {
		aliases += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 8))
		defs += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i-1)
	}
	many := func(item string) string { return "[" + strings.Repeat(item+",", 5000) + "]" }
	for text, want := range map[string]string{
		aliases + "name: t\ninputSchema: {enum: *l40}":                                              "aliases are expanded",
		"a: &a " + many("c") + "\nb: &b {id: s, tags: *a}\nname: card\nskills: " + many("*b"):       "aliases are expanded",
		`{"name":"t","inputSchema":{"$ref":"#/$defs/d40","$defs":{` + defs + `}}}`:                  "inputSchema",
		`{"name":"t","inputSchema":{"properties":{"a":{"$ref":"http://127.0.0.1:1/schema.json"}}}}`: "http://127.0.0.1:1/schema.json",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := compiled(text)
		runtime.ReadMemStats(&after)
		const most = 256 << 20
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), want) || used > most {
			t.Errorf("%.40q: got %v after %d MiB, want %s", text, err, used>>20, want)
		}
	}
}

func compiled(text string) error {
	c := skillfile.Parse(skillfile.Options{}, "f", []byte(text))
	if len(c.Failures) > 0 {
		return c.Failures[0]
	}
	terms, err := contract.Of(&c.Skills[0].Declaration)
	if err == nil {
		_, err = terms.Compile()
	}
	return err
}

// FuzzTool holds that a tool that converts is a valid declaration, and the one that its file gives.
func FuzzTool(f *testing.F) {
	f.Add(`{"name":"a b","inputSchema":{"required":null},"annotations":{"readOnlyHint":true}}`, "p")
	f.Add(`{"function":{"name":"f","arguments":[{"name":"q","type":"string|null"}]}}`, "")
	f.Fuzz(func(t *testing.T, text, prefix string) {
		skill, _, err := skillfile.Tool(protocol.JSON(text), prefix)
		if err != nil {
			return
		}
		c := skillfile.Parse(skillfile.Options{Prefix: prefix}, "f.json", []byte(`{"tools":[`+text+`]}`))
		if err := protocol.Check(&skill); err != nil || len(c.Skills) != 1 || !reflect.DeepEqual(c.Skills[0].Declaration, skill) {
			t.Fatalf("got %+v and %+v, %v", skill, c, err)
		}
	})
}
