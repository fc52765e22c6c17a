package skillfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxFileBytes leaves room for the indentation and comments of the largest report.
const maxFileBytes = 4 * protocol.MaxBodyBytes

// source is a file to read.
type source struct {
	path string
	// incidental is a file in a folder that may be there for another reason, and so need not hold a skill.
	incidental bool
}

func (c *Collection) filesIn(path string) []source {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []source{{path: path}} // opening it says what is wrong
	}
	failures := len(c.Failures)
	files := c.walk(path, false)
	if len(c.Failures) == failures && len(files) == 0 {
		c.fail(Place{File: path}, "", errors.New("the folder has no SKILL.md, .json, .yaml or .yml file"))
	}
	return files
}

// walk follows no link to a folder. What lies beside or below a SKILL.md is bundled with it.
func (c *Collection) walk(dir string, bundled bool) (files []source) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		c.fail(Place{File: dir}, "", withoutPath(err))
	}
	bundled = bundled || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isSkillMD(e.Name()) })
	for _, e := range entries {
		switch path := filepath.Join(dir, e.Name()); {
		case strings.HasPrefix(e.Name(), ".") || e.Name() == "node_modules":
		case e.IsDir():
			files = append(files, c.walk(path, bundled)...)
		case e.Type()&^fs.ModeSymlink != 0: // reading a pipe might never end
		case isSkillMD(path):
			files = append(files, source{path: path})
		case slices.Contains([]string{".json", ".yaml", ".yml"}, extension(path)):
			files = append(files, source{path, bundled})
		case extension(path) == ".md" && !bundled && holdsSkill(path):
			files = append(files, source{path: path})
		}
	}
	return files
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// folderName is the name of the folder that is some levels above a file.
func folderName(path string, levels int) (string, error) {
	path, err := filepath.Abs(path)
	for range levels {
		path = filepath.Dir(path)
	}
	return filepath.Base(path), err
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	return data, errors.Join(withoutPath(err), f.Close())
}

// withoutPath keeps a Failure from naming its file twice.
func withoutPath(err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return named.Err
	}
	return err
}

// textOf is a file's content in UTF-8, without a byte order mark.
func textOf(data []byte) ([]byte, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("the file is over the limit of %d MiB", maxFileBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, lineError{number, errors.New("not valid UTF-8 text: the file is damaged, or in another encoding")}
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errEmpty
	}
	return text, nil
}
