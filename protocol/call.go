package protocol

import (
	"cmp"
	"strconv"
	"time"
)

// HeaderIdempotencyKey is the other place for a call's IdempotencyKey.
const HeaderIdempotencyKey = "Idempotency-Key"

// The limits of the gateway.
const (
	MaxArgumentBytes   = 1 << 20
	MaxBatchCalls      = 100
	DefaultCallTimeout = 30 * time.Second
	DefaultMaxAttempts = 3
	// MaxCallerKeys is how many idempotency keys one caller may have kept.
	MaxCallerKeys = 500_000
	// MaxCallerCalls and MaxCallerBytes bound what one caller may have pending.
	MaxCallerCalls = 10_000
	MaxCallerBytes = 256 << 20
	// MaxOutcomeBytes is shared by the results and errors of all calls that have ended.
	MaxOutcomeBytes = 128 << 20
)

// CallRequest asks for a skill to be run. Without Arguments, they are {}.
type CallRequest struct {
	ResolveRequest
	Arguments JSON `json:"arguments,omitzero"`
	// TimeoutMs covers every attempt. Zero is the skill's own, or else DefaultCallTimeout.
	TimeoutMs int64 `json:"timeoutMs,omitzero" check:"timeoutMs"`
	// Async returns once the call is committed.
	Async bool `json:"async,omitzero"`
	// IdempotencyKey makes a repeat by the same caller join the first call.
	IdempotencyKey string `json:"idempotencyKey,omitzero" check:"name"`
}

// TakeKey sets the key from HeaderIdempotencyKey.
func (r *CallRequest) TakeKey(header string) error {
	if r.IdempotencyKey != "" && r.IdempotencyKey != header {
		return Invalid("idempotencyKey", "differs from the header %s", HeaderIdempotencyKey).WithHint("send the key in one place")
	}
	r.IdempotencyKey = header
	return nil
}

// CallState is how far a call has got.
type CallState string

// The states.
const (
	CallPending   CallState = "PENDING"
	CallSucceeded CallState = "SUCCEEDED"
	CallFailed    CallState = "FAILED"
)

// Values implements Enum.
func (CallState) Values() []string { return []string{"PENDING", "SUCCEEDED", "FAILED"} }

// CallRecord is a call. Version and NodeID are those of its last attempt.
type CallRecord struct {
	CallID   string    `json:"callId"`
	State    CallState `json:"state"`
	SkillID  string    `json:"skillId,omitzero"`
	Version  string    `json:"version,omitzero"`
	NodeID   string    `json:"nodeId"`
	Attempts int       `json:"attempts"`
	Result   JSON      `json:"result,omitzero"`
	// Content is MCP content blocks, as the node sent them.
	Content JSON   `json:"content,omitzero"`
	Error   *Error `json:"error,omitzero"`
}

// GetCallRequest reads one of the caller's calls, waiting up to WaitMs for it to end.
type GetCallRequest struct {
	CallID string `json:"-" path:"callId" check:"id"`
	WaitMs int64  `json:"-" query:"waitMs" check:"waitMs"`
}

// BatchRequest makes calls side by side. Each succeeds or fails alone.
type BatchRequest struct {
	Calls []CallRequest `json:"calls" check:"required,separately,batch"`
}

// TakeKey gives each call that has no key the one from HeaderIdempotencyKey, then # and its index.
func (r *BatchRequest) TakeKey(header string) error {
	for i := range r.Calls {
		r.Calls[i].IdempotencyKey = cmp.Or(r.Calls[i].IdempotencyKey, header+"#"+strconv.Itoa(i))
	}
	return nil
}

// BatchResult lists each call of a batch once, in order.
type BatchResult struct {
	Succeeded []BatchSuccess `json:"succeeded"`
	Failed    []BatchFailure `json:"failed"`
}

// BatchSuccess is a call that succeeded, or an async one that was committed.
type BatchSuccess struct {
	Index int `json:"index"`
	CallRecord
}

// BatchFailure is a call that was refused, or that failed.
type BatchFailure struct {
	Index int    `json:"index"`
	Error *Error `json:"error"`
}

// Invocation is what a node gets on its calls topic. It may get one again, and must then not run it again.
type Invocation struct {
	CallID  string `json:"callId"`
	Attempt int    `json:"attempt"`
	SkillID string `json:"skillId,omitzero"`
	Version string `json:"version,omitzero"`
	// AgentID is set, in place of the skill, in a call to an agent.
	AgentID        string `json:"agentId,omitzero"`
	Arguments      JSON   `json:"arguments"`
	Caller         string `json:"caller"`
	DeadlineAt     int64  `json:"deadlineAt"`
	IdempotencyKey string `json:"idempotencyKey,omitzero"`
}

// Answer is what a node sends on its results topic, in at most MaxPayloadBytes: Result, or Error.
type Answer struct {
	CallID  string `json:"callId"`
	Attempt int    `json:"attempt"`
	Result  JSON   `json:"result,omitzero"`
	Error   *Error `json:"error,omitzero"`
	// Content is a list of MCP content blocks.
	Content JSON `json:"content,omitzero"`
}

// CallCounts counts what the gateway holds.
type CallCounts struct {
	Pending int `json:"pending"`
	// Ended counts the calls that are still remembered, and Keys those with a key, pending or not.
	Ended        int   `json:"ended"`
	Keys         int   `json:"keys"`
	OutcomeBytes int64 `json:"outcomeBytes"`
}
