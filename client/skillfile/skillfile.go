// Package skillfile reads skills from files: our own JSON and YAML, MCP tools,
// SKILL.md, ooder's skill.yaml and A2A agent cards, each known by its content.
//
// Every skill that is returned has passed protocol.Check and contract.Of, but its
// schemas have not been compiled. The same files always give the same skills.
// Every failure and warning names its file, and the work on a file is bounded.
package skillfile

import (
	"errors"
	"fmt"

	"github.com/skillcenter/skillcenter/protocol"
)

// Options change the ids and versions of the skills that are read.
type Options struct {
	// Prefix makes each id Prefix__id.
	Prefix string
	// PrefixFromFile does so with the file's name or, for a SKILL.md, that of the folder above its own.
	// Prefix goes before it.
	PrefixFromFile bool
	// AutoVersion ignores the files' versions.
	AutoVersion bool
	// AsWritten leaves skills that share an id as they are, even if they disagree.
	AsWritten bool
}

// Place is where something was read. Line is 0 for a whole file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s: line %d", p.File, p.Line)
}

// Skill is a declaration and where it starts.
type Skill struct {
	protocol.Declaration
	Place Place
}

// Failure is a file, or one skill of it, that cannot be used. SkillID is empty if it is not known.
type Failure struct {
	Place   Place
	SkillID string
	Err     error
}

func (f Failure) Error() string { return f.Place.String() + ": " + f.Err.Error() }
func (f Failure) Unwrap() error { return f.Err }

// Collection is all that some files gave, in their order.
type Collection struct {
	// Skills may name one version several times, and then declare it alike each time.
	Skills   []Skill
	Failures []Failure
	Warnings []string
}

// Collect reads files and folders, and goes on past whatever is wrong with them.
func Collect(opts Options, paths ...string) *Collection {
	c := &Collection{}
	for _, path := range paths {
		for _, file := range c.filesIn(path) {
			if data, err := readFile(file.path); err != nil {
				c.fail(Place{File: file.path}, "", err)
			} else {
				c.add(opts, file, data)
			}
		}
	}
	if !opts.AsWritten {
		c.reconcile()
	}
	return c
}

// Parse is Collect for the content of one file.
func Parse(opts Options, file string, data []byte) *Collection {
	c := &Collection{}
	c.add(opts, source{path: file}, data)
	if !opts.AsWritten {
		c.reconcile()
	}
	return c
}

// Set is the skills of some files, in order, with each version once.
type Set struct {
	Skills   []protocol.Declaration
	Warnings []string
}

// Read reads files and folders, all or nothing. The error is the first Failure.
func Read(paths ...string) (*Set, error) {
	c := Collect(Options{}, paths...)
	if len(c.Failures) > 0 {
		return nil, c.Failures[0]
	}
	set, seen := &Set{Warnings: c.Warnings}, map[protocol.SkillRef]bool{}
	for _, skill := range c.Skills {
		if !seen[skill.ref()] {
			seen[skill.ref()] = true
			set.Skills = append(set.Skills, skill.Declaration)
		}
	}
	return set, nil
}

func (s *Skill) ref() protocol.SkillRef {
	return protocol.SkillRef{SkillID: s.SkillID, Version: s.Version}
}

// lineError is a problem that knows its line better than its caller does.
type lineError struct {
	line int
	error
}

func (e lineError) Unwrap() error { return e.error }

func (c *Collection) fail(at Place, skillID string, err error) {
	if located, ok := errors.AsType[lineError](err); ok {
		at.Line, err = located.line, located.error
	}
	c.Failures = append(c.Failures, Failure{at, skillID, err})
}

func (c *Collection) warn(at Place, warnings ...string) {
	for _, warning := range warnings {
		c.Warnings = append(c.Warnings, at.String()+": "+warning)
	}
}
