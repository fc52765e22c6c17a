package cluster

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// The golden directories are made of the state machine's golden log, which has every command and fills every table.
const (
	goldenDirs     = "testdata/format-1.zip"
	goldenEntries  = "../fsm/testdata/format-1.entries"
	goldenSnapshot = "../fsm/testdata/format-1.snapshot"
)

var writeGolden = flag.Bool("write-golden", false, "write the golden data directories of the newest format, which must not be released yet")

func goldenGroup(t *testing.T, root string) *group {
	g := newGroup(t, func(cfg *Config) { cfg.NodeTTL, cfg.Join = time.Hour, nil })
	g.secret = "the secret of the golden directories"
	for _, name := range []string{"in-log", "in-snapshot"} {
		g.dirs[name] = filepath.Join(root, name)
	}
	return g
}

func writeGoldenDirs(t *testing.T) {
	root := t.TempDir()
	g := goldenGroup(t, root)
	var entries [][]byte
	data, err := os.ReadFile(goldenEntries)
	err = errors.Join(err, cbor.Unmarshal(data, &entries))
	for name := range g.dirs {
		g.start(name, 1)
		for _, entry := range entries {
			err = errors.Join(err, g.leader().raft.Apply(entry, 0).Error())
		}
		g.halt(g.leader(), name == "in-snapshot")
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	err = errors.Join(err, archive.AddFS(os.DirFS(root)), archive.Close())
	if err := errors.Join(err, os.WriteFile(goldenDirs, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestGoldenDataDirectoriesHoldEveryTableAndCommand(t *testing.T) {
	t.Parallel()
	if *writeGolden {
		writeGoldenDirs(t)
	}
	root := t.TempDir()
	archive, err := zip.OpenReader(goldenDirs)
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(goldenSnapshot)
	if err := errors.Join(err, os.CopyFS(root, archive), archive.Close()); err != nil {
		t.Fatal(err)
	}
	g := goldenGroup(t, root)
	for name := range g.dirs {
		g.start(name, 1)
		var got bytes.Buffer
		if err := g.leader().State().WriteSnapshot(&got); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("the state of %s is not the golden one: %v", name, err)
		}
		g.close(g.leader())
	}
}
