package skillfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	openingFence = regexp.MustCompile(`\A\s*---[ \t]*[\r\n]`)
	closingFence = regexp.MustCompile(`(^|[\r\n])(---|\.\.\.)[ \t]*([\r\n]|$)`)
	// looseValue is a line whose value is prose, which people write unquoted and agents read to the line's end.
	looseValue = regexp.MustCompile(`(?m)^((?:description|argument-hint|when_to_use): +)([^'"|>\s][^\r\n]*)`)
)

func quoteIfNeeded(line []byte) []byte {
	if _, err := parseYAML(line); err == nil {
		return line
	}
	parts := looseValue.FindSubmatch(line)
	return fmt.Appendf(nil, "%s'%s'", parts[1], bytes.ReplaceAll(bytes.TrimSpace(parts[2]), []byte("'"), []byte("''")))
}

func isSkillMD(path string) bool { return strings.EqualFold(filepath.Base(path), "SKILL.md") }

// frontMatter is absent if the text does not open with any.
func (t *tree) frontMatter(text []byte) (front value, body []byte, err error) {
	start := len(openingFence.Find(text))
	if start == 0 {
		return t.at(nil, ""), text, nil
	}
	end := closingFence.FindIndex(text[start:])
	if end == nil {
		return front, nil, lineError{1, errors.New("the front matter has no closing ---")}
	}
	roots, err := parseYAML(text[:start+end[0]]) // from the top, so that lines count as in the file
	if err != nil {
		if quoted, again := parseYAML(looseValue.ReplaceAllFunc(text[:start+end[0]], quoteIfNeeded)); again == nil {
			roots, err = quoted, nil
		}
	}
	var root *yaml.Node
	if len(roots) > 0 {
		root = roots[0]
	}
	return t.at(root, "the front matter"), text[start+end[1]:], err
}

// isMarkdown tells a SKILL.md under any name from a YAML file of several documents, which starts alike.
func isMarkdown(path string, text []byte) bool {
	if isSkillMD(path) || extension(path) == ".md" && openingFence.Match(text) {
		return true
	}
	front, body, err := newTree().frontMatter(text)
	if err != nil || !front.has("name") || front.has("id", "skillId", "apiVersion") || hasToolSchema(front) {
		return false
	}
	rest, err := parseYAML(body)
	nextIsSkill := err == nil && len(rest) > 0 && front.tree.at(rest[0], "").has("name", "skillId", "apiVersion")
	return !nextIsSkill && len(bytes.TrimSpace(body)) > 0
}

// holdsSkill tells a skill from the other Markdown files of a folder.
func holdsSkill(path string) bool {
	data, err := readFile(path)
	if err == nil {
		data, err = textOf(data)
	}
	if err != nil {
		return false
	}
	front, _, err := newTree().frontMatter(data)
	return err == nil && front.has("name") && front.has("description")
}

func (f *file) markdown(text []byte) error {
	front, _, err := f.frontMatter(text)
	if err != nil {
		return err
	}
	if front.present() && !front.isObject() {
		front.refuse("must have keys and values, such as name: and description:")
	}
	fallback := stem(f.path)
	if isSkillMD(f.path) {
		fallback, err = folderName(f.path, 1)
	}
	d := draft{line: 1}
	d.SkillID = cmp.Or(front.get("name").word(), fallback)
	d.Version = front.get("version", "metadata.version").word()
	d.Name = optional(d.SkillID)
	d.Description = optional(front.get("description").word())
	d.License = optional(front.get("license", "licence").label())
	d.Author = optional(front.get("author", "metadata.author").label())
	d.Tags = front.get("tags", "metadata.tags").tags()
	d.Instructions = new(string(text))
	if d.err = f.takeError(); f.budget < 0 {
		return errExpands
	}
	f.drafts = append(f.drafts, d)
	return err
}
