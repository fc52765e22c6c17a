package protocol

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// Reason names a kind of error.
type Reason string

// The reasons. ErrorKinds says what each means.
const (
	MissingField        Reason = "MISSING_FIELD"
	InvalidField        Reason = "INVALID_FIELD"
	MalformedBody       Reason = "MALFORMED_BODY"
	ProtocolMismatch    Reason = "PROTOCOL_MISMATCH"
	Unauthenticated     Reason = "UNAUTHENTICATED"
	Forbidden           Reason = "FORBIDDEN"
	NotFound            Reason = "NOT_FOUND"
	MethodNotAllowed    Reason = "METHOD_NOT_ALLOWED"
	TooLarge            Reason = "TOO_LARGE"
	CursorExpired       Reason = "CURSOR_EXPIRED"
	InvalidArguments    Reason = "INVALID_ARGUMENTS"
	ResultExpired       Reason = "RESULT_EXPIRED"
	NoProvider          Reason = "NO_PROVIDER"
	RevConflict         Reason = "REV_CONFLICT"
	VersionConflict     Reason = "VERSION_CONFLICT"
	BreakingChange      Reason = "BREAKING_CHANGE"
	NodeIDInUse         Reason = "NODE_ID_IN_USE"
	IdempotencyMismatch Reason = "IDEMPOTENCY_MISMATCH"
	InUse               Reason = "IN_USE"
	Internal            Reason = "INTERNAL"
	NoLeader            Reason = "NO_LEADER"
	OutcomeUnknown      Reason = "OUTCOME_UNKNOWN"
	NotReady            Reason = "NOT_READY"
	DeadlineExceeded    Reason = "DEADLINE_EXCEEDED"
	ProviderFailed      Reason = "PROVIDER_FAILED"
	ProviderLost        Reason = "PROVIDER_LOST"
	RateLimited         Reason = "RATE_LIMITED"
	QuotaExceeded       Reason = "QUOTA_EXCEEDED"
)

// ErrorKind is one row of the error table.
type ErrorKind struct {
	Code   string
	Reason Reason
	HTTP   int
	// RetryAfter is the usual wait before trying again; zero if that cannot help.
	RetryAfter time.Duration
	Meaning    string
}

const soon = 250 * time.Millisecond

var errorKinds = []ErrorKind{
	{"CLI001", MissingField, http.StatusBadRequest, 0, "A required field is absent"},
	{"CLI002", InvalidField, http.StatusBadRequest, 0, "A field has the wrong type or form, or is over its limit"},
	{"CLI003", MalformedBody, http.StatusBadRequest, 0, "The body is not one JSON object"},
	{"CLI004", ProtocolMismatch, http.StatusBadRequest, 0, "The version header is absent or names another version"},
	{"CLI005", Unauthenticated, http.StatusUnauthorized, 0, "The credential is absent, unknown, expired or revoked"},
	{"CLI006", Forbidden, http.StatusForbidden, 0, "The credential is good, but not for this"},
	{"CLI007", NotFound, http.StatusNotFound, 0, "There is no such route or record"},
	{"CLI008", MethodNotAllowed, http.StatusMethodNotAllowed, 0, "The route takes another method"},
	{"CLI009", TooLarge, http.StatusRequestEntityTooLarge, 0, "The body is over its limit"},
	{"CLI010", CursorExpired, http.StatusGone, 0, "The cursor may have missed a deletion; start again without one"},
	{"CLI011", InvalidArguments, http.StatusBadRequest, 0, "A call's arguments break the skill's schema"},
	{"CLI012", ResultExpired, http.StatusGone, 0, "A call's result is no longer kept"},
	{"BIZ001", NoProvider, http.StatusConflict, time.Second, "No live node matches"},
	{"BIZ002", RevConflict, http.StatusConflict, 0, "The record is not at the rev that the write names"},
	{"BIZ003", VersionConflict, http.StatusConflict, 0, "The version exists with another contract"},
	{"BIZ004", BreakingChange, http.StatusConflict, 0, "The version is not compatible with its neighbours"},
	{"BIZ005", NodeIDInUse, http.StatusConflict, time.Second, "Another process is live under that node id"},
	{"BIZ006", IdempotencyMismatch, http.StatusConflict, 0, "The idempotency key was used with other content"},
	{"BIZ007", InUse, http.StatusConflict, 0, "Something still depends on the record"},
	{"SRV001", Internal, http.StatusInternalServerError, 0, "The replica failed; its log has the cause"},
	{"SRV002", NoLeader, http.StatusServiceUnavailable, soon, "No leader was reached; the write was not applied"},
	{"SRV003", OutcomeUnknown, http.StatusGatewayTimeout, soon, "The write may or may not be applied"},
	{"SRV004", NotReady, http.StatusServiceUnavailable, soon, "This replica cannot answer yet"},
	{"SRV005", DeadlineExceeded, http.StatusGatewayTimeout, 0, "A call ran out of time"},
	{"SRV006", ProviderFailed, http.StatusBadGateway, 0, "A node answered a call wrongly"},
	{"SRV007", ProviderLost, http.StatusBadGateway, 0, "A node was lost during a call, which may have run"},
	{"RAT001", RateLimited, http.StatusTooManyRequests, soon, "Too many requests; nothing was changed"},
	{"RAT002", QuotaExceeded, http.StatusTooManyRequests, 5 * time.Second, "The write would pass a quota; nothing was changed"},
}

