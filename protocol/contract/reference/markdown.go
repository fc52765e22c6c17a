package reference

import (
	"regexp"
	"strings"
)

var (
	// active is what can start markup anywhere in a line. An underscore inside a word cannot.
	active = regexp.MustCompile("[\\\\`*\\[\\]<>|~&#$!{]|\\b_+|_+\\b")
	// A bare address becomes a link even when it is escaped, but not inside a code span.
	address = regexp.MustCompile(`(?i)[^\s"(|\x60]*(://|www\.|@[\w.-]+\.[a-z])[^\s")|\x60]*`)
	// opener is what starts a list, a rule or a heading at the start of a line.
	opener    = regexp.MustCompile(`^(\d*)([-+=]|[.)](?: |$))`)
	backticks = regexp.MustCompile("`+")
)

func (p *page) markdown() string {
	parts := []string{"# " + inline(p.Title)}
	for _, b := range p.Blocks {
		switch {
		case b.Heading != "":
			parts = append(parts, "## "+inline(b.Heading))
		case b.Subheading != "":
			parts = append(parts, "### "+inline(b.Subheading))
		case b.Text != "":
			parts = append(parts, paragraph(b.Text))
		case b.Warning != "":
			parts = append(parts, "> "+paragraph(b.Warning))
		case b.JSON != "":
			parts = append(parts, fenced("json", b.JSON))
		case b.Verbatim != "":
			parts = append(parts, fenced("text", b.Verbatim))
		default:
			parts = append(parts, markdownTable(b))
		}
	}
	return strings.Join(parts, "\n\n") + "\n"
}

func oneLine(text string) string { return strings.Join(strings.Fields(visible(text)), " ") }

func inline(text string) string {
	var out strings.Builder
	text, done := oneLine(text), 0
	for _, at := range address.FindAllStringIndex(text, -1) {
		out.WriteString(escaped(text[done:at[0]]) + "`" + text[at[0]:at[1]] + "`")
		done = at[1]
	}
	return out.String() + escaped(text[done:])
}

func escaped(text string) string {
	return active.ReplaceAllStringFunc(text, func(run string) string { return strings.Repeat(`\`+run[:1], len(run)) })
}

func paragraph(text string) string { return opener.ReplaceAllString(inline(text), `$1\$2`) }

// fenced uses a run of backticks that the text cannot close.
func fenced(language, text string) string {
	least := 3
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	mark := strings.Repeat("`", least)
	return mark + language + "\n" + strings.TrimSuffix(visible(text), "\n") + "\n" + mark
}

// span is code within a line. Dialects disagree on a pipe or a backtick in one, so such text is escaped instead.
func span(text string) string {
	if text == "" || strings.ContainsAny(text, "|`") {
		return inline(text)
	}
	return "`" + text + "`"
}

func markdownTable(b Block) string {
	lines := []string{"| " + strings.Join(b.Header, " | ") + " |", "|" + strings.Repeat("---|", len(b.Header))}
	for _, row := range b.Rows {
		line := "|"
		for _, c := range row {
			line += " " + span(oneLine(c.Code)) + inline(c.Text) + " |"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
