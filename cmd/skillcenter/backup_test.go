package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestBackupAndRestoreSayWhatToDoNext(t *testing.T) {
	t.Parallel()
	s := newShell(t).at(replicatest.Start(t, 1))
	s.start("config", "set", "global", "k", "1").exits(0)
	s.start("backup", "good").exits(0, "Saved", "good")
	s.start("backup", ".").exits(exitUsage, "not a regular file")
	s.start("restore", "absent").exits(exitFailure, "absent")
	s.start("restore", "good").exits(exitFailure, "holds data", "--force")

	good, err := os.ReadFile(filepath.Join(s.dir, "good"))
	must(t, err)
	s.write("short", string(good[:len(good)/2]))
	s.start("restore", "--force", "short").exits(exitFailure, "short", "cut short", "nothing was changed")
	if got := decoded[protocol.Contents](s.start("restore", "--force", "--json", "good")); got.ConfigEntries != 1 {
		t.Errorf("restored %+v", got)
	}

	s.with("SC_ADMIN_TOKEN=not-the-token-of-this-cluster").start("backup", "good").exits(exitFailure, "UNAUTHENTICATED")
	if kept, err := os.ReadFile(filepath.Join(s.dir, "good")); err != nil || string(kept) != string(good) {
		t.Errorf("a backup that failed changed the earlier one: %v", err)
	}
	s.start("replica", "remove", "sc1").exits(exitFailure, "the only voter")
	s.start("replica", "remove", "typo").exits(exitFailure, `no replica "typo"`)
	s.start("recover", "--data-dir", "typo").exits(exitFailure, "typo", "holds no replica")
}

func TestRestoreWarnsOnlyOfAnAdminTokenThatTheBackupLacks(t *testing.T) {
	t.Parallel()
	s := newShell(t).at(replicatest.Start(t, 1))
	mint := func(name string) shell {
		return s.with("SC_ADMIN_TOKEN=" + decoded[protocol.MintedToken](s.start("token", "create", name, "--role", "admin", "--json")).Token)
	}
	earlier := mint("earlier")
	s.start("backup", "saved").exits(0)
	later := mint("later")
	const warning = "not among the backup's"
	if said := later.start("restore", "--force", "saved").exits(0).stderr.String(); !strings.Contains(said, warning) {
		t.Errorf("a token that the restore dropped got %q", said)
	}
	if said := earlier.start("restore", "--force", "saved").exits(0).stderr.String(); strings.Contains(said, warning) {
		t.Errorf("a token that the restore kept got %q", said)
	}
}
