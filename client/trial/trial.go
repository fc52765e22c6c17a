// Package trial tests a skill by calling it: with its saved cases, with
// generated ones, and under load. The calls are real, and have their effects.
package trial

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// Kind says where a case is from, and so what passes.
type Kind string

const (
	// Saved is one of the skill's examples. It must succeed, with a result that holds what it expects.
	Saved Kind = "saved"
	// Boundary is valid by the schema. It must succeed, or get the skill's own CLI or BIZ error.
	Boundary Kind = "boundary"
	// Invalid breaks the schema. The center must refuse it.
	Invalid Kind = "invalid"
)

// Case is one call to make.
type Case struct {
	Kind Kind
	protocol.Example
}

// Trial is the cases of one version of a skill.
type Trial struct {
	Skill  protocol.Skill
	Cases  []Case
	client *client.Client
	call   protocol.CallRequest
}

// New plans a trial of the version that such a call would get now. It makes no call.
func New(ctx context.Context, c *client.Client, call protocol.CallRequest) (*Trial, error) {
	found, err := c.Resolve(ctx, call.ResolveRequest, client.Strong())
	if err != nil {
		return nil, err
	}
	call.Version = found.Version
	detail, err := c.Skill(ctx, found.SkillID, found.Version, client.Strong())
	if err != nil {
		return nil, err
	}
	compiled, err := (&contract.Contract{InputSchema: detail.InputSchema}).Compile()
	if err != nil {
		return nil, err
	}
	t := &Trial{Skill: detail.Skill, client: c, call: call}
	for i, example := range detail.Examples {
		example.Name = cmp.Or(example.Name, fmt.Sprintf("examples[%d]", i))
		t.Cases = append(t.Cases, Case{Saved, example})
	}
	for _, made := range compiled.Input.Cases() {
		kind := map[bool]Kind{true: Boundary, false: Invalid}[made.Valid]
		t.Cases = append(t.Cases, Case{kind, protocol.Example{Name: made.Name, Arguments: made.Arguments}})
	}
	return t, nil
}

// Verdict is what came of a case. Note says why it failed, or how the skill refused it.
type Verdict struct {
	Kind   Kind    `json:"kind"`
	Name   string  `json:"name"`
	Passed bool    `json:"passed"`
	Note   string  `json:"note,omitzero"`
	Ms     float64 `json:"ms"`
	// Arguments are set if it failed.
	Arguments protocol.JSON `json:"arguments,omitzero"`
}

// Run makes the call of one case.
func (t *Trial) Run(ctx context.Context, c Case) Verdict {
	record, took, err := t.timed(ctx, c.Arguments)
	v := Verdict{Kind: c.Kind, Name: c.Name, Ms: milliseconds(took)}
	if v.Passed, v.Note = judge(c, record.Result, err); !v.Passed {
		v.Arguments = c.Arguments
	}
	return v
}

func (t *Trial) timed(ctx context.Context, arguments protocol.JSON) (protocol.CallRecord, time.Duration, error) {
	call, began := t.call, time.Now()
	call.Arguments = arguments
	record, err := t.client.Call(ctx, call)
	if err == nil && record.Version != t.Skill.Version {
		err = fmt.Errorf("no worker took version %s, and %s answered through an adapter", t.Skill.Version, record.Version)
	}
	return record, time.Since(began), err
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func judge(c Case, result protocol.JSON, err error) (passed bool, note string) {
	refusal, coded := errors.AsType[*protocol.Error](err)
	switch {
	case coded:
		own := refusal.Details.Source == protocol.SourceSkill
		if c.Kind == Invalid && !own && refusal.Reason == protocol.InvalidArguments {
			return true, ""
		}
		deliberate := own && (strings.HasPrefix(refusal.Code, "CLI") || strings.HasPrefix(refusal.Code, "BIZ"))
		return c.Kind == Boundary && deliberate, fmt.Sprintf("%s: %v", refusal.Reason, err)
	case err != nil:
		return false, err.Error()
	case c.Kind == Invalid:
		return false, "the call was not refused"
	case c.Expect != nil && !holds(result, c.Expect):
		return false, fmt.Sprintf("got %s, want %s", result, c.Expect)
	}
	return true, ""
}

// holds is whether two values are equal, but for members of the result's objects that are not expected.
func holds(result, expected protocol.JSON) bool {
	var has, wants map[string]protocol.JSON
	if result.Kind() == '{' && expected.Kind() == '{' && protocol.Unmarshal(result, &has) == nil && protocol.Unmarshal(expected, &wants) == nil {
		for name, want := range wants {
			if !holds(has[name], want) {
				return false
			}
		}
		return true
	}
	a, errA := contract.Canonical(result)
	b, errB := contract.Canonical(expected)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
