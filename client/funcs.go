package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// Func runs one call, whose arguments the center has checked. Its context ends at the call's deadline.
//
// A *protocol.Error in the chain of its error is the skill's coded error, and
// Reply.Content goes with it. Any other error, or a panic, is a PROVIDER_FAILED.
// Only an error from Retry has the call run again: one that the function got from
// a call of its own may be retryable, and says nothing of what the function has done.
type Func func(ctx context.Context, call *protocol.Invocation) (Reply, error)

// Retry is a Func's error that asks for the call to be run again, as e.Retry's AfterMs and MaxAttempts say.
func Retry(e *protocol.Error) error {
	again := *e
	again.Retry.Retryable = true
	return retryRequest{&again}
}

type retryRequest struct{ error }

func (r retryRequest) Unwrap() error { return r.error }

// Reply is what a skill gives. Content is optional: a list of MCP content blocks.
type Reply struct{ Result, Content protocol.JSON }

// Funcs has a function for each skill id. Its Handle is a Func.
type Funcs map[string]Func

// Handle passes a call to the function of its skill.
func (fs Funcs) Handle(ctx context.Context, call *protocol.Invocation) (Reply, error) {
	if f := fs[call.SkillID]; f != nil {
		return f(ctx, call)
	}
	return Reply{}, fmt.Errorf("the worker has no function for the skill %s", protocol.Quote(call.SkillID))
}

// Typed makes a Func that decodes the arguments and encodes the result, as JSON.
func Typed[Arguments, Result any](f func(context.Context, Arguments) (Result, error)) Func {
	return func(ctx context.Context, call *protocol.Invocation) (reply Reply, err error) {
		var arguments Arguments
		if err := protocol.Unmarshal(call.Arguments, &arguments); err != nil {
			return reply, protocol.Errorf(protocol.InvalidArguments, "the worker cannot read the arguments: %v", err)
		}
		result, err := f(ctx, arguments)
		if err == nil {
			reply.Result, err = protocol.Marshal(result)
		}
		return reply, err
	}
}

// answerTo is always a payload that a broker takes.
func answerTo(call *protocol.Invocation, reply Reply, failure error) []byte {
	a := protocol.Answer{CallID: call.CallID, Attempt: call.Attempt}
	if len(reply.Content) > 0 {
		a.Content = reply.Content
	}
	if coded, is := errors.AsType[*protocol.Error](failure); is {
		a.Error = new(*coded).WithDetails(protocol.Details{})
		if _, asked := errors.AsType[retryRequest](failure); !asked {
			a.Error.Retry = protocol.Retry{}
		}
	} else if failure != nil {
		a.Error = protocol.Errorf(protocol.ProviderFailed, "%s", strings.ToValidUTF8(failure.Error(), "\uFFFD"))
	} else if len(reply.Result) > 0 {
		a.Result = reply.Result
	}
	payload, err := protocol.Marshal(a)
	switch {
	case err != nil:
		return answerTo(call, Reply{}, fmt.Errorf("the answer is not JSON: %s", protocol.Quote(err.Error())))
	case len(payload) > protocol.MaxPayloadBytes:
		return answerTo(call, Reply{}, fmt.Errorf("the answer has %d bytes, and the limit is %d", len(payload), protocol.MaxPayloadBytes))
	}
	return payload
}