// ErrorKinds is the error table.
func ErrorKinds() []ErrorKind { return slices.Clone(errorKinds) }

// Kind is the reason's row of the error table, or that of Internal.
func (r Reason) Kind() ErrorKind {
	for _, k := range errorKinds {
		if k.Reason == r {
			return k
		}
	}
	return Internal.Kind()
}

// Error is a refusal or failure, as the envelope carries it.
type Error struct {
	Code    string  `json:"code"`
	Reason  Reason  `json:"reason"`
	Field   string  `json:"field,omitzero"`
	Message string  `json:"message"`
	Hint    string  `json:"hint,omitzero"`
	Retry   Retry   `json:"retry"`
	Details Details `json:"details"`
}

// Retry advises whether and when to send the request again.
type Retry struct {
	Retryable   bool  `json:"retryable"`
	AfterMs     int64 `json:"afterMs,omitzero"`
	MaxAttempts int   `json:"maxAttempts,omitzero"`
}

// Details holds what a program needs to act on an error. The reason decides which are set.
type Details struct {
	Supported  []string         `json:"supported,omitzero"`
	Limit      int64            `json:"limit,omitzero"`
	CurrentRev *int64           `json:"currentRev,omitzero"`
	Versions   []string         `json:"versions,omitzero"`
	Excluded   []Exclusion      `json:"excluded,omitzero"`
	Changes    []ContractChange `json:"changes,omitzero"`
	Problems   []Problem        `json:"problems,omitzero"`
	CallID     string           `json:"callId,omitzero"`
	// Source is SourceSkill on a skill's own error, whose code and reason mean whatever the skill says.
	Source string `json:"source,omitzero"`
	// Content is the MCP content blocks that came with a skill's error.
	Content JSON `json:"content,omitzero"`
}

// SourceSkill marks an error that a skill made, and not the center.
const SourceSkill = "SKILL"

// Status is the HTTP status that carries the error. That of a skill's own goes by the prefix of its code.
func (e *Error) Status() int {
	if e.Details.Source != SourceSkill {
		return e.Reason.Kind().HTTP
	}
	switch e.Code[:min(len(e.Code), len("CLI"))] {
	case "CLI":
		return http.StatusBadRequest
	case "BIZ":
		return http.StatusConflict
	case "RAT":
		return http.StatusTooManyRequests
	}
	return http.StatusBadGateway
}

// Errorf makes an error with the code and retry advice of its reason.
func Errorf(r Reason, format string, args ...any) *Error {
	k := r.Kind()
	return &Error{
		Code: k.Code, Reason: k.Reason, Message: fmt.Sprintf(format, args...),
		Retry: Retry{Retryable: k.RetryAfter > 0, AfterMs: k.RetryAfter.Milliseconds()},
	}
}

// Invalid is INVALID_FIELD. The message is the field's name, then the problem.
func Invalid(field, problem string, args ...any) *Error {
	return Errorf(InvalidField, "%s %s", field, fmt.Sprintf(problem, args...)).WithField(field)
}

// Missing is MISSING_FIELD.
func Missing(field string) *Error {
	return Errorf(MissingField, "%s is required", field).WithField(field)
}

func (e *Error) Error() string { return e.Message }

// WithHint says what to do about the error.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

// WithField names the part of the request that is at fault.
func (e *Error) WithField(field string) *Error {
	e.Field = field
	return e
}

// WithDetails attaches details.
func (e *Error) WithDetails(d Details) *Error {
	e.Details = d
	return e
}

// ReasonOf is the reason of the *Error in err's chain, or "" if there is none.
func ReasonOf(err error) Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}

// Quote makes a user's text safe and short enough for a message.
func Quote(text string) string { return strconv.Quote(Clip(140, text)) }

// Clip keeps the first characters of a text, and puts an ellipsis for any more.
func Clip(most int, text string) string {
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
