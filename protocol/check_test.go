package protocol_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

func TestCheckRegistration(t *testing.T) {
	t.Parallel()
	with := func(field string) string { return `{"sysId":"ocr","port":0,` + field + `}` }
	expectVerdicts[protocol.RegisterRequest](t, map[string]string{
		``:                             "MISSING_FIELD sysId",
		`{"sysId":"","port":1}`:        "MISSING_FIELD sysId",
		`{"sysId":"ocr","port":null}`:  "MISSING_FIELD port",
		`{"sysId":"ocr","port":-1}`:    "INVALID_FIELD port",
		`{"sysId":"ocr","port":65536}`: "INVALID_FIELD port",
		`{"sysId":"ocr","port":65535}`: "ok",
		`{"sysId":"a~b","port":1}`:     "INVALID_FIELD sysId",

		with(`"weight":0`):                                        "INVALID_FIELD weight",
		with(`"weight":1000`):                                     "ok",
		with(`"weight":1001`):                                     "INVALID_FIELD weight",
		with(`"endpoint":""`):                                     "ok",
		with(`"endpoint":"ocr:9001"`):                             "INVALID_FIELD endpoint",
		with(`"endpoint":"grpc://[::1]:9"`):                       "ok",
		with(`"nodeId":"ocr-0~a~b"`):                              "INVALID_FIELD nodeId",
		with(`"instance":"` + strings.Repeat("a", 65) + `"`):      "INVALID_FIELD instance",
		with(`"name":"` + strings.Repeat("字", 256) + `"`):         "ok",
		with(`"name":"` + strings.Repeat("a", 257) + `"`):         "INVALID_FIELD name",
		with(`"labels":` + members(32)):                           "ok",
		with(`"labels":` + members(33)):                           "INVALID_FIELD labels",
		with(`"labels":{"":"v"}`):                                 "INVALID_FIELD labels",
		with(`"labels":{"` + strings.Repeat("k", 65) + `":""}`):   "INVALID_FIELD labels",
		with(`"labels":{"k":"` + strings.Repeat("v", 257) + `"}`): "INVALID_FIELD labels.k",
	})
}

func TestCheckDeclaration(t *testing.T) {
	t.Parallel()
	with := func(field string) string { return `{"skillId":"s",` + field + `}` }
	schema := func(size int) string { return `{ "a": "` + strings.Repeat("x", size-len(`{"a":""}`)) + `" }` }
	expectVerdicts[protocol.Declaration](t, map[string]string{
		with(`"version":"latest"`):                 "INVALID_FIELD version",
		with(`"version":"^1"`):                     "INVALID_FIELD version",
		with(`"declaredBy":"magic"`):               "INVALID_FIELD declaredBy",
		with(`"inputSchema":[]`):                   "INVALID_FIELD inputSchema",
		with(`"inputSchema":` + schema(256<<10)):   "ok",
		with(`"inputSchema":` + schema(256<<10+1)): "INVALID_FIELD inputSchema",
		with(`"tags":["a",""]`):                    "INVALID_FIELD tags[1]",
		with(`"tags":[null]`):                      "INVALID_FIELD tags[0]",
		with(`"capabilities":[{"name":"n"}]`):      "MISSING_FIELD capabilities[0].capabilityId",
		with(`"deprecation":{"sunsetAt":-1}`):      "INVALID_FIELD deprecation.sunsetAt",
		with(`"adapters":[{"from":"soon"}]`):       "INVALID_FIELD adapters[0].from",
	})
}

