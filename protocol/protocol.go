// Package protocol is the one source of skillcenter's wire types, routes,
// enums, limits and error codes, and of their validation.
//
// In a request, a nil pointer, slice or map leaves a field as it is, and an
// empty one clears it. Times are epoch milliseconds. Struct tags say where a
// field travels (json, path, query) and which Limit applies to it (check, and
// each for the items of a list); see Fields.
package protocol

import "github.com/go-json-experiment/json/jsontext"

// Version is the major version of the protocol.
const Version = "1"

// Headers of the protocol.
const (
	HeaderProtocol   = "X-SC-Protocol"
	HeaderStale      = "X-SC-Stale"
	HeaderAdminToken = "X-Cluster-Admin-Token"
	HeaderRequestID  = "X-Request-Id"
)

// JSON is a value that is free-form, kept as text so that no digit is lost.
type JSON = jsontext.Value

// Values of Envelope.Status.
const (
	StatusSuccess = "success"
	StatusError   = "error"
)

// Envelope wraps every reply. It holds Data and Rev, or Error.
type Envelope[T any] struct {
	Status    string   `json:"status"`
	Data      *T       `json:"data,omitzero"`
	Rev       *int64   `json:"rev,omitzero"`
	RequestID string   `json:"requestId"`
	Warnings  []string `json:"warnings,omitempty"`
	Error     *Error   `json:"error,omitzero"`
}

// ReadOptions are the query parameters that every read takes.
type ReadOptions struct {
	Consistency Consistency `json:"-" query:"consistency"`
	MinRev      int64       `json:"-" query:"minRev" check:"rev"`
}

// Paging selects one page of a list.
type Paging struct {
	PageSize int    `json:"-" query:"pageSize" check:"pageSize"`
	Cursor   string `json:"-" query:"cursor" check:"cursor"`
}

// Pager gives generic code the Paging of the request that embeds it.
func (p *Paging) Pager() *Paging { return p }

// Page is part of a list. NextCursor is set while HasMore is.
type Page[T any] struct {
	Items      []T    `json:"items"`
	TotalCount int    `json:"totalCount"`
	HasMore    bool   `json:"hasMore"`
	NextCursor string `json:"nextCursor,omitzero"`
}

// Empty is a request or reply with no fields.
type Empty struct{}

// Deleted says whether a deletion found anything to delete.
type Deleted struct {
	Deleted bool `json:"deleted"`
}

// Count is how many items a report held.
type Count struct {
	Count int `json:"count"`
}
