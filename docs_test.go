//go:build unix

package skillcenter_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// preludePage defines the shell functions that the other pages of docs/ use.
const preludePage = "docs/protocol.md"

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	outputLine = regexp.MustCompile(`(?m)^#> (.*\n)`)
	localLink  = regexp.MustCompile(`\]\(([./\w-]+\.md)?(#[^)]*)?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	testName   = regexp.MustCompile("`(Test\\w+)`")
)

// server builds the program, once.
var server func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "skillcenter-manual")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	server = sync.OnceValues(func() (string, error) { return testbed.Build(context.Background(), dir) })
	m.Run()
}

// runbook lists the blocks of the operations page that start so.
func runbook(t *testing.T, start string) (blocks []string) {
	for _, match := range shellBlock.FindAllStringSubmatch(readPage(t, "docs/operations.md"), -1) {
		if strings.HasPrefix(match[1], start) {
			blocks = append(blocks, match[1])
		}
	}
	return blocks
}

func pages(t *testing.T) []string {
	t.Helper()
	found, err := filepath.Glob("docs/*.md")
	if err != nil || len(found) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	return append(found, "README.md", "README.zh.md")
}

func readPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// examples are the shell blocks that show their output.
func examples(page string) (blocks []string) {
	for _, match := range shellBlock.FindAllStringSubmatch(page, -1) {
		if outputLine.MatchString(match[1]) {
			blocks = append(blocks, match[1])
		}
	}
	return blocks
}

func TestExamplesPrintWhatTheManualShows(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"bash", "curl", "jq"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("the examples need %s", tool)
		}
	}
	binary := must(server())(t)
	for _, name := range pages(t) {
		blocks := examples(readPage(t, name))
		if len(blocks) == 0 {
			continue
		}
		if name != preludePage && name != "README.md" {
			blocks = slices.Insert(blocks, 0, examples(readPage(t, preludePage))[0])
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := strings.Join(blocks, "")
			if _, err := exec.LookPath("mosquitto_pub"); err != nil && strings.Contains(script, "mosquitto_") {
				t.Skip("its examples need mosquitto's clients")
			}
			runExample(t, filepath.Dir(binary), script)
		})
	}
}

func runExample(t *testing.T, binDir, script string) {
	c := replicatest.Start(t, 1, func(cfg *replica.Config) { cfg.NodeTTL = time.Hour })
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = t.TempDir(), t.Output(), time.Second
	cmd.Env = []string{
		"PATH=" + binDir + ":" + os.Getenv("PATH"), "SC_ADDR=" + c.URLs()[0], "SC_ADMIN_TOKEN=" + c.Credentials.AdminToken,
		"SC_APP_TOKEN=" + c.Credentials.AppToken, "SC_ACTIVATION_CODE=" + c.Credentials.ActivationCode,
	}
	var want strings.Builder
	for _, line := range outputLine.FindAllStringSubmatch(script, -1) {
		want.WriteString(line[1])
	}
	if got, err := cmd.Output(); err != nil || string(got) != want.String() {
		t.Errorf("the examples ended with %v and printed:\n%s\nThe page shows:\n%s", err, got, &want)
	}
}

func TestManualHasTheErrorAndLimitTables(t *testing.T) {
	t.Parallel()
	var errors, limits strings.Builder
	for _, k := range protocol.ErrorKinds() {
		retry := map[bool]string{true: "Yes", false: "No"}[k.RetryAfter > 0]
		fmt.Fprintf(&errors, "| %s | `%s` | %d | %s | %s |\n", k.Code, k.Reason, k.HTTP, retry, k.Meaning)
	}
	for _, l := range protocol.Limits() {
		if l.Unit == protocol.Number {
			fmt.Fprintf(&limits, "| %s | %d to %d |\n", l.Of, l.Min, l.Max)
		} else {
			fmt.Fprintf(&limits, "| %s | %d %s |\n", l.Of, l.Max, l.Unit)
		}
	}
	for _, rows := range []string{errors.String(), limits.String()} {
		if !strings.Contains(readPage(t, preludePage), "---|\n"+rows+"\n") {
			t.Errorf("%s lacks a table with exactly these rows:\n%s", preludePage, rows)
		}
	}
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, name := range pages(t) {
		if name != "README.md" && !strings.Contains(readPage(t, "README.md"), "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, link := range localLink.FindAllStringSubmatch(readPage(t, name), -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
			}
			anchors := []string{""}
			for _, h := range heading.FindAllStringSubmatch(readPage(t, target), -1) {
				anchors = append(anchors, "#"+strings.ReplaceAll(strings.ToLower(h[1]), " ", "-"))
			}
			if !slices.Contains(anchors, link[2]) {
				t.Errorf("%s links to %s%s, which is not there", name, target, link[2])
			}
		}
	}
}

func TestManualNamesOnlyTestsThatExist(t *testing.T) {
	t.Parallel()
	var sources strings.Builder
	for _, pattern := range []string{"*_test.go", "*/*_test.go", "*/*/*_test.go"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			sources.WriteString(readPage(t, file))
		}
	}
	for _, name := range pages(t) {
		for _, test := range testName.FindAllStringSubmatch(readPage(t, name), -1) {
			if !strings.Contains(sources.String(), "func "+test[1]+"(") {
				t.Errorf("%s names %s, which does not exist", name, test[1])
			}
		}
	}
}
