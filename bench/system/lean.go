package system

import (
	"bytes"
	"fmt"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/skillcenter/skillcenter/protocol"
)

// lean sends the HTTP requests that are timed, whichever system gets them. The generator shares its cores with the
// servers, and net/http's client takes more of them than a server that it is meant to load. For the same reason,
// etcd gets the generated stubs and not its client library.
type lean struct{ client *fasthttp.HostClient }

func newLean(addr string) lean {
	const maxConns = 4096
	return lean{&fasthttp.HostClient{
		Addr: addr, MaxConns: maxConns, MaxIdleConnDuration: time.Minute, ReadTimeout: time.Minute, MaxIdemponentCallAttempts: 1,
		NoDefaultUserAgentHeader: true, DisablePathNormalizing: true,
	}}
}

// want is a text, and how often a good reply has it.
type want struct {
	text  string
	times int
}

// send gives a *protocol.Error for a refusal by skillcenter.
func (l lean) send(method, path string, header http.Header, body []byte, w want) error {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.Header.SetMethod(method)
	req.Header.SetRequestURI(path)
	req.Header.SetHost(l.client.Addr)
	req.Header.SetContentType("application/json")
	for name, values := range header {
		req.Header.Set(name, values[0])
	}
	req.SetBodyRaw(body)
	if err := l.client.Do(req, resp); err != nil {
		return err
	}
	if resp.StatusCode() == http.StatusOK && bytes.Count(resp.Body(), []byte(w.text)) == w.times {
		return nil
	}
	var envelope protocol.Envelope[protocol.Empty]
	if protocol.Unmarshal(resp.Body(), &envelope) == nil && envelope.Error != nil {
		return envelope.Error
	}
	return fmt.Errorf("%s %s: %d: %s", method, path, resp.StatusCode(), resp.Body())
}

func (l lean) resolve(query string, header http.Header, skillID string) error {
	return l.send(http.MethodPost, protocol.RouteResolve.Path()+query, header, []byte(`{"skillId":"`+skillID+`"}`), want{`"endpoint"`, providersEach})
}

func (l lean) beat(session http.Header) error {
	return l.send(http.MethodPost, protocol.RouteHeartbeat.Path(), session, []byte(`{"load":0.25}`), want{`"nextHeartbeatMs"`, 1})
}

func headerOf(name, credential string) http.Header {
	header := http.Header{}
	header.Set(protocol.HeaderProtocol, protocol.Version)
	header.Set(name, credential)
	return header
}

func bearing(token string) http.Header { return headerOf("Authorization", "Bearer "+token) }
