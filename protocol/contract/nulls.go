package contract

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
)

// WithoutNulls is a schema without the members that are null, which some generators write for
// those that are not set. A null default or const stays, as does every null inside data.
// A property whose schema is null takes any value.
func WithoutNulls(schema protocol.JSON) (protocol.JSON, error) {
	if len(schema) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	if err := copyWithoutNulls(jsontext.NewEncoder(&out), jsontext.NewDecoder(bytes.NewBuffer(schema)), oneSchema); err != nil {
		return nil, fmt.Errorf("reading a schema: %w", err)
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

func copyWithoutNulls(out *jsontext.Encoder, in *jsontext.Decoder, r role) error {
	kind := in.PeekKind()
	if r == data || r == wording || kind != '{' && kind != '[' {
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		return out.WriteValue(value)
	}
	err := copyToken(out, in)
	for err == nil && in.PeekKind() != '}' && in.PeekKind() != ']' {
		if kind == '[' {
			err = copyWithoutNulls(out, in, r.ofItem())
		} else {
			err = copyMemberUnlessNull(out, in, r)
		}
	}
	if err != nil {
		return err
	}
	return copyToken(out, in)
}

func copyMemberUnlessNull(out *jsontext.Encoder, in *jsontext.Decoder, r role) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	isNull := in.PeekKind() == 'n'
	if isNull && r != namedSchemas && name != "default" && name != "const" {
		return in.SkipValue()
	}
	if err := out.WriteToken(jsontext.String(name)); err != nil {
		return err
	}
	if isNull && r == namedSchemas {
		return errors.Join(in.SkipValue(), out.WriteValue(jsontext.Value("{}")))
	}
	return copyWithoutNulls(out, in, r.ofMember(name))
}

func copyToken(out *jsontext.Encoder, in *jsontext.Decoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	return out.WriteToken(token)
}
