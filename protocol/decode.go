package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxWarnings bounds how many unknown fields are named.
	maxWarnings = 20
	// maxPathSteps bounds a field's path, which the user's nesting could make long.
	maxPathSteps = 8
)

var strictly = json.RejectUnknownMembers(true)

// Marshal encodes a wire value: lists are never null, and maps are sorted.
func Marshal[T any](value T) ([]byte, error) { return json.Marshal(value, json.Deterministic(true)) }

// Unmarshal decodes a reply, ignoring fields that this release does not know.
func Unmarshal[T any](data []byte, into *T) error { return json.Unmarshal(data, into) }

// Decode reads a request's body, which may be empty, and names its unknown
// fields in warnings. The error is an *Error. Check must follow.
func Decode[T any](body []byte, into *T) (warnings []string, err error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if len(bytes.Trim(body, " \t\r\n")) == 0 {
		return nil, nil
	}
	// One pass does for a body that cannot be too deep and has nothing to explain.
	if before := *into; body[0] == '{' && bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= MaxDepth {
		if json.Unmarshal(body, into, strictly) == nil {
			return nil, nil
		}
		*into = before
	}
	s := scanner{Decoder: jsontext.NewDecoder(bytes.NewBuffer(body))}
	if s.PeekKind() != '{' {
		return nil, Errorf(MalformedBody, "the body is not a JSON object")
	}
	t := reflect.TypeFor[T]()
	if err := s.value(t); err != nil {
		return nil, explain(err, t)
	}
	if err := json.Unmarshal(body, into); err != nil {
		return nil, explain(err, t)
	}
	for _, at := range s.unknown {
		warnings = append(warnings, "unknown field "+fieldPath(at, t)+" was ignored")
	}
	if more := s.unknownCount - len(s.unknown); more > 0 {
		warnings = append(warnings, strconv.Itoa(more)+" more unknown fields were ignored")
	}
	return warnings, nil
}

// scanner finds what decoding does not: deep nesting, and the fields that it would ignore.
type scanner struct {
	*jsontext.Decoder
	unknown      []jsontext.Pointer
	unknownCount int
}

type tooDeep struct{ at jsontext.Pointer }

func (tooDeep) Error() string { return "nested too deeply" }

// value reads one value that is meant to be a t; nil stands for anything.
func (s *scanner) value(t reflect.Type) error {
	open, err := s.ReadToken()
	kind := open.Kind()
	if err != nil || kind != '{' && kind != '[' {
		return err
	}
	if s.StackDepth() > MaxDepth {
		return tooDeep{s.StackPointer()}
	}
	for k := s.PeekKind(); k != '}' && k != ']'; k = s.PeekKind() {
		var name string
		if kind == '{' {
			token, err := s.ReadToken()
			if err != nil {
				return err
			}
			name = token.String()
		}
		inner, known := step(t, name)
		if !known && kind == '{' {
			if s.unknownCount++; s.unknownCount <= maxWarnings {
				s.unknown = append(s.unknown, s.StackPointer())
			}
		}
		if err := s.value(inner); err != nil {
			return err
		}
	}
	_, err = s.ReadToken()
	return err
}

func pointee(t reflect.Type) reflect.Type {
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// step is the type of a member or item of t. Only a struct can fail to know a name.
func step(t reflect.Type, name string) (inner reflect.Type, known bool) {
	switch t = pointee(t); {
	case t == nil || t == jsonType:
		return nil, true
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return t.Elem(), true
	case t.Kind() != reflect.Struct:
		return nil, true
	}
	fields := Fields(t)
	for i := range fields {
		if fields[i].In == InBody && fields[i].Name == name {
			return fields[i].Type, true
		}
	}
	return nil, false
}

// fieldPath turns /skills/3/version into skills[3].version. It stops where the value becomes free-form.
func fieldPath(at jsontext.Pointer, t reflect.Type) string {
	var path strings.Builder
	steps := 0
	for token := range at.Tokens() {
		if t = pointee(t); t == nil || t == jsonType || steps == maxPathSteps {
			break
		}
		name := memberName(token)
		if _, err := strconv.Atoi(token); err == nil && t.Kind() == reflect.Slice {
			name = "[" + token + "]"
		}
		if steps++; steps > 1 && name[0] != '[' {
			path.WriteByte('.')
		}
		path.WriteString(name)
		t, _ = step(t, token)
	}
	return path.String()
}

func explain(err error, t reflect.Type) *Error {
	if deep, ok := errors.AsType[tooDeep](err); ok {
		return Invalid(fieldPath(deep.at, t), "nests the body deeper than the limit of %d levels", MaxDepth).
			WithDetails(Details{Limit: MaxDepth})
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.GoType != nil {
		return Invalid(fieldPath(wrong.JSONPointer, t), "must be %s", typeName(wrong.GoType))
	}
	malformed := Errorf(MalformedBody, "the body is not valid JSON")
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		malformed.Field = fieldPath(syntax.JSONPointer, t)
		malformed.Message += fmt.Sprintf(" at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		malformed.Hint = "it ends too early"
	}
	return malformed
}

func typeName(t reflect.Type) string {
	switch pointee(t).Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number that fits in 64 bits"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
