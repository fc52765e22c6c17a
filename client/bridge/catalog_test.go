package bridge_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client/bridge"
	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// realTools writes one list of the tools of every server, each named after its file.
func realTools(t *testing.T) (file string) {
	t.Helper()
	files, _ := filepath.Glob("../../../shared/data/mcp-tools/*.json")
	if len(files) == 0 {
		t.Skip("the real MCP tools in ../shared/data are not here")
	}
	var all []map[string]protocol.JSON
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		var list struct {
			Tools []map[string]protocol.JSON `json:"tools"`
		}
		must(t, protocol.Unmarshal(text, &list))
		for _, tool := range list.Tools {
			tool["name"] = append(protocol.JSON(`"`+strings.TrimSuffix(filepath.Base(file), ".json")+"__"), tool["name"][1:]...)
		}
		all = append(all, list.Tools...)
	}
	text, err := protocol.Marshal(all)
	must(t, err)
	file = filepath.Join(t.TempDir(), "tools.json")
	must(t, os.WriteFile(file, text, 0o600))
	return file
}

func TestEveryRealToolIsListedAndOneIsFoundBySearch(t *testing.T) {
	t.Parallel()
	const count = 789
	file, c := realTools(t), replicatest.Start(t, 3)
	if got := provide(t, c, "a", bridge.Config{Command: bridgetest.Command(file)}).live(1); got != count {
		t.Fatalf("%d tools are provided", got)
	}
	tools, valid := agentOf(t, c, bridgetest.Older, count).List(), regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	for name, tool := range tools {
		if !valid.MatchString(name) || tool.InputSchema.(map[string]any)["type"] != "object" {
			t.Errorf("a client would refuse %s: %v", name, tool.InputSchema)
		}
	}
	if len(tools) != count {
		t.Errorf("the pages held %d tools", len(tools))
	}

	const skill = "livemcp--12306-mcp__get-current-date"
	a := bridgetest.Connect(t, c.URLs(), "/mcp?mode=search", c.Credentials.AppToken, bridgetest.Newest)
	a.Call("search_skills", `{"query":"获取当前日期","limit":3}`)
	a.Saw(`"skillId":"` + skill + `"`)
	a.Call("describe_skill", `{"skillId":"`+skill+`"}`)
	a.Saw(`"callable":true`, `"inputSchema":{`)
	if got := bridgetest.Text(a.Call("call_skill", `{"skillId":"`+skill+`"}`)); got != skill {
		t.Errorf("the call gave %s", got)
	}
}
