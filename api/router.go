package api

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/julienschmidt/httprouter"

	"github.com/skillcenter/skillcenter/api/console"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

const protocolPrefix, gatewayPrefix = "/api/sc/", "/gateway/"

// endsInPort tells a node's id from a misspelt word in its place.
var endsInPort = regexp.MustCompile(`-[0-9]+(~|$)`)

// router uses httprouter only to look paths up. Its ServeHTTP would match the
// decoded path, in which an encoded slash leads to another route.
type router struct {
	// A tree cannot have a word and an id in one place. Routes that yield are in fallback.
	tree, fallback httprouter.Router
	methods        []string
	// fixed has the methods of each path without parameters. Such a path is never taken for one with an id.
	fixed     map[string][]string
	unmatched httprouter.Handle
}

func newRouter(s *Server, cfg Config) *router {
	rt := &router{fixed: map[string][]string{}}
	rt.unmatched = s.handle(rt.refuse)
	for _, route := range Routes() {
		if route.Bare && route.Read && cfg.SDKAnonymousReads {
			route.Tier = service.Public
		}
		rt.add(route.Method, route.Path, s.handle(func(x *exchange) error { return x.serve(&route) }))
	}
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		rt.add(method, "/health", s.handle(health))
		rt.add(method, "/ready", s.handle(ready))
		rt.add(method, "/openapi.json", s.handle(openAPI))
	}
	rt.add(http.MethodPost, mcpPath, s.mcpHandle())
	rt.add(http.MethodGet, metricsPath, s.monitor(metricsPath, service.App, sendMetrics))
	rt.add(http.MethodGet, profilePath, s.monitor(profilePath, service.Operator, sendProfile))
	for _, page := range console.Pages() {
		rt.add(page.Method, page.Path, s.handle(func(x *exchange) error { return x.servePage(page) }))
	}
	slices.Sort(rt.methods)
	rt.methods = slices.Compact(rt.methods)
	return rt
}

func (rt *router) add(method, path string, handle httprouter.Handle) {
	tree := &rt.tree
	if yields(path) {
		tree = &rt.fallback
	}
	tree.Handle(method, strings.NewReplacer("{", ":", "}", "").Replace(path), handle)
	rt.methods = append(rt.methods, method)
	if !strings.Contains(path, "{") {
		rt.fixed[path] = append(rt.fixed[path], method)
	}
}

func (rt *router) lookUp(method, path string) (httprouter.Handle, httprouter.Params) {
	handle, params, _ := rt.tree.Lookup(method, path)
	if handle == nil || len(params) > 0 && rt.fixed[path] != nil {
		handle, params, _ = rt.fallback.Lookup(method, path)
	}
	return handle, params
}

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handle, params := rt.lookUp(r.Method, pathOf(r))
	if handle == nil {
		rt.unmatched(w, r, nil)
		return
	}
	if r.URL.RawPath != "" {
		for i := range params {
			params[i].Value, _ = url.PathUnescape(params[i].Value) // net/http has refused bad escapes
		}
	}
	handle(w, r, params)
}

// pathOf is the path with only the slashes that the client sent as such.
// URL.EscapedPath decodes the others if the path also holds a character that needs escaping.
func pathOf(r *http.Request) string { return cmp.Or(r.URL.RawPath, r.URL.Path) }

// refuse answers a request that matches no route.
func (rt *router) refuse(x *exchange) error {
	path := pathOf(x.r)
	notFound := protocol.Errorf(protocol.NotFound, "there is no route %s", protocol.Quote(path))
	// Before the version check, since the clients that use these send no version.
	if successor := successorOf(path); successor != "" {
		return notFound.WithHint("that path is retired: use " + successor)
	}
	if strings.HasPrefix(path, protocolPrefix) {
		if err := checkProtocol(x.r); err != nil {
			return err
		}
	}
	allowed := strings.Join(rt.allowed(path), ", ")
	if page, within := console.Missing(path); within && allowed == "" && x.r.Method == page.Method {
		return x.servePage(page)
	}
	if allowed == "" {
		return notFound.WithHint("routes start with /api/sc/node/, /api/sc/app/, /api/sc/admin/, /gateway/ or /api/v1/, and do not end in a slash")
	}
	x.setHeader("Allow", allowed)
	return protocol.Errorf(protocol.MethodNotAllowed, "%s does not take the method %s", protocol.Quote(path), protocol.Quote(x.r.Method)).
		WithHint("use " + allowed)
}

func (rt *router) allowed(path string) []string {
	return slices.DeleteFunc(slices.Clone(rt.methods), func(method string) bool {
		handle, params := rt.lookUp(method, path)
		nodeID := params.ByName("nodeId")
		return handle == nil || nodeID != "" && !endsInPort.MatchString(nodeID)
	})
}

// successorOf says what replaced a retired path, or is empty.
func successorOf(path string) string {
	rest, ok := strings.CutPrefix(path, protocolPrefix)
	if !ok {
		return ""
	}
	switch first, _, _ := strings.Cut(rest, "/"); first {
	case "nodes":
		return "/api/sc/node/ for a node's own calls, or /api/sc/app/nodes to read"
	case "skills":
		return "/api/sc/node/{nodeId}/skills or /api/sc/node/skills/apply to report, or /api/sc/app/skills to read"
	case "roster":
		return "/api/sc/node/{nodeId}/roster to report, or /api/sc/app/roster to read"
	case "kb":
		return "/api/sc/node/{nodeId}/kb to report, or /api/sc/app/kb to read"
	case "scene":
		return "/api/sc/node/{nodeId}/scene to report, or /api/sc/app/scenes to read"
	case "clone":
		return "/api/sc/app/clone"
	}
	return ""
}
