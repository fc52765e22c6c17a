package skillfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

var (
	notInID = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
	// A lenient reader of versions takes 2025-11-20 for a pre-release of 2025.0.0.
	date = regexp.MustCompile(`^\d{4}-\d`)
)

// draft is a skill as its file has it: SkillID may be any name, and Version any text.
type draft struct {
	protocol.Declaration
	line     int
	warnings []string
	err      error
}

func (d draft) recognised() bool { return !errors.Is(d.err, errUnknown) }

// finish applies the rules that all formats share.
func (d *draft) finish(prefixes ...string) (err error) {
	name := d.SkillID
	if name != "" {
		d.SkillID = prefixed(name, prefixes)
	}
	if d.err != nil {
		return d.err
	}
	if name == "" {
		return errors.New("the skill has no id or name")
	}
	kept := map[string]string{}
	if !strings.HasSuffix(d.SkillID, name) || idOf(name) != name {
		kept["originalName"] = name
	}
	written := strings.TrimSpace(d.Version)
	d.Version = strings.TrimPrefix(written, "V")
	if _, err := protocol.NormalVersion(d.Version); written != "" && (err != nil || date.MatchString(written)) {
		d.Version, kept["originalVersion"] = "", written
		d.warnings = append(d.warnings, "version "+protocol.Quote(written)+" is not semantic: it is kept in metadata, and the center numbers the skill")
	}
	if d.InputSchema, err = contract.WithoutNulls(d.InputSchema); err != nil {
		return err
	}
	if d.OutputSchema, err = contract.WithoutNulls(d.OutputSchema); err != nil {
		return err
	}
	if err := d.keep(kept); err != nil {
		return err
	}
	if err := protocol.Check(&d.Declaration); err != nil {
		return err
	}
	_, err = contract.Of(&d.Declaration)
	return err
}

// keep adds to the metadata.
func (d *draft) keep(originals map[string]string) (err error) {
	if len(originals) == 0 {
		return nil
	}
	metadata := map[string]protocol.JSON{}
	if d.Metadata != nil && d.Metadata.Kind() != 'n' && protocol.Unmarshal(d.Metadata, &metadata) != nil {
		return protocol.Invalid("metadata", "must be an object")
	}
	for key, text := range originals {
		if metadata[key], err = protocol.Marshal(text); err != nil {
			return err
		}
	}
	d.Metadata, err = protocol.Marshal(metadata)
	return err
}

func (o Options) prefixes(path string) ([]string, error) {
	switch {
	case !o.PrefixFromFile:
		return []string{o.Prefix}, nil
	case isSkillMD(path):
		above, err := folderName(path, 2)
		return []string{o.Prefix, above}, err
	}
	return []string{o.Prefix, stem(path)}, nil
}

func prefixed(name string, prefixes []string) string {
	var id strings.Builder
	for _, prefix := range prefixes {
		if prefix != "" {
			id.WriteString(idOf(prefix) + "__")
		}
	}
	return idOf(id.String() + idOf(name)) // the whole may be too long
}

// idOf is a name if that is a valid id. Otherwise it is what an id can hold of the name,
// and a hash of all of it, so that it depends neither on other names nor on their order.
func idOf(name string) string {
	if protocol.CheckID("", name) == nil {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:5])
	readable := strings.Trim(notInID.ReplaceAllString(name, "-"), "_.-")
	if readable == "" {
		readable = "id"
	}
	return readable[:min(len(readable), int(protocol.LimitNamed("id").Max)-len(suffix))] + suffix
}
