package search_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/fsm"
)

func TestWhatMatches(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, finds, misses string }{
		{"readFile", "read file readfile READ_FILE", "rea"},
		{"list_pull-requests.v2", "list pull request listPulls v2", "3"},
		{"HTTPServer on GitHub", "http server github hub", "on"},
		{"Merges PDFs as base64", "merging pdf PDFs base 64 Base64", "fs s as"},
		{"The user’s files don’t move", "user users file", "the don't don s t"},
		{"查询城市天气，支持PDF导出", "天气 气 城市天气 明天天气如何 pdf 导出", "天空 气支"},
		{"ＯＣＲ cafe\u0301 サーバー Перевод", "ocr café サーバー перевод", "caf"},
		{"plain text", `-plain +text name:plain "text (plain text^9`, `* pl* /.*/ plian~2 " \`},
	} {
		r := newRig(t)
		r.describe("x", c.text)
		for query := range strings.FieldsSeq(c.finds) {
			r.expect(query, "x")
		}
		for query := range strings.FieldsSeq(c.misses) {
			r.expect(query, "")
		}
	}
}

func TestEveryFieldOfTheLatestVersionIsSearched(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.describe("ant", "older")
	r.declare("ant", "3.0.0-rc.1", fsm.About{Description: new("unreleased")})
	r.declare("ant", "2.0.0", fsm.About{
		Name: new("bee"), Description: new("cat"), Tags: []string{"dog"}, Author: new("writer"),
		Capabilities: []fsm.Capability{{CapabilityID: "eel", Name: "fox", Description: "gnu"}},
		Examples:     []fsm.Example{{Name: "hen", Arguments: []byte(`{"ibis":["a\njay","\u732b",true]}`), Expect: []byte(`"kiwi"`)}},
	})
	for query := range strings.FieldsSeq("ants bee cat dog eel fox gnu hen ibis jay 猫 kiwi") {
		r.expect(query, "ant")
	}
	r.expect("older unreleased writer true", "")
	r.do(&fsm.DeleteSkill{Target: fsm.Row{SkillID: "ant", Version: "2.0.0"}})
	r.expect("older", "ant")
}

func TestRanking(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.describe("scan", "reads paper pages slowly, one sheet at a time")
	r.describe("scan.scan", "scan")
	r.describe("q", "send mail")
	r.describe("p", "send mail")
	r.describe("r", "send fax")
	r.describe("mail", "send")
	r.describe("about", "")
	r.expect("scans", "scan.scan scan")
	r.expect(" scan ", "scan scan.scan") // an exact id
	r.expect("about", "about")           // even a stop word
	r.expect("mails", "mail p q")        // the id outweighs the description, and ties go by id
	r.expect("mail fax", "r mail p q")   // the rarer word
}

func TestLongTextsAreCut(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	filler := fsm.Example{Name: strings.Repeat("pad ", 4096)}
	r.declare("x", "1.0.0", fsm.About{Examples: []fsm.Example{filler, filler, filler, {Name: "early"}, filler, {Name: "late"}}})
	r.expect("early", "x")
	r.expect("late", "")
	var numbers string
	for i := range 127 {
		numbers += fmt.Sprint(i, " ", i, " ")
	}
	r.expect(numbers+"early", "x")
	r.expect(numbers+"another early", "")
}

func FuzzTextIsFoundByItself(f *testing.F) {
	for _, text := range []string{"readPDFs", "文档a'b’", "ABs'", "\u0301\ufdfa"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = "anchor " + strings.ToValidUTF8(text[:min(len(text), 2000)], "")
		r := newRig(t)
		r.describe("x", text)
		r.expect(text, "x")
	})
}
