package schema

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxPatternSize bounds the programs of one schema's patterns, in which x{1000} takes a thousand steps.
const maxPatternSize = 200_000

// unenforced is a pattern that Go cannot compile, such as one with a lookahead.
type unenforced string

func (u unenforced) String() string        { return string(u) }
func (unenforced) MatchString(string) bool { return true }

// patternEngine compiles the patterns of one schema.
type patternEngine struct {
	known map[string]jsonschema.Regexp
	size  int
}

func (e *patternEngine) compile(source string) (re jsonschema.Regexp, err error) {
	if known := e.known[source]; known != nil {
		return known, nil
	}
	re = unenforced(source)
	if parsed, foreign := syntax.Parse(source, syntax.Perl); foreign == nil {
		if e.size += sizeOf(parsed); e.size > maxPatternSize {
			return nil, errors.New("too large")
		}
		re, err = regexp.Compile(source)
	}
	e.known[source] = re
	return re, err
}

func sizeOf(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += sizeOf(sub)
	}
	return size * max(1, re.Min, re.Max)
}

func (e *patternEngine) warnings() (warnings []string) {
	for source, re := range e.known {
		if _, is := re.(unenforced); is {
			warnings = append(warnings, fmt.Sprintf("has a pattern that Go cannot compile, which is not enforced: %s", protocol.Quote(source)))
		}
	}
	slices.Sort(warnings)
	return warnings
}
