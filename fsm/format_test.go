package fsm

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

var writeGolden = flag.Bool("write-golden", false, "write the golden files of the newest format, which must not be released yet")

// goldenTerm is the first of a new cluster, so that its leader can replay the golden log.
const goldenTerm = 2

// everything uses every command, and leaves a record in every table with most of its fields set.
func everything(t failer) *rig {
	r := newRig(t)
	r.term = goldenTerm
	admin := Actor{Name: "ops", TokenID: protocol.BuiltinAdmin, Admin: true}
	earlier := newRig(t)
	worker := earlier.activate("worker", Settings{})
	earlier.do(&Hold{Holder{Lease: Lease{worker, "calls", 1}, ClientID: "c"}})
	earlier.do(&StartCall{Call{ID: "abandoned", KeepMs: 1 << 40, Work: &Work{}}, Attempt{NodeID: worker, ClientID: "c"}, 9000})
	r.do(As(admin, r.stage("done", snapshotOf(t, earlier.State()), true)))
	r.do(As(admin, &Retire{"sc9", []string{"sc9@disk"}}))
	r.do(As(admin, &StageBackup{"under-way", 0, []byte("part")}))
	settings := Settings{new("http://studio:1"), new("Studio"), new("desktop"), new("3"), map[string]string{"zone": "東"}, new(7), new(false)}
	studio := Identity{"studio", 1, "a"}
	r.do(As(admin, &CreateToken{Token{
		ID: "t", Hash: []byte("t"), Name: "fleet", Role: protocol.RoleActivation,
		Skills: []string{"*"}, Nodes: []string{"*"}, RatePerSecond: 2.5, ExpiresAt: 2 * testEpoch,
	}}))
	r.do(&Register{Identity{SysID: "waiting", Port: 2}, settings})
	r.do(As(Actor{Name: "fleet", TokenID: "t"}, &Activate{studio, settings, []byte("ref"), []byte("cred"), true}))
	node, other, doomed := studio.NodeID(), r.activate("other", Settings{}), r.activate("doomed", Settings{Ephemeral: new(true)})
	self := Actor{Name: node, SessionID: r.do(&Login{node, []byte("cred"), []byte("one")}).Session.ID}
	r.do(As(admin, &RevokeSession{r.do(&Login{node, []byte("cred"), []byte("two")}).Session.ID}))
	r.pass(time.Second)
	about := About{
		new("OCR"), new("Reads text"), []string{"vision"}, new("media"), new("image"), new("desk"), new("team"), new("MIT"), new("http://d"), new("sum"),
		[]Capability{{"read", "Read", "Reads"}}, new(protocol.DeclaredBy("CODE")), new(true), new(int64(9)), []Example{{"one", []byte("{}"), []byte("1")}},
		[]byte(`{"a":1}`), []byte(`{"b":2}`), &Deprecation{Message: "old", Replacement: "scan", SunsetAt: 5},
		[]Adapter{{"^0", map[string]string{"a": "b"}, []byte("{}"), []string{"c"}, map[string]string{"d": "e"}}},
	}
	terms := &Contract{"sha256:1", []byte(`{"type":"object"}`), []byte("{}"), "Read it."}
	r.do(As(self, &ReportSkills{node, []Declaration{{Row{"ocr", "1.0.0"}, terms, about, new(int64(0)), nil}, {Row: Row{"tmp", "1.0.0"}}}, nil}))
	r.do(&ApplySkills{Declarations: []Declaration{{Row: Row{"ocr", "1.0.0"}, VersionRev: new(r.State().Rev())}}})
	r.do(As(self, &ApplySkills{node, []Declaration{{Row: Row{"ocr", "2.0.0"}}}, true, []Row{{SkillID: "tmp"}}, false}))
	r.do(As(admin, &DeleteSkill{Row{"tmp", "1.0.0"}, true}))
	r.do(As(admin, &SetPolicy{"ocr", []string{"studio-*"}, new("1"), nil}))
	r.do(As(self, &UpdateNode{node, Settings{}, new(true), new(r.State().Node(node).Rev)}))
	r.do(As(self, &ReportClaims{
		node,
		[]Claim{{ID: "docs", KB: &KB{"Docs", "All", []string{"t"}, 3, "m", []KBBinding{{protocol.BindSkill, "ocr", 1}}}, Address: Address{"http://k", "/i", "/v"}}},
		[]Claim{{ID: "desk", Scene: &Scene{"Desk", "Work", "g", 9, []Participant{{"u", "USER", "owner"}}, []CapabilityBinding{{"read", "ocr", "1", 2}}, []SceneKBBinding{{"docs", "l", 3}}}}},
		[]Route{{Method: "GET", Path: "/scan", SkillID: "ocr", SceneID: "desk"}},
	}))
	r.do(&SetMembership{"desk", "helper", true})
	r.do(&ReportRoster{node, "studio", []Agent{{"helper", "Helper", "t", "r", node, true, []string{"ocr"}, LLM{"p", "m", new(0.1), 5}, 0}}, new(int64(4))})
	r.do(&ReportSummaries{node, []SummaryText{{SummaryID: "first"}, {"s", "TASK", "desk", "helper", "Title", "Text", "/v"}}})
	r.do(As(admin, &SetConfig{"global", "kept", []byte("1"), new("/v"), new(int64(0))}))
	r.do(As(admin, &SetConfig{Scope: "global", Key: "gone", Value: []byte("1")}))
	r.do(As(admin, &DeleteConfig{ID: "global/gone"}))
	r.do(As(admin, &RevokeToken{protocol.BuiltinApp, true}))
	letter := Letter{[]byte("hello"), "text/plain", "reply", []byte("7"), []Property{{"k", "v"}}, true}
	r.do(As(self, &Enqueue{[]Posting{{node, letter, 9000}, {node, letter, 9000}, {node, letter, 9000}, {doomed, letter, 9000}}, true}))
	r.do(&Hold{Holder{Lease: Lease{node, "inbox", 1}, ReplicaID: "sc1", ClientID: "c"}})
	r.do(&Hold{Holder{Lease: Lease{node, "calls", 2}, ReplicaID: "sc1", ClientID: "c"}})
	r.do(&UpdateNode{NodeID: node, Draining: new(false)})
	attempt := Attempt{node, "c", Row{"s", "1.0.0"}, []byte(`{"b":1}`), map[string]string{"new": "old"}, true}
	for _, id := range []string{"succeeded", "failed", "waiting", "retried"} {
		work := &Work{Caller: "app", Target: []byte(`{"skillId":"s"}`), Arguments: []byte(`{"a":1}`), AgentID: "agent"}
		r.do(&StartCall{Call{ID: id, Owner: "token:app", Key: id, Fingerprint: []byte(id), KeepMs: 1 << 40, Work: work}, attempt, 9000})
	}
	r.do(&StepCalls{[]Step{
		{CallID: "succeeded", Attempt: 1, End: &Ending{Result: []byte("1"), Content: []byte("[]")}},
		{CallID: "failed", Attempt: 1, End: &Ending{Error: []byte(`{"code":"BIZ900"}`)}},
		{CallID: "waiting", Attempt: 1, WaitMs: 100, Cause: "busy"},
		{CallID: "retried", Attempt: 1}, {CallID: "retried", Attempt: 1, Waiting: true, Next: &attempt},
	}})
	r.do(&UpdateNode{NodeID: node, Draining: new(true)})
	r.do(&Dequeue{node, []int64{1}, []int64{2}})
	r.do(&Release{[]Lease{{node, "calls", 2}}})
	r.do(&Logout{doomed})
	r.do(&DeleteNode{NodeID: r.activate("evicted", Settings{})})
	r.do(&Revive{node, self.SessionID})
	r.do(&Silence{goldenTerm, []Pulse{{node, r.State().Rev(), 6000}}, []Pulse{*r.State().Pulse(other)}})
	r.do(&Sweep{MaxTombstones: 2})
	return r
}

