package bridge_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/bridge"
	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func checkPassesUnchanged(t *testing.T, a *bridgetest.Agent) {
	t.Helper()
	if echo := a.List()["echo"]; echo == nil || !echo.Annotations.ReadOnlyHint {
		t.Fatalf("echo is listed as %+v", echo)
	}
	a.Saw(`"inputSchema":` + bridgetest.EchoSchema)
	const big = `{"n":9007199254740993,"s":"天气 <b>"}`
	if got := a.Call("echo", big); got.IsError || bridgetest.Text(got) != big {
		t.Errorf("echo gave %q", bridgetest.Text(got))
	}
	a.Saw(`"structuredContent":` + big)
	if got := a.Call("picture", "{}"); got.IsError || len(got.Content) != 2 || got.StructuredContent != nil || bridgetest.Text(got) != `<a> & "b"` {
		t.Errorf("picture gave %+v", got)
	}
	a.Saw(`{"type":"image","mimeType":"image/png","data":"iVBORw0K"}`)
	a.Call("fail", "{}")
	a.Saw(`"content":`+bridgetest.Failure, `"isError":true`, `"reason":"TOOL_ERROR"`, `"message":"no such city"`)
	a.Call("refuse", "{}")
	a.Saw(`"isError":true`, "MCP error -32602: not today")
}

// This is also mcp-gateway-registry 960: the agent sends each request to another replica.
func TestAChildsToolsWorkThroughAnyReplica(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 3)
	p := provide(t, c, "a", bridge.Config{Command: bridgetest.Command(), Concurrency: 2})
	if got := p.live(1); got != bridgetest.Tools {
		t.Fatalf("%d tools are provided", got)
	}
	p.logs(`msg="a tool is skipped" tool=bad`)
	p.logs("a banner")
	checkPassesUnchanged(t, agentOf(t, c, bridgetest.Older, bridgetest.Tools))
	a := agentOf(t, c, bridgetest.Newest, bridgetest.Tools)
	checkPassesUnchanged(t, a)

	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if running := bridgetest.Text(a.Call("pair", "{}")); running != "1" && running != "2" {
				t.Errorf("with a concurrency of 2, the count of running calls was %s", running)
			}
		})
	}
	calls.Wait()
}

func TestChangesOfTheListAreFollowed(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 1)
	provide(t, c, "a", bridge.Config{Command: bridgetest.Command(), Prefix: "p", Refresh: time.Hour})
	checkFollows(t, agentOf(t, c, bridgetest.Newest, bridgetest.Tools), "p__")
}

func checkFollows(t *testing.T, a *bridgetest.Agent, prefix string) {
	t.Helper()
	a.Call(prefix+"swap", "{}")
	replicatest.Eventually(t, "fresh to replace picture", func() bool {
		tools := a.List()
		return tools[prefix+"fresh"] != nil && tools[prefix+"picture"] == nil
	})
	if got := bridgetest.Text(a.Call(prefix+"fresh", `{"a":1}`)); got != `{"a":1}` {
		t.Errorf("the new tool gave %s", got)
	}
}

func TestOfTwoCopiesOneMayCrash(t *testing.T) {
	t.Parallel()
	for tool, runs := range map[string]int{"hang_read": 2, "hang_write": 1} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			c := replicatest.Start(t, 1)
			copies := []*provider{
				provide(t, c, "a", bridge.Config{Command: bridgetest.Command()}), provide(t, c, "b", bridge.Config{Command: bridgetest.Command()}),
			}
			copies[0].live(1)
			copies[1].live(1)
			for skill, err := range clientOf(t, c).Skills(t.Context(), protocol.ListSkillsRequest{}) {
				if err != nil || len(skill.Versions) != 1 || skill.LiveProviders != 2 {
					t.Fatalf("the copies disagree: %+v, %v", skill, err)
				}
			}
			a, journal := agentOf(t, c, bridgetest.Newest, bridgetest.Tools), filepath.Join(t.TempDir(), "journal")
			outcome := make(chan *mcp.CallToolResult)
			go func() { outcome <- a.Call(tool, `{"journal":`+strconv.Quote(journal)+`}`) }()
			pids := func() []string {
				text, _ := os.ReadFile(journal)
				return strings.Fields(string(text))
			}
			replicatest.Eventually(t, "the call to begin", func() bool { return len(pids()) == 1 })
			pid, err := strconv.Atoi(pids()[0])
			must(t, err)
			child, err := os.FindProcess(pid)
			must(t, err)
			must(t, child.Kill())

			got := <-outcome
			if lost := strings.Contains(bridgetest.Text(got), "PROVIDER_LOST"); got.IsError != lost || lost != (runs == 1) {
				t.Errorf("the call gave %s", bridgetest.Text(got))
			}
			replicatest.Eventually(t, "the crashed copy to be back", func() bool {
				if got := a.Call("echo", "{}"); got.IsError {
					t.Fatalf("a call failed meanwhile: %s", bridgetest.Text(got))
				}
				return copies[0].announcements()+copies[1].announcements() == 3
			})
			if len(pids()) != runs {
				t.Errorf("the call ran in %v, want %d runs", pids(), runs)
			}
		})
	}
}

func (p *provider) announcements() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.lives)
}

func TestAServerAtAURLIsBridgedWhileItIsUp(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]struct {
		stateless, newestOnly bool
		refresh               time.Duration
	}{
		"with sessions": {refresh: time.Hour}, "stateless": {true, false, 20 * time.Millisecond}, "newest only": {true, true, 20 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, server := replicatest.Start(t, 1), bridgetest.NewServer()
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: kind.stateless})
			var up atomic.Bool
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case !up.Load():
					w.WriteHeader(http.StatusBadGateway)
				case kind.newestOnly && r.Header.Get("Mcp-Protocol-Version") != bridgetest.Newest:
					http.Error(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no handshake"}}`, http.StatusBadRequest)
				default:
					handler.ServeHTTP(w, r)
				}
			}))
			t.Cleanup(site.Close)
			p := provide(t, c, "a", bridge.Config{URL: site.URL, Refresh: kind.refresh})
			p.logs("the MCP server is down")
			up.Store(true)
			a := agentOf(t, c, bridgetest.Newest, bridgetest.Tools)
			checkPassesUnchanged(t, a)
			checkFollows(t, a, "")

			up.Store(false)
			if got := a.Call("swap", "{}"); !got.IsError {
				t.Errorf("a server that is down gave %s", bridgetest.Text(got))
			}
			agentOf(t, c, bridgetest.Newest, 0)
			up.Store(true)
			agentOf(t, c, bridgetest.Newest, bridgetest.Tools)
		})
	}
}

func TestACommandThatNeverWorkedIsAnError(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 1)
	node := client.NodeConfig{RegisterRequest: protocol.RegisterRequest{SysID: "tools", Port: new(0)}, ActivationCode: c.Credentials.ActivationCode}
	for want, command := range map[string][]string{
		"no such file":   {filepath.Join(t.TempDir(), "absent")},
		"exit status 2":  {bridgetest.Command()[0], "-no-such-flag"},
		"list the tools": bridgetest.Command(filepath.Join(t.TempDir(), "absent.json")),
	} {
		if err := bridge.Run(t.Context(), clientOf(t, c), bridge.Config{Node: node, Command: command}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	node.ActivationCode = "wrong"
	if err := bridge.Run(t.Context(), clientOf(t, c), bridge.Config{Node: node, Command: bridgetest.Command()}); protocol.ReasonOf(err) != protocol.Unauthenticated {
		t.Errorf("a wrong activation code gave %v", err)
	}
}
