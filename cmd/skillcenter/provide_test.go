package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// Before TestMain, which would take the child for skillcenter.
func init() { bridgetest.ServeIfAsked() }

func TestProvideTwiceSurvivesAKilledCopy(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 1)
	sh := newShell(t).at(c).with("SC_OTHER=x", "KEPT=y")
	args := append([]string{"provide", "--sys-id", "tools", "--prefix", "t", "--"}, bridgetest.Command()...)
	const live = `Node (tools-0~\w+) is live. Tools provided: 9\.`
	doomed := sh.start(args...)
	first := doomed.prints(live)
	a, journal := bridgetest.Connect(t, c.URLs(), "/mcp", c.Credentials.AppToken, bridgetest.Newest), filepath.Join(sh.dir, "journal")
	outcome := make(chan string)
	go func() { outcome <- bridgetest.Text(a.Call("t__hang_read", `{"journal":`+strconv.Quote(journal)+`}`)) }()
	replicatest.Eventually(t, "the call to begin", func() bool {
		text, _ := os.ReadFile(journal)
		return len(text) > 0
	})
	survivor := sh.start(args...)
	second := survivor.prints(live)
	if first == second {
		t.Fatalf("both copies are %s", first)
	}
	must(t, doomed.cmd.Process.Kill())
	movedTo := <-outcome

	var child bridgetest.Process
	text, err := protocol.Marshal(a.Call("t__process", "{}").StructuredContent)
	must(t, err)
	must(t, protocol.Unmarshal(text, &child))
	if movedTo != strconv.Itoa(child.PID) {
		t.Errorf("the call gave %s, and the survivor's child is %d", movedTo, child.PID)
	}
	if !slices.Contains(child.Environment, "KEPT=y") || slices.ContainsFunc(child.Environment, func(v string) bool { return strings.HasPrefix(v, "SC_") }) {
		t.Errorf("the child's environment is %q", child.Environment)
	}
	survivor.terminate()
	if process, err := os.FindProcess(child.PID); err == nil && process.Signal(syscall.Signal(0)) == nil {
		t.Error("the child outlived provide")
	}
	if nodes := sh.start("nodes").exits(0).stdout.String(); strings.Contains(nodes, second) {
		t.Errorf("the node is not ephemeral:\n%s", nodes)
	}
}

func TestProvideExplainsWrongUsage(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	for args, want := range map[string]string{
		"-- server":                           "--sys-id is required",
		"--sys-id s":                          "by a command or by a URL",
		"--sys-id s server":                   "goes after --",
		"--sys-id s --url nowhere":            "url must be",
		"--sys-id s --concurrency 0 -- serve": "above 0",
		"--sys-id a/b -- server":              "sysId",
	} {
		sh.start(strings.Fields("provide "+args)...).exits(exitUsage, want)
	}
}
