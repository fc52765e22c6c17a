package main

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	httpLine = `HTTP +(\S+)\n`
	secret   = "a secret for this test alone"
)

func TestServeKeepsItsDataAndItsSecretAcrossARestart(t *testing.T) {
	t.Parallel()
	sh := newShell(t).onFreePorts()
	server := sh.start("serve", "--mqtt", "127.0.0.1:0", "--log-format", "json")
	at := sh.with("SC_ADDR=" + server.prints(httpLine))
	server.prints(`eval "\$\(skillcenter env --addr 'http`)
	at.eventuallySucceeds("ready")
	node := at.start("node", "--sys-id", "hello", "--port", "9001")
	node.prints("hello-9001 is live")
	node.terminate()
	sh.start("serve").exits(1, "skillcenter-data", "in use")
	server.terminate()
	for line := range strings.Lines(server.stderr.String()) {
		if !protocol.JSON(line).IsValid() {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}

	server = sh.start("serve")
	at = sh.with("SC_ADDR=" + server.prints(httpLine))
	at.eventuallySucceeds("ready")
	at.start("nodes").exits(0, "hello-9001", "OFFLINE")
	server.terminate()
}

func TestServeFormsAClusterFromVariablesAndASharedSecretFile(t *testing.T) {
	t.Parallel()
	sh := newShell(t).onFreePorts().with("SC_SECRET_FILE=shared/secret", "SC_CREATE_SECRET=true", "SC_BOOTSTRAP_EXPECT=2",
		"SC_STATE_BUDGET=512MiB", "SC_ELECTION_TIMEOUT=1s", "SC_ID=loses-to-the-flag", "SC_SECRET=")
	first := sh.with("SC_DATA_DIR=a").start("serve", "--id", "a")
	at := sh.with("SC_ADDR=" + first.prints(httpLine))
	at.start("ready").exits(1, "503")
	second := sh.with("SC_DATA_DIR=b", "SC_JOIN= "+first.prints(`Gossip +(\S+)\n`)+", ").start("serve", "--id", "b")
	at.eventuallySucceeds("ready")
	if view := decoded[protocol.Cluster](at.start("status", "--json")); view.ReplicaID != "a" || len(view.Replicas) != 2 {
		t.Errorf("got %+v", view)
	}
	second.terminate()
	first.terminate()
}

func TestAFailedStartSaysWhyInOneLine(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	addr := taken.Addr().String()
	for _, tc := range []struct {
		env, args string
		code      int
		cause     string
	}{
		{"", "--http " + addr, 1, "address already in use"},
		{"", "--mqtt " + addr, 1, "address already in use"},
		{"", "--raft " + addr, 1, "address already in use"},
		{"", "--gossip " + addr, 1, "address already in use"},
		{"", "--join " + addr, 1, "SC_SECRET"},
		{"", "--secret-file absent", 1, "absent"},
		{"SC_SECRET=short", "", 1, "SC_SECRET has 5 characters"},
		{"SC_APP_TOKEN=short", "", 1, "SC_APP_TOKEN has 5 characters"},
		{"SC_NODE_TTL=10ms", "", 1, "SC_NODE_TTL"},
		{"SC_NODE_TTL=soon", "", 2, "SC_NODE_TTL"},
		{"SC_NODE_TTL=0", "", 2, "SC_NODE_TTL"},
		{"SC_STATE_BUDGET=1,5GiB", "", 2, "SC_STATE_BUDGET"},
		{"SC_AUTH=off", "", 2, "SC_AUTH"},
		{"", "--create-secret", 2, "--secret-file"},
	} {
		p := newShell(t).onFreePorts().with(strings.Fields(tc.env)...).start(strings.Fields("serve "+tc.args)...).exits(tc.code, tc.cause)
		if !regexp.MustCompile(`^skillcenter: .*\n(hint: .*\n)?$`).MatchString(p.stderr.String()) || p.stdout.String() != "" {
			t.Errorf("%s %s printed %q and %q", tc.env, tc.args, &p.stdout, &p.stderr)
		}
	}
}

func TestSizes(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]byteSize{
		"512MiB": 512 << 20, "1.5 gib": 3 << 29, "2GB": 2e9, "1Gi": 1 << 30, "4096": 4096, "7B": 7,
		"": 0, "0": 0, "-1": 0, "MiB": 0, "1XB": 0, "NaN": 0, "1e30": 0,
	} {
		var got byteSize
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}

func TestTheManualHasEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join("..", "..", "docs", "*.md"))
	must(t, err)
	var manual []byte
	for _, page := range pages {
		text, err := os.ReadFile(page)
		must(t, err)
		manual = append(manual, text...)
	}
	for _, cmd := range append(commands(), &cobra.Command{Use: "completion"}) {
		names := []string{cmd.Name()}
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		for _, name := range names {
			if !regexp.MustCompile("`" + name + "[` ]").Match(manual) {
				t.Errorf("the manual lacks %s of %s", name, cmd.Name())
			}
		}
	}
}

func TestIdleConnectionsCannotTakeEveryFileDescriptor(t *testing.T) {
	t.Parallel()
	sh := newShell(t).onFreePorts()
	limited := sh
	limited.launcher = []string{"/bin/sh", "-c", `ulimit -n 128 && exec "$0" "$@"`}
	server := limited.start("serve")
	url := server.prints(httpLine)
	for range 200 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		must(t, err)
		defer conn.Close()
	}
	sh.with("SC_ADDR=" + url).eventuallySucceeds("ready")
	if log := server.terminate().stderr.String(); strings.Contains(log, "too many open files") {
		t.Error(log)
	}
}
