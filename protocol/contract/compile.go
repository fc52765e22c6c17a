package contract

import (
	"errors"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

const inputField, outputField = "inputSchema", "outputSchema"

// Compiled is a contract that can check values. It is safe for concurrent use.
type Compiled struct {
	// Without an inputSchema, Input takes any object. Without an outputSchema, Output takes anything.
	Input, Output *Schema
	// Warnings say what is not enforced as its author may expect.
	Warnings []string
}

// Schema is one compiled JSON Schema.
type Schema struct {
	root     *schema.Node
	warnings []string
}

// Compile refuses a schema that is not valid, refers to anything outside itself, or is over a limit.
// The error is a *protocol.Error that names the field. A nil contract has no schemas.
func (c *Contract) Compile() (_ *Compiled, err error) {
	if c == nil {
		c = &Contract{}
	}
	out := &Compiled{}
	if out.Input, err = compile(inputField, c.InputSchema); err != nil {
		return nil, err
	}
	if out.Output, err = compile(outputField, c.OutputSchema); err != nil {
		return nil, err
	}
	out.Warnings = slices.Concat(out.Input.warnings, out.Output.warnings)
	return out, nil
}

func compile(field string, text protocol.JSON) (*Schema, error) {
	switch {
	case len(text) > 0:
	case field == inputField:
		text = protocol.JSON(`{"type":"object"}`)
	default:
		text = protocol.JSON(`{}`)
	}
	root, warnings, err := schema.Compile(text)
	if err != nil {
		faults, _ := errors.AsType[schema.Faults](err)
		return nil, protocol.Invalid(field, "%v", err).WithDetails(protocol.Details{Problems: faults})
	}
	for i := range warnings {
		warnings[i] = field + " " + warnings[i]
	}
	return &Schema{root, warnings}, nil
}

// Check lists what is wrong with a value, up to 100 problems.
func (s *Schema) Check(value protocol.JSON) []protocol.Problem {
	parsed, err := schema.Parse(value)
	if err != nil {
		return []protocol.Problem{{Message: err.Error()}}
	}
	return s.root.Check(parsed)
}
