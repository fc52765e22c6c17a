// Package skillfile reads skills from JSON and YAML files.
//
// A file holds one skill, a list of them, or {skills: [...]}. Numbers keep
// their digits, so version 1.10 is never 1.1. Every skill that is returned has
// passed protocol.Check, and every error and warning names its file.
package skillfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxFileBytes leaves room for the indentation and comments of the largest report.
const maxFileBytes = 4 * protocol.MaxBodyBytes

// Set is the skills of some files, in order.
type Set struct {
	Skills []protocol.Declaration
	// Warnings name the fields that were ignored.
	Warnings []string

	first map[protocol.SkillRef]origin
}

// origin is where in the files, and where in Skills, a version was first seen.
type origin struct {
	place string
	index int
}

// entry is one skill of a file, as JSON.
type entry struct {
	line int
	json []byte
}

// Read reads files and folders. In a folder and those below it, it reads the
// files named *.json, *.yaml and *.yml, and skips names that start with a dot.
func Read(paths ...string) (*Set, error) {
	set := &Set{}
	for _, path := range paths {
		files, err := filesIn(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			data, err := readFile(file)
			if err != nil {
				return nil, err
			}
			if err := set.Add(file, data); err != nil {
				return nil, err
			}
		}
	}
	return set, nil
}

func filesIn(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil // opening it says what is wrong
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case strings.HasPrefix(d.Name(), ".") && d.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(d.Name(), ".") && !d.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, extension(name)):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = errors.New("the folder has no .json, .yaml or .yml file")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return files, nil
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	return data, errors.Join(err, f.Close())
}

// Add adds the skills in a file's content. It is JSON if it is named so or is valid JSON, else YAML.
func (s *Set) Add(file string, data []byte) error {
	if len(data) > maxFileBytes {
		return fmt.Errorf("%s: the file is over the limit of %d MiB", file, maxFileBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	split := splitYAML
	if extension(file) == ".json" || protocol.JSON(text).IsValid() {
		split = splitJSON
	}
	entries, ignored, err := split(text)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, name := range ignored {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s: unknown field %s was ignored", file, protocol.Quote(name)))
	}
	for _, e := range entries {
		place := fmt.Sprintf("%s: line %d", file, e.line)
		if err := s.addSkill(place, e.json); err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
	}
	return nil
}

func (s *Set) addSkill(place string, body protocol.JSON) error {
	if body.Kind() != '{' {
		return errors.New("a skill must be an object with a skillId")
	}
	var skill protocol.Declaration
	warnings, err := protocol.Decode(body, &skill)
	if err != nil {
		return err
	}
	if err := protocol.Check(&skill); err != nil {
		return err
	}
	ref := protocol.SkillRef{SkillID: skill.SkillID, Version: skill.Version}
	if first, seen := s.first[ref]; seen {
		if reflect.DeepEqual(s.Skills[first.index], skill) {
			return nil
		}
		return fmt.Errorf("skill %s is also declared, differently, in %s", strings.TrimSpace(ref.SkillID+" "+ref.Version), first.place)
	}
	if s.first == nil {
		s.first = map[protocol.SkillRef]origin{}
	}
	s.first[ref] = origin{place, len(s.Skills)}
	s.Skills = append(s.Skills, skill)
	for _, warning := range warnings {
		s.Warnings = append(s.Warnings, place+": "+warning)
	}
	return nil
}
