package browser

import (
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/examples"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestTheEditorCompletesKeywordsAndNamesTheLineOfAFault(t *testing.T) {
	u := newUser(t, 1)
	u.signIn(u.Credentials.AdminToken)
	u.open("/editor")
	u.typeIn("[name=skillId]", "greet")
	// "ty" is first a property's name, which is not completed, and then a keyword.
	u.typeIn("#inputSchema", "{\r\"prope\r{\r\"ty")
	if shown := u.eval("String(!document.querySelector('.suggestions').hidden)"); shown != "false" {
		t.Error("keywords are offered for a property's name")
	}
	u.do(chromedp.KeyEvent("pist\": {\"ty\r\"str\r,\r\"m" + kb.ArrowDown + "\r\"ten\"}}}"))
	if got, want := u.eval("inputSchema.value"), "{\n\"properties\": {\n\"typist\": {\"type\": \"string\",\n\"maximum\": \"ten\"}}}"; got != want {
		t.Fatalf("the keys made\n%s\nand not\n%s", got, want)
	}
	u.sees("#verdict", "Input schema, line 4", "/properties/typist/maximum")
	u.sees(".gutter .fault", "4")
	u.click("#verdict [data-line]")
	u.do(chromedp.KeyEvent("\"maxLength\": 10}}, \"required\": [\"typist\"]}"))
	u.sees("#verdict", "It will be version 1.0.0", "Example arguments", `"typist":`, "missing-description")
	u.click("[name=publish]")
	u.sees("main", "Published.", "length at most 10")
}

func TestTheEditorTellsOfABreakAndPublishesACompatibleVersion(t *testing.T) {
	u := newUser(t, 1)
	u.declare(examples.Skills("text.count.yaml")...)
	u.signIn(u.Credentials.AdminToken)
	u.open("/editor?skillId=text.count")
	original := u.eval("inputSchema.value")
	u.sees("#verdict", "The contract of 1.2.0")

	u.paste("#inputSchema", strings.Replace(original, "100000", "10", 1))
	u.sees("#verdict", "2.0.0 breaks callers of 1.2.0", "inputSchema.text")
	u.typeIn("[name=version]", "1.3.0")
	u.sees("#verdict", "BREAKING_CHANGE", "declare it as 2.0.0")
	if u.eval("String(document.querySelector('[name=publish]').disabled)") != "true" {
		t.Error("a refused version can be published")
	}

	u.paste("#inputSchema", strings.Replace(original, `"properties": {`, `"properties": {"locale": {"type": "string"},`, 1))
	u.sees("#verdict", "1.3.0 is compatible with 1.2.0", "inputSchema.locale")
	u.click("[name=publish]")
	u.sees("main", "Published.", "locale")
	skill := must(u.admin.Skill(t.Context(), "text.count", ""))(t)
	if !slices.Equal(skill.Versions, []string{"1.3.0", "1.2.0"}) || !slices.Equal(skill.Tags, []string{"text"}) || len(skill.Examples) != 1 || !skill.Idempotent {
		t.Errorf("the catalog has %+v", skill)
	}
	u.open("/skills/text.count/history")
	u.sees("#list", "1.3.0 is compatible with 1.2.0")
	u.do(chromedp.Focus(chromedp.CSS("[name=from]")), chromedp.KeyEvent(kb.ArrowUp), chromedp.Focus(chromedp.CSS("[name=to]")), chromedp.KeyEvent(kb.ArrowDown))
	u.sees("#list", "1.2.0 breaks callers of 1.3.0")
}

func TestCallASkillFromItsFormAndSaveTheCase(t *testing.T) {
	u := newUser(t, 1)
	node := u.startNode("count", client.NodeConfig{Skills: examples.Skills("text.count.yaml")})
	must(node.Serve(t.Context(), client.WorkerConfig{Handle: examples.Funcs().Handle}))(t)
	u.signIn(u.Credentials.AdminToken)
	u.open("/try")
	u.typeIn("[name=id]", "text.count\r")
	u.sees("#resolution", "Chosen: count-1")
	u.typeIn("[name=field0]", "one two\rthree")
	u.typeIn("[name=field1]", "0\r")
	u.sees("#outcome", "INVALID_ARGUMENTS", "/minWordLength")
	u.typeIn("[name=field1]", "4")
	u.click("[value=call]")
	u.sees("#result", `"characters": 13`, `"words": 1`, `"lines": 2`)
	u.typeIn("[name=name]", "Two lines\r")
	u.sees("#outcome", "Saved the case")

	saved := must(u.admin.Skill(t.Context(), "text.count", ""))(t).Examples
	want := `{"name":"Two lines","arguments":{"minWordLength":4,"text":"one two\nthree"},"expect":{"characters":13,`
	if len(saved) != 2 || !strings.HasPrefix(string(must(protocol.Marshal(saved[1]))(t)), want) {
		t.Fatalf("the cases are %s", saved)
	}
	u.click("#cases li:last-child a")
	u.awaits("#outcome", "to be new", func(text string) bool { return strings.Contains(text, "appears here") })
	if text := u.eval("document.querySelector('[name=field0]').value"); text != "one two\nthree" {
		t.Errorf("the saved case fills the form with %q", text)
	}
}
