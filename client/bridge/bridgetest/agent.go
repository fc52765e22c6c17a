package bridgetest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The revisions of MCP that tests use.
const (
	Older  = "2025-03-26"
	Newest = "2026-07-28"
)

// Agent is the official SDK's client. It sends each request to the replica after the last.
type Agent struct {
	*mcp.ClientSession
	t        testing.TB
	token    string
	replicas []string
	pool     http.Transport

	mu       sync.Mutex
	requests int
	reply    string
}

// Connect takes a path such as /mcp.
func Connect(t testing.TB, replicas []string, path, token, revision string) *Agent {
	t.Helper()
	a := &Agent{t: t, token: token, replicas: replicas}
	transport := &mcp.StreamableClientTransport{Endpoint: replicas[0] + path, HTTPClient: &http.Client{Transport: a}}
	c := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil)
	var err error
	if a.ClientSession, err = c.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close(); a.pool.CloseIdleConnections() })
	if got := a.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("asked for revision %s, and got %s", revision, got)
	}
	return a
}

// RoundTrip names a host as a proxy would.
func (a *Agent) RoundTrip(r *http.Request) (*http.Response, error) {
	a.mu.Lock()
	a.requests++
	replica, _ := url.Parse(a.replicas[a.requests%len(a.replicas)]) // a replica gave it
	a.mu.Unlock()
	r = r.Clone(r.Context())
	r.URL.Host, r.Host = replica.Host, "skills.example"
	r.Header.Set("Authorization", "Bearer "+a.token)
	resp, err := a.pool.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(body))
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reply = string(body)
	return resp, err
}

// Saw checks that the last reply, before the SDK decoded it, held each text.
func (a *Agent) Saw(texts ...string) {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, text := range texts {
		if !strings.Contains(a.reply, text) {
			a.t.Errorf("want %s in the reply %s", text, a.reply)
		}
	}
}

// List reads every page of tools.
func (a *Agent) List() map[string]*mcp.Tool {
	a.t.Helper()
	tools := map[string]*mcp.Tool{}
	for tool, err := range a.Tools(a.t.Context(), nil) {
		if err != nil || tools[tool.Name] != nil {
			a.t.Fatalf("list the tools: %v, or %v comes twice", err, tool)
		}
		tools[tool.Name] = tool
	}
	return tools
}

// Call may be used from any goroutine.
func (a *Agent) Call(name, arguments string) *mcp.CallToolResult {
	a.t.Helper()
	out, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		a.t.Errorf("call %s: %v", name, err)
		return &result{IsError: true}
	}
	return out
}

// Text joins the text blocks of a result.
func Text(r *mcp.CallToolResult) string {
	var texts []string
	for _, block := range r.Content {
		if text, is := block.(*mcp.TextContent); is {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}
