package mcp

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

//go:embed search_tools.json
var searchTools []byte

// These keep an answer small enough for a model's context.
const (
	defaultHits, maxHits = 10, 50
	maxSummaryLength     = 300
)

// runSearchTool takes the tool's own arguments in outer.
func (t *turn) runSearchTool(name string, outer protocol.CallRequest) (protocol.CallRecord, error) {
	switch name {
	case "search_skills":
		return withArguments(outer, t.searchSkills)
	case "describe_skill":
		return withArguments(outer, t.describeSkill)
	case "call_skill":
		return withArguments(outer, func(a *callArguments) (protocol.CallRecord, error) {
			return t.invoke(&protocol.CallRequest{
				ResolveRequest: protocol.ResolveRequest{SkillID: a.SkillID, Version: a.Version},
				Arguments:      a.Arguments, IdempotencyKey: cmp.Or(outer.IdempotencyKey, a.IdempotencyKey),
			})
		})
	}
	return protocol.CallRecord{}, protocol.Errorf(protocol.NotFound, "search mode has no tool %s", protocol.Quote(name)).
		WithHint("run a skill with call_skill")
}

// withArguments refuses an unknown argument: most likely it was meant for the skill, which must not run without it.
func withArguments[T any](outer protocol.CallRequest, run func(*T) (protocol.CallRecord, error)) (protocol.CallRecord, error) {
	var arguments T
	unknown, err := protocol.Decode(outer.Arguments, &arguments)
	if len(unknown) > 0 {
		err = protocol.Errorf(protocol.InvalidArguments, "this tool does not take all that it was sent: %s", strings.Join(unknown, "; ")).
			WithHint("a skill's own arguments go inside call_skill's argument named arguments")
	}
	if err = cmp.Or(err, protocol.Check(&arguments)); err != nil {
		return protocol.CallRecord{}, err
	}
	return run(&arguments)
}

func resultOf[T any](value T) (protocol.CallRecord, error) {
	text, err := protocol.Marshal(value)
	return protocol.CallRecord{Result: text}, err
}

type callArguments struct {
	SkillID        string        `json:"skillId" check:"required,id"`
	Arguments      protocol.JSON `json:"arguments,omitzero"`
	Version        string        `json:"version,omitzero"`
	IdempotencyKey string        `json:"idempotencyKey,omitzero"`
}

type searchArguments struct {
	Query string `json:"query" check:"required,path"`
	Limit int    `json:"limit,omitzero"`
}

type hit struct {
	SkillID     string `json:"skillId"`
	Version     string `json:"version"`
	Description string `json:"description,omitzero"`
	Callable    bool   `json:"callable"`
}

// searchSkills passes over skills that can be neither called nor read.
func (t *turn) searchSkills(a *searchArguments) (protocol.CallRecord, error) {
	if a.Limit < 0 || a.Limit > maxHits {
		return protocol.CallRecord{}, protocol.Invalid("limit", "must be from 1 to %d", maxHits)
	}
	ids, err := t.Call.MatchingIDs(t.ctx, a.Query)
	if err != nil {
		return protocol.CallRecord{}, err
	}
	var found struct {
		Skills []hit `json:"skills"`
	}
	for id := range ids {
		if s, callable, _ := t.Call.Described(id); callable || s.Instructions != "" {
			found.Skills = append(found.Skills, hit{id, s.Version, fmt.Sprintf("%.*s", maxSummaryLength, s.Description), callable})
		}
		if len(found.Skills) == cmp.Or(a.Limit, defaultHits) {
			break
		}
	}
	return resultOf(found)
}

type describeArguments struct {
	SkillID string `json:"skillId" check:"required,id"`
}

type description struct {
	hit
	InputSchema  protocol.JSON         `json:"inputSchema,omitzero"`
	OutputSchema protocol.JSON         `json:"outputSchema,omitzero"`
	Annotations  protocol.JSON         `json:"annotations,omitzero"`
	Idempotent   bool                  `json:"idempotent"`
	Instructions string                `json:"instructions,omitzero"`
	Examples     []protocol.Example    `json:"examples,omitempty"`
	Deprecation  *protocol.Deprecation `json:"deprecation,omitzero"`
}

func (t *turn) describeSkill(a *describeArguments) (protocol.CallRecord, error) {
	s, callable, err := t.Call.Described(a.SkillID)
	if err != nil {
		return protocol.CallRecord{}, err
	}
	return resultOf(description{
		hit: hit{s.SkillID, s.Version, s.Description, callable}, InputSchema: s.InputSchema, OutputSchema: s.OutputSchema,
		Annotations: s.Annotations, Idempotent: s.Idempotent, Instructions: s.Instructions, Examples: s.Examples, Deprecation: s.Deprecation,
	})
}
