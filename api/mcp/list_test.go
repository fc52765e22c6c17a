package mcp_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"github.com/skillcenter/skillcenter/api/mcp"
	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/protocol"
)

// ContextForge 6491.
func TestSimilarIdsAreDistinctTools(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 60)
	ids := []string{"a.b", "a_b", long + "-one-" + long, long + "-two-" + long, long + "abcd", long + "abcde", mcp.ToolName("a.b")[1:]}
	c := start(t)
	c.node("n", `[{"skillId":"`+strings.Join(ids, `"},{"skillId":"`)+`"}]`, whoami)
	a := c.agent("/mcp", bridgetest.Newest)
	tools := a.List()
	for name, tool := range tools {
		a.Call(name, "{}")
		a.Saw(fmt.Sprintf(`"structuredContent":{"ran":"%s@1.0.0"}`, tool.Meta["skillcenter/skillId"]))
	}
	if len(tools) != len(ids) || tools["a_b"] == nil || tools[long+"abcd"] == nil || tools["_a_b_fzztnxeoxkd66rzn6vumgvecvp"] == nil {
		t.Errorf("the tools are %v", tools)
	}
}

func TestANameIsItsIdOrNoIdAtAll(t *testing.T) {
	t.Parallel()
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.StringMatching(`[a-zA-Z0-9]([a-z_.-]{0,127}|[a-z]{60,70})`).Draw(t, "id")
		name := mcp.ToolName(id)
		if plain := valid.MatchString(id); !valid.MatchString(name) || plain != (name == id) || plain != (protocol.CheckID("name", name) == nil) {
			t.Fatalf("%s is named %s", id, name)
		}
	})
}

// ContextForge 584 is the description.
func TestToolsAreListedAsDeclared(t *testing.T) {
	t.Parallel()
	const (
		description = `<script>alert("1")</script> it's > javascript:alert(1)`
		schema      = `{"properties":{"z":{"const":1.10},"a":{"maximum":9007199254740993}},"type":"object"}`
		annotations = `{"readOnlyHint":true,"x-cost":12345678901234567890}`
	)
	c := start(t)
	c.node("n", `[
		{"skillId":"exact","description":`+strconv.Quote(description)+`,"inputSchema":`+schema+`,"outputSchema":`+schema+`,"annotations":`+annotations+`},
		{"skillId":"odd","inputSchema":{"type":["object","null"]},"outputSchema":{"type":"array"},"annotations":{"readOnlyHint":"yes"}},
		{"skillId":"lines","version":"1.0.0"},{"skillId":"lines","version":"2.1.0"},{"skillId":"lines","version":"2.0.0"}]`, whoami)
	c.node("deaf", `[{"skillId":"uncallable"}]`, nil)
	for revision, anyOutput := range map[string]bool{bridgetest.Older: false, bridgetest.Newest: true} {
		a := c.agent("/mcp", revision)
		tools := a.List()
		a.Saw(`"inputSchema":`+schema, `"outputSchema":`+schema, `"annotations":`+annotations)
		if len(tools) != 3 || tools["exact"].Description != description {
			t.Fatalf("the tools are %v", tools)
		}
		if odd := tools["odd"]; odd.InputSchema.(map[string]any)["type"] != "object" || odd.Annotations != nil || (odd.OutputSchema != nil) != anyOutput {
			t.Errorf("at %s, odd is %+v", revision, odd)
		}
		listed, _ := tools["lines"].Meta["skillcenter/version"].(string)
		if ran := bridgetest.Text(a.Call("lines", "{}")); !strings.HasSuffix(listed, ".0.0") || !strings.Contains(ran, "@"+listed[:2]) {
			t.Errorf("listed %s, and %s", listed, ran)
		}
	}
}

func TestAPageIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	var skills []string
	for i := range 8 {
		skills = append(skills, fmt.Sprintf(`{"skillId":"s%d","inputSchema":{"description":"%s"}}`, i, strings.Repeat("x", 200<<10)))
	}
	c := start(t)
	c.node("n", "["+strings.Join(skills, ",")+"]", whoami)
	a := c.agent("/mcp", bridgetest.Older)
	first, err := a.ListTools(t.Context(), nil)
	must(t, err)
	if all := a.List(); len(first.Tools) != 5 || len(all) != len(skills) {
		t.Errorf("the first page has %d tools of %d", len(first.Tools), len(all))
	}
	if _, err := a.ListTools(t.Context(), &sdk.ListToolsParams{Cursor: "made-up"}); err == nil || !strings.Contains(err.Error(), "cursor") {
		t.Errorf("a made-up cursor gave %v", err)
	}
}

func TestInstructionsAreResources(t *testing.T) {
	t.Parallel()
	const text, uri = "\uFEFF---\r\nname: x\r\n---\n\t<b>天气</b> \u2028 no newline at the end ", "skill://Guide.v2/SKILL.md"
	quoted, err := protocol.Marshal(text)
	must(t, err)
	c := start(t)
	c.node("n", `[{"skillId":"Guide.v2","instructions":`+string(quoted)+`},{"skillId":"bare"}]`, nil)
	for _, revision := range []string{bridgetest.Older, bridgetest.Newest} {
		a := c.agent("/mcp", revision)
		list, err := a.ListResources(t.Context(), nil)
		must(t, err)
		read, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: uri})
		must(t, err)
		if len(list.Resources) != 1 || list.Resources[0].URI != uri || read.Contents[0].Text != text {
			t.Errorf("listed %+v, and read %+v", list.Resources, read.Contents[0])
		}
		for _, absent := range []string{"skill://bare/SKILL.md", "skill://none/SKILL.md", "Guide.v2"} {
			if _, err := a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: absent}); err == nil || !strings.Contains(err.Error(), "no resource") {
				t.Errorf("%s gave %v", absent, err)
			}
		}
	}
}
