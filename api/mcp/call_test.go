package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

func TestResultsFailuresAndWarningsReachTheModel(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.node("n", `[{"skillId":"list"},{"skillId":"busy"},{"skillId":"strict","inputSchema":{"properties":{"n":{"type":"integer"}}}},
		{"skillId":"old","deprecation":{"message":"use strict"}}]`, client.Funcs{
		"old": whoami,
		"list": func(context.Context, *protocol.Invocation) (client.Reply, error) {
			return client.Reply{Result: protocol.JSON("[9007199254740993]")}, nil
		},
		"busy": func(context.Context, *protocol.Invocation) (client.Reply, error) {
			return client.Reply{}, client.Retry(&protocol.Error{
				Code: "RAT042", Reason: "BUSY", Message: "full", Hint: "come back", Retry: protocol.Retry{AfterMs: 700, MaxAttempts: 1},
			})
		},
	}.Handle)
	if got := c.agent("/mcp", bridgetest.Older).Call("list", "null"); got.StructuredContent != nil || bridgetest.Text(got) != "[9007199254740993]" {
		t.Errorf("an older client got %+v", got)
	}
	a := c.agent("/mcp", bridgetest.Newest)
	a.Call("list", "{}")
	a.Saw(`"structuredContent":[9007199254740993]`, `"resultType":"complete"`)
	a.Call("busy", "{}")
	a.Saw(`"isError":true`, `RAT042 BUSY: full\nHint: come back\nRetry: after 700 ms`, `"retry":{"retryable":true,"afterMs":700`)
	a.Call("strict", `{"n":"one"}`)
	a.Saw(`"isError":true`, "CLI011 INVALID_ARGUMENTS", "- arguments/n: ")
	for _, call := range [][2]string{{"strict", `{"n":1,"n":2}`}, {"strict", "[]"}, {"absent", "{}"}, {"_" + strings.Repeat("a", 40), "{}"}, {"no name", "{}"}} {
		if got := a.Call(call[0], call[1]); !got.IsError || !strings.HasPrefix(bridgetest.Text(got), "CLI") {
			t.Errorf("%s gave %s", call, bridgetest.Text(got))
		}
	}
	if got := a.Call("old", "{}"); got.IsError || got.Meta["skillcenter/warnings"] == nil || !strings.Contains(bridgetest.Text(got), "use strict") {
		t.Errorf("a deprecated skill gave %s", bridgetest.Text(got))
	}
}

