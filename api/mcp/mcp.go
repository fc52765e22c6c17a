// Package mcp answers the Model Context Protocol from a replica's state.
//
// It keeps nothing between requests, so any replica can take any of them. The
// SDK does the framing and negotiates the revision, but is told of no tool: its
// types would round numbers and drop what they do not know, and users' schemas
// can make it panic. The caller must authenticate a request and bound its body.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// firstModernRevision types its results, and lets structured content be any JSON.
const firstModernRevision = "2026-07-28"

// Server answers requests. It is safe for concurrent use.
type Server struct{ handler http.Handler }

// Request is one POST, authenticated and read.
type Request struct {
	Call *service.Call
	Body []byte
	// Search lists three tools that lead to the skills, in place of the skills.
	Search bool
}

// Reply is what to send back.
type Reply struct {
	Status      int
	ContentType string
	Body        []byte
	// Called is set if a skill may have run.
	Called bool
}

// New makes a server.
func New() *Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "skillcenter", Version: protocol.Version}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}, Resources: &sdk.ResourceCapabilities{}},
	})
	server.AddReceivingMiddleware(intercept)
	return &Server{sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: protocol.MaxBodyBytes,
		// A proxy on the same host passes on a public name. A page that rebinds one has no token.
		DisableLocalhostProtection: true,
	})}
}

// turn is one request while it is answered.
type turn struct {
	Request
	// ctx ends when the client goes, which the SDK's own does not.
	ctx    context.Context
	modern bool
	called bool
	// fault is a failure of the replica's, which is for its log and not for the client.
	fault error
}

type turnKey struct{}

// Answer takes the headers and the context from r.
func (s *Server) Answer(r *http.Request, req Request) (Reply, error) {
	// A batch would make many calls, and a reply of any size, for one request of the token's rate.
	if protocol.JSON(req.Body).Kind() == '[' {
		return Reply{}, protocol.Errorf(protocol.MalformedBody, "the body is a JSON-RPC batch").WithHint("send each message in a request of its own")
	}
	t := &turn{Request: req, ctx: r.Context()}
	r = r.WithContext(context.WithValue(r.Context(), turnKey{}, t))
	r.Body = io.NopCloser(bytes.NewReader(req.Body))
	w := &buffer{header: http.Header{}, status: http.StatusOK}
	s.handler.ServeHTTP(w, r) // returns only after intercept has
	contentType := cmp.Or(w.header.Get("Content-Type"), "application/json")
	if strings.HasPrefix(contentType, "text/plain") {
		return Reply{}, protocol.Errorf(protocol.MalformedBody, "this is not an MCP request: %s", protocol.Quote(strings.TrimSpace(w.String())))
	}
	return Reply{Status: w.status, ContentType: contentType, Body: w.Bytes(), Called: t.called}, cmp.Or(t.fault, t.ctx.Err())
}

// buffer holds the SDK's reply, so that the time for writing it starts when it is whole.
type buffer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (b *buffer) Header() http.Header    { return b.header }
func (b *buffer) WriteHeader(status int) { b.status = status }

func intercept(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (result sdk.Result, err error) {
		t := ctx.Value(turnKey{}).(*turn)
		defer func() { // this is the SDK's goroutine, where a panic would end the replica
			if cause := recover(); cause != nil {
				t.fault = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
				err = t.fault
			}
		}()
		if versioned, is := req.(interface{ ProtocolVersion() string }); is {
			t.modern = versioned.ProtocolVersion() >= firstModernRevision
		}
		switch params := req.GetParams().(type) {
		case *sdk.ListToolsParams:
			return t.listTools(cmp.Or(params, &sdk.ListToolsParams{}).Cursor)
		case *sdk.CallToolParamsRaw:
			return t.callTool(params), nil
		case *sdk.ListResourcesParams:
			return t.listResources(cmp.Or(params, &sdk.ListResourcesParams{}).Cursor)
		case *sdk.ReadResourceParams:
			return t.readResource(params.URI)
		}
		return next(ctx, method, req)
	}
}

// refusal keeps for the log an error that the client is not shown.
func (t *turn) refusal(err error) *protocol.Error {
	if protocol.ReasonOf(err) == "" {
		t.fault = err
	}
	return service.Refusal(err)
}

func invalidParams(message string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
}

// complete starts each result of our own.
type complete struct {
	sdk.ResultBase
	ResultType string `json:"resultType,omitempty"`
}

func (t *turn) complete() complete {
	if t.modern {
		return complete{ResultType: "complete"}
	}
	return complete{}
}

// uncached is for results that depend on the token and on who is live.
func uncached() sdk.Cacheable { return sdk.Cacheable{CacheScope: "private"} }
