package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The validator turns numbers into exact fractions, which for 1e999999999 never ends.
const (
	maxNumberLength = 400
	maxExponent     = 400
)

// Parse reads free-form JSON, keeping its numbers as they are written.
func Parse(text []byte) (any, error) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	visit(value, func(v any) {
		if n, isNumber := v.(json.Number); isNumber && !isModest(n.String()) {
			err = fmt.Errorf("a number has over %d digits, or an exponent beyond %d", maxNumberLength, maxExponent)
		}
	})
	return value, err
}

func isModest(number string) bool {
	_, exponent, scaled := strings.Cut(strings.ToLower(number), "e")
	power, err := strconv.Atoi(exponent)
	return len(number) <= maxNumberLength && (!scaled || err == nil && -maxExponent <= power && power <= maxExponent)
}

func visit(value any, f func(any)) {
	f(value)
	switch v := value.(type) {
	case map[string]any:
		for _, member := range v {
			visit(member, f)
		}
	case []any:
		for _, item := range v {
			visit(item, f)
		}
	}
}

// Text is a parsed value as compact JSON, with its members sorted.
func Text(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic("schema: a value is not JSON: " + err.Error())
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// equal compares as JSON Schema does, so 1 equals 1.0.
func equal(a, b any) bool {
	return (&jsonschema.Schema{Const: &a, DraftVersion: 2020}).Validate(b) == nil
}
