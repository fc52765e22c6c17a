package replica_test

import (
	"archive/zip"
	"errors"
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

const goldenDir = "testdata/format-1.zip"

var writeGolden = flag.Bool("write-golden", false, "write the golden data directory of the newest format, which must not be released yet")

func adminOf(t *testing.T, r *replica.Replica) *client.Client {
	t.Helper()
	c, err := client.New(client.Config{Addrs: []string{r.URL()}, AdminToken: r.Credentials().AdminToken})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func declareSkill(t *testing.T, r *replica.Replica, id string) {
	t.Helper()
	req := protocol.ApplyRequest{Skills: []protocol.Declaration{{SkillID: id, Description: new("About " + id)}}}
	if out, err := client.Do(t.Context(), adminOf(t, r), protocol.RouteApplySkills, req); err != nil || len(out.Succeeded) != 1 {
		t.Fatalf("declare %s: %+v, %v", id, out, err)
	}
}

// writeGoldenDir copies the directory of an idle replica, so that it holds a snapshot and a log beyond it.
func writeGoldenDir(t *testing.T, cfg replica.Config) {
	cfg.ID, cfg.DataDir = "golden", t.TempDir()
	r := start(t, cfg)
	declareSkill(t, r, "in-snapshot")
	stop(t, r)
	declareSkill(t, start(t, cfg), "in-log")
	file, err := os.Create(goldenDir)
	if err != nil {
		t.Fatal(err)
	}
	archive := zip.NewWriter(file)
	if err := errors.Join(archive.AddFS(os.DirFS(cfg.DataDir)), archive.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestGoldenDataDirectoryOpensWhole(t *testing.T) {
	t.Parallel()
	cfg := lone(t)
	cfg.Secret = goodSecret
	if *writeGolden {
		writeGoldenDir(t, cfg)
	}
	archive, err := zip.OpenReader(goldenDir)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.CopyFS(cfg.DataDir, archive), archive.Close()); err != nil {
		t.Fatal(err)
	}
	r := start(t, cfg)
	declareSkill(t, r, "new")
	var got []string
	for skill, err := range adminOf(t, r).Skills(t.Context(), protocol.ListSkillsRequest{}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, skill.Description)
	}
	if want := []string{"About in-log", "About in-snapshot", "About new"}; r.ID() != "golden" || !slices.Equal(got, want) {
		t.Errorf("replica %s has %q, want golden with %q", r.ID(), got, want)
	}
}
