package console

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/service"
)

// fault is something wrong on one line of a schema. Lines count from 1.
type fault struct {
	Field   string
	Line    int
	Message string
}

func (d draft) faults() []fault {
	return append(
		faultsIn("inputSchema", d.InputSchema, &protocol.Declaration{InputSchema: protocol.JSON(d.InputSchema)}),
		faultsIn("outputSchema", d.OutputSchema, &protocol.Declaration{OutputSchema: protocol.JSON(d.OutputSchema)})...)
}

// faultsIn takes a schema's text, and a declaration that has only that.
func faultsIn(field, text string, alone *protocol.Declaration) (faults []fault) {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	add := func(offset int, message string) {
		end := min(offset, len(strings.TrimRight(text, " \t\n")))
		faults = append(faults, fault{field, 1 + strings.Count(text[:end], "\n"), message})
	}
	if err := protocol.Unmarshal([]byte(text), new(protocol.JSON)); err != nil {
		syntax, is := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case !is || errors.Is(err, io.ErrUnexpectedEOF):
			add(len(text), "the JSON ends too soon")
		default:
			add(int(syntax.ByteOffset), syntax.Err.Error())
		}
		return faults
	}
	refusal := service.Refusal(compile(field, alone))
	if refusal == nil {
		return nil
	}
	for _, p := range refusal.Details.Problems {
		add(offsetOf(text, func(at jsontext.Pointer, _ jsontext.Token) bool { return string(at) == p.Path }), strings.TrimPrefix(p.Path+": "+p.Message, ": "))
	}
	if len(faults) == 0 { // a reference is quoted in its error, and anything else is about the whole
		add(offsetOf(text, func(at jsontext.Pointer, value jsontext.Token) bool {
			return at.LastToken() == "$ref" && value.String() != "$ref" && len(value.String()) > 1 && strings.Contains(refusal.Message, value.String())
		}), refusal.Message)
	}
	return faults
}

// compile applies the limits on size first, as a declaration would.
func compile(field string, d *protocol.Declaration) error {
	d.SkillID = "draft"
	if err := checked(field, d); err != nil {
		return err
	}
	terms, err := contract.Of(d)
	if err == nil {
		_, err = terms.Compile()
	}
	return err
}

// offsetOf is where the first token that matches ends, or 0.
func offsetOf(text string, matches func(jsontext.Pointer, jsontext.Token) bool) int {
	for in := jsontext.NewDecoder(strings.NewReader(text)); in.StackDepth() <= protocol.MaxDepth; {
		token, err := in.ReadToken()
		if err != nil {
			break
		}
		if matches(in.StackPointer(), token) {
			return int(in.InputOffset())
		}
	}
	return 0
}
