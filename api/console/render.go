package console

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// maxIndented is the longest that indenting may make a value: depth multiplies its size.
const maxIndented = 2 << 20

var templates = sync.OnceValue(func() map[string]*template.Template {
	sets := map[string]*template.Template{}
	for _, lang := range []string{english, chinese} {
		sets[lang] = template.Must(template.New("").Funcs(template.FuncMap{
			// t translates. With arguments, the phrase is their format.
			"t": func(p string, args ...any) string {
				if len(args) == 0 {
					return phrase(p).in(lang)
				}
				return message.NewPrinter(language.English).Sprintf(phrase(p).in(lang), args...)
			},
			"number":   message.NewPrinter(language.English).Sprint,
			"percent":  func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
			"moment":   func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.DateTime + " UTC") },
			"indented": indented,
			"join":     strings.Join,
			"clip":     protocol.Clip,
			"isSet":    func(flag *bool) bool { return flag != nil && *flag },
		}).ParseFS(files, "templates/*.html"))
	}
	return sets
})

func indented(value protocol.JSON) string {
	if out := slices.Clone(value); out.Indent(jsontext.WithIndent("  ")) == nil && len(out) <= maxIndented {
		return string(out)
	}
	return string(value)
}

// notices are what a page says after a change has led to it, by its parameter "done".
var notices = map[string]phrase{
	"drained":   phrase("The node is draining: it gets no new calls."),
	"resumed":   phrase("The node gets calls again."),
	"evicted":   phrase("The node was evicted."),
	"published": phrase("Published."),
}

// section is a link in the navigation.
type section struct {
	Path, Title string
	Current     bool
}

// frame is what every template has.
type frame struct {
	Title, Language, Theme, Notice string
	// Here can be returned to, and Caller is empty before signing in.
	Here, Caller string
	Stale        bool
	Sections     []section
	Params       url.Values
	path         string
}

// screen is a frame, and the data of one page.
type screen[T any] struct {
	frame
	D T
}

func (v *visit) frame(title phrase) frame {
	lang := v.language()
	f := frame{
		Title: title.in(lang), Language: lang, Theme: cmp.Or(v.cookie(themeCookie), "auto"), Notice: notices[v.text("done")].in(lang),
		Here: v.here(), Params: v.params, path: v.URL.Path,
	}
	if v.call == nil {
		return f
	}
	f.Caller, f.Stale = v.call.Caller(), v.call.Stale
	current, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(v.URL.Path, root), "/"), "/")
	for _, s := range []struct {
		name  string
		title phrase
	}{
		{"", phrase("Overview")}, {"nodes", phrase("Nodes")}, {"skills", phrase("Skills")}, {"knowledge", phrase("Knowledge")},
		{"scenes", phrase("Scenes")}, {"roster", phrase("Roster")}, {"editor", phrase("Editor")}, {"try", phrase("Try it")},
	} {
		f.Sections = append(f.Sections, section{strings.TrimSuffix(root+"/"+s.name, "/"), s.title.in(lang), s.name == current || s.name == "skills" && current == "deprecated"})
	}
	return f
}

// Filtered reports whether a list has been narrowed, so that an empty one need not mean that there is nothing.
func (f frame) Filtered() bool {
	for name := range f.Params {
		if name != "done" && name != "version" && f.Params.Get(name) != "" {
			return true
		}
	}
	return false
}

// pager has the links under a list. Each is empty if it leads nowhere.
type pager struct {
	Total       int
	First, Next string
}

// Pager keeps the filters.
func (f frame) Pager(total int, nextCursor string) pager {
	p, params := pager{Total: total}, maps.Clone(f.Params)
	params.Del("done")
	if params.Del("cursor"); f.Params.Get("cursor") != "" {
		p.First = f.path + "?" + params.Encode()
	}
	if params.Set("cursor", nextCursor); nextCursor != "" {
		p.Next = f.path + "?" + params.Encode()
	}
	return p
}

// show answers with the named template, inside the layout.
func show[T any](v *visit, name string, title phrase, data T) (Reply, error) {
	var page bytes.Buffer
	s := screen[T]{v.frame(title), data}
	for _, part := range []string{"top", name, "bottom"} {
		if err := templates()[s.Language].ExecuteTemplate(&page, part, s); err != nil {
			return Reply{}, fmt.Errorf("write the page: %w", err)
		}
	}
	v.header.Set("Content-Type", "text/html; charset=utf-8")
	return Reply{Status: http.StatusOK, Body: page.Bytes()}, nil
}

// showList is for a list with no filter but words.
func showList[T any](v *visit, name string, title phrase, find func(service.Words, *protocol.Paging) (T, error)) (Reply, error) {
	req, err := listRequest[protocol.Paging](v)
	if err != nil {
		return Reply{}, err
	}
	found, err := find(v.words(), req)
	if err != nil {
		return Reply{}, err
	}
	return show(v, name, title, found)
}
