package api

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	"github.com/julienschmidt/httprouter"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const maxRequestIDBytes = 128

// exchange is one request and its reply.
type exchange struct {
	server  *Server
	conn    *conn
	w       http.ResponseWriter
	r       *http.Request
	params  httprouter.Params
	id      string
	started time.Time

	route    *Route        // nil outside the route table
	call     *service.Call // nil until authenticated
	query    url.Values    // the parameters that nothing has taken yet
	warnings []string

	bodyRead bool
	held     int64 // its share of Limits.HeldBytes
	status   int   // 0 until the reply is begun

	// headerValues backs the reply's headers, to save an allocation for each.
	headerValues [8]string
	headerCount  int
}

// handle gives answer an exchange. It must send a reply or return an error, which is sent if no reply was.
func (s *Server) handle(answer func(*exchange) error) httprouter.Handle {
	return func(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
		x := &exchange{server: s, conn: connOf(r), w: w, r: r, params: params, id: requestID(r), started: time.Now()}
		if x.conn.dismissed {
			x.conn.sayFarewell()
			x.drain()
			panic(http.ErrAbortHandler) // it has had its reply
		}
		defer x.release()
		err := x.survive(answer)
		if err != nil && x.status == 0 {
			x.sendError(err)
		}
		s.log.record(x, err)
		x.count(err)
	}
}

func (x *exchange) count(err error) {
	route, reason := "other", protocol.ReasonOf(err)
	if x.route != nil {
		route = x.route.Name
	}
	switch {
	case errors.Is(err, context.Canceled): // the client has gone
		return
	case err != nil && reason == "":
		reason = protocol.Internal
	}
	x.server.metrics.Observe(route, reason, time.Since(x.started))
}

// survive turns a panic into an error, unless it is too late for an envelope.
func (x *exchange) survive(answer func(*exchange) error) (err error) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if abort, _ := cause.(error); x.status != 0 || errors.Is(abort, http.ErrAbortHandler) {
			panic(cause)
		}
		err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
	}()
	return answer(x)
}

// serve answers a route of the table. No body is read for a caller who is refused.
func (x *exchange) serve(route *Route) error {
	x.route = route
	optional := strings.HasPrefix(route.Path, gatewayPrefix) && x.r.Header.Get(protocol.HeaderProtocol) == ""
	if err := checkProtocol(x.r); err != nil && !route.Bare && !optional {
		return err
	}
	access, err := x.access()
	if err != nil {
		return err
	}
	if x.call, err = x.server.service.Begin(x.r.Context(), access); err != nil {
		return err
	}
	if !route.Read && x.r.ContentLength > firstBufferBytes {
		if err := x.server.service.Shed(); err != nil {
			return err
		}
	}
	reply, err := route.run(x)
	if err != nil || route.Download != "" {
		return err
	}
	// A write has happened by now, so its reply cannot be refused.
	if route.Read {
		if err := x.hold(len(reply)); err != nil {
			return err
		}
	}
	status := http.StatusOK
	if route.Redirect {
		status = http.StatusFound
	}
	x.send(status, reply)
	return nil
}

func (x *exchange) access() (access service.Access, err error) {
	access = service.Access{
		Tier: x.route.Tier, Route: x.route.Name, Read: x.route.Read, Source: x.source(),
		Bearer: bearer(x.r), AdminToken: x.r.Header.Get(protocol.HeaderAdminToken),
	}
	if x.r.URL.RawQuery == "" {
		return access, nil
	}
	if x.query, err = url.ParseQuery(x.r.URL.RawQuery); err != nil {
		return access, protocol.Invalid("query", "cannot be read: %v", err).WithHint("percent-encode each name and value")
	}
	if access.Read && !x.route.Bare {
		access.ReadOptions, err = takeReadOptions(x.query)
	}
	return access, err
}

func (x *exchange) source() string {
	ip, _, _ := net.SplitHostPort(x.r.RemoteAddr)
	return ip
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

func checkProtocol(r *http.Request) error {
	version := r.Header.Get("X-Sc-Protocol") // protocol.HeaderProtocol as net/http spells it, which saves an allocation
	if major, minor, dotted := strings.Cut(version, "."); major == protocol.Version && (!dotted || minor != "") {
		return nil
	}
	problem := "is missing"
	if version != "" {
		problem = "names the unsupported version " + protocol.Quote(version)
	}
	return protocol.Errorf(protocol.ProtocolMismatch, "the header %s %s", protocol.HeaderProtocol, problem).
		WithHint("send " + protocol.HeaderProtocol + ": " + protocol.Version).
		WithDetails(protocol.Details{Supported: []string{protocol.Version}})
}

// requestID is the client's own if that is safe to log and echo, else a new one.
func requestID(r *http.Request) string {
	id := r.Header.Get(protocol.HeaderRequestID)
	if id != "" && len(id) <= maxRequestIDBytes && !strings.ContainsFunc(id, func(c rune) bool { return c < ' ' || c > '~' }) {
		return id
	}
	var random [8]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64()) //nolint:gosec // not a secret
	return hex.EncodeToString(random[:])
}
