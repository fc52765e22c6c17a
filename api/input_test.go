package api_test

import (
	"io"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	register = "POST /api/sc/node/register"
	apply    = "POST /api/sc/node/skills/apply"
)

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	host := admins[0].bearer(enrol(c, admins, "a", skill("kept")).session)
	defer unchanged(admins[0])()

	const report, update = "PUT /api/sc/node/a-1/skills", "PUT /api/sc/node/a-1"
	const malformed, invalid, missing = protocol.MalformedBody, protocol.InvalidField, protocol.MissingField
	deep := strings.Repeat(`{"a":`, protocol.MaxDepth) + "1" + strings.Repeat("}", protocol.MaxDepth)
	for _, bad := range []struct {
		line, body string
		reason     protocol.Reason
		field      string
	}{
		{register, `sysId=b&port=1`, malformed, ""},
		{register, `[]`, malformed, ""},
		{register, `null`, malformed, ""},
		{register, `{"sysId":"b","port":1`, malformed, ""},
		{register, `{"sysId":"b","port":1}{}`, malformed, ""},
		{register, `{"sysId":"b","port":1,"port":2}`, malformed, "port"},
		{register, "{\"sysId\":\"b\",\"port\":1,\"name\":\"\xff\"}", malformed, "name"},
		{register, ``, missing, "sysId"},
		{register, `{"sysId":"b"}`, missing, "port"},
		{register, `{"sysId":"b","port":"1"}`, invalid, "port"},
		{register, `{"sysId":"b","port":1.5}`, invalid, "port"},
		{register, `{"sysId":"b","port":65536}`, invalid, "port"},
		{register, `{"sysId":"../b","port":1}`, invalid, "sysId"},
		{register + "?minRev=1", `{"sysId":"b","port":1}`, invalid, "minRev"},
		{register + "?consistency=strong", `{"sysId":"b","port":1}`, invalid, "consistency"},
		{update, `{"name":"` + strings.Repeat("é", 257) + `"}`, invalid, "name"},
		{update, `{"name":"b","labels":{"zone":1}}`, invalid, "labels.zone"},
		{report, ``, missing, "skills"},
		{report, `{"skills":{}}`, invalid, "skills"},
		{report, `{"skills":[{"skillId":"b"},{"skillId":"c d"}]}`, invalid, "skills[1].skillId"},
		{report, `{"skills":[{"skillId":"b","version":"latest"}]}`, invalid, "skills[0].version"},
		{report, `{"skills":[{"skillId":"b","declaredBy":"MAGIC"}]}`, invalid, "skills[0].declaredBy"},
		{report, `{"skills":[{"skillId":"b","inputSchema":` + deep + `}]}`, invalid, "skills[0].inputSchema"},
		{apply, `{"skills":[{"skillId":"b"}],"provide":"yes"}`, invalid, "provide"},
		{"PUT /api/sc/node//skills", `{"skills":[]}`, missing, "nodeId"},
		{"DELETE /api/sc/node/..", ``, invalid, "nodeId"},
		{"DELETE /api/sc/node/a-1%00", ``, invalid, "nodeId"},
		{"DELETE /api/sc/node/a-1?dryRun=true", ``, invalid, "dryRun"},
		{"GET /api/sc/app/skills/%ff", ``, invalid, "skillId"},
		{"GET /api/sc/app/skills?tags=a", ``, invalid, "tags"},
		{"GET /api/sc/app/skills?%ff%0a=a", ``, invalid, `"\xff\n"`},
		{"GET /api/sc/app/skills?tag=%zz", ``, invalid, "query"},
		{"GET /api/sc/app/skills?tag=a;live=true", ``, invalid, "query"},
		{"GET /api/sc/app/skills?pageSize=0", ``, invalid, "pageSize"},
		{"GET /api/sc/app/skills?pageSize=1001", ``, invalid, "pageSize"},
		{"GET /api/sc/app/skills?cursor=!", ``, invalid, "cursor"},
		{"GET /api/sc/app/nodes?status=ASLEEP", ``, invalid, "status"},
		{"GET /api/sc/app/nodes?consistency=weak", ``, invalid, "consistency"},
		{"GET /api/sc/app/nodes?minRev=-1", ``, invalid, "minRev"},
		{"GET /api/sc/app/nodes?minRev=1&minRev=2", ``, invalid, "minRev"},
	} {
		host.send(bad.line, bad.body).fails(bad.reason, bad.field)
	}
}

func padded(object string, size int) string { return object + strings.Repeat(" ", size-len(object)) }

// chunked hides a body's length.
func chunked(body string) io.Reader { return io.MultiReader(strings.NewReader(body)) }

func TestABodyMayFillItsLimitButNotPassIt(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	admin := admins[0]
	for _, route := range []struct {
		line, object string
		limit        int
	}{
		{register, `{"sysId":"a","port":1}`, 32 << 10},
		{apply, `{"skills":[{"skillId":"a","version":"1.0.0"}]}`, 4 << 20},
	} {
		check := unchanged(admin)
		over, huge := padded(route.object, route.limit+1), padded(route.object, 12<<20)
		for _, r := range []*reply{
			admin.send(route.line, over),
			admin.stream(route.line, chunked(over)),
			admin.dial().say(admin.head(route.line, len(over))).reply(),        // before any of it is sent
			admin.dial().say(admin.head(route.line, len(huge)) + huge).reply(), // to a client that reads only afterwards
		} {
			if r.fails(protocol.TooLarge, "").Error.Details.Limit != int64(route.limit) {
				t.Errorf("%s, want the limit %d", r, route.limit)
			}
		}
		check()
		admin.send(route.line, over[:route.limit]).succeeds()
		admin.stream(route.line, chunked(over[:route.limit])).succeeds()
	}
}

func TestABodyThatBreaksOffIsNotApplied(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	defer unchanged(admins[0])()
	s := admins[0].dial().say(admins[0].head(register, 100) + `{"sysId":"a","port":1}`)
	if err := s.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	s.reply().fails(protocol.MalformedBody, "")
}

func TestAnEscapedIDNamesTheSameRecord(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	admins[0].send(register, `{"sysId":"a","port":1,"instance":"b"}`).succeeds()
	admins[0].send("GET /api/sc/app/nodes/a-1%7Eb", "").succeeds()
	admins[0].send("GET /api/sc/app/nodes/a-1%257Eb", "").fails(protocol.InvalidField, "nodeId")
}

func TestEmptyParameterCannotWidenADeletion(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	declare(admins[0], skill("s"))
	admins[0].send("PUT /api/sc/admin/config/global/k", `{"value":1}`).succeeds()
	defer unchanged(admins[0])()
	admins[0].send("DELETE /api/sc/admin/skills/s?version=", "").fails(protocol.InvalidField, "version")
	admins[0].send("DELETE /api/sc/admin/config/global/k?ifRev=", "").fails(protocol.InvalidField, "ifRev")
}
