package peer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fxamacker/cbor/v2"
)

const (
	maxMessageBytes = 32 << 20
	// maxIdlePerPeer bounds the connections kept for later calls. One more is closed.
	maxIdlePerPeer = 8
	// maxHandlerTime ends the context of a handler whose caller may be long gone.
	maxHandlerTime = 5 * time.Second
)

// ErrNotSent marks a failed call that certainly did not reach its handler.
var ErrNotSent = errors.New("not sent")

// Method names a call and fixes its types, which travel as CBOR:
//
//	const count peer.Method[Query, Counts] = "count"
type Method[Req, Resp any] string

type handler func(ctx context.Context, body []byte) ([]byte, error)

// Handle makes the port answer the method. Calls run concurrently.
func (m Method[Req, Resp]) Handle(p *Port, answer func(context.Context, Req) (Resp, error)) {
	p.handlers.Store(string(m), handler(func(ctx context.Context, body []byte) ([]byte, error) {
		var req Req
		if err := cbor.Unmarshal(body, &req); err != nil {
			return nil, err
		}
		resp, err := answer(ctx, req)
		if err != nil {
			return nil, err
		}
		return cbor.Marshal(resp)
	}))
}

// Call asks the replica id, once. It returns as soon as ctx ends. Each call has
// a connection to itself, so a large or stuck one delays no other.
func (m Method[Req, Resp]) Call(ctx context.Context, p *Port, id string, req Req) (Resp, error) {
	var resp Resp
	body, err := cbor.Marshal(req)
	if err != nil {
		return resp, fmt.Errorf("%s %w: %w", string(m), ErrNotSent, err)
	}
	if body, err = p.call(ctx, id, string(m), body); err != nil {
		return resp, fmt.Errorf("%s: %w", string(m), err)
	}
	err = cbor.Unmarshal(body, &resp)
	return resp, err
}

func (p *Port) call(ctx context.Context, id, method string, body []byte) ([]byte, error) {
	c, err := p.borrow(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	var failure string
	if err = writeFrame(c, method, body); err == nil {
		failure, body, err = readFrame(c, maxMessageBytes)
	}
	intact := stop()
	if err != nil {
		_ = c.Close()
		p.Forget(id) // what broke this connection has probably broken the idle ones
		return nil, err
	}
	if intact {
		p.giveBack(id, c)
	}
	if failure != "" {
		return nil, errors.New(failure)
	}
	return body, nil
}

func (p *Port) borrow(ctx context.Context, id string) (*conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var c *conn
	p.mu.Lock()
	if idle := p.idle[id]; len(idle) > 0 {
		c, p.idle[id] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	p.mu.Unlock()
	if c != nil {
		if time.Since(c.idleSince) < idleTimeout/2 {
			return c, nil
		}
		_ = c.Close()
		p.Forget(id)
	}
	return p.dial(ctx, id, kindCalls)
}

func (p *Port) giveBack(id string, c *conn) {
	c.idleSince = time.Now()
	p.mu.Lock()
	room := len(p.idle[id]) < maxIdlePerPeer
	if room {
		p.idle[id] = append(p.idle[id], c)
	}
	p.mu.Unlock()
	if !room {
		_ = c.Close()
	}
}

// Forget closes the idle connections to a replica, so that the next call dials afresh.
func (p *Port) Forget(id string) {
	p.mu.Lock()
	idle := p.idle[id]
	delete(p.idle, id)
	p.mu.Unlock()
	for _, c := range idle {
		_ = c.Close()
	}
}

func (p *Port) serveCalls(c *conn) {
	defer func() { _ = c.Close() }()
	for {
		method, body, err := readFrame(c, maxMessageBytes)
		if err != nil {
			return
		}
		failure := ""
		if body, err = p.answer(method, body); err != nil {
			failure = "the peer answered: " + err.Error()
		}
		if writeFrame(c, failure, body) != nil {
			return
		}
	}
}

func (p *Port) answer(method string, body []byte) ([]byte, error) {
	h, ok := p.handlers.Load(method)
	if !ok {
		return nil, fmt.Errorf("unknown method %q", method)
	}
	ctx, cancel := context.WithTimeout(p.ctx, maxHandlerTime)
	defer cancel()
	return h.(handler)(ctx, body)
}
