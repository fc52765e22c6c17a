package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// transportOf calls gone as soon as it knows that the server is. Release must follow.
func transportOf(cfg *Config, gone context.CancelCauseFunc) (_ mcp.Transport, release func()) {
	if cfg.URL == "" {
		c := newChild(cfg, gone)
		return c, func() { _ = c.Close() }
	}
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = pool.MaxIdleConns
	return &mcp.StreamableClientTransport{Endpoint: cfg.URL, HTTPClient: &http.Client{Transport: unaliasing{pool}}}, pool.CloseIdleConnections
}

// onWire encodes a message under its method's real name.
func onWire(message jsonrpc.Message) ([]byte, error) {
	if req, is := message.(*jsonrpc.Request); is {
		message = &jsonrpc.Request{ID: req.ID, Method: strings.TrimPrefix(req.Method, alias), Params: req.Params}
	}
	return jsonrpc.EncodeMessage(message)
}

// unaliasing takes the alias off what the SDK posts.
type unaliasing struct{ next http.RoundTripper }

func (u unaliasing) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		return u.next.RoundTrip(r)
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	message, err := jsonrpc.DecodeMessage(body)
	if err != nil {
		return nil, err
	}
	if body, err = onWire(message); err != nil {
		return nil, err
	}
	out := r.Clone(r.Context())
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	out.Body, _ = out.GetBody()
	out.ContentLength = int64(len(body))
	// From revision 2026-07-28, headers repeat the method and the tool.
	if method, aliased := strings.CutPrefix(r.Header.Get("Mcp-Method"), alias); aliased {
		out.Header.Set("Mcp-Method", method)
		var params callParams
		if json.Unmarshal(message.(*jsonrpc.Request).Params, &params) == nil && params.Name != "" {
			out.Header.Set("Mcp-Name", params.Name)
		}
	}
	return u.next.RoundTrip(out)
}
