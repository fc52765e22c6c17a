package reference_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
	"github.com/skillcenter/skillcenter/protocol/contract/reference"
)

// pageOf describes the first of the versions.
func pageOf(t *testing.T, format protocol.DocsFormat, history ...protocol.Skill) string {
	t.Helper()
	var versions []string
	for _, s := range history {
		versions = append(versions, s.Version)
	}
	page, err := reference.Page(format, history[0], versions, func(v string) protocol.Skill { return history[slices.Index(versions, v)] })
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func skill(version, input string) protocol.Skill {
	return protocol.Skill{SkillID: "ship", Version: version, Digest: "sha256:" + version, InputSchema: protocol.JSON(input)}
}

func wantAll(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("want %q in\n%.4000s", text, page)
		}
	}
}

func TestPageHasEveryPart(t *testing.T) {
	t.Parallel()
	latest := skill("2.0.0", `{"type":"object","required":["to"],"properties":{
		"to":{"type":"array","maxItems":5,"items":{"type":"object","required":["city"],"properties":{"city":{"type":"string","description":"Where"}}}},
		"weight":{"type":"number","default":2,"exclusiveMinimum":0},
		"speed":{"anyOf":[{"enum":["slow","fast"]},{"type":"null"}],"x-deprecation":{"message":"ignored","replacement":"weight"}}}}`)
	latest.OutputSchema, latest.Instructions = protocol.JSON(`{"type":"object","properties":{"price":{"type":"integer"}}}`), "Pack it well."
	old := skill("1.0.0", `{"type":"object"}`)
	old.Deprecation = &protocol.Deprecation{Message: "too vague", Replacement: "ship@2", SunsetAt: 86_400_000}
	wantAll(t, pageOf(t, protocol.Markdown, latest, old),
		"# ship 2.0.0", "| `to` | array of object | yes |  | items at most 5 |", "| `to[].city` | string | yes |  |  | Where |",
		"| `weight` | number | no | `2` | minimum 0 (exclusive) |", `one of "slow", "fast" | Deprecated: ignored. Use "weight" instead.`,
		`"city": "Lisbon"`, "| `price` | integer |", "`INVALID_ARGUMENTS`", "Pack it well.",
		"Breaks callers of 1.0.0.", "| `inputSchema.to` |", "> Deprecated: too vague. Use \"ship@2\" instead. Its sunset is on 1970-01-02.")
	wantAll(t, pageOf(t, protocol.HTML, latest, old), "<h1>ship 2.0.0</h1>", "<code>to[].city</code>", `<p class="warning">Deprecated: too vague.`)
}

func TestPageSaysWhatItCannotShow(t *testing.T) {
	t.Parallel()
	impossible := skill("1.0.0", `{"type":"object","required":["self"],"properties":{"self":{"$ref":"#"}}}`)
	impossible.Examples = []protocol.Example{{Name: "wrong", Arguments: protocol.JSON(`{}`)}}
	page := pageOf(t, protocol.Markdown, impossible)
	if wantAll(t, page, "No valid example could be generated.", "Has the same form as arguments."); strings.Contains(page, "```") {
		t.Errorf("an example is shown:\n%s", page)
	}
	wantAll(t, pageOf(t, protocol.Markdown, skill("1.0.0", `{"type":7}`)), "The schemas cannot be shown")
}

func TestPageIsBounded(t *testing.T) {
	t.Parallel()
	defs := `"d14":{}`
	for i := range 14 {
		defs += fmt.Sprintf(`,"d%d":{"type":"object","properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1)
	}
	history := []protocol.Skill{skill("2.0.0", `{"type":"object","$ref":"#/$defs/d0","$defs":{`+defs+`}}`)}
	for i := range 1000 {
		history = append(history, skill(fmt.Sprint("1.0.", 1000-i), `{"type":"object"}`))
	}
	page := pageOf(t, protocol.Markdown, history...)
	if wantAll(t, page, "too large to show whole", "not shown: 981."); len(page) > 64<<10 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

// everywhere puts a text in each place that a skill's author can fill.
func everywhere(text string) protocol.Skill {
	s := skill("1.0.0", fmt.Sprintf(`{"type":"object","required":[%[1]s],"properties":{%[1]s:
		{"description":%[1]s,"default":%[1]s,"enum":[%[1]s],"format":%[1]s,"x-deprecation":{"message":%[1]s,"replacement":%[1]s}}}}`, schema.Text(text)))
	s.Name, s.Description, s.Instructions, s.DownloadURL, s.Tags = text, text, text, text, []string{text}
	s.Deprecation = &protocol.Deprecation{Message: text, Replacement: text}
	s.Examples = []protocol.Example{{Name: text, Arguments: protocol.JSON(schema.Text(map[string]any{text: text}))}}
	return s
}

var (
	tag = regexp.MustCompile(`<[^>]*>`)
	// literal is an escape or a code span. A pipe ends a table's cell even in a span.
	literal = regexp.MustCompile("\\\\[[:punct:]]|`[^`|]+`")
	markup  = regexp.MustCompile("^(#+|>|[-+=]|\\d+[.)] )|[`*\\[\\]<>|~&]|\\b_|_\\b|://|www\\.")
)

// markupOf lists the markup of a Markdown page, outside its fenced blocks.
func markupOf(page string) (found []string) {
	fence := ""
	for _, line := range strings.Split(page, "\n") {
		switch {
		case fence != "":
			if strings.HasPrefix(strings.TrimSpace(line), fence) {
				fence = ""
			}
		case strings.HasPrefix(line, "```"):
			fence, found = strings.TrimRight(line, "jsontex"), append(found, "fence")
		default:
			found = append(found, markup.FindAllString(literal.ReplaceAllString(line, "%"), -1)...)
		}
	}
	return found
}

func TestUsersTextNeverBecomesMarkup(t *testing.T) {
	t.Parallel()
	plain, older := everywhere("plain"), skill("0.1.0", `{"type":"object"}`)
	for _, text := range []string{
		"</pre></td><script>alert(1)</script>", "[a](javascript:alert(1))", "![a](http://a.example/b.png)", "<javascript:alert(1)>", "www.a.example|`",
		"a | b \\| c", "```\n# a\n````\n<b>", "~~~\na", "# a", "- a", "1. a", "a\n===", "    a", "> a", "**a** __b__ _c_", "&lt;", "a\\", "`a`", "a\r# b",
		"\x1b[2J\u202e",
	} {
		md, html := pageOf(t, protocol.Markdown, everywhere(text), older), pageOf(t, protocol.HTML, everywhere(text), older)
		if !slices.Equal(markupOf(md), markupOf(pageOf(t, protocol.Markdown, plain, older))) {
			t.Errorf("%q changes the Markdown's markup:\n%s", text, md)
		}
		if !slices.Equal(tag.FindAllString(html, -1), tag.FindAllString(pageOf(t, protocol.HTML, plain, older), -1)) {
			t.Errorf("%q changes the HTML's tags:\n%s", text, html)
		}
		if strings.ContainsAny(md+html, "\x1b\r\u202e") {
			t.Errorf("%q leaves a control character", text)
		}
	}
}
