package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// maxLinger is how long a dismissed connection stays open. Closed with a request unread, it would be reset.
	maxLinger    = 250 * time.Millisecond
	shutdownPoll = 5 * time.Millisecond
)

// Shutdown stops accepting and finishes the requests in progress. Those that outlast ctx are cut off.
//
// The Shutdown of net/http closes idle connections without a word, so a client
// whose write crosses that could not tell whether it was applied.
func (s *Server) Shutdown(ctx context.Context) {
	s.stop()
	s.accepting.Lock() // first, so that a dismissed client who dials again is refused, and not reset
	defer s.accepting.Unlock()
	s.conns.dismissIdle()
	for s.conns.count() > 0 && ctx.Err() == nil {
		time.Sleep(shutdownPoll)
	}
	if s.conns.count() > 0 {
		s.log.Warn("cut off requests that did not finish in time")
	}
	_ = s.http.Close() // its only error is that a listener is closed already
}

func (t *connTable) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.conns)
}

// dismissIdle also has the others dismissed, each when its reply is out.
func (t *connTable) dismissIdle() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopping = true
	for _, c := range t.conns {
		if !c.active {
			c.dismiss()
		}
	}
}

func (c *conn) dismiss() {
	if !c.dismissed {
		c.dismissed = true
		time.AfterFunc(maxLinger, func() { _ = c.socket.Close() })
		go c.sayFarewell()
	}
}

// sayFarewell answers ahead of any request, and returns when that is written. A 408 is the one reply that HTTP clients expect unasked.
func (c *conn) sayFarewell() {
	c.farewell.Do(func() {
		body, _ := protocol.Marshal(&protocol.Envelope[protocol.Empty]{ // constant text always encodes
			Status: protocol.StatusError,
			Error:  protocol.Errorf(protocol.NotReady, "this replica is stopping, and has not read the request").WithHint("try another replica"),
		})
		_, _ = fmt.Fprintf(c.socket, "HTTP/1.1 408 %s\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
			http.StatusText(http.StatusRequestTimeout), len(body), body)
	})
}
