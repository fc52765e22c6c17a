package protocol_test

import (
	"net/url"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/skillcenter/skillcenter/protocol"
)

func fromQuery[T any](t *testing.T, text string) (request T, left url.Values, err error) {
	t.Helper()
	if left, err = url.ParseQuery(text); err != nil {
		t.Fatal(err)
	}
	if err = protocol.SetParams(&request, nil, left); err == nil {
		err = protocol.Check(&request)
	}
	return request, left, err
}

func TestBadParametersAreNamed(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		"pageSize=1000&q=&live=": "ok",
		"pageSize=0":             "INVALID_FIELD pageSize",
		"pageSize=1001":          "INVALID_FIELD pageSize",
		"pageSize=ten":           "INVALID_FIELD pageSize",
		"live=maybe":             "INVALID_FIELD live",
		"q=a&q=b":                "INVALID_FIELD q",
		"q=%ff":                  "INVALID_FIELD q",
		"nodeId=..":              "INVALID_FIELD nodeId",
	} {
		if _, _, err := fromQuery[protocol.ListSkillsRequest](t, query); verdict(err) != want {
			t.Errorf("%s: got %s, want %s", query, verdict(err), want)
		}
	}
	for query, want := range map[string]string{
		"consistency=STRONG&minRev=0": "ok", "consistency=weak": "INVALID_FIELD consistency", "minRev=-1": "INVALID_FIELD minRev",
	} {
		if _, _, err := fromQuery[protocol.ReadOptions](t, query); verdict(err) != want {
			t.Errorf("%s: got %s, want %s", query, verdict(err), want)
		}
	}
}

func TestUnknownParametersAreLeftOver(t *testing.T) {
	t.Parallel()
	got, left, err := fromQuery[protocol.ListNodesRequest](t, "status=online&peertype=x")
	if err != nil || got.Status != protocol.Online || left.Encode() != "peertype=x" {
		t.Errorf("got %+v, %v, with %v left", got, err, left)
	}
}

func TestOnlyEnumListsSplitAtCommas(t *testing.T) {
	t.Parallel()
	changes, _, err := fromQuery[protocol.ChangesRequest](t, "kinds=node,Skill&kinds=KB")
	if want := []protocol.Kind{protocol.KindNode, protocol.KindSkill, protocol.KindKB}; err != nil || !reflect.DeepEqual(changes.Kinds, want) {
		t.Errorf("got %v, %v", changes.Kinds, err)
	}
	skills, _, err := fromQuery[protocol.ListSkillsRequest](t, "tag=a,b&tag=c")
	if err != nil || !reflect.DeepEqual(skills.Tags, []string{"a,b", "c"}) {
		t.Errorf("got %v, %v", skills.Tags, err)
	}
}

func TestPathParameters(t *testing.T) {
	t.Parallel()
	query := url.Values{}
	request := protocol.DeleteConfigRequest{ConfigKey: protocol.ConfigKey{Scope: "{key}", Key: "a/b?c"}, IfRev: new(int64(0))}
	got := protocol.Params(&request, protocol.RouteDeleteConfig.Path(), query) + "?" + query.Encode()
	if want := "/api/sc/admin/config/%7Bkey%7D/a%2Fb%3Fc?ifRev=0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for id, want := range map[string]string{"ocr-1~a": "ok", "": "MISSING_FIELD nodeId", "..": "INVALID_FIELD nodeId"} {
		var node protocol.NodeRequest
		path := map[string]string{"nodeId": id}
		if err := protocol.SetParams(&node, func(name string) string { return path[name] }, nil); err != nil || node.NodeID != id {
			t.Fatalf("got %+v, %v", node, err)
		}
		if got := verdict(protocol.Check(&node)); got != want {
			t.Errorf("%q: got %s, want %s", id, got, want)
		}
	}
}

func TestSetParamsUndoesParams(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.StringN(1, 20, -1)
		want := protocol.ListSkillsRequest{
			Paging: protocol.Paging{PageSize: rapid.IntRange(0, 1000).Draw(rt, "pageSize"), Cursor: text.Draw(rt, "cursor")},
			Query:  text.Draw(rt, "q"), Tags: rapid.SliceOfN(text, 1, 3).Draw(rt, "tags"), Live: rapid.Ptr(rapid.Bool(), true).Draw(rt, "live"),
		}
		query := url.Values{}
		protocol.Params(&want, protocol.RouteListSkills.Path(), query)
		if got, left, err := fromQuery[protocol.ListSkillsRequest](t, query.Encode()); err != nil || len(left) > 0 || !reflect.DeepEqual(got, want) {
			rt.Fatalf("got %+v, %v, with %v left", got, err, left)
		}
	})
}
