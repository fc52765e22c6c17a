// Package console is the web console: pages over the same use cases as the API.
//
// It guarantees that only a signed-in admin sees or changes anything; that no other site can make a browser
// change anything; that all which a node or a skill supplied is shown as text, and is never a link; and that a page
// loads nothing but this package's own files. Every page works without its script, which adds the live updates.
package console

import (
	"embed"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const root = "/console"

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed assets templates zh.json
var files embed.FS

// Page is one method on one path.
type Page struct {
	Method, Path string
	// Open is set if it needs no sign-in.
	Open   bool
	answer func(*visit) (Reply, error)
}

// Pages lists all that the console serves.
func Pages() []Page {
	const get, post, open, signedIn = http.MethodGet, http.MethodPost, true, false
	return []Page{
		{get, root + "/assets/{name}", open, asset},
		{get, signInPath, open, askForToken},
		{post, signInPath, open, signIn},
		{post, root + "/sign-out", open, signOut},
		{post, root + "/preferences", open, setPreferences},
		{get, root, signedIn, overview},
		{get, root + "/", signedIn, overview},
		{get, root + "/nodes", signedIn, listNodes},
		{get, root + "/nodes/{nodeId}", signedIn, showNode},
		{post, root + "/nodes/{nodeId}/drain", signedIn, drainNode},
		{post, root + "/nodes/{nodeId}/evict", signedIn, evictNode},
		{get, root + "/knowledge", signedIn, listKnowledge},
		{get, root + "/scenes", signedIn, listScenes},
		{get, root + "/roster", signedIn, listRoster},
		{get, root + "/skills", signedIn, listSkills},
		{get, root + "/skills/{skillId}", signedIn, showDocs},
		{get, root + "/skills/{skillId}/providers", signedIn, showProviders},
		{get, root + "/skills/{skillId}/lint", signedIn, showLint},
		{get, root + "/skills/{skillId}/history", signedIn, showHistory},
		{get, root + "/skills/{skillId}/deprecated", signedIn, showDeprecatedUse},
		{get, root + "/deprecated", signedIn, listDeprecatedUse},
		{get, root + "/editor", signedIn, openEditor},
		{post, root + "/editor", signedIn, submitDraft},
		{get, root + "/try", signedIn, openTrial},
		{post, root + "/try", signedIn, submitTrial},
	}
}

// Missing answers a path that no page has, if the path lies within the console.
func Missing(path string) (page Page, within bool) {
	return Page{http.MethodGet, root + "/*", false, func(*visit) (Reply, error) {
		return Reply{}, protocol.Errorf(protocol.NotFound, "there is no page %s", protocol.Quote(path))
	}}, strings.HasPrefix(path, root+"/")
}

// Request is what the server has matched to a Page.
type Request struct {
	*http.Request
	Param    func(name string) string
	ReadBody func() ([]byte, error)
}

// Reply is a whole reply.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Answer always gives a reply to send. The error is for the log.
func (p Page) Answer(svc *service.Service, r Request) (Reply, error) {
	v := newVisit(svc, r)
	reply, err := p.admitAndAnswer(v)
	switch {
	case protocol.ReasonOf(err) == protocol.Unauthenticated:
		reply = v.sendToSignIn()
	case err != nil:
		refusal := service.Refusal(err)
		reply, _ = show(v, "failure", "That did not work", refusal)
		reply.Status = refusal.Status()
	}
	reply.Header = v.header
	return reply, err
}

// admitAndAnswer reads no body for a caller who is refused.
func (p Page) admitAndAnswer(v *visit) (_ Reply, err error) {
	if new(http.CrossOriginProtection).Check(v.Request.Request) != nil {
		return Reply{}, protocol.Errorf(protocol.Forbidden, "the request came from another site, and nothing was changed")
	}
	if !p.Open {
		access := service.Access{Tier: service.Operator, Pass: v.cookie(passCookie), Read: p.Method == http.MethodGet}
		if v.call, err = v.service.Begin(v.Context(), access); err != nil {
			return Reply{}, err
		}
	}
	encoded := v.URL.RawQuery
	if p.Method == http.MethodPost {
		body, err := v.ReadBody()
		if err != nil {
			return Reply{}, err
		}
		encoded = string(body)
	}
	if v.params, err = url.ParseQuery(encoded); err != nil {
		return Reply{}, protocol.Errorf(protocol.MalformedBody, "the form cannot be read: %v", err)
	}
	for name, values := range v.params {
		if !utf8.ValidString(strings.Join(values, " ")) {
			return Reply{}, protocol.Invalid(protocol.Quote(name), "is not UTF-8")
		}
	}
	return p.answer(v)
}

func asset(v *visit) (Reply, error) {
	name := v.Param("name")
	body, err := files.ReadFile("assets/" + name)
	if err != nil {
		return Reply{}, protocol.Errorf(protocol.NotFound, "there is no file %s", protocol.Quote(name))
	}
	v.header.Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	return Reply{Status: http.StatusOK, Body: body}, nil
}
