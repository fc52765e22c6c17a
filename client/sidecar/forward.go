package sidecar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// Forward makes a client.Func that POSTs each call to a URL, once, as a protocol.Invocation.
// The body of a 2xx reply is the result. It connects as Probe does.
func Forward(address string) (client.Func, error) {
	c, err := clientFor(address)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, call *protocol.Invocation) (reply client.Reply, err error) {
		body, err := protocol.Marshal(call)
		if err != nil {
			return reply, err
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return reply, err
		}
		req.Header.Set("Content-Type", "application/json")
		resp, err := c.Do(req)
		if err != nil {
			return reply, unanswered(errors.Unwrap(err)) // without the URL, which may hold a secret
		}
		defer resp.Body.Close()
		switch body, err = io.ReadAll(io.LimitReader(resp.Body, protocol.MaxPayloadBytes+1)); {
		case err != nil:
			return reply, unanswered(err)
		case len(body) > protocol.MaxPayloadBytes:
			return reply, fmt.Errorf("the service's reply is over the limit of %d bytes", protocol.MaxPayloadBytes)
		case resp.StatusCode/100 != 2:
			failure := errorOf(resp, body)
			if failure.Retry.Retryable {
				return reply, client.Retry(failure)
			}
			return reply, failure
		case len(body) > 0 && !protocol.JSON(body).IsValid():
			return reply, fmt.Errorf("the service's reply is not JSON: %s", protocol.Quote(string(body)))
		}
		return client.Reply{Result: body}, nil
	}, nil
}

// unanswered is retryable only if the call certainly never reached the service.
func unanswered(cause error) error {
	if op, is := errors.AsType[*net.OpError](cause); is && op.Op == "dial" {
		return client.Retry(protocol.Errorf(protocol.NotReady, "the service is unreachable: %v", cause))
	}
	return fmt.Errorf("the service gave no whole reply, and may have run the call: %w", cause)
}

func errorOf(resp *http.Response, body []byte) *protocol.Error {
	var own struct {
		Error protocol.Error `json:"error"`
	}
	if protocol.Unmarshal(body, &own) == nil && own.Error.Code != "" {
		return &own.Error
	}
	reason := protocol.ProviderFailed
	switch resp.StatusCode {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		reason = protocol.InvalidArguments
	case http.StatusTooManyRequests:
		reason = protocol.RateLimited
	case http.StatusServiceUnavailable:
		if resp.Header.Get("Retry-After") != "" { // a bare one may be a proxy's, after the work was done
			reason = protocol.NotReady
		}
	}
	err := protocol.Errorf(reason, "the service answered %d %s", resp.StatusCode, protocol.Quote(string(bytes.TrimSpace(body))))
	if resp.StatusCode == http.StatusConflict {
		err.Code, err.Reason = "BIZ000", "REFUSED"
	}
	if seconds, bad := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32); bad == nil && err.Retry.Retryable {
		err.Retry.AfterMs = int64(seconds) * 1000
	}
	return err
}
