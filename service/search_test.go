package service_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

func withDescription(id, description string) protocol.Declaration {
	return protocol.Declaration{SkillID: id, Description: &description}
}

func (u user) search(query string, paging protocol.Paging) (ids []string, found protocol.Page[protocol.SkillEntry]) {
	u.t.Helper()
	found = do(u, protocol.RouteListSkills, protocol.ListSkillsRequest{Query: query, Paging: paging})
	return idsOf(found.Items, func(e protocol.SkillEntry) string { return e.SkillID }), found
}

func TestSearchWaitsForWritesAndPagesAcrossReplicas(t *testing.T) {
	t.Parallel()
	c := start(t, 3)
	var want []string
	var meta client.Meta
	at := func(i int, opt client.Option) user { return c.bearer(i%3, c.Credentials.AppToken).with(opt) }
	for i := range 9 {
		// Each is shorter than those before it, so it ranks above them.
		want = slices.Insert(want, 0, "s"+strconv.Itoa(i))
		c.admin.with(client.Into(&meta)).apply(withDescription(want[0], "查询天气"+strings.Repeat(" pad", 9-i)))
		for _, u := range []user{at(i, client.MinRev(meta.Rev)), at(i+1, client.Strong())} {
			got, _ := u.search("天气", protocol.Paging{})
			equal(t, "the ranking", got, want)
		}
	}
	var walked []string
	paging := protocol.Paging{PageSize: 2}
	for i := range 5 {
		ids, found := at(i, client.MinRev(meta.Rev)).search("天气", paging)
		walked, paging.Cursor = append(walked, ids...), found.NextCursor
	}
	equal(t, "the pages", walked, want)
	equal(t, "the last cursor", paging.Cursor, "")
}

func TestSearchCursorOutlivesWrites(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.admin.apply(withDescription("c", "scan"), withDescription("d", "scan"), withDescription("e", "scan"))
	_, first := c.app.search("scan", protocol.Paging{PageSize: 1})
	rest := protocol.Paging{Cursor: first.NextCursor}
	c.admin.apply(withDescription("b", "scan"))
	got, _ := c.app.search("scan", rest)
	equal(t, "the rest after a better skill came", got, []string{"d", "e"})
	for _, id := range []string{"b", "c"} {
		do(c.admin, protocol.RouteDeleteSkill, protocol.DeleteSkillRequest{SkillID: id})
	}
	got, _ = c.app.search("scan", rest)
	equal(t, "the rest after the cursor's skill went", got, []string{"d", "e"})

	_, unranked := c.app.search("", protocol.Paging{PageSize: 1})
	for _, req := range []protocol.ListSkillsRequest{
		{Query: "scan", Paging: protocol.Paging{Cursor: unranked.NextCursor}},
		{Query: "scan", Paging: protocol.Paging{Cursor: "nonsense"}},
		{Paging: rest},
	} {
		equal(t, "the field", refused(c.app, protocol.RouteListSkills, req, protocol.InvalidField).Field, "cursor")
	}
}

func TestSearchKeepsToATokensSkills(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.admin.apply(withDescription("scan", "scan"), withDescription("ocr.c", "scan"), withDescription("ocr.b", "scan"))
	limited := c.bearer(0, c.mint(`{"name":"ocr","role":"APP","skills":["ocr.*"]}`).Token)
	got, found := limited.search("scan", protocol.Paging{})
	equal(t, "the skills", got, []string{"ocr.b", "ocr.c"})
	equal(t, "their number", found.TotalCount, 2)
}

func retrievalFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../shared/data/retrieval/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the ToolE set is not in ../shared/data/retrieval")
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSearchRecall(t *testing.T) {
	t.Parallel()
	var set struct {
		Tools []struct {
			Name        string `json:"name"`
			Description string `json:"description"`
		} `json:"tools"`
	}
	if err := json.Unmarshal(retrievalFile(t, "tools.json"), &set); err != nil {
		t.Fatal(err)
	}
	id := strings.NewReplacer("&", "_").Replace // one name is not an id
	var skills []protocol.Declaration
	for _, tool := range set.Tools {
		skills = append(skills, withDescription(id(tool.Name), tool.Description))
	}
	c := start(t, 1)
	equal(t, "the skills declared", len(c.admin.apply(skills...).Succeeded), len(skills))
	var asked, found float64
	for line := range bytes.Lines(retrievalFile(t, "queries.jsonl")) {
		var q struct {
			Query string    `json:"query"`
			Gold  [1]string `json:"gold"`
		}
		if err := json.Unmarshal(line, &q); err != nil {
			t.Fatal(err)
		}
		asked++
		if ids, _ := c.app.search(q.Query, protocol.Paging{PageSize: 5}); slices.Contains(ids, id(q.Gold[0])) {
			found++
		}
	}
	t.Logf("recall@5 is %.4f over %.0f queries and %d tools", found/asked, asked, len(skills))
	if asked == 0 || found/asked < 0.60 {
		t.Error("want at least 0.60")
	}
}
