package contract

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// defaultsMargin lets arguments at their limit still have defaults.
const defaultsMargin = 32 << 10

// DeprecatedArgument is one that a call has, and that its schema marks as deprecated.
type DeprecatedArgument struct{ Path, Message, Replacement string }

// Prepare checks arguments as they were sent, then fills in each default that satisfies its own schema.
// If the defaults together would make them invalid, none is. The error is a *protocol.Error.
func (c *Compiled) Prepare(arguments protocol.JSON) (prepared protocol.JSON, deprecated []DeprecatedArgument, err error) {
	if len(arguments) > protocol.MaxArgumentBytes {
		return nil, nil, tooLarge("the arguments are")
	}
	value, err := schema.Parse(arguments)
	if err != nil {
		return nil, nil, invalidArguments([]protocol.Problem{{Message: err.Error()}})
	}
	if schema.KindOf(value) != schema.Object {
		return nil, nil, invalidArguments([]protocol.Problem{{Message: "must be an object"}})
	}
	if problems := c.Input.root.Check(value); problems != nil {
		return nil, nil, invalidArguments(problems)
	}
	room := protocol.MaxArgumentBytes - len(arguments) + defaultsMargin
	completion := schema.Completion{Room: room}
	if completion.Complete(c.Input.root, value); completion.Room < 0 {
		return nil, nil, tooLarge("with their defaults, the arguments are")
	}
	if completion.Room < room && schema.Accepts(value, c.Input.root) {
		arguments = protocol.JSON(schema.Text(value))
	}
	for _, use := range completion.Uses {
		deprecated = append(deprecated, DeprecatedArgument(use))
	}
	return arguments, deprecated, nil
}

func tooLarge(subject string) error {
	return protocol.Errorf(protocol.TooLarge, "%s over the limit of %d bytes", subject, protocol.MaxArgumentBytes).
		WithField("arguments").WithDetails(protocol.Details{Limit: protocol.MaxArgumentBytes})
}

func invalidArguments(problems []protocol.Problem) error {
	return protocol.Errorf(protocol.InvalidArguments, "the arguments are not valid: %s", Summary(problems)).
		WithField("arguments").WithDetails(protocol.Details{Problems: problems})
}

// Summary puts the first few problems in a line.
func Summary(problems []protocol.Problem) string {
	const shown = 3
	var parts []string
	for _, p := range problems[:min(len(problems), shown)] {
		if p.Path != "" {
			p.Message = protocol.Quote(p.Path) + ": " + p.Message
		}
		parts = append(parts, p.Message)
	}
	if len(problems) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(problems)-shown))
	}
	return strings.Join(parts, "; ")
}

// Canonical is the text that two JSON values share exactly when they are equal, as the digest writes data.
func Canonical(value protocol.JSON) ([]byte, error) {
	return appendValue(nil, jsontext.NewDecoder(bytes.NewBuffer(value)), data)
}