func goldenPath(format int, ending string) string {
	return filepath.Join("testdata", "format-"+strconv.Itoa(format)+ending)
}

func readGolden(t testing.TB, format int, ending string) []byte {
	t.Helper()
	data, err := os.ReadFile(goldenPath(format, ending))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestGoldenFilesOfEveryFormatOpenWhole(t *testing.T) {
	if *writeGolden {
		r := everything(t)
		for ending, data := range map[string][]byte{".entries": encode(r.log), ".snapshot": snapshotOf(t, r.State())} {
			if err := os.WriteFile(goldenPath(Format, ending), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	for format := 1; format <= Format; format++ {
		var entries [][]byte
		if err := decoder.Unmarshal(readGolden(t, format, ".entries"), &entries); err != nil {
			t.Fatal(err)
		}
		replayed, snapshot := New(), readGolden(t, format, ".snapshot")
		for _, entry := range entries {
			if results, err := replayed.Apply(goldenTerm, entry); err != nil || results[0].Err != nil {
				t.Fatalf("format %d: %+v, %v", format, results, err)
			}
		}
		if !bytes.Equal(snapshotOf(t, replayed.State()), snapshot) {
			t.Errorf("the log of format %d no longer gives its snapshot", format)
		}
		if !bytes.Equal(snapshotOf(t, restored(t, snapshot).State()), snapshot) {
			t.Errorf("the snapshot of format %d loses something when it is loaded", format)
		}
	}
}

func TestGoldenScenarioCoversEveryCommandAndTable(t *testing.T) {
	t.Parallel()
	r, used := everything(t), map[int]bool{}
	for _, data := range r.log {
		var cmd storedCommand
		if entry, err := decodeEntry(data); err != nil || decoder.Unmarshal(entry.Proposals[0].Body, &cmd) != nil {
			t.Fatal("an entry cannot be read back")
		}
		used[cmd.Number] = true
	}
	equal(t, "the number of commands used", len(used), len(commands)-1)
	for i, table := range r.State().tables() {
		if len(slices.Collect(table.encoded())) == 0 {
			t.Errorf("table %d is empty", i)
		}
	}
}

func TestDamageToAnyByteIsRefused(t *testing.T) {
	t.Parallel()
	r := everything(t)
	snapshot, entry, before := snapshotOf(t, r.State()), r.log[0], r.State()
	flipped := func(data []byte, i int) []byte {
		data = slices.Clone(data)
		data[i] ^= 0x10
		return data
	}
	for i := 0; i < len(snapshot); i += 7 {
		if r.Restore(bytes.NewReader(flipped(snapshot, i))) == nil || r.Restore(bytes.NewReader(snapshot[:i])) == nil {
			t.Fatalf("a snapshot damaged or cut at byte %d was loaded", i)
		}
	}
	for i := range entry {
		if _, err := r.Apply(1, flipped(entry, i)); err == nil {
			t.Fatalf("an entry damaged at byte %d was applied", i)
		}
	}
	equal(t, "the state", r.State(), before)
}

func TestLaterFormatsAreRefusedByName(t *testing.T) {
	t.Parallel()
	m := New()
	snapshot := snapshotOf(t, m.State())
	snapshot[len(snapshotMagic)+1]++
	later := Proposal{Seq: 1, Body: encode(storedCommand{Number: len(commands), Fields: encode(0)})}
	_, ofEntry := m.Apply(1, Entry{Format: Format + 1}.Encode())
	_, ofCommand := m.Apply(1, Entry{Format: Format, Proposals: []Proposal{later}}.Encode())
	for _, err := range []error{m.Restore(bytes.NewReader(snapshot)), ofEntry, ofCommand} {
		if err == nil || !strings.Contains(err.Error(), "format") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzRestore(f *testing.F) {
	f.Add(readGolden(f, Format, ".snapshot"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m := New()
		if m.Restore(bytes.NewReader(data)) != nil {
			equal(t, "the rev after a failure", m.State().Rev(), 0)
		} else if !bytes.Equal(snapshotOf(t, m.State()), data) {
			t.Error("a snapshot was loaded that this release would not write")
		}
	})
}
