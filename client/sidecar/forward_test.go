package sidecar_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client/sidecar"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestForwardMapsAReplyAndRetriesOnlyWhatDidNotRun(t *testing.T) {
	t.Parallel()
	const dropped, down, bare = -1, -2, "upstream reset"
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, `{"a":1}`, `result {"a":1}`},
		{204, ``, `result `},
		{200, `<html>`, `plain the service's reply is not JSON`},
		{200, strings.Repeat("1", protocol.MaxPayloadBytes+1), `plain the service's reply is over`},
		{302, ``, `SRV006 false`},
		{422, `no`, `CLI011 false 0 the service answered 422 "no"`},
		{409, ``, `BIZ000 false`},
		{429, ``, `RAT001 true 2000`},
		{503, ``, `SRV004 true 2000`},
		{503, bare, `SRV006 false`},
		{500, `{"error":"oops"}`, `SRV006 false`},
		{402, `{"error":{"code":"BIZ101","message":"no funds"}}`, `BIZ101 false 0 no funds`},
		{dropped, ``, `plain the service gave no whole reply`},
		{down, ``, `SRV004 true`},
	} {
		service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if c.status == dropped {
				panic(http.ErrAbortHandler)
			}
			if c.body != bare {
				w.Header().Set("Retry-After", "2")
			}
			w.Header().Set("Location", "/")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		if c.status == down {
			service.Close()
		}
		forward, err := sidecar.Forward(service.URL)
		if err != nil {
			t.Fatal(err)
		}
		reply, err := forward(t.Context(), &protocol.Invocation{Arguments: protocol.JSON(`{}`)})
		got := "result " + string(reply.Result)
		if e, coded := errors.AsType[*protocol.Error](err); coded {
			got = fmt.Sprintf("%s %v %d %s", e.Code, e.Retry.Retryable, e.Retry.AfterMs, e.Message)
		} else if err != nil {
			got = "plain " + err.Error()
		}
		if service.Close(); !strings.HasPrefix(got, c.want) {
			t.Errorf("status %d: got %s, want %s", c.status, got, c.want)
		}
	}
}
