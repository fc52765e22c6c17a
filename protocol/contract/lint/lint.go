// Package lint advises on how well an agent can use a skill. Its findings never block a declaration.
// They depend only on the declaration, and their number is bounded whatever the schema.
package lint

import (
	"cmp"
	"fmt"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// Finding is one piece of advice. Path is written like "inputSchema.items[].name".
type Finding struct {
	SkillID string `json:"skillId"`
	Rule    string `json:"rule"`
	Path    string `json:"path"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

const inputField, outputField = "inputSchema", "outputSchema"

// subject is a skill as the rules see it.
type subject struct {
	*protocol.Declaration
	compiled *contract.Compiled
	in, out  *schema.Place
	// inputs has in, and all within it.
	inputs []*schema.Place
}

// report records a finding of the rule that is running.
type report func(path, format string, args ...any)

var rules = []struct {
	id    string
	check func(*subject, report)
	fix   string
}{
	{"too-many-parameters", tooManyParameters, "group related parameters in objects, or split the skill"},
	{"missing-description", missingDescription, "add a description that says what it is for"},
	{"optional-without-default", optionalWithoutDefault, "give it a default, or make it required"},
	{"invalid-default", invalidDefault, "correct the value, or the schema that refuses it"},
	{"mixed-naming", mixedNaming, "use one style for every name"},
	{"cryptic-name", crypticName, "write the name in whole words"},
	{"flat-group", flatGroup, "move them into one object"},
	{"unbounded-input", unboundedInput, "add maxLength, maximum or maxItems, or a format, pattern or enum"},
	{"unstructured-output", unstructuredOutput, "declare an outputSchema with a property for each fact in the result"},
	{"unpaged-list", unpagedList, "take a pageSize and a cursor, and return a nextCursor"},
	{"no-partial-result", noPartialResult, "return a list of the items that failed, or a status with each item"},
	{"not-idempotent", notIdempotent, "take an idempotencyKey, or set idempotent: true if a repeat is harmless"},
	{"bare-deprecation", bareDeprecation, "give a message and a replacement: in deprecation for a version, in x-deprecation for a property"},
}

// Check lists a declaration's findings, rule by rule. The error is that of a schema that does not compile.
func Check(d *protocol.Declaration) ([]Finding, error) {
	terms, err := contract.Of(d)
	if err != nil {
		return nil, err
	}
	compiled, err := terms.Compile()
	if err != nil {
		return nil, err
	}
	s := &subject{Declaration: d, compiled: compiled, in: compiled.Input.Outline().Root, out: compiled.Output.Outline().Root}
	s.inputs = s.in.All()
	var findings []Finding
	for _, rule := range rules {
		rule.check(s, func(path, format string, args ...any) {
			findings = append(findings, Finding{d.SkillID, rule.id, path, fmt.Sprintf(format, args...), rule.fix})
		})
	}
	return findings, nil
}

// callable is false for a skill that has only instructions, or no contract at all.
func (s *subject) callable() bool { return s.InputSchema != nil || s.OutputSchema != nil }

func valueOf[T any](p *T) T { return *cmp.Or(p, new(T)) }
