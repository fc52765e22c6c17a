package schema

import (
	"encoding/json"
	"iter"
	"math/big"
	"strings"
)

// Kinds is a set of the kinds of JSON value.
type Kinds uint8

// The kinds. A Fraction is a number that is not whole.
const (
	Null Kinds = 1 << iota
	Boolean
	Integer
	Fraction
	String
	Array
	Object

	Number  = Integer | Fraction
	AnyKind = Object<<1 - 1
)

// typeNames has number before integer, which it includes.
var typeNames = []struct {
	name  string
	kinds Kinds
}{{"string", String}, {"number", Number}, {"integer", Integer}, {"boolean", Boolean}, {"array", Array}, {"object", Object}, {"null", Null}}

func kindsNamed(names []string) (kinds Kinds) {
	for _, name := range names {
		for _, t := range typeNames {
			if t.name == name {
				kinds |= t.kinds
			}
		}
	}
	return kinds
}

func (k Kinds) String() string {
	switch k {
	case 0:
		return "nothing"
	case AnyKind:
		return "any"
	}
	var names []string
	for _, t := range typeNames {
		if k&t.kinds&^Integer != 0 || k&t.kinds == t.kinds {
			names, k = append(names, t.name), k&^t.kinds
		}
	}
	return strings.Join(names, " or ")
}

// Each lists the kinds one at a time.
func (k Kinds) Each() iter.Seq[Kinds] {
	return func(yield func(Kinds) bool) {
		for one := Null; one <= Object; one <<= 1 {
			if k&one != 0 && !yield(one) {
				return
			}
		}
	}
}

// KindOf is the kind of a parsed value.
func KindOf(value any) Kinds {
	switch v := value.(type) {
	case bool:
		return Boolean
	case json.Number:
		if exact, ok := new(big.Rat).SetString(v.String()); ok && exact.IsInt() {
			return Integer
		}
		return Fraction
	case string:
		return String
	case []any:
		return Array
	case map[string]any:
		return Object
	}
	return Null
}