func TestAKeyRunsOnceInEitherMode(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	c := start(t)
	c.node("n", `[{"skillId":"pay"}]`, func(context.Context, *protocol.Invocation) (client.Reply, error) {
		return client.Reply{Result: fmt.Append(nil, runs.Add(1))}, nil
	})
	for range 2 {
		got, err := c.agent("/mcp", bridgetest.Newest).CallTool(t.Context(), &sdk.CallToolParams{Name: "pay", Meta: sdk.Meta{"idempotencyKey": "k"}})
		if err != nil || bridgetest.Text(got) != "1" {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	a := c.agent("/mcp?mode=search", bridgetest.Older)
	if tools := a.List(); len(tools) != 3 || tools["call_skill"] == nil {
		t.Errorf("search mode lists %v", tools)
	}
	a.Call("call_skill", `{"skillId":"pay","idempotencyKey":"k"}`)
	a.Saw(`"text":"1"`)
	a.Call("call_skill", `{"skillId":"pay","idempotencyKey":"k","arguments":{"more":1}}`)
	a.Saw("IDEMPOTENCY_MISMATCH")
	a.Call("call_skill", `{"skillId":"pay","amount":5}`)
	a.Saw(`"isError":true`, "amount")
	if runs.Load() != 1 {
		t.Errorf("it ran %d times", runs.Load())
	}
}

func TestATokensLimitsHold(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.node("n", `[{"skillId":"open"},{"skillId":"secret.plan","instructions":"hidden"}]`, whoami)
	limited, err := c.client.CreateToken(t.Context(), protocol.TokenRequest{Name: "few", Role: "APP", Skills: []string{"open"}})
	must(t, err)
	a := bridgetest.Connect(t, c.URLs(), "/mcp", limited.Token, bridgetest.Newest)
	if tools := a.List(); len(tools) != 1 || !a.Call("secret.plan", "{}").IsError || a.Call("open", "{}").IsError {
		t.Errorf("the token lists %v, or calls the wrong ones", tools)
	}
	c.post("/mcp", limited.Token, message("resources/list", "{}"), http.StatusOK, `"resources":[]`)
	c.post("/mcp", limited.Token, message("resources/read", `{"uri":"skill://secret.plan/SKILL.md"}`), http.StatusOK, "no resource")
	search := bridgetest.Connect(t, c.URLs(), "/mcp?mode=search", limited.Token, bridgetest.Newest)
	search.Call("search_skills", `{"query":"secret plan"}`)
	search.Saw(`"skills":[]`)
	search.Call("describe_skill", `{"skillId":"secret.plan"}`)
	search.Saw("NOT_FOUND")

	slow, err := c.client.CreateToken(t.Context(), protocol.TokenRequest{Name: "slow", Role: "APP", RatePerSecond: 0.001})
	must(t, err)
	c.post("/mcp", slow.Token, message("tools/list", "{}"), http.StatusOK, `"open"`)
	c.post("/mcp", slow.Token, message("tools/list", "{}"), http.StatusTooManyRequests, "RATE_LIMITED")
}

func TestBadRequestsAreRefused(t *testing.T) {
	t.Parallel()
	c := start(t, func(cfg *replica.Config) { cfg.HTTPLimits.HeldBytes = 1 << 20 })
	token, list := c.Credentials.AppToken, message("tools/list", "null")
	for _, wrong := range []string{"", "wrong"} {
		if got := c.post("/mcp", wrong, list, http.StatusUnauthorized, "UNAUTHENTICATED").Get("WWW-Authenticate"); got != "Bearer" {
			t.Errorf("WWW-Authenticate is %q", got)
		}
	}
	c.post("/mcp", token, list, http.StatusOK, `"tools":[]`)
	c.post("/mcp?mode=all", token, list, http.StatusBadRequest, "mode")
	c.post("/mcp", token, " ["+list+"]", http.StatusBadRequest, "batch")
	c.post("/mcp", token, "{", http.StatusBadRequest, "not an MCP request")
	c.post("/mcp", token, message("tools/call", "null"), http.StatusOK, `"error"`)
	c.post("/mcp", token, message("resources/read", "null"), http.StatusOK, `"error"`)
	c.post("/mcp", token, message("tools/call", `{"name":"x","_meta":{"idempotencyKey":7}}`), http.StatusOK, "must be a string")
	c.post("/mcp", token, list+strings.Repeat(" ", protocol.MaxBodyBytes), http.StatusRequestEntityTooLarge, "TOO_LARGE")
	c.post("/mcp", token, list+strings.Repeat(" ", 2<<20), http.StatusTooManyRequests, "RATE_LIMITED")
}

func TestACallOutlastsTheServersTimeouts(t *testing.T) {
	t.Parallel()
	const timeout = 500 * time.Millisecond
	c := start(t, func(cfg *replica.Config) { cfg.HTTPLimits.ReplyTimeout, cfg.HTTPLimits.BodyTimeout = timeout, timeout })
	c.node("n", `[{"skillId":"slow"}]`, func(ctx context.Context, call *protocol.Invocation) (client.Reply, error) {
		time.Sleep(2 * timeout)
		return whoami(ctx, call)
	})
	c.post("/mcp", c.Credentials.AppToken, message("tools/call", `{"name":"slow"}`), http.StatusOK, "slow@1.0.0")
}
