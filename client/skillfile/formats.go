package skillfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const maxFileSkills = 20_000

var (
	errEmpty   = errors.New("the file is empty")
	errTooMany = fmt.Errorf("the file has over %d skills", maxFileSkills)
	errUnknown = errors.New("not a known format: a skill must be an object with a skillId, " +
		"an MCP tool, a SKILL.md, an ooder skill.yaml or an A2A agent card")
)

// file gathers the drafts of one file.
type file struct {
	*tree
	source
	drafts   []draft
	warnings []string
}

func (c *Collection) add(opts Options, from source, data []byte) {
	f, whole := file{tree: newTree(), source: from}, Place{File: from.path}
	prefixes, err := opts.prefixes(from.path)
	if err == nil {
		err = f.read(data)
	}
	if from.incidental && !slices.ContainsFunc(f.drafts, draft.recognised) && (err == nil || !strings.EqualFold(stem(from.path), "skill")) {
		c.warn(whole, fmt.Sprint("was skipped: it comes with a SKILL.md, and ", cmp.Or(err, errors.New("holds no skill"))))
		return
	}
	if err != nil {
		c.fail(whole, "", err)
		return
	}
	if c.warn(whole, f.warnings...); len(f.drafts) == 0 {
		c.warn(whole, "it lists no skill")
	}
	for _, d := range f.drafts {
		at := Place{from.path, d.line}
		if opts.AutoVersion {
			d.Version = ""
		}
		if err := d.finish(prefixes...); err != nil {
			c.fail(at, d.SkillID, err)
			continue
		}
		c.warn(at, d.warnings...)
		c.Skills = append(c.Skills, Skill{d.Declaration, at})
	}
}

// read fails for what spoils the whole file. What spoils one skill stays with its draft.
func (f *file) read(data []byte) error {
	text, err := textOf(data)
	if err != nil {
		return err
	}
	if isMarkdown(f.path, text) {
		return f.markdown(text)
	}
	roots, err := parse(f.path, text)
	if err != nil {
		return err
	}
	if len(roots) == 0 {
		return errEmpty
	}
	for _, root := range roots {
		f.document(f.at(root, "the file"))
		switch err := f.takeError(); {
		case f.budget < 0:
			return errExpands
		case len(f.drafts) > maxFileSkills:
			return errTooMany
		case err != nil:
			return err
		}
	}
	return nil
}

// parse takes text for JSON if it is, and otherwise for YAML. Text that starts as JSON does, in a file
// named as JSON, gets no second chance: YAML would read some of its mistakes as something else.
func parse(path string, text []byte) ([]*yaml.Node, error) {
	if bytes.ContainsAny(bytes.TrimSpace(text)[:1], "{[") {
		if roots, err := parseJSON(text); err == nil || extension(path) == ".json" {
			return roots, err
		}
	}
	roots, err := parseYAML(text)
	if err != nil && extension(path) == ".json" {
		return parseJSON(text) // for the error that its author expects
	}
	return roots, err
}

// document reads a list of entries, or one.
func (f *file) document(v value) {
	entries := v.oneOrMore()
	amongTools := slices.ContainsFunc(entries, isTool)
	for _, entry := range entries {
		switch {
		case entry.has("skillId") || isOoder(entry) || hasToolSchema(entry):
			f.skill(entry, amongTools)
		case isCard(entry):
			f.card(entry)
		case isToolList(entry):
			f.toolList(entry)
		case entry.has("skills"):
			f.ownList(entry)
		default:
			f.skill(entry, amongTools)
		}
	}
}

// skill reads an entry that is one skill, in whichever format.
func (f *file) skill(v value, amongTools bool) {
	f.draft(v, func(v value) draft {
		switch {
		case v.has("skillId"):
			return own(v)
		case isOoder(v):
			return ooder(v)
		case hasToolSchema(v):
			return tool(v)
		case v.has("id", "name") && strings.EqualFold(stem(f.path), "skill"):
			return flatOoder(v)
		case f.incidental: // a name and an id or description are too little to tell a skill from its data
		case isTool(v) || amongTools && v.has("name") && !v.has("id"):
			return tool(v)
		case v.has("id") && v.has("name", "version"):
			return flatOoder(v)
		}
		f.note(errUnknown)
		return draft{}
	})
}

// draft converts one skill, and keeps what is wrong with it apart from the rest of the file.
func (f *file) draft(v value, convert func(value) draft) {
	if len(f.drafts) > maxFileSkills || !v.present() {
		return
	}
	outer := f.takeError()
	d := convert(v)
	d.line, d.err = v.node.Line, f.takeError()
	f.drafts, f.err = append(f.drafts, d), outer
}
