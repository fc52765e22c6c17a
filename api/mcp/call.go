package mcp

import (
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillcenter/skillcenter/protocol"
)

// The keys of a result's _meta.
const (
	metaCallID   = "skillcenter/callId"
	metaError    = "skillcenter/error"
	metaWarnings = "skillcenter/warnings"
)

type callResult struct {
	complete
	Content           []json.RawMessage `json:"content"`
	StructuredContent json.RawMessage   `json:"structuredContent,omitempty"`
	IsError           bool              `json:"isError,omitempty"`
}

func (r *callResult) addText(text string) {
	block, _ := json.Marshal(&sdk.TextContent{Text: text}) // any string can be encoded
	r.Content = append(r.Content, block)
}

// addBlocks takes a list that the gateway has checked, or nothing.
func (r *callResult) addBlocks(content protocol.JSON) { _ = json.Unmarshal(content, &r.Content) }

// callTool gives every failure as a result, since a model sees no protocol error.
func (t *turn) callTool(params *sdk.CallToolParamsRaw) *callResult {
	out := &callResult{complete: t.complete(), Content: []json.RawMessage{}}
	out.Meta = sdk.Meta{}
	if record, err := t.run(params); err != nil {
		out.fail(t.refusal(err))
	} else {
		out.succeed(record, t.modern)
	}
	if warnings := t.Call.Warnings; len(warnings) > 0 {
		out.Meta[metaWarnings] = warnings
		out.addText("Warning: " + strings.Join(warnings, "\nWarning: "))
	}
	return out
}

func (t *turn) run(params *sdk.CallToolParamsRaw) (none protocol.CallRecord, err error) {
	var req protocol.CallRequest
	if arguments := protocol.JSON(params.Arguments); arguments.Kind() != 'n' {
		req.Arguments = arguments
	}
	switch key := params.Meta["idempotencyKey"].(type) {
	case nil:
	case string:
		req.IdempotencyKey = key
	default:
		return none, protocol.Invalid("_meta.idempotencyKey", "must be a string")
	}
	if t.Search {
		return t.runSearchTool(params.Name, req)
	}
	if req.SkillID, err = t.skillNamed(params.Name); err != nil {
		return none, err
	}
	// The SDK lets through JSON that no other route does, such as a name that repeats.
	if _, err := protocol.Decode(fmt.Appendf(nil, `{"arguments":%s}`, orEmpty(req.Arguments)), &req); err != nil {
		return none, err
	}
	return t.invoke(&req)
}

func orEmpty(arguments protocol.JSON) []byte {
	if len(arguments) == 0 {
		return []byte("{}")
	}
	return arguments
}

// invoke adds no version. Without one the gateway keeps to the listed line, and a repeat of a key still matches after a rollout.
func (t *turn) invoke(req *protocol.CallRequest) (protocol.CallRecord, error) {
	if err := protocol.Check(req); err != nil {
		return protocol.CallRecord{}, err
	}
	t.called = true
	return t.Call.Invoke(t.ctx, req)
}

func (r *callResult) succeed(record protocol.CallRecord, modern bool) {
	if record.CallID != "" {
		r.Meta[metaCallID] = record.CallID
	}
	if r.addBlocks(record.Content); len(record.Content) == 0 {
		r.addText(string(record.Result))
	}
	if kind := record.Result.Kind(); kind == '{' || modern && (kind != 'n' || len(record.Content) == 0) {
		r.StructuredContent = json.RawMessage(record.Result)
	}
}

// fail leaves structuredContent empty, since clients hold that to the outputSchema even in an error.
func (r *callResult) fail(e *protocol.Error) {
	r.IsError = true
	r.addBlocks(e.Details.Content)
	bare := *e
	bare.Details.Content = nil
	if text, err := protocol.Marshal(bare); err == nil {
		r.Meta[metaError] = json.RawMessage(text)
	}
	if len(e.Details.Content) == 0 || e.Hint != "" || e.Retry.Retryable {
		r.addText(explain(e))
	}
}

// explain is an error as a model should read it.
func explain(e *protocol.Error) string {
	lines := []string{fmt.Sprintf("%s %s: %s", e.Code, e.Reason, e.Message)}
	for _, p := range e.Details.Problems {
		lines = append(lines, fmt.Sprintf("- arguments%s: %s", p.Path, p.Message))
	}
	if e.Hint != "" {
		lines = append(lines, "Hint: "+e.Hint)
	}
	retry := "Retry: not as it is"
	if e.Retry.Retryable {
		retry = fmt.Sprintf("Retry: after %d ms", e.Retry.AfterMs)
	}
	return strings.Join(append(lines, retry), "\n")
}
