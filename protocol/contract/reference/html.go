package reference

import (
	_ "embed"
	"fmt"
	"html/template"
	"strings"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{"visible": visible}).Parse(pageSource))

func (p *page) html() (string, error) {
	var out strings.Builder
	if err := pageTemplate.Execute(&out, p); err != nil {
		return "", fmt.Errorf("write the page of %s: %w", p.Title, err)
	}
	return out.String(), nil
}
