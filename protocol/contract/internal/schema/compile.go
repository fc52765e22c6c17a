// Package schema compiles JSON Schemas into one form for every draft, checks
// values against them, and proves that one schema's values are another's.
//
// It reads no file and no network. Compiling, checking and proving each have a
// bound on their work, whatever the input. A compiled schema is safe for concurrent use.
package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/skillcenter/skillcenter/protocol"
)

// The limits on a schema.
const (
	// MaxParts counts its objects and booleans.
	MaxParts = 5000
	// MaxExpanded counts its subschemas, with each reference replaced by its target, up to where it recurs.
	MaxExpanded = 100_000
)

// home is where a schema is taken to be. A relative reference resolves to something else, and is refused.
const home = "skill:///schema"

var errElsewhere = errors.New("refers to a file or URL, which is never fetched; put the target under $defs")

type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errElsewhere }

// Compile gives the root of a schema, and warnings. An error or a warning goes on from the schema's name.
func Compile(text []byte) (root *Node, warnings []string, err error) {
	doc, err := Parse(text)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot be read: %w", err)
	}
	parts := 0
	visit(doc, func(v any) {
		switch v.(type) {
		case bool, map[string]any:
			parts++
		}
	})
	if parts > MaxParts {
		return nil, nil, fmt.Errorf("has %d objects and booleans, over the limit of %d", parts, MaxParts)
	}
	engine := patternEngine{known: map[string]jsonschema.Regexp{}}
	compiled, warnings, err := compileInAnyDraft(doc, &engine)
	if engine.size > maxPatternSize {
		return nil, nil, fmt.Errorf("has patterns that expand to over %d steps", maxPatternSize)
	}
	if err != nil {
		return nil, nil, explain(err)
	}
	root, err = build(doc, compiled)
	return root, append(warnings, engine.warnings()...), err
}

// compileInAnyDraft tries older drafts only for a schema that names none: $schema overrides the default.
func compileInAnyDraft(doc any, engine *patternEngine) (_ *jsonschema.Schema, warnings []string, first error) {
	for _, draft := range []*jsonschema.Draft{jsonschema.Draft2020, jsonschema.Draft7, jsonschema.Draft4} {
		c := jsonschema.NewCompiler()
		c.DefaultDraft(draft)
		c.UseLoader(noLoader{})
		c.UseRegexpEngine(engine.compile)
		if err := c.AddResource(home, doc); err != nil {
			return nil, nil, err
		}
		compiled, err := c.Compile(home)
		switch {
		case err == nil && first != nil:
			return compiled, []string{fmt.Sprintf("names no draft and is not valid 2020-12, so it was read as draft-%02d", compiled.DraftVersion)}, nil
		case err == nil:
			return compiled, nil, nil
		case first == nil:
			first = err
		}
	}
	return nil, nil, first
}

// Faults is the error for a schema that breaks its draft's rules. The paths point into the schema.
type Faults []protocol.Problem

func (f Faults) Error() string {
	return fmt.Sprintf("is not a valid JSON Schema at %s: %s", protocol.Quote(f[0].Path), f[0].Message)
}

func explain(err error) error {
	if remote, is := errors.AsType[*jsonschema.LoadURLError](err); is {
		return fmt.Errorf("%w: %s", errElsewhere, protocol.Quote(strings.TrimPrefix(remote.URL, "skill:///")))
	}
	if invalid, is := errors.AsType[*jsonschema.SchemaValidationError](err); is {
		return Faults(problemsOf(invalid.Err))
	}
	return fmt.Errorf("is not a valid JSON Schema: %s", protocol.Quote(strings.ReplaceAll(strings.ReplaceAll(err.Error(), home, ""), `"`, "'")))
}
