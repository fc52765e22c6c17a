package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const pageSize = 50

// visit is one request on its way to a reply.
type visit struct {
	Request
	service *service.Service
	call    *service.Call // nil on an open page
	params  url.Values    // of the query, or of a POST's form
	header  http.Header
}

func newVisit(svc *service.Service, r Request) *visit {
	// With no referrer at all, a browser would also hide the Origin that tells this site's forms from others.
	return &visit{Request: r, service: svc, header: http.Header{"Content-Security-Policy": {policy}, "Referrer-Policy": {"same-origin"}}}
}

// text is a parameter without the space around it.
func (v *visit) text(name string) string { return strings.TrimSpace(v.params.Get(name)) }

// lines is a text area as it was typed: a browser sends each line break as CRLF.
func (v *visit) lines(name string) string { return withLF(v.params.Get(name)) }

func withLF(text string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) }

func (v *visit) words() service.Words { return service.WordsOf(v.text("q")) }

func (v *visit) cookie(name string) string {
	if c, err := v.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

// setCookie is Secure if the browser came by TLS, to this replica or to a proxy in front of it.
func (v *visit) setCookie(name, value string, life time.Duration) {
	c := http.Cookie{
		Name: name, Value: value, Path: root, MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: v.TLS != nil || strings.HasPrefix(v.Header.Get("Origin"), "https:"),
	}
	v.header.Add("Set-Cookie", c.String())
}

// redirect leads only to the console's own pages.
func (v *visit) redirect(to string) Reply {
	u, err := url.Parse(to)
	if err != nil || !strings.HasPrefix(to, root+"/") || strings.Contains(u.Path, "/.") || strings.Contains(u.Path, `\`) {
		u = &url.URL{Path: root}
	}
	v.header.Set("Location", u.RequestURI())
	v.header.Set("Content-Type", "text/plain")
	return Reply{Status: http.StatusSeeOther}
}

// here is a page that can be asked for again.
func (v *visit) here() string {
	if v.Method == http.MethodGet {
		return v.URL.RequestURI()
	}
	return root
}

// checked holds a request that was built from a form to all that the API asks of a body. The field is the one that has JSON.
func checked[T any](field string, req *T) error {
	body, err := protocol.Marshal(req)
	if err != nil {
		return protocol.Invalid(field, "is not valid JSON with no name repeated")
	}
	if _, err := protocol.Decode(body, new(T)); err != nil {
		return err
	}
	return protocol.Check(req)
}

// listRequest reads the filters of a list from the query, as the API does.
func listRequest[T any, P interface {
	*T
	Pager() *protocol.Paging
}](v *visit) (P, error) {
	req := P(new(T))
	if err := protocol.SetParams((*T)(req), nil, maps.Clone(v.params)); err != nil {
		return nil, err
	}
	req.Pager().PageSize = cmp.Or(req.Pager().PageSize, pageSize)
	return req, protocol.Check((*T)(req))
}

// pageOf is for a list that a use case gives whole. Its cursor is an offset.
func pageOf[T any](v *visit, all []T) protocol.Page[T] {
	offset, _ := strconv.Atoi(v.text("cursor"))
	start := min(max(offset, 0), len(all))
	page := protocol.Page[T]{Items: all[start:min(start+pageSize, len(all))], TotalCount: len(all), HasMore: start+pageSize < len(all)}
	if page.HasMore {
		page.NextCursor = strconv.Itoa(start + pageSize)
	}
	return page
}
