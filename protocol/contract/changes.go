package contract

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// The kinds of change that ask nothing new of a value.
const (
	InstructionsChanged = "INSTRUCTIONS_CHANGED"
	// Rewritten is a schema that says the same in another way.
	Rewritten = "REWRITTEN"
)

// Changes lists how two contracts differ, and is empty only if their digests are equal. A nil contract has no parts.
//
// If none is breaking, then all arguments that were valid, and that use only declared properties, still are;
// and likewise every result of the new contract is valid for the old. What cannot be proved so is breaking.
func Changes(old, next *Contract) []protocol.ContractChange {
	changes := []protocol.ContractChange{}
	old, next = cmp.Or(old, &Contract{}), cmp.Or(next, &Contract{})
	before := old.parts()
	for i, part := range next.parts() {
		switch {
		case bytes.Equal(before[i].text, part.text):
		case part.name == inputField:
			changes = append(changes, schemaChanges(part.name, old.InputSchema, next.InputSchema, schema.Input)...)
		case part.name == outputField:
			changes = append(changes, schemaChanges(part.name, old.OutputSchema, next.OutputSchema, schema.Output)...)
		default:
			changes = append(changes, protocol.ContractChange{Path: part.name, Kind: InstructionsChanged, Message: "changed"})
		}
	}
	return changes
}

func schemaChanges(field string, old, next protocol.JSON, d schema.Direction) []protocol.ContractChange {
	var roots [2]*schema.Node
	for i, text := range []protocol.JSON{old, next} {
		s, err := compile(field, text)
		if err != nil {
			return []protocol.ContractChange{{Path: field, Kind: "UNPROVEN", Breaking: true, Message: "cannot be compared: " + err.Error()}}
		}
		roots[i] = s.root
	}
	if changes := schema.Changes(field, roots[0], roots[1], d); len(changes) > 0 {
		return changes
	}
	return []protocol.ContractChange{{Path: field, Kind: Rewritten, Message: "is written differently, and allows the same values"}}
}

// Breaks reports whether any of the changes is breaking.
func Breaks(changes []protocol.ContractChange) bool {
	return slices.ContainsFunc(changes, func(c protocol.ContractChange) bool { return c.Breaking })
}
