package api

import (
	"errors"
	"io"
	"maps"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const (
	// freeBytes is what a request may hold outside Limits.HeldBytes, bounded by the number of
	// connections alone. So large transfers never crowd out heartbeats, resolves or logins.
	freeBytes = protocol.MaxOpenBodyBytes + 1
	// firstBufferBytes is all that a client gets for merely announcing a body.
	firstBufferBytes = 4 << 10
)

// bindParams fills a request from the path and the query.
func bindParams[Req any](x *exchange, request *Req) error {
	// To take it for absent, as a read does, would widen the write: version= would delete every version.
	for name, values := range x.query {
		if !x.route.Read && slices.Contains(values, "") && protocol.CheckID("name", name) == nil {
			return protocol.Invalid(name, "is empty").WithHint("give it a value, or leave it out")
		}
	}
	if err := protocol.SetParams(request, x.params.ByName, x.query); err != nil {
		return err
	}
	if len(x.query) > 0 {
		return unknownParameter(x.route, slices.Min(slices.Collect(maps.Keys(x.query))))
	}
	return nil
}

// bind is bindParams and the body. It validates the whole.
func bind[Req any](x *exchange, request *Req) error {
	if err := bindParams(x, request); err != nil {
		return err
	}
	body, err := x.readBody()
	if err != nil {
		return err
	}
	if x.warnings, err = protocol.Decode(body, request); err != nil {
		return err
	}
	if keyed, is := any(request).(keyedRequest); is && x.r.Header.Get(protocol.HeaderIdempotencyKey) != "" {
		if err := keyed.TakeKey(x.r.Header.Get(protocol.HeaderIdempotencyKey)); err != nil {
			return err
		}
	}
	return protocol.Check(request)
}

// keyedRequest is one that can have its idempotency key in a header.
type keyedRequest interface{ TakeKey(header string) error }

func takeReadOptions(query url.Values) (protocol.ReadOptions, error) {
	var options protocol.ReadOptions
	if err := protocol.SetParams(&options, nil, query); err != nil {
		return options, err
	}
	err := protocol.Check(&options)
	return options, err
}

func unknownParameter(route *Route, name string) error {
	fields := protocol.Fields(route.Request)
	if route.Read && !route.Bare {
		fields = slices.Concat(fields, protocol.Fields(reflect.TypeFor[protocol.ReadOptions]()))
	}
	var known []string
	for _, f := range fields {
		if f.In == protocol.InQuery {
			known = append(known, f.Name)
		}
	}
	hint := "this route takes no query parameters"
	if len(known) > 0 {
		hint = "this route takes " + strings.Join(known, ", ")
	}
	field := name
	if protocol.CheckID("name", name) != nil {
		field = protocol.Quote(name)
	}
	return protocol.Invalid(field, "is not a query parameter of this route").WithHint(hint)
}

// readBody grows its buffer as bytes arrive, not as they are promised.
func (x *exchange) readBody() ([]byte, error) {
	limit := protocol.MaxBodyBytes
	if x.route.Tier == service.Open {
		limit = protocol.MaxOpenBodyBytes
	}
	most := limit
	switch length := x.r.ContentLength; {
	case length > int64(limit):
		return nil, tooLarge(int64(limit))
	case length == 0:
		return nil, nil
	case length > 0:
		most = int(length)
	}
	var body []byte
	for {
		if len(body) == cap(body) {
			size := min(max(2*len(body), firstBufferBytes), most+1) // one byte over shows the end, or the excess
			if err := x.hold(size); err != nil {
				return nil, err
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := x.r.Body.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case len(body) > limit:
			return nil, tooLarge(int64(limit))
		case errors.Is(err, io.EOF):
			x.bodyRead = true
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, protocol.Errorf(protocol.MalformedBody, "the body did not arrive within %s", x.server.http.ReadTimeout)
		case err != nil:
			return nil, protocol.Errorf(protocol.MalformedBody, "the body broke off after %d bytes", len(body))
		}
	}
}

func tooLarge(limit int64) error {
	return protocol.Errorf(protocol.TooLarge, "the body is over this route's limit of %d bytes", limit).
		WithDetails(protocol.Details{Limit: limit})
}

// hold raises the exchange's share of Limits.HeldBytes to cover a buffer of this size.
func (x *exchange) hold(size int) error {
	more := int64(size-freeBytes) - x.held
	if more <= 0 {
		return nil
	}
	if !x.server.held.TryAcquire(more) {
		return protocol.Errorf(protocol.RateLimited, "this replica is busy with other large requests and replies").
			WithHint("try again, or try another replica")
	}
	x.held += more
	return nil
}

func (x *exchange) release() {
	if x.held > 0 {
		x.server.held.Release(x.held)
		x.held = 0
	}
}
