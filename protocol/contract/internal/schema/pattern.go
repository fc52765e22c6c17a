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

type enforced struct {
	*regexp.Regexp
	size int
}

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
		size := sizeOf(parsed)
		if e.size += size; e.size > maxPatternSize {
			return nil, errors.New("too large")
		}
		compiled, err := regexp.Compile(source)
		if err != nil {
			return nil, err
		}
		re = enforced{compiled, size}
	}
	e.known[source] = re
	return re, nil
}

// costOfMatching is the worst case, in steps of a check: every part of the program runs at every byte.
func costOfMatching(re jsonschema.Regexp, text string) int {
	const step = 64
	e, _ := re.(enforced)
	return int(min(int64(e.size)*int64(len(text))/step, maxCheckSteps+1))
}

// costOfFinding is that of Member.
func (n *Node) costOfFinding(name string) int {
	cost := 1
	for _, p := range n.Patterns {
		cost += 1 + costOfMatching(p.Name, name)
	}
	return cost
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
