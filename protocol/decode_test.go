package protocol_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/skillcenter/skillcenter/protocol"
)

// read does to a body what a server does.
func read[T any](body string) (request T, err error) {
	if _, err := protocol.Decode([]byte(body), &request); err != nil {
		return request, err
	}
	err = protocol.Check(&request)
	return request, err
}

// verdict is "ok", or an error's reason and field.
func verdict(err error) string {
	if e, ok := errors.AsType[*protocol.Error](err); ok {
		return strings.TrimSpace(string(e.Reason) + " " + e.Field)
	}
	if err != nil {
		return "not a protocol error: " + err.Error()
	}
	return "ok"
}

func expectVerdicts[T any](t *testing.T, bodies map[string]string) {
	t.Helper()
	for body, want := range bodies {
		if _, err := read[T](body); verdict(err) != want {
			t.Errorf("%.200s\n got %s (%v)\nwant %s", body, verdict(err), err, want)
		}
	}
}

func TestDecodeRefusesWhatIsNotOneObject(t *testing.T) {
	t.Parallel()
	for _, body := range []string{
		`null`, `[]`, `"x"`, `7`, `nonsense`, `{`, `{"skillId":`, `{"skillId":"a",}`, `{} {}`, `{}x`, `{"skillId":"a"]`,
		`{"skillId":"a","skillId":"b"}`, "{\"skillId\":\"\xff\"}", `{"skillId":"\ud800"}`, `{"exclude":[1,}`, "\u00a0",
	} {
		if _, err := read[protocol.ResolveRequest](body); protocol.ReasonOf(err) != protocol.MalformedBody {
			t.Errorf("%q: got %s, want MALFORMED_BODY", body, verdict(err))
		}
	}
}

func TestDecodeNamesTheWronglyTypedField(t *testing.T) {
	t.Parallel()
	expectVerdicts[protocol.RegisterRequest](t, map[string]string{
		`{"sysId":7}`:                   "INVALID_FIELD sysId",
		`{"port":"80"}`:                 "INVALID_FIELD port",
		`{"port":1.5}`:                  "INVALID_FIELD port",
		`{"port":99999999999999999999}`: "INVALID_FIELD port",
		`{"ephemeral":"yes"}`:           "INVALID_FIELD ephemeral",
		`{"labels":[]}`:                 "INVALID_FIELD labels",
		`{"labels":{"zone":1}}`:         "INVALID_FIELD labels.zone",
		`{"labels":{"a\nb":1}}`:         `INVALID_FIELD labels["a\nb"]`,
	})
	expectVerdicts[protocol.SkillsReport](t, map[string]string{
		`{"skills":{}}`:                     "INVALID_FIELD skills",
		`{"skills":[{},7]}`:                 "INVALID_FIELD skills[1]",
		`{"skills":[{"tags":["a",false]}]}`: "INVALID_FIELD skills[0].tags[1]",
	})
	expectVerdicts[protocol.HeartbeatRequest](t, map[string]string{`{"load":1e999}`: "INVALID_FIELD load"})
}

func TestDecodeLimitsNesting(t *testing.T) {
	t.Parallel()
	nest := func(field string, depth int) string {
		return `{"skillId":"s","` + field + `":{"a":` + strings.Repeat("[", depth-2) + strings.Repeat("]", depth-2) + `}}`
	}
	expectVerdicts[protocol.Declaration](t, map[string]string{
		nest("inputSchema", 64):      "ok",
		nest("inputSchema", 65):      "INVALID_FIELD inputSchema",
		nest("inputSchema", 100_000): "INVALID_FIELD inputSchema",
		nest("unknown", 65):          "INVALID_FIELD unknown",
	})
}

func TestSavedFilesReadLikeCleanOnes(t *testing.T) {
	t.Parallel()
	want := protocol.Declaration{SkillID: "s", InputSchema: protocol.JSON(`{"const":123456789012345678901234567890.10}`)}
	got, err := read[protocol.Declaration]("\uFEFF\r\n{\"skillId\": \"s\",\r\n\r\n \"inputSchema\": {\r\n\"const\": 123456789012345678901234567890.10}}\r\n")
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	expectVerdicts[protocol.HeartbeatRequest](t, map[string]string{"": "ok", "\r\n \t\n": "ok", "\uFEFF": "ok"})
}

