package client

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// localPatience is how long a read from a replica's memory may take.
	localPatience = time.Second
	// heldPatience outlasts the 5 s for which a replica holds a request through an election.
	heldPatience = 7 * time.Second
	// slowestUpload, in bytes a second, adds time for a large body.
	slowestUpload = 256 << 10
)

// request is a call, ready to be sent to any replica.
type request struct {
	method, target string
	header         http.Header
	body           []byte
	write          bool
	// repeatable is set if sending it twice does what sending it once does.
	repeatable bool
	patience   time.Duration
}

func prepare[Req, Reply any](c *Client, route protocol.Route[Req, Reply], req *Req, o *options) (*request, error) {
	r := &request{method: route.Method(), header: c.header(string(route), o.bearer), patience: heldPatience}
	r.write, r.repeatable = effect(string(route))
	r.repeatable = r.repeatable || o.repeatable
	if !r.write && o.read == (protocol.ReadOptions{}) {
		r.patience = localPatience
	}
	if r.method == http.MethodPost || r.method == http.MethodPut {
		var err error
		if r.body, err = protocol.Marshal(req); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
		r.header.Set("Content-Type", "application/json")
	}
	r.patience = cmp.Or(o.patience, r.patience) + time.Duration(len(r.body)/slowestUpload)*time.Second
	if err := r.inspect(reflect.ValueOf(req).Elem()); err != nil {
		return nil, err
	}
	query := url.Values{}
	r.target = protocol.Params(req, route.Path(), query)
	if !r.write {
		protocol.Params(&o.read, "", query)
	}
	if len(query) > 0 {
		r.target += "?" + query.Encode()
	}
	return r, nil
}

// effect says whether a route writes, and whether it can be repeated. A POST can only if it is listed.
func effect(route string) (write, repeatable bool) {
	switch route {
	case string(protocol.RouteResolve), string(protocol.RouteClone):
		return false, true
	case string(protocol.RouteRegister), string(protocol.RouteActivate), string(protocol.RouteLogin),
		string(protocol.RouteHeartbeat), string(protocol.RouteLogout), string(protocol.RouteApplySkills):
		return true, true
	}
	return !strings.HasPrefix(route, http.MethodGet), !strings.HasPrefix(route, http.MethodPost)
}

// inspect looks at the fields that change how a request is sent.
func (r *request) inspect(req reflect.Value) error {
	for _, f := range protocol.Fields(req.Type()) {
		switch value := req.FieldByIndex(f.Index); {
		case f.In == protocol.InPath && value.IsZero():
			return protocol.Missing(f.Name)
		case f.In == protocol.InPath && strings.Contains(value.String(), "/"): // it would name another route
			return protocol.Invalid(f.Name, "%s is not a valid id", protocol.Quote(value.String()))
		case f.Name == "ifRev" && !value.IsZero(): // a second copy would conflict with the first
			r.repeatable = false
		case f.Name == "waitMs" && !value.IsZero():
			r.patience += time.Duration(reflect.Indirect(value).Int()) * time.Millisecond
		}
	}
	return nil
}

// header carries the one credential that the route needs.
func (c *Client) header(route, bearer string) http.Header {
	h := http.Header{}
	h.Set(protocol.HeaderProtocol, protocol.Version)
	app := strings.Contains(route, " /api/sc/app/") || strings.Contains(route, " /gateway/")
	if app {
		bearer = cmp.Or(bearer, c.appToken)
	}
	needsAdmin := strings.Contains(route, " /api/sc/admin/") || bearer == "" && (app || route == string(protocol.RouteApplySkills))
	if needsAdmin && c.adminToken != "" {
		h.Set(protocol.HeaderAdminToken, c.adminToken)
	} else if bearer != "" {
		h.Set("Authorization", "Bearer "+bearer)
	}
	return h
}
