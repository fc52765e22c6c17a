// Package openapi derives an OpenAPI 3.1 document from routes and the tags of their types.
//
// The same routes give the same bytes. An operation's id depends only on its
// method and path, and a component's name only on its type. A type that cannot
// be described is a broken invariant, and panics.
package openapi

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// Form is how a route replies.
type Form int

// The forms.
const (
	// Enveloped routes take the version header and, if they are reads, protocol.ReadOptions.
	Enveloped Form = iota
	// Bare routes reply with their Reply, or a protocol.Error, alone.
	Bare
	// Redirect is Bare, with a 302 for a success.
	Redirect
	// Probe has a bare success, and its errors in the envelope.
	Probe
)

// Scheme is one way of presenting one kind of credential.
type Scheme string

// The schemes.
const (
	Session     Scheme = "session"
	AppToken    Scheme = "appToken"
	AdminToken  Scheme = "adminToken"
	AdminBearer Scheme = "adminBearer"
)

// Route is what the document needs to know of an operation.
type Route struct {
	Method, Path, Summary, Tag string
	// VersionOptional is about protocol.HeaderProtocol. A Keyed route takes protocol.HeaderIdempotencyKey.
	VersionOptional, Keyed bool
	Form                   Form
	Read                   bool
	// Security lists the credentials of which any one will do. With none, the route is open.
	Security       []Scheme
	MaxBodyBytes   int
	Request, Reply reflect.Type
	// Upload and Download are the media types of a request's or a success's body that is not JSON.
	Upload, Download string
}

const conventions = "The control plane of a registry of skills. Times are epoch milliseconds. " +
	"In a request, an absent or null field is left as it is, an empty one is cleared, and enums are read in any case. " +
	"Unknown body fields are ignored and named in warnings; unknown query parameters are refused. " +
	"Replies may gain fields."

// Document describes the routes, as JSON.
func Document(routes []Route) ([]byte, error) {
	c := &schemas{byName: map[string]*schema{}, owners: map[string]owner{}}
	doc := document{
		OpenAPI:    "3.1.0",
		Info:       info{Title: "skillcenter", Version: protocol.Version, Description: conventions},
		Paths:      map[string]map[string]operation{},
		Components: components{Schemas: c.byName, Responses: c.errorResponses(), SecuritySchemes: securitySchemes()},
	}
	for _, route := range routes {
		if doc.Paths[route.Path] == nil {
			doc.Paths[route.Path] = map[string]operation{}
		}
		doc.Paths[route.Path][strings.ToLower(route.Method)] = operation{
			OperationID: operationID(route), Summary: route.Summary, Tags: []string{route.Tag}, Security: security(route.Security),
			Parameters: c.parameters(route), RequestBody: c.requestBody(route), Responses: c.responses(route),
		}
		if !slices.Contains(doc.Tags, tag{route.Tag}) {
			doc.Tags = append(doc.Tags, tag{route.Tag})
		}
	}
	return protocol.Marshal(doc)
}

// operationID makes getAppSkillsBySkillId of GET /api/sc/app/skills/{skillId}.
func operationID(route Route) string {
	path := strings.TrimPrefix(strings.TrimPrefix(route.Path, "/api"), "/sc/")
	id := strings.ToLower(route.Method)
	for word := range strings.FieldsSeq(strings.NewReplacer("/", " ", "-", " ", ".", " ", "{", "by ", "}", "").Replace(path)) {
		id += capital(word)
	}
	return id
}

func securitySchemes() map[Scheme]securityScheme {
	bearer := func(what string) securityScheme {
		return securityScheme{Type: "http", Scheme: "bearer", Description: what}
	}
	return map[Scheme]securityScheme{
		Session:     bearer("The sessionToken that login gave a node."),
		AppToken:    bearer("An app token."),
		AdminBearer: bearer("An admin token, as the older SDK sends it."),
		AdminToken:  {Type: "apiKey", In: "header", Name: protocol.HeaderAdminToken, Description: "An admin token."},
	}
}

func security(schemes []Scheme) (choices []map[Scheme][]string) {
	for _, scheme := range schemes {
		choices = append(choices, map[Scheme][]string{scheme: nil})
	}
	return choices
}

func (c *schemas) parameters(route Route) (parameters []parameter) {
	fields := protocol.Fields(route.Request)
	if route.Form == Enveloped {
		version := typed("string")
		version.Pattern, version.Default = "^"+protocol.Version+`(\..+)?$`, protocol.Version
		parameters = append(parameters, parameter{Name: protocol.HeaderProtocol, In: "header", Required: !route.VersionOptional, Schema: version})
		if route.Keyed {
			parameters = append(parameters, parameter{Name: protocol.HeaderIdempotencyKey, In: "header", Schema: typed("string")})
		}
		if route.Read {
			fields = slices.Concat(fields, protocol.Fields(reflect.TypeFor[protocol.ReadOptions]()))
		}
	}
	for _, f := range fields {
		if f.In != protocol.InBody {
			parameters = append(parameters, parameter{Name: f.Name, In: string(f.In), Required: f.Required, Schema: c.of(f.Type, f, inRequest)})
		}
	}
	return parameters
}

func (c *schemas) requestBody(route Route) *requestBody {
	if route.Upload != "" {
		return &requestBody{Description: "The file's bytes.", Required: true, Content: content{route.Upload: {}}}
	}
	fields := slices.DeleteFunc(slices.Clone(protocol.Fields(route.Request)), func(f protocol.Field) bool { return f.In != protocol.InBody })
	if len(fields) == 0 {
		return nil
	}
	return &requestBody{
		Description: fmt.Sprintf("At most %d bytes, nested at most %d deep.", route.MaxBodyBytes, protocol.MaxDepth),
		Required:    slices.ContainsFunc(fields, func(f protocol.Field) bool { return f.Required }),
		Content:     jsonOf(c.component(route.Request, inRequest)),
	}
}
