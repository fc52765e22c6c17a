//go:build unix

package main

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/jepsen"
	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/jepsen/nemesis"
	"github.com/skillcenter/skillcenter/jepsen/report"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

var matrix = flag.Bool("matrix", false, "run every workload under every nemesis, and every planted bug; needs root")

// exits runs the command and checks its status. It returns what it printed, and the run's folder.
func exits(t *testing.T, want history.Result, args ...string) (printed, dir string) {
	t.Helper()
	dir = t.TempDir()
	var stdout, stderr bytes.Buffer
	got := run(t.Context(), append([]string{"--out", dir}, args...), &stdout, &stderr)
	printed = stderr.String() + stdout.String()
	if t.Log(printed); got != want {
		logs, _ := filepath.Glob(filepath.Join(dir, "*.log"))
		for _, name := range logs {
			text, _ := os.ReadFile(name)
			t.Logf("the end of %s:\n%s", filepath.Base(name), text[max(0, len(text)-4000):])
		}
		t.Fatalf("the status is %d, want %d", got, want)
	}
	return printed, dir
}

func TestShortRunWithoutPrivilegesIsValid(t *testing.T) {
	t.Parallel()
	printed, dir := exits(t, history.Valid, "--nemesis", "kill:leader,pause:follower", "--duration", "12s", "--election-timeout", "1s", "--seed", "1")
	for _, name := range jepsen.WorkloadNames() {
		if !regexp.MustCompile(name + ` +valid`).MatchString(printed) {
			t.Errorf("there is no verdict on %s", name)
		}
	}
	for _, name := range []string{report.Page, "history.jsonl", "seed", "sc1.log"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() == 0 {
			t.Errorf("the run kept no %s: %v", name, err)
		}
	}
	if printed, _ = exits(t, history.Undecided, "--out", dir); !strings.Contains(printed, "holds an earlier run") {
		t.Error("a second run in that folder was not refused for it")
	}
}

func TestBadUsageExitsWith2AndNamesTheCause(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"--workload typo", "--nemesis kill,typo", "--plant typo", "--typo", "typo", "--duration 0s", "--replicas 2"} {
		words := strings.FieldsFunc(args, func(c rune) bool { return c == ' ' || c == ',' })
		if printed, _ := exits(t, history.Undecided, strings.Fields(args)...); !strings.Contains(printed, words[len(words)-1]) {
			t.Errorf("%s is not named", args)
		}
	}
}

func TestReleaseHasNoSwitchForPlantedBugs(t *testing.T) {
	t.Parallel()
	binary, err := testbed.Build(t.Context(), t.TempDir())
	program, readErr := os.ReadFile(binary)
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(program, []byte(plant.Variable)) || !bytes.Contains(program, []byte("SC_SECRET")) {
		t.Errorf("the release should read SC_SECRET, and not %s", plant.Variable)
	}
}

func TestDiskIsNotRunWhereItCannotBe(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // which has no mkfs.ext4
	if printed, _ := exits(t, history.Undecided, "--nemesis", "disk"); !strings.Contains(printed, "disk was not run") {
		t.Error("it does not say that disk was not run")
	}
}

func needMatrix(t *testing.T) {
	t.Helper()
	if !*matrix {
		t.Skip("it takes minutes and needs root: pass -matrix")
	}
}

// The runs take turns, since each can keep two cores busy.
func TestEveryWorkloadPassesUnderEveryNemesis(t *testing.T) {
	needMatrix(t)
	for _, name := range nemesis.Names() {
		t.Run(name, func(t *testing.T) {
			shapes := slices.DeleteFunc(nemesis.ShapeNames(), func(shape string) bool { return !strings.HasPrefix(shape+":", name+":") })
			// Each shape that is named strikes at least once, however long that takes.
			exits(t, history.Valid, "--nemesis", strings.Join(shapes, ","), "--duration", "20s")
		})
	}
	t.Run("combined", func(t *testing.T) {
		if printed, _ := exits(t, history.Valid, "--duration", "45s"); !strings.Contains(printed, "packets were dropped") || !strings.Contains(printed, "s  disk:") {
			t.Error("no partition or no fault of a disk was among them")
		}
	})
}

func TestEveryPlantedBugIsCaughtByItsChecker(t *testing.T) {
	needMatrix(t)
	for _, p := range jepsen.Plants() {
		t.Run(string(p.Bug), func(t *testing.T) {
			t.Parallel()
			duration := "20s"
			if p.Bug == plant.IgnoredCheckpoints {
				// Its proof is six or so leaders that each last half a TTL, and about every other one does.
				duration = "60s"
			}
			printed, _ := exits(t, history.Violated, "--plant", string(p.Bug), "--duration", duration)
			if !regexp.MustCompile(p.Checker + ` +VIOLATED`).MatchString(printed) {
				t.Errorf("%s did not catch it", p.Checker)
			}
		})
	}
}
