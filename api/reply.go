package api

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/api/sdk"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// How much of a refused body is thrown away, and for how long, before its connection is closed.
const (
	maxDrainBytes = 8 * protocol.MaxBodyBytes
	maxDrainTime  = 2 * time.Second
)

func success[Reply any](x *exchange, reply *Reply) ([]byte, error) {
	rev := x.call.Rev()
	return protocol.Marshal(&protocol.Envelope[Reply]{
		Status: protocol.StatusSuccess, Data: reply, Rev: &rev, RequestID: x.id, Warnings: x.allWarnings(),
	})
}

func (x *exchange) allWarnings() []string {
	if x.call == nil {
		return x.warnings
	}
	return slices.Concat(x.warnings, x.call.Warnings)
}

func (x *exchange) sendError(err error) {
	refusal := service.Refusal(err)
	// A message may quote bytes that are not UTF-8. They are replaced, which leaves nothing that can fail.
	var body []byte
	if isBare(x.r.URL.Path) {
		body, _ = sdk.Marshal(refusal)
	} else {
		body, _ = json.Marshal(&protocol.Envelope[protocol.Empty]{
			Status: protocol.StatusError, Error: refusal, RequestID: x.id, Warnings: x.allWarnings(),
		}, jsontext.AllowInvalidUTF8(true))
	}
	if ms := refusal.Retry.AfterMs; ms > 0 {
		x.setHeader("Retry-After", strconv.FormatInt((ms+999)/1000, 10))
	}
	if refusal.Status() == http.StatusUnauthorized {
		x.setHeader("WWW-Authenticate", "Bearer")
	}
	x.send(refusal.Status(), body)
}

// send writes a whole reply. A failure to write means that the client has gone.
func (x *exchange) send(status int, body []byte) {
	if !isBare(x.r.URL.Path) {
		body = append(body, '\n')
	}
	x.setHeader("Content-Length", strconv.Itoa(len(body)))
	// net/http reads what is left of a body before it replies, unless the connection is to close.
	abandon := !x.bodyRead && (x.r.ContentLength < 0 || x.r.ContentLength > protocol.MaxOpenBodyBytes)
	if abandon {
		x.setHeader("Connection", "close")
	}
	x.begin(status)
	_, _ = x.w.Write(body)

	// Many clients read only after sending everything, and would see a reset instead of the reply.
	if abandon && http.NewResponseController(x.w).Flush() == nil {
		x.release()
		x.drain()
	}
}

func (x *exchange) drain() {
	_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(maxDrainTime))
	_, _ = io.CopyN(io.Discard, x.r.Body, maxDrainBytes)
}

// begin writes the status, and the headers that every reply has.
func (x *exchange) begin(status int) {
	if !isBare(x.r.URL.Path) {
		x.setHeader(protocol.HeaderProtocol, protocol.Version)
	}
	if x.w.Header()["Content-Type"] == nil {
		x.setHeader("Content-Type", "application/json; charset=utf-8")
	}
	x.setHeader("Cache-Control", "no-store")
	x.setHeader("X-Content-Type-Options", "nosniff")
	x.setHeader(protocol.HeaderRequestID, x.id)
	x.setCallHeaders()
	x.extendReply() // anew, since a use case may wait for long
	x.status = status
	x.w.WriteHeader(status)
}

func (x *exchange) extendReply() {
	_ = http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(x.server.replyTimeout))
}

func (x *exchange) setCallHeaders() {
	if x.call == nil {
		return
	}
	if x.call.Stale {
		x.setHeader(protocol.HeaderStale, "true")
	}
	if d := x.call.Deprecation; d != nil {
		x.setHeader("Deprecation", "@"+strconv.FormatInt(time.UnixMilli(d.DeprecatedAt).Unix(), 10))
		if d.SunsetAt != 0 {
			x.setHeader("Sunset", time.UnixMilli(d.SunsetAt).UTC().Format(http.TimeFormat))
		}
	}
}

// setHeader keeps the name as it is spelt here.
func (x *exchange) setHeader(name, value string) {
	var room []string
	if i := x.headerCount; i < len(x.headerValues) {
		room = x.headerValues[i : i : i+1]
		x.headerCount++
	}
	x.w.Header()[name] = append(room, value)
}
