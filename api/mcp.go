package api

import (
	"net/http"

	"github.com/julienschmidt/httprouter"

	"github.com/skillcenter/skillcenter/api/mcp"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const mcpPath = "/mcp"

// mcpHandle is outside the route table, since MCP has an envelope of its own. A request is admitted, bounded and logged as any other.
func (s *Server) mcpHandle() httprouter.Handle {
	server := mcp.New()
	route := &Route{Name: http.MethodPost + " " + mcpPath, Method: http.MethodPost, Path: mcpPath, Tier: service.App}
	return s.handle(func(x *exchange) error {
		x.route = route
		return x.serveMCP(server)
	})
}

func (x *exchange) serveMCP(server *mcp.Server) error {
	access, err := x.access()
	if err != nil {
		return err
	}
	if x.call, err = x.server.service.Begin(x.r.Context(), access); err != nil {
		return err
	}
	mode := x.query.Get("mode")
	if mode != "" && mode != "search" {
		return protocol.Invalid("mode", "cannot be %s", protocol.Quote(mode)).WithHint("use mode=search, or leave it out")
	}
	body, err := x.readBody()
	if err != nil {
		return err
	}
	x.conn.setWorking(true)
	reply, err := server.Answer(x.r, mcp.Request{Call: x.call, Body: body, Search: mode != ""})
	x.conn.setWorking(false)
	if err != nil {
		return err
	}
	// A skill may have run by now, and then its reply cannot be refused.
	if !reply.Called {
		if err := x.hold(len(reply.Body)); err != nil {
			return err
		}
	}
	x.setHeader("Content-Type", reply.ContentType)
	x.send(reply.Status, reply.Body)
	return nil
}
