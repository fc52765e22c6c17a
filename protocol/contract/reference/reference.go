// Package reference writes a skill's reference page, in Markdown or HTML.
//
// All that a skill supplied is shown as text: it never becomes markup or a link. A page
// loads nothing, depends only on its input, and is bounded whatever the schemas and the history.
package reference

import (
	"fmt"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// The limits on a page. It says where it has reached one.
const (
	maxVersions = 20
	maxChanges  = 50 // of one version
	maxExamples = 10
	maxCell     = 2000 // characters
	maxJSON     = 32 << 10
)

// page is what both formats show.
type page struct {
	Title  string
	Blocks []Block
}

// Block has one of its fields set, or a Header with Rows.
type Block struct {
	Heading, Subheading string
	Text, Warning       string
	JSON, Verbatim      string
	Header              []string
	Rows                [][]Cell
}

// Cell is code or plain text.
type Cell struct {
	Code, Text string
	// Stock is set if Text is one of this package's own phrases.
	Stock bool
}

func (p *page) add(blocks ...Block) { p.Blocks = append(p.Blocks, blocks...) }

func (p *page) say(format string, args ...any) { p.add(Block{Text: fmt.Sprintf(format, args...)}) }

// Page describes a skill. Versions lists all of its versions, highest first, and read gives one of them whole.
func Page(format protocol.DocsFormat, skill protocol.Skill, versions []string, read func(version string) protocol.Skill) (string, error) {
	p := &page{Title: strings.TrimSpace(skill.SkillID + " " + skill.Version)}
	p.about(skill)
	p.contract(skill)
	if skill.Instructions != "" {
		p.add(Block{Heading: "Instructions"}, Block{Verbatim: skill.Instructions})
	}
	p.history(versions, read)
	if format == protocol.HTML {
		return p.html()
	}
	return p.markdown(), nil
}

func (p *page) about(s protocol.Skill) {
	if s.Deprecation != nil {
		p.add(Block{Warning: deprecation(s.Deprecation)})
	}
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(s.Description, "\r\n", "\n"), "\n\n") {
		if paragraph = strings.TrimSpace(paragraph); paragraph != "" {
			p.say("%s", paragraph)
		}
	}
	facts := Block{Header: []string{"Fact", "Value"}}
	fact := func(name, value string) {
		if value != "" {
			facts.Rows = append(facts.Rows, []Cell{{Text: name}, {Text: clip(value)}})
		}
	}
	fact("Name", s.Name)
	fact("Tags", strings.Join(s.Tags, ", "))
	fact("Category", s.Category)
	fact("Author", s.Author)
	fact("Licence", s.License)
	fact("Download", s.DownloadURL)
	fact("Safe to repeat", map[bool]string{true: "yes", false: "not declared"}[s.Idempotent])
	if s.TimeoutMs > 0 {
		fact("Timeout", (time.Duration(s.TimeoutMs) * time.Millisecond).String())
	}
	fact("Digest", s.Digest)
	p.add(facts)
}

func (p *page) errors() {
	table := Block{Header: []string{"Code", "Reason", "HTTP", "Meaning"}}
	for _, reason := range []protocol.Reason{
		protocol.InvalidArguments, protocol.Forbidden, protocol.NoProvider, protocol.DeadlineExceeded,
		protocol.ProviderFailed, protocol.ProviderLost, protocol.RateLimited,
	} {
		k := reason.Kind()
		table.Rows = append(table.Rows, []Cell{{Code: k.Code}, {Code: string(reason)}, {Text: fmt.Sprint(k.HTTP)}, {Text: k.Meaning, Stock: true}})
	}
	p.add(Block{Heading: "Errors"}, table)
}

func (p *page) history(versions []string, read func(string) protocol.Skill) {
	if len(versions) == 0 {
		return
	}
	p.add(Block{Heading: "Versions"})
	next := read(versions[0])
	for i, version := range versions[:min(len(versions), maxVersions)] {
		this := next
		p.add(Block{Subheading: fmt.Sprintf("%s (%s)", version, day(this.CreatedAt))})
		if this.Deprecation != nil {
			p.add(Block{Warning: clip(deprecation(this.Deprecation))})
		}
		if i == len(versions)-1 {
			p.say("The lowest version.")
			return
		}
		next = read(versions[i+1])
		p.changes(next, this)
	}
	p.say("Lower versions that are not shown: %d.", len(versions)-maxVersions)
}

func (p *page) changes(old, next protocol.Skill) {
	if old.Digest == "" || next.Digest == "" {
		p.say("Not compared with %s, since one of the two has no contract.", old.Version)
		return
	}
	changes := contract.Changes(contract.OfSkill(&old), contract.OfSkill(&next))
	if len(changes) == 0 {
		p.say("The same contract as %s.", old.Version)
		return
	}
	p.say("%s %s.", map[bool]string{true: "Breaks callers of", false: "Compatible with"}[contract.Breaks(changes)], old.Version)
	table := Block{Header: []string{"Where", "Change", "Breaking"}}
	for _, c := range changes[:min(len(changes), maxChanges)] {
		table.Rows = append(table.Rows, []Cell{{Code: clip(c.Path)}, {Text: clip(c.Message)}, {Text: yesNo(c.Breaking)}})
	}
	if p.add(table); len(changes) > maxChanges {
		p.say("Changes that are not shown: %d.", len(changes)-maxChanges)
	}
}

func deprecation(d *protocol.Deprecation) string {
	text := "Deprecated."
	if d.Message != "" {
		text = "Deprecated: " + strings.TrimSuffix(d.Message, ".") + "."
	}
	if d.Replacement != "" {
		text += ` Use "` + d.Replacement + `" instead.`
	}
	if d.SunsetAt != 0 {
		text += " Its sunset is on " + day(d.SunsetAt) + "."
	}
	return text
}

func day(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.DateOnly) }

func yesNo(is bool) string { return map[bool]string{true: "yes", false: "no"}[is] }

func clip(text string) string { return protocol.Clip(maxCell, text) }

// visible spells out the characters that would steer a terminal or reorder a line, as JSON would.
func visible(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && protocol.Steers(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