func TestUnknownFieldsAreNamed(t *testing.T) {
	t.Parallel()
	var report protocol.SkillsReport
	got, err := protocol.Decode([]byte(`{"nodeId":"x","IfRev":1,"skills":[{"vers":{"a":1},"metadata":{"free":1}}],"a\nb":0}`), &report)
	var want []string
	for _, field := range []string{"nodeId", "IfRev", "skills[0].vers", `["a\nb"]`} {
		want = append(want, "unknown field "+field+" was ignored")
	}
	if err != nil || !slices.Equal(got, want) || report.NodeID != "" || report.IfRev != nil {
		t.Errorf("got %q, %v, %+v\nwant %q", got, err, report, want)
	}

	got, err = protocol.Decode([]byte(members(25)), &report)
	if err != nil || len(got) != 21 || got[20] != "5 more unknown fields were ignored" {
		t.Errorf("got %q, %v", got, err)
	}
}

// members is an object of so many strings.
func members(count int) string {
	pairs := make([]string, count)
	for i := range pairs {
		pairs[i] = fmt.Sprintf(`"k%d":"v"`, i)
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

func TestMarshalWritesNoNullListAndNoZeroTime(t *testing.T) {
	t.Parallel()
	text, err := protocol.Marshal(protocol.Page[protocol.SkillDetail]{Items: make([]protocol.SkillDetail, 1)})
	if err != nil || strings.Contains(string(text), "null") || !strings.Contains(string(text), `"providers":[]`) {
		t.Errorf("got %s, %v", text, err)
	}
	text, err = protocol.Marshal(protocol.Node{NodeRecord: protocol.NodeRecord{RegisteredAt: 1}})
	if err != nil || strings.Contains(string(text), `At":0`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func FuzzDecodeThenCheck(f *testing.F) {
	for _, seed := range []string{
		`{"sysId":"ocr","port":0,"labels":{"a":"b"},"endpoint":"http://x","weight":1}`,
		`{"skills":[{"skillId":"s","version":"v1","inputSchema":{"a":[1e999]},"declaredBy":"code","tags":[],"deprecation":{},` +
			`"adapters":[{"from":"^1","renameArguments":{"a":"b"}}],"examples":[{"arguments":null}]}],"withdraw":[{"skillId":"s"}]}`,
		`{"skillId":"s","version":">=1.2, <3 || 0.x","exclude":["a-1~b"],"load":0.5}`,
		`{"scenes":[{"sceneId":"s","participants":[{"participantId":"p","type":"user"}]}],"value":null,"":{"":[]}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		refusedOrStable[protocol.RegisterRequest](t, body)
		refusedOrStable[protocol.HeartbeatRequest](t, body)
		refusedOrStable[protocol.ResolveRequest](t, body)
		refusedOrStable[protocol.ApplyRequest](t, body)
		refusedOrStable[struct {
			Skills []protocol.Declaration `json:"skills,omitzero"`
			Scenes []protocol.SceneInfo   `json:"scenes,omitzero"`
		}](t, body)
	})
}

// refusedOrStable wants a short refusal that can be sent, or a request that survives being sent again.
func refusedOrStable[T any](t *testing.T, body string) {
	request, err := read[T](body)
	if err != nil {
		e, ok := errors.AsType[*protocol.Error](err)
		if !ok || e.Reason.Kind().HTTP != 400 || !utf8.ValidString(e.Message+e.Field) || strings.ContainsAny(e.Message, "\r\n") || len(e.Message) > 8<<10 {
			t.Fatalf("bad refusal %#v", err)
		}
		if e.Field == "" && e.Reason != protocol.MalformedBody {
			t.Fatalf("%#v names no field", e)
		}
		return
	}
	sent, err := protocol.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	request, err = read[T](string(sent))
	if err != nil {
		t.Fatalf("%s was accepted, then refused: %v", sent, err)
	}
	if again, err := protocol.Marshal(request); err != nil || string(again) != string(sent) {
		t.Fatalf("%s became %s, %v", sent, again, err)
	}
}
