package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// maxCheckSteps bounds the check of one value. Branches that recur can take time exponential in its depth.
	maxCheckSteps = 2_000_000
	// MaxProblems is how many are listed.
	MaxProblems = 100
	// maxMessage keeps a long value or enum out of a message.
	maxMessage = 400
)

// Check lists what is wrong with a parsed value.
func (n *Node) Check(value any) []protocol.Problem {
	if steps := maxCheckSteps; !n.affordable(value, &steps) {
		return []protocol.Problem{{Message: fmt.Sprintf("checking it would take over %d steps", maxCheckSteps)}}
	}
	if err := n.Validate(value); err != nil {
		return problemsOf(err)
	}
	return nil
}

// Accepts reports whether a parsed value is valid for all the nodes.
func Accepts(value any, nodes ...*Node) bool {
	return (&prover{steps: maxCheckSteps}).accepts(value, nodes)
}

// affordable takes from steps the most that the validator can take.
func (n *Node) affordable(value any, steps *int) bool {
	*steps -= 1 + n.valuesCost
	each := func(nodes []*Node, part any) {
		for _, o := range n.others {
			if !o.inPlace() {
				nodes = append(nodes, o.Node)
			}
		}
		for i := 0; i < len(nodes) && *steps >= 0; i++ {
			nodes[i].affordable(part, steps)
		}
	}
	for _, next := range n.beside() {
		if !next.affordable(value, steps) {
			return false
		}
	}
	switch v := value.(type) {
	case string:
		*steps -= costOfMatching(n.Pattern, v)
	case map[string]any:
		for name, member := range v {
			if *steps -= n.costOfFinding(name); *steps >= 0 {
				each(n.Member(name), member)
				each(nil, name)
			}
		}
	case []any:
		for i, item := range v {
			each(n.Item(i), item)
		}
	}
	return *steps >= 0
}

func problemsOf(err error) []protocol.Problem {
	failure, is := errors.AsType[*jsonschema.ValidationError](err)
	if !is {
		return []protocol.Problem{{Message: shorten(err.Error())}}
	}
	problems := leaves(failure, message.NewPrinter(language.English))
	slices.SortFunc(problems, func(a, b protocol.Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
	})
	problems = slices.Compact(problems)
	return problems[:min(len(problems), MaxProblems)]
}

func leaves(e *jsonschema.ValidationError, printer *message.Printer) (problems []protocol.Problem) {
	at := func(text string, names ...string) {
		path := ""
		for _, step := range slices.Concat(e.InstanceLocation, names) {
			path += "/" + strings.ReplaceAll(strings.ReplaceAll(step, "~", "~0"), "/", "~1")
		}
		problems = append(problems, protocol.Problem{Path: path, Message: shorten(text)})
	}
	causes := e.Causes
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range k.Missing {
			at("is required", name)
		}
	case *kind.AdditionalProperties:
		for _, name := range k.Properties {
			at("is not a known property", name)
		}
	case *kind.AnyOf, *kind.OneOf:
		// Branches for other types say nothing of what is wrong with this value.
		var wanted []string
		causes = slices.DeleteFunc(slices.Clone(causes), func(branch *jsonschema.ValidationError) bool {
			types := typesWanted(branch, len(e.InstanceLocation))
			wanted = append(wanted, types...)
			return types != nil
		})
		if len(causes) == 0 && wanted != nil {
			at("must be " + kindsNamed(wanted).String())
		} else if len(causes) > 1 {
			at(fmt.Sprintf("must take one of %d forms, and fails each", len(causes)))
		}
	}
	for i := 0; i < len(causes) && len(problems) < MaxProblems; i++ {
		problems = append(problems, leaves(causes[i], printer)...)
	}
	if len(problems) == 0 {
		at(e.ErrorKind.LocalizedString(printer))
	}
	return problems
}

// typesWanted is nil unless the value at that depth has the wrong type.
func typesWanted(e *jsonschema.ValidationError, depth int) []string {
	if k, is := e.ErrorKind.(*kind.Type); is && len(e.InstanceLocation) == depth {
		return k.Want
	}
	if len(e.Causes) == 1 {
		return typesWanted(e.Causes[0], depth)
	}
	return nil
}

// shorten keeps both ends, since a message gives the value and then what was wanted.
func shorten(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessage/2]+"…"+text[len(text)-maxMessage/2:], "")
}
