package openapi

// These types are the part of OpenAPI 3.1 that the document uses.

type document struct {
	OpenAPI    string                          `json:"openapi"`
	Info       info                            `json:"info"`
	Tags       []tag                           `json:"tags"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components components                      `json:"components"`
}

type info struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description"`
}

type tag struct {
	Name string `json:"name"`
}

type components struct {
	Schemas         map[string]*schema        `json:"schemas"`
	Responses       map[string]response       `json:"responses"`
	SecuritySchemes map[Scheme]securityScheme `json:"securitySchemes"`
}

type securityScheme struct {
	Type        string `json:"type"`
	Scheme      string `json:"scheme,omitzero"`
	In          string `json:"in,omitzero"`
	Name        string `json:"name,omitzero"`
	Description string `json:"description"`
}

type operation struct {
	OperationID string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Tags        []string              `json:"tags"`
	Security    []map[Scheme][]string `json:"security"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	RequestBody *requestBody          `json:"requestBody,omitzero"`
	Responses   map[string]response   `json:"responses"`
}

type parameter struct {
	Name     string  `json:"name"`
	In       string  `json:"in"`
	Required bool    `json:"required,omitzero"`
	Schema   *schema `json:"schema"`
}

type requestBody struct {
	Description string  `json:"description"`
	Required    bool    `json:"required,omitzero"`
	Content     content `json:"content"`
}

type response struct {
	Ref         string            `json:"$ref,omitzero"`
	Description string            `json:"description,omitzero"`
	Headers     map[string]header `json:"headers,omitempty"`
	Content     content           `json:"content,omitzero"`
}

type header struct {
	Description string  `json:"description"`
	Required    bool    `json:"required,omitzero"`
	Schema      *schema `json:"schema"`
}

// content has one media type, so its order is fixed.
type content map[string]media

type media struct {
	Schema *schema `json:"schema,omitzero"`
}

func jsonOf(s *schema) content { return content{"application/json": {Schema: s}} }

type schema struct {
	Ref         string    `json:"$ref,omitzero"`
	AnyOf       []*schema `json:"anyOf,omitempty"`
	Type        types     `json:"type,omitzero"`
	Format      string    `json:"format,omitzero"`
	Description string    `json:"description,omitzero"`
	Const       string    `json:"const,omitzero"`
	Default     string    `json:"default,omitzero"`
	Enum        []*string `json:"enum,omitempty"` // nil stands for null

	Pattern   string `json:"pattern,omitzero"`
	MinLength int64  `json:"minLength,omitzero"`
	MaxLength int64  `json:"maxLength,omitzero"`
	// MaxBytes is an extension, since JSON Schema cannot count bytes.
	MaxBytes int64  `json:"x-maxBytes,omitzero"`
	Minimum  *int64 `json:"minimum,omitzero"`
	Maximum  *int64 `json:"maximum,omitzero"`

	Items    *schema `json:"items,omitzero"`
	MaxItems int64   `json:"maxItems,omitzero"`

	Required             []string           `json:"required,omitempty"`
	Properties           map[string]*schema `json:"properties,omitzero"`
	PropertyNames        *schema            `json:"propertyNames,omitzero"`
	AdditionalProperties *schema            `json:"additionalProperties,omitzero"`
	MaxProperties        int64              `json:"maxProperties,omitzero"`
}

type types struct {
	name   string
	orNull bool
}

func (t types) MarshalJSON() ([]byte, error) {
	if t.orNull {
		return []byte(`["` + t.name + `","null"]`), nil
	}
	return []byte(`"` + t.name + `"`), nil
}

func typed(name string) *schema { return &schema{Type: types{name: name}} }
