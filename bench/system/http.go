package system

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxIdleConns keeps a connection for each worker of the largest run.
const maxIdleConns = 4096

func newTransport() *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: maxIdleConns, DisableCompression: true, IdleConnTimeout: time.Minute}
}

// exchange is the HTTP client of every system: the standard one, with JSON both ways. The reply of a failure is decoded too.
func exchange[Req, Reply any](ctx context.Context, via *http.Transport, method, url string, header http.Header, request Req) (reply Reply, err error) {
	var body []byte
	if method != http.MethodGet {
		if body, err = protocol.Marshal(request); err != nil {
			return reply, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	req.Header = header
	resp, err := via.RoundTrip(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return reply, err
	}
	if err = protocol.Unmarshal(body, &reply); err != nil || resp.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, body)
	}
	return reply, nil
}

// caller is a way to one replica, or to what stands for one.
type caller struct {
	via    *http.Transport
	url    string
	header http.Header
}

func headerOf(name, credential string) http.Header {
	header := http.Header{}
	header.Set(protocol.HeaderProtocol, protocol.Version)
	header.Set(name, credential)
	return header
}

func bearing(token string) http.Header { return headerOf("Authorization", "Bearer "+token) }

// ask calls a route at path, which may have a query. A refusal is a *protocol.Error.
func ask[Req, Reply any](ctx context.Context, c caller, route protocol.Route[Req, Reply], path string, request Req) (*Reply, error) {
	envelope, err := exchange[Req, protocol.Envelope[Reply]](ctx, c.via, route.Method(), c.url+path, c.header, request)
	if envelope.Error != nil {
		return nil, envelope.Error
	}
	return envelope.Data, err
}

func (c caller) resolve(ctx context.Context, query, skillID string) error {
	r, err := ask(ctx, c, protocol.RouteResolve, protocol.RouteResolve.Path()+query, protocol.ResolveRequest{SkillID: skillID})
	if err == nil && (r.SkillID != skillID || len(r.Alternatives) < providersEach-1) {
		return fmt.Errorf("resolve %s: got %+v", skillID, *r)
	}
	return err
}
