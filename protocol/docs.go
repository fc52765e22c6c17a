package protocol

import "unicode"

// DocsFormat is the markup of a reference page.
type DocsFormat string

// The formats.
const (
	Markdown DocsFormat = "md"
	HTML     DocsFormat = "html"
)

// Values implements Enum.
func (DocsFormat) Values() []string { return []string{"md", "html"} }

// DocsRequest asks for the reference page of the latest version, or the latest within a range. No Format means Markdown.
type DocsRequest struct {
	SkillID string     `json:"-" path:"skillId" check:"id"`
	Version string     `json:"-" query:"version" check:"range"`
	Format  DocsFormat `json:"-" query:"format"`
}

// Docs is a skill's reference page.
type Docs struct {
	Format  DocsFormat `json:"format"`
	Content string     `json:"content"`
}

// Steers reports whether a character acts on a terminal or a page instead of showing on it.
func Steers(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
