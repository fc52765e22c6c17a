package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// handshakeRevision is the newest that starts with initialize. Many servers exit if anything else comes first.
	handshakeRevision = "2025-11-25"
	// The SDK decodes the results of the methods that it knows, which rounds numbers and drops what is new to it.
	// So it is given these under an alias, which the transports take off.
	alias                  = "verbatim:"
	listMethod, callMethod = alias + "tools/list", alias + "tools/call"
	// codeRejected is the SDK's mark on a request that HTTP did not carry.
	codeRejected = -32005

	maxListPages     = 2 * protocol.MaxReportItems
	maxListBytes     = 16 * protocol.MaxBodyBytes
	maxSummaryLength = 1000
)

// errUnreachable means that a request got no answer, and never will.
var errUnreachable = errors.New("the MCP server did not answer")

// server is a session with an MCP server.
type server struct {
	session *mcp.ClientSession
	// life ends, with a cause, when the server is gone.
	life    context.Context
	changed chan struct{}
	close   func()
}

// connect uses the newest revision only with a server that refuses the handshake.
func connect(ctx context.Context, cfg *Config) (*server, error) {
	s, err := connectAt(ctx, cfg, handshakeRevision)
	if answerIn(err) != nil {
		if s, refused := connectAt(ctx, cfg, ""); refused == nil {
			return s, nil
		}
	}
	return s, err
}

func connectAt(ctx context.Context, cfg *Config, revision string) (_ *server, err error) {
	life, gone := context.WithCancelCause(context.Background())
	s := &server{life: life, changed: make(chan struct{}, 1)}
	c := mcp.NewClient(&mcp.Implementation{Name: "skillcenter", Version: protocol.Version}, &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { s.noteChange() },
	})
	if err := errors.Join(
		mcp.AddSendingCustomMethod[*listParams, *listResult](c, listMethod), mcp.AddSendingCustomMethod[*callParams, *callResult](c, callMethod),
	); err != nil {
		gone(err)
		return nil, err
	}
	transport, release := transportOf(cfg, gone)
	if s.session, err = c.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		if answerIn(err) == nil && ctx.Err() == nil {
			err = cmp.Or(context.Cause(life), err)
		}
		release()
		return nil, err
	}
	go func() { gone(cmp.Or(s.session.Wait(), errors.New("the session has ended"))) }()
	s.close = func() {
		_ = s.session.Close() // life has the cause of any failure
		release()
	}
	return s, nil
}

func (s *server) noteChange() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// answerIn is the server's own refusal, if that is what err is.
func answerIn(err error) *jsonrpc.Error {
	if answer, is := errors.AsType[*jsonrpc.Error](err); is && answer.Code != codeRejected {
		return answer
	}
	return nil
}

// failure tells a server that is gone from one that is slow, or that has answered badly.
func failure(ctx context.Context, err error) error {
	switch answer := answerIn(err); {
	case err == nil || ctx.Err() != nil:
		return err
	case answer != nil:
		return fmt.Errorf("MCP error %d: %.*s", answer.Code, maxSummaryLength, answer.Message)
	}
	return fmt.Errorf("%w: %w", errUnreachable, err)
}

type listParams struct {
	mcp.ParamsBase
	Cursor string `json:"cursor,omitempty"`
}

type listResult struct {
	mcp.ResultBase
	Tools      []json.RawMessage `json:"tools"`
	NextCursor string            `json:"nextCursor"`
}

func (s *server) list(ctx context.Context) (tools []protocol.JSON, _ error) {
	cursor, size := "", 0
	for pages := 0; pages < maxListPages && size < maxListBytes; pages++ {
		page, err := mcp.CallCustomMethod[*listParams, *listResult](ctx, s.session, listMethod, &listParams{Cursor: cursor})
		if err != nil {
			return nil, fmt.Errorf("list the tools: %w", failure(ctx, err))
		}
		for _, tool := range page.Tools {
			tools, size = append(tools, protocol.JSON(tool)), size+len(tool)
		}
		if cursor = page.NextCursor; cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("the list of tools goes on past %d pages or %d bytes", maxListPages, maxListBytes)
}

type callParams struct {
	mcp.ParamsBase
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

type callResult struct {
	mcp.ResultBase
	ResultType        string          `json:"resultType"`
	Content           json.RawMessage `json:"content"`
	StructuredContent json.RawMessage `json:"structuredContent"`
	IsError           bool            `json:"isError"`
}

func (s *server) call(ctx context.Context, name string, arguments protocol.JSON) (*callResult, error) {
	params := &callParams{Name: name, Arguments: json.RawMessage(arguments)}
	result, err := mcp.CallCustomMethod[*callParams, *callResult](ctx, s.session, callMethod, params)
	return result, failure(ctx, err)
}

// summary is the start of the result's text, for callers that read no content blocks.
func (r *callResult) summary() string {
	var blocks []struct {
		Text string `json:"text"`
	}
	_ = json.Unmarshal(r.Content, &blocks) // what is not text is left out
	var text strings.Builder
	for _, block := range blocks {
		text.WriteString(block.Text + "\n")
	}
	return fmt.Sprintf("%.*s", maxSummaryLength, strings.TrimSpace(text.String()))
}
