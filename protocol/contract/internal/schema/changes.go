package schema

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Direction says who makes the values of a schema.
type Direction bool

// Callers make an Input, so it may only widen. They read an Output, so it may only narrow.
const (
	Input  Direction = true
	Output Direction = false
)

// The kinds of change that are not an aspect with _NARROWED or _WIDENED after it.
const (
	propertyAdded   = "PROPERTY_ADDED"
	propertyRemoved = "PROPERTY_REMOVED"
	defaultChanged  = "DEFAULT_CHANGED"
	nowRequired     = "NOW_REQUIRED"
	nowOptional     = "NOW_OPTIONAL"
)

// Changes lists the differences between two schemas that matter to a caller, under a path that names the schema.
func Changes(path string, old, next *Node, d Direction) []protocol.ContractChange {
	w := walk{prover: prover{steps: maxProofSteps}, direction: d, seen: map[string]bool{}}
	if w.compare(path, present(old), present(next)); w.steps < 0 {
		return []protocol.ContractChange{gap{aspect: unproven, keyword: "a schema this intricate"}.change(path, true, true)}
	}
	changes := w.changes
	// A property that came or went accounts for what else is found there, unless only that is a break.
	accounted := map[string]int{}
	for i, c := range changes {
		if c.Kind != defaultChanged {
			accounted[c.Path] = i
		}
	}
	note := func(gaps []gap, narrowed, breaking bool) {
		for _, g := range gaps {
			c := g.change(path, narrowed, breaking)
			i, isAccounted := accounted[c.Path]
			switch {
			case isAccounted && breaking && !changes[i].Breaking:
				changes[i].Breaking, changes[i].Message = true, "is new, and the old schema does not allow it"
				if d == Input {
					changes[i].Message = "is new, and " + c.Message
				}
			case isAccounted, g.aspect == unproven && !breaking:
			case !slices.ContainsFunc(changes, func(known protocol.ContractChange) bool { return known.Path == c.Path && known.Message == c.Message }):
				changes = append(changes, c)
			}
		}
	}
	if narrowed, widened := gapsBetween(old, next), gapsBetween(next, old); d == Input {
		note(narrowed, true, true)
		note(widened, false, false)
	} else {
		note(widened, false, true)
		note(narrowed, true, false)
	}
	slices.SortStableFunc(changes, func(a, b protocol.ContractChange) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}

// change describes a gap from the old schema to the new if narrowed is set, and else one the other way.
func (g gap) change(path string, narrowed, breaking bool) protocol.ContractChange {
	either := func(ifNarrowed, ifWidened string) string {
		if narrowed {
			return ifNarrowed
		}
		return ifWidened
	}
	c := protocol.ContractChange{Path: path + g.path, Kind: string(g.aspect) + either("_NARROWED", "_WIDENED"), Breaking: breaking}
	switch {
	case g.aspect == unproven:
		c.Kind, c.Message = string(unproven), "cannot be proved compatible, because of "+g.keyword
	case g.aspect == ofRequired:
		c.Kind, c.Message = either(nowRequired, nowOptional), either("is now required", "is no longer required")+g.keyword
	case g.aspect == ofExtra:
		c.Message = either("no longer allows", "now allows") + " extra properties"
	case g.keyword == "":
		c.Message = either("no longer allows ", "now allows ") + g.source
	default:
		c.Message = fmt.Sprintf("%s was %s, and is now %s", g.keyword, either(g.source, g.target), either(g.target, g.source))
	}
	return c
}
