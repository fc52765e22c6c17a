package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxReplyBytes leaves room for a clone, which is not paged.
const maxReplyBytes = 256 << 20

var errSilent = errors.New("it did not answer in time")

// answer is what came of one attempt at one replica.
type answer[Reply any] struct {
	data Reply
	meta Meta
	err  error
	// refusal is the error that the replica sent, if it sent one.
	refusal *protocol.Error
}

// attempt gives up on a replica that stays silent for longer than patience.
func attempt[Reply any](ctx context.Context, c *Client, r *request, addr string, patience time.Duration) answer[Reply] {
	a := answer[Reply]{meta: Meta{Addr: addr}}
	resp, sent, err := c.exchange(ctx, r, addr, patience)
	if err != nil {
		a.err = r.lost(addr, sent, err)
		return a
	}
	var envelope protocol.Envelope[Reply]
	if err := protocol.Unmarshal(resp.body, &envelope); err != nil || envelope.Data == nil && envelope.Error == nil {
		// A proxy that redirects or refuses has passed nothing on; one that fails may have.
		turnedAway := resp.status >= http.StatusMultipleChoices && resp.status < http.StatusInternalServerError
		a.err = r.lost(addr, !turnedAway, fmt.Errorf("its reply (HTTP %d) is not skillcenter's", resp.status))
		return a
	}
	a.meta.Stale, a.meta.Warnings, a.meta.RequestID = resp.stale, envelope.Warnings, envelope.RequestID
	if envelope.Rev != nil {
		a.meta.Rev = *envelope.Rev
	}
	if envelope.Error != nil {
		a.err, a.refusal = envelope.Error, envelope.Error
	} else {
		a.data = *envelope.Data
	}
	return a
}

// lost is the error of a request that got no reply from a replica.
func (r *request) lost(addr string, sent bool, cause error) error {
	if r.write && sent {
		return fmt.Errorf("%w: %s: %w", protocol.Errorf(protocol.OutcomeUnknown, "the write may or may not be applied"), addr, cause)
	}
	return fmt.Errorf("%w: %s: %w", ErrUnreachable, addr, cause)
}

type response struct {
	status int
	stale  bool
	body   []byte
}

// exchange reports sent unless the request certainly never left.
func (c *Client) exchange(ctx context.Context, r *request, addr string, patience time.Duration) (_ response, sent bool, err error) {
	if ctx.Err() != nil {
		return response{}, false, ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer watchdog.Stop()

	// A transport that reports neither event proves nothing, so it counts as having sent.
	var sought, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(ctx, r.method, addr+r.target, bytes.NewReader(r.body))
	if err != nil {
		return response{}, false, err
	}
	req.Header = r.header.Clone()
	resp, err := c.http.Do(req)
	if err != nil {
		if wrapper, ok := errors.AsType[*url.Error](err); ok {
			err = wrapper.Err
		}
		// net/http says so only if it closed the connection before it had begun to write.
		closedFirst := err.Error() == "http: server closed idle connection"
		return response{}, !closedFirst && (connected.Load() || !sought.Load()), explainTLS(err, "http")
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(watchedReader{http.MaxBytesReader(nil, resp.Body, maxReplyBytes), watchdog, patience})
	if resp.StatusCode == http.StatusBadRequest && resp.TLS == nil && bytes.HasPrefix(body, []byte(httpsRefusal)) {
		return response{}, false, errNeedsHTTPS
	}
	return response{resp.StatusCode, resp.Header.Get(protocol.HeaderStale) == "true", body}, true, err
}

// watchedReader holds off the watchdog for as long as bytes keep coming.
type watchedReader struct {
	io.Reader
	watchdog *time.Timer
	patience time.Duration
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.patience)
	return w.Reader.Read(p)
}