func TestItemsOfApplyAreCheckedOneByOne(t *testing.T) {
	t.Parallel()
	request, err := read[protocol.ApplyRequest](`{"skills":[{"skillId":"s","version":"latest"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := verdict(protocol.CheckAt("skills[0]", &request.Skills[0])); got != "INVALID_FIELD skills[0].version" {
		t.Error(got)
	}
	err = protocol.Check(&protocol.ApplyRequest{Skills: make([]protocol.Declaration, 2001)})
	if e, ok := errors.AsType[*protocol.Error](err); !ok || e.Field != "skills" || e.Details.Limit != 2000 || !strings.Contains(e.Message, "2000") {
		t.Errorf("got %#v, want the field and its limit", err)
	}
}

func TestCheckNormalisesAndKeepsEmptyApartFromAbsent(t *testing.T) {
	t.Parallel()
	got, err := read[protocol.Declaration](`{"skillId":"s","version":"v2.3","declaredBy":"code","inputSchema":null,
		"metadata":{ },"name":"","author":null,"tags":[],"examples":null,"deprecation":{}}`)
	want := protocol.Declaration{
		SkillID: "s", Version: "2.3.0", DeclaredBy: new(protocol.DeclaredBy("CODE")),
		Metadata: protocol.JSON(`{}`), Name: new(""), Tags: []string{}, Deprecation: &protocol.Deprecation{},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestCheckRefusesWhatJSONCannotCarry(t *testing.T) {
	t.Parallel()
	for want, err := range map[string]error{
		"INVALID_FIELD load":         protocol.Check(&protocol.HeartbeatRequest{Load: new(math.NaN())}),
		"INVALID_FIELD name":         protocol.Check(&protocol.Declaration{SkillID: "s", Name: new("\xff")}),
		"INVALID_FIELD metadata":     protocol.Check(&protocol.Declaration{SkillID: "s", Metadata: protocol.JSON(`{"a":`)}),
		"INVALID_FIELD annotations":  protocol.Check(&protocol.Declaration{SkillID: "s", Annotations: protocol.JSON(`{"a":1,"a":2}`)}),
		"INVALID_FIELD inputSchema":  protocol.Check(&protocol.Declaration{SkillID: "s", InputSchema: protocol.JSON("{\"a\":\"\xff\"}")}),
		"INVALID_FIELD outputSchema": protocol.Check(&protocol.Declaration{SkillID: "s", OutputSchema: protocol.JSON("nonsense")}),
	} {
		if got := verdict(err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestIDs(t *testing.T) {
	t.Parallel()
	pattern := regexp.MustCompile(protocol.LimitNamed("id").Pattern)
	for _, id := range []string{"a", "0", "A.b_c-9", strings.Repeat("a", 128)} {
		if err := protocol.CheckID("id", id); err != nil || !pattern.MatchString(id) {
			t.Errorf("%q: %v; the published pattern matches: %v", id, err, pattern.MatchString(id))
		}
	}
	for _, id := range []string{"..", "-a", "_a", "a/b", "a b", "a\x00", "a\n", "a+", "a#", "é", strings.Repeat("a", 129)} {
		if got := verdict(protocol.CheckID("id", id)); got != "INVALID_FIELD id" {
			t.Errorf("%q: %s", id, got)
		}
	}
	longest := protocol.NodeID(strings.Repeat("s", 64), 65535, strings.Repeat("i", 64))
	if err := protocol.Check(&protocol.NodeRequest{NodeID: longest}); err != nil {
		t.Errorf("the longest id that registration can make: %v", err)
	}
	if got := protocol.NodeID("ocr", 9001, "") + " " + protocol.NodeID("ocr", 0, "b"); got != "ocr-9001 ocr-0~b" {
		t.Error(got)
	}
}

// A tag that names no limit would panic at the first request of its type.
func TestEveryTagNamesALimit(t *testing.T) {
	t.Parallel()
	known := []string{"", "required", "object", "separately"}
	for _, limit := range protocol.Limits() {
		known = append(known, limit.Name)
	}
	names, err := filepath.Glob("*.go")
	if err != nil || len(names) == 0 {
		t.Fatalf("no source files: %v", err)
	}
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if field, ok := node.(*ast.Field); ok && field.Tag != nil {
				tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
				for word := range strings.SplitSeq(tag.Get("check")+","+tag.Get("each"), ",") {
					if !slices.Contains(known, word) {
						t.Errorf("%s: %s names the unknown limit %q", name, tag, word)
					}
				}
			}
		}
	}
}
