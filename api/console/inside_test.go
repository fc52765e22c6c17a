package console

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/reference"
	"github.com/skillcenter/skillcenter/service"
)

func sources(t *testing.T, patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		names, _ := filepath.Glob(pattern)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			all.Write(text)
		}
	}
	return all.String()
}

func TestEveryPhraseIsTranslatedAndEveryTranslationUsed(t *testing.T) {
	own := sources(t, "*.go", "templates/*")
	wanted := slices.Concat(protocol.Active.Values(), protocol.Alive.Values(), protocol.Hot.Values(), protocol.BindSkill.Values())
	for _, match := range regexp.MustCompile(`(?:[{(]t |phrase\(|"badge" |show(?:List)?\(v, "[a-z-]+", )"([^"]+)"`).FindAllStringSubmatch(own, -1) {
		wanted = append(wanted, match[1])
	}
	for _, block := range reference.Contract(protocol.Skill{InputSchema: protocol.JSON(`{"properties":{"a":{}}}`)}) {
		wanted = append(append(wanted, block.Header...), block.Heading, block.Text)
		for _, cell := range slices.Concat(block.Rows...) {
			if cell.Stock {
				wanted = append(wanted, cell.Text)
			}
		}
	}
	verbs := regexp.MustCompile(`%\w`)
	for _, english := range wanted {
		if zh := chinesePhrases()[phrase(english)]; zh == "" && english != "" || !slices.Equal(verbs.FindAllString(zh, -1), verbs.FindAllString(english, -1)) {
			t.Errorf("%q is translated as %q", english, zh)
		}
	}
	own += sources(t, "../../protocol/*.go", "../../protocol/contract/reference/*.go", "../../service/pass.go")
	for english := range maps.Keys(chinesePhrases()) {
		if !strings.Contains(own, `"`+string(english)+`"`) {
			t.Errorf("nothing says %q", english)
		}
	}
}

func TestAFaultIsOnItsLine(t *testing.T) {
	for text, line := range map[string]int{
		"{\n\"a\": 1,\n\"b\" 2\n}":  3,
		"{\n\"a\": 1,\n\"a\": 2\n}": 3,
		"{\n\"a\": {\n\n":           2,
		"{}\n\n{}":                  3,
		"\n[]":                      1,
		"{\"properties\": {\n\"汉/字\": {\n\"minLength\": -1}}}":        3,
		"{\"anyOf\": [\n{},\n{\"required\":\n7}]}":                    3,
		"{\"properties\": {\n\"a\": {\n\"$ref\": \"#/$defs/gone\"}}}": 3,
		"{\"properties\": {\n\"a\": {\"$ref\": \"file:///a.json\"}}}": 2,
	} {
		if faults := (draft{InputSchema: text}).faults(); len(faults) == 0 || faults[0].Line != line {
			t.Errorf("%q has the faults %+v, want one on line %d", text, faults, line)
		}
	}
}

func FuzzFaultsStayInsideTheText(f *testing.F) {
	f.Add(starterSchema)
	f.Add("{\n\"type\": 7, \"$ref\": \"#/x\"")
	f.Fuzz(func(t *testing.T, text string) {
		for _, found := range (draft{OutputSchema: text}).faults() {
			if found.Line < 1 || found.Line > 1+strings.Count(text, "\n") || found.Message == "" {
				t.Errorf("%q has the fault %+v", text, found)
			}
		}
	})
}

func TestAPlotPutsItsLastMomentAtTheRightUnderARoundTop(t *testing.T) {
	trend := []service.Moment{{At: 10_000, Calls: 130}, {At: 70_000}, {At: 100_000, Calls: 50}}
	p := newPlot("", "", trend, func(m service.Moment) float64 { return float64(m.Calls) })
	if p.Minutes != 2 || p.Top != 200 || p.Last != 50 || p.Line != "25.0,35.0 75.0,100.0 100.0,75.0" {
		t.Errorf("got %+v", p)
	}
}
