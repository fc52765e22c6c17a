package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

const (
	// maxAttempts bounds a call, whatever its workers ask for and however many are lost.
	maxAttempts = 20
	// The wait before a retry doubles from firstBackoff.
	firstBackoff, maxBackoff = 100 * time.Millisecond, 10 * time.Second
)

// Invocation is what the process with that client id must be sent for a call, or nil.
func Invocation(c *fsm.Call, clientID string) []byte {
	w := c.Work
	if !c.Running() || w.Attempt.ClientID != clientID || w.DeadlineAt <= now() {
		return nil
	}
	out := protocol.Invocation{
		CallID: c.ID, Attempt: c.Attempts, SkillID: c.Row.SkillID, Version: c.Row.Version, AgentID: w.AgentID,
		Arguments: w.Arguments, Caller: w.Caller, DeadlineAt: w.DeadlineAt, IdempotencyKey: c.Key,
	}
	if w.Attempt.Arguments != nil {
		out.Arguments = w.Attempt.Arguments
	}
	return encode(out)
}

// encode takes a value whose texts and JSON have all been decoded from JSON.
func encode[T any](value T) []byte {
	text, err := protocol.Marshal(value)
	if err != nil {
		panic("gateway: " + err.Error())
	}
	return text
}

// Judge turns a node's message into a step, or nil if it answers no attempt that the node has running.
// catchUp must make this replica's state current.
func (g *Gateway) Judge(nodeID string, message []byte, catchUp func() error) (*fsm.Step, error) {
	var head struct {
		CallID  string `json:"callId"`
		Attempt int    `json:"attempt"`
	}
	// Leniently, so that an answer with bad text fails its call at once.
	if json.Unmarshal(message, &head, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil || head.CallID == "" {
		return nil, nil //nolint:nilerr // it names no call
	}
	// The attempt may have been delivered by a replica that is ahead of this one.
	if c := g.cluster.State().Call(head.CallID); c == nil || c.Attempts < head.Attempt {
		if err := catchUp(); err != nil {
			return nil, err
		}
	}
	state := g.cluster.State()
	c := state.Call(head.CallID)
	if c == nil || !c.Running() || c.Attempts != head.Attempt || c.NodeID != nodeID {
		return nil, nil
	}
	answer, err := g.read(state, c, message)
	switch {
	case err != nil:
		return failed(c, protocol.Errorf(protocol.ProviderFailed, "node %s answered wrongly: %v", nodeID, err)), nil
	case answer.Error != nil:
		return skillFailed(c, answer), nil
	}
	return &fsm.Step{CallID: c.ID, Attempt: c.Attempts, End: &fsm.Ending{Result: answer.Result, Content: answer.Content}}, nil
}

// read gives an answer whose result is the caller's, or says what is wrong with it.
func (g *Gateway) read(state *fsm.State, c *fsm.Call, message []byte) (answer protocol.Answer, err error) {
	if len(message) > protocol.MaxPayloadBytes {
		return answer, fmt.Errorf("the answer has %d bytes, and the limit is %d", len(message), protocol.MaxPayloadBytes)
	}
	if _, err := protocol.Decode(message, &answer); err != nil {
		return answer, err
	}
	for _, field := range []*protocol.JSON{&answer.Result, &answer.Content} {
		if field.Kind() == 'n' {
			*field = nil
		}
	}
	switch {
	case answer.Content != nil && answer.Content.Kind() != '[':
		return answer, errors.New("content must be a list")
	case answer.Error != nil:
		return answer, nil
	case answer.Result == nil:
		answer.Result = protocol.JSON("null")
	}
	compiled, err := g.contracts.of(state.Version(c.Row.SkillID, c.Row.Version))
	if err != nil {
		return answer, err
	}
	if problems := compiled.Output.Check(answer.Result); problems != nil {
		return answer, fmt.Errorf("the result breaks the outputSchema: %s", contract.Summary(problems))
	}
	answer.Result, err = renameResult(answer.Result, c.Work.Attempt.RenameResult)
	return answer, err
}

func failed(c *fsm.Call, cause *protocol.Error) *fsm.Step {
	cause.Details.CallID = c.ID
	return &fsm.Step{CallID: c.ID, Attempt: c.Attempts, Waiting: !c.Running(), End: &fsm.Ending{Error: encode(cause)}}
}

// Undeliverable ends a call that its node has said it cannot take.
func Undeliverable(c *fsm.Call) *fsm.Step {
	return failed(c, protocol.Errorf(protocol.ProviderFailed, "the call is over the Maximum Packet Size of node %s, and was not delivered", c.NodeID))
}

// skillFailed waits for a retry if the skill asks for one, and there is an attempt and the time left.
func skillFailed(c *fsm.Call, answer protocol.Answer) *fsm.Step {
	own := answer.Error
	own.Details = protocol.Details{Source: protocol.SourceSkill}
	own.Code, own.Reason = cmp.Or(own.Code, protocol.ProviderFailed.Kind().Code), cmp.Or(own.Reason, protocol.ProviderFailed)
	own.Message = cmp.Or(own.Message, "the skill failed, and did not say why")

	backoff := min(firstBackoff<<(c.Attempts-1), maxBackoff).Milliseconds()
	waitMs := max(own.Retry.AfterMs, backoff/2+rand.Int64N(backoff/2))
	if own.Retry.Retryable && c.Attempts < min(cmp.Or(own.Retry.MaxAttempts, protocol.DefaultMaxAttempts), maxAttempts) && waitMs < c.Work.DeadlineAt-now() {
		return &fsm.Step{CallID: c.ID, Attempt: c.Attempts, WaitMs: waitMs, Cause: "its last attempt failed with " + protocol.Quote(own.Message)}
	}
	step := failed(c, own)
	step.End.Content = answer.Content
	return step
}
