// Package bridgetest has an MCP server for tests, which a test binary can run as a child process.
package bridgetest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	asServer = "--as-mcp-server"
	// Tools is how many of the server's tools are valid.
	Tools = 9
	// EchoSchema has a number that a float64 would round.
	EchoSchema = `{"type":"object","properties":{"n":{"type":"integer","maximum":18446744073709551615}}}`
	// Picture is the content of the tool of that name.
	Picture = `[{"type":"text","text":"<a> & \"b\""},{"type":"image","mimeType":"image/png","data":"iVBORw0K"}]`
	// Failure is the content of the tool fail.
	Failure = `[{"type":"text","text":"no such city"},{"type":"image","mimeType":"image/png","data":"AAEC"}]`
)

// Command runs this binary as a server. Given a file with a JSON list of tools, it has those in place of its own.
func Command(toolFile ...string) []string {
	self, _ := os.Executable() // without one, the command fails to start
	return append([]string{self, asServer}, toolFile...)
}

// ServeIfAsked does not return in a process that Command started.
func ServeIfAsked() {
	if len(os.Args) < 2 || os.Args[1] != asServer {
		return
	}
	server := NewServer()
	if len(os.Args) > 2 {
		server.AddReceivingMiddleware(listing(os.Args[2]))
	}
	fmt.Println("a banner, which is not MCP")
	if server.Run(context.Background(), &mcp.StdioTransport{}) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

type result = mcp.CallToolResult

func text(value any) *result {
	return &result{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(value)}}}
}

func blocks(content string, isError bool) (out *result, err error) {
	err = json.Unmarshal(fmt.Appendf(nil, `{"content":%s,"isError":%t}`, content, isError), &out)
	return out, err
}

// NewServer lists its tools three to a page. One, named bad, has a schema that the center refuses.
func NewServer() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "bridgetest", Version: "1"}, &mcp.ServerOptions{PageSize: 3})
	add := func(name string, readOnly bool, schema string, run func(context.Context, json.RawMessage) (*result, error)) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(schema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}}
		s.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*result, error) {
			return run(ctx, req.Params.Arguments)
		})
	}
	const anything = `{"type":"object"}`
	echo := func(_ context.Context, arguments json.RawMessage) (*result, error) {
		out := text(string(arguments))
		out.StructuredContent = arguments
		return out, nil
	}
	add("echo", true, EchoSchema, echo)
	add("bad", true, `{"type":"object","properties":{"a":{"$ref":"#/nowhere"}}}`, echo)
	add("picture", true, anything, func(context.Context, json.RawMessage) (*result, error) { return blocks(Picture, false) })
	add("fail", true, anything, func(context.Context, json.RawMessage) (*result, error) { return blocks(Failure, true) })
	add("refuse", true, anything, func(context.Context, json.RawMessage) (*result, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "not today"}
	})
	add("process", true, anything, func(context.Context, json.RawMessage) (*result, error) {
		return &result{StructuredContent: Process{os.Getpid(), os.Environ()}}, nil
	})
	add("hang_read", true, anything, hangOnce)
	add("hang_write", false, anything, hangOnce)
	add("swap", false, anything, func(context.Context, json.RawMessage) (*result, error) {
		add("fresh", true, anything, echo)
		s.RemoveTools("picture")
		return text("swapped"), nil
	})
	add("pair", false, anything, pairing())
	return s
}

// Process is the result of the tool process.
type Process struct {
	PID         int      `json:"pid"`
	Environment []string `json:"environment"`
}

// hangOnce adds its process id to the file named by the argument journal. The first to do so never answers.
func hangOnce(ctx context.Context, arguments json.RawMessage) (*result, error) {
	var in struct{ Journal string }
	if err := json.Unmarshal(arguments, &in); err != nil {
		return nil, err
	}
	before, _ := os.ReadFile(in.Journal)                                                       // there is none at first
	if err := os.WriteFile(in.Journal, fmt.Appendln(before, os.Getpid()), 0o600); err != nil { //nolint:gosec // the test's own file
		return nil, err
	}
	if len(before) == 0 {
		<-ctx.Done()
	}
	return text(os.Getpid()), nil
}

// pairing makes a tool that answers only together with another call, with how many were running when it began.
func pairing() func(context.Context, json.RawMessage) (*result, error) {
	var running atomic.Int32
	meet := make(chan struct{})
	return func(ctx context.Context, _ json.RawMessage) (*result, error) {
		seen := running.Add(1)
		defer running.Add(-1)
		select {
		case meet <- struct{}{}:
		case <-meet:
		case <-ctx.Done():
		}
		return text(seen), nil
	}
}

type page struct {
	mcp.ResultBase
	Tools      []json.RawMessage `json:"tools"`
	NextCursor string            `json:"nextCursor,omitempty"`
}

// listing gives a file's tools as they are, with a cursor as long as the count of pages so far. Each answers with its name.
func listing(file string) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch params := req.GetParams().(type) {
			case *mcp.CallToolParamsRaw:
				return text(params.Name), nil
			case *mcp.ListToolsParams:
				var tools []json.RawMessage
				list, _ := os.ReadFile(file) //nolint:gosec // the test's own; without it, decoding fails
				if err := json.Unmarshal(list, &tools); err != nil {
					return nil, err
				}
				pages, at := slices.Collect(slices.Chunk(tools, 200)), len(params.Cursor)
				return &page{Tools: pages[at], NextCursor: strings.Repeat("+", (at+1)%len(pages))}, nil
			}
			return next(ctx, method, req)
		}
	}
}
