package api

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
)

// connTable caps the open connections. It makes room for a new one by closing
// the one that has waited longest for its client, whether for a request, a body
// or the taking of a reply. So holding connections open locks nobody out.
type connTable struct {
	most int

	mu       sync.Mutex
	conns    map[net.Conn]*conn
	order    list.List // of *conn, the longest unchanged first
	stopping bool
}

// conn is a row of the table, whose lock guards it.
type conn struct {
	table   *connTable
	socket  net.Conn
	place   *list.Element
	active  bool // from a request's headers to the end of its reply
	working bool // a use case is running, so it is the client who waits
	// dismissed never changes while active, so a handler may read it without the lock.
	dismissed bool
	farewell  sync.Once
}

type connKey struct{}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

func newConnTable(most int) *connTable { return &connTable{most: most, conns: map[net.Conn]*conn{}} }

// admit is http.Server.ConnContext. If every other connection is working, the new one is closed.
func (t *connTable) admit(ctx context.Context, socket net.Conn) context.Context {
	c := &conn{table: t, socket: socket}
	if displaced := t.add(c); displaced != nil {
		_ = displaced.socket.Close()
	}
	return context.WithValue(ctx, connKey{}, c)
}

func (t *connTable) add(c *conn) (displaced *conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.conns[c.socket], c.place = c, t.order.PushBack(c)
	for len(t.conns) > t.most {
		if displaced = t.order.Front().Value.(*conn); displaced.working {
			t.order.MoveToBack(displaced.place)
		} else {
			t.remove(displaced)
		}
	}
	return displaced
}

func (t *connTable) remove(c *conn) {
	delete(t.conns, c.socket)
	t.order.Remove(c.place)
}

// track is http.Server.ConnState.
func (t *connTable) track(socket net.Conn, state http.ConnState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch c := t.conns[socket]; {
	case c == nil: // displaced
	case state == http.StateActive:
		c.active = true
		t.order.MoveToBack(c.place)
	case state == http.StateIdle || state == http.StateNew:
		if c.active = false; t.stopping {
			c.dismiss()
		}
	case state == http.StateClosed || state == http.StateHijacked:
		t.remove(c)
	}
}

func (c *conn) setWorking(working bool) {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	c.working = working
	c.table.order.MoveToBack(c.place) // does nothing once it is displaced
}
