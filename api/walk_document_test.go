package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
)

// document is the OpenAPI document as a replica serves it.
type document struct {
	*openapi3.T
	t testing.TB
	// filled has the properties that some reply gave a value other than an empty list or object.
	filled map[*openapi3.SchemaRef]bool
}

func documentOf(c caller) *document {
	c.t.Helper()
	r := c.anonymous().with(protocol.HeaderProtocol, "").send("GET /openapi.json", "")
	doc, err := openapi3.NewLoader().LoadFromData([]byte(r.text))
	if err != nil || r.code != http.StatusOK {
		c.t.Fatalf("%s: %v", r, err)
	}
	return &document{T: doc, t: c.t, filled: map[*openapi3.SchemaRef]bool{}}
}

func (d *document) operation(route api.Route) *openapi3.Operation {
	d.t.Helper()
	item := d.Paths.Value(route.Path)
	if item == nil || item.GetOperation(route.Method) == nil {
		d.t.Fatalf("the document lacks %s %s", route.Method, route.Path)
	}
	return item.GetOperation(route.Method)
}

// check says how a reply departs from the document.
func (d *document) check(route api.Route, r *reply) error {
	d.t.Helper()
	op := d.operation(route)
	err := openapi3filter.ValidateResponse(d.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: &http.Request{Method: route.Method}, Route: &routers.Route{Spec: d.T, Operation: op},
		},
		Status: r.code, Header: r.head, Body: io.NopCloser(strings.NewReader(r.text)),
	})
	response := op.Responses.Status(r.code)
	if response == nil {
		response = op.Responses.Default()
	}
	media := response.Value.Content.Get("application/json")
	if err != nil || media == nil {
		return err
	}
	var body any
	if err := json.Unmarshal([]byte(r.text), &body); err != nil {
		return err
	}
	return d.account(media.Schema.Value, body)
}

// account finds a field that the document lacks, which validation cannot, since replies may gain fields.
func (d *document) account(schema *openapi3.Schema, value any) error {
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && schema.Items != nil; i++ {
			if err := d.account(schema.Items.Value, value[i]); err != nil {
				return err
			}
		}
	case tree:
		if schema.Type == nil {
			return nil // free-form
		}
		for name, member := range value {
			property := schema.Properties[name]
			if property == nil {
				property = schema.AdditionalProperties.Schema
			}
			if property == nil {
				return fmt.Errorf("the document lacks the field %s", name)
			}
			if text := fmt.Sprint(member); text != "[]" && text != "map[]" {
				d.filled[property] = true
			}
			if err := d.account(property.Value, member); err != nil {
				return fmt.Errorf("in %s: %w", name, err)
			}
		}
	}
	return nil
}

func (d *document) describes(route api.Route, r *reply) {
	d.t.Helper()
	if err := d.check(route, r); err != nil {
		d.t.Errorf("%s: %.600v", r, err)
	}
}

// allows says why the document forbids a request, if it does.
func (d *document) allows(route api.Route, request tree) error {
	d.t.Helper()
	var plain tree
	text, err := json.Marshal(request)
	if err != nil || json.Unmarshal(text, &plain) != nil {
		d.t.Fatalf("%s: a request is not JSON: %v", route.Name, err)
	}
	op := d.operation(route)
	for _, p := range op.Parameters {
		if value, given := plain[p.Value.Name]; given {
			if err := p.Value.Schema.Value.VisitJSON(value, openapi3.EnableJSONSchema2020()); err != nil {
				return err
			}
		}
	}
	if op.RequestBody == nil {
		return nil
	}
	return op.RequestBody.Value.Content.Get("application/json").Schema.Value.VisitJSON(plain, openapi3.EnableJSONSchema2020())
}

func TestTheDocumentIsValidAndHasExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	_, admins := start(t, 1)
	doc := documentOf(admins[0])
	if err := doc.Validate(t.Context()); err != nil || !doc.IsOpenAPI31OrLater() {
		t.Fatalf("the document, of version %s: %v", doc.OpenAPI, err)
	}
	probes := []string{"/health", "/ready", "/openapi.json"}
	for _, path := range probes {
		doc.describes(api.Route{Method: http.MethodGet, Path: path}, admins[0].anonymous().send("GET "+path, ""))
	}
	operations := 0
	for _, item := range doc.Paths.Map() {
		operations += len(item.Operations())
	}
	if want := len(api.Routes()) + len(probes); operations != want {
		t.Errorf("the document has %d operations, want %d", operations, want)
	}
	for _, route := range api.Routes() {
		var got, want []string
		for _, p := range doc.operation(route).Parameters {
			got = append(got, p.Value.In+" "+p.Value.Name)
		}
		if enveloped(route) {
			want = append(want, "header "+protocol.HeaderProtocol)
		}
		if strings.HasPrefix(route.Name, "POST /gateway/") {
			want = append(want, "header "+protocol.HeaderIdempotencyKey)
		}
		for _, f := range fieldsOf(route) {
			if f.In != protocol.InBody {
				want = append(want, string(f.In)+" "+f.Name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the parameters %q, want %q", route.Name, got, want)
		}
	}
	// Generated clients are named after these.
	if id := doc.operation(routeNamed(t, protocol.RouteGetSkill)).OperationID; id != "getAppSkillsBySkillId" {
		t.Errorf("reading a skill has the operationId %s", id)
	}
}

func TestTheDocumentRejectsBadRepliesButAllowsLaterFields(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	enrol(c, admins, "studio")
	doc, route := documentOf(admins[0]), routeNamed(t, protocol.RouteListNodes)
	good := admins[0].walk(route, nil)
	doc.describes(route, good)
	for _, edit := range []struct{ from, to, want string }{
		{`"port":1`, `"port":"1"`, "doesn't match schema"},
		{`"port":1,`, ``, "doesn't match schema"},
		{`"ACTIVE"`, `"ASLEEP"`, "doesn't match schema"},
		{`"labels":{}`, `"labels":null`, "doesn't match schema"},
		{`"success"`, `"error"`, "doesn't match schema"},
		{`"port":1`, `"port":1,"later":1`, "lacks the field later"}, // so validation has let it pass
	} {
		bad := *good
		bad.text = strings.Replace(good.text, edit.from, edit.to, 1)
		if err := doc.check(route, &bad); err == nil || !strings.Contains(err.Error(), edit.want) {
			t.Errorf("with %s for %s, got %v, want %q", edit.to, edit.from, err, edit.want)
		}
	}
}

func TestTheDocumentAndTheReplicaAgreeOnAbsentNullAndEmptyFields(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	host := admins[0].bearer(enrol(c, admins, "studio").session)
	doc, route := documentOf(host), routeNamed(t, protocol.RouteReportSkills)
	for _, try := range []struct {
		field string
		value any
		good  bool
	}{
		{"name", nil, true}, {"tags", nil, true}, {"deprecation", nil, true}, {"declaredBy", nil, true}, {"metadata", nil, true},
		{"sceneId", "", true}, {"declaredBy", "", true}, {"deprecation", tree{}, true}, {"unknown", 1, true},
		{"skillId", nil, false}, {"skillId", "", false}, {"sceneId", "a b", false}, {"declaredBy", "MAGIC", false},
		{"tags", []any{""}, false}, {"metadata", 1, false}, {"capabilities", []any{tree{}}, false},
	} {
		request := least(route, tree{"skills": []any{merged(tree{"skillId": walkID, "version": "1"}, tree{try.field: try.value})}})
		if r, err := host.walk(route, request), doc.allows(route, request); (r.Error == nil) != try.good || (err == nil) != try.good {
			t.Errorf("with %s: %#v, %s, and the document says %v", try.field, try.value, r, err)
		}
	}
}
