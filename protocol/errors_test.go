package protocol_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

// published is what clients rely on. Rows may be added, and never changed.
const published = `CLI001 MISSING_FIELD 400
CLI002 INVALID_FIELD 400
CLI003 MALFORMED_BODY 400
CLI004 PROTOCOL_MISMATCH 400
CLI005 UNAUTHENTICATED 401
CLI006 FORBIDDEN 403
CLI007 NOT_FOUND 404
CLI008 METHOD_NOT_ALLOWED 405
CLI009 TOO_LARGE 413
CLI010 CURSOR_EXPIRED 410
CLI011 INVALID_ARGUMENTS 400
CLI012 RESULT_EXPIRED 410
BIZ001 NO_PROVIDER 409 retryable
BIZ002 REV_CONFLICT 409
BIZ003 VERSION_CONFLICT 409
BIZ004 BREAKING_CHANGE 409
BIZ005 NODE_ID_IN_USE 409 retryable
BIZ006 IDEMPOTENCY_MISMATCH 409
BIZ007 IN_USE 409
SRV001 INTERNAL 500
SRV002 NO_LEADER 503 retryable
SRV003 OUTCOME_UNKNOWN 504 retryable
SRV004 NOT_READY 503 retryable
SRV005 DEADLINE_EXCEEDED 504
SRV006 PROVIDER_FAILED 502
SRV007 PROVIDER_LOST 502
RAT001 RATE_LIMITED 429 retryable
RAT002 QUOTA_EXCEEDED 429 retryable`

func TestErrorTableIsThePublishedOne(t *testing.T) {
	t.Parallel()
	var rows []string
	for _, kind := range protocol.ErrorKinds() {
		e := protocol.Errorf(kind.Reason, "x")
		row := fmt.Sprint(e.Code, " ", e.Reason, " ", e.Reason.Kind().HTTP)
		if e.Retry.Retryable {
			row += " retryable"
		}
		rows = append(rows, row)
	}
	if !slices.Equal(rows, strings.Split(published, "\n")) {
		t.Errorf("the table is now:\n%s", strings.Join(rows, "\n"))
	}
	if got := protocol.Reason("NEW").Kind().Reason; got != protocol.Internal {
		t.Errorf("an unknown reason is %s", got)
	}
}

func TestErrorOnTheWire(t *testing.T) {
	t.Parallel()
	e := protocol.Invalid("skills[3].version", "is bad").WithHint("omit it")
	got, err := protocol.Marshal(protocol.Envelope[protocol.Empty]{Status: protocol.StatusError, RequestID: "r", Error: e})
	want := `{"status":"error","requestId":"r","error":{"code":"CLI002","reason":"INVALID_FIELD","field":"skills[3].version",` +
		`"message":"skills[3].version is bad","hint":"omit it","retry":{"retryable":false},"details":{}}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	if reason := protocol.ReasonOf(fmt.Errorf("report: %w", e)); reason != protocol.InvalidField {
		t.Errorf("a wrapped error has the reason %q", reason)
	}
}

func TestQuoteIsShortAndInert(t *testing.T) {
	t.Parallel()
	if got, want := protocol.Quote("\x1b\n"+strings.Repeat("字", 500)), `"\x1b\n`+strings.Repeat("字", 138)+`…"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
