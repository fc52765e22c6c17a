package openapi

import (
	"fmt"
	"path"
	"reflect"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// direction matters to a schema: a request has limits and may hold nulls, and a reply has neither.
type direction bool

const (
	inRequest direction = true
	inReply   direction = false
)

// schemas gathers the named components. No object is closed, so that a later release can add fields.
type schemas struct {
	byName map[string]*schema
	owners map[string]owner
}

type owner struct {
	t   reflect.Type
	dir direction
}

// of is the schema of a value that is present. The field gives its limits, if it is in a request.
func (c *schemas) of(t reflect.Type, f protocol.Field, dir direction) *schema {
	if dir == inReply {
		f = protocol.Field{}
	}
	if t == reflect.TypeFor[protocol.JSON]() {
		return freeForm(f)
	}
	switch t.Kind() {
	case reflect.Pointer:
		return c.of(t.Elem(), f, dir)
	case reflect.Struct:
		return c.component(t, dir)
	case reflect.Bool:
		return typed("boolean")
	case reflect.String:
		return text(t, f, dir)
	case reflect.Int, reflect.Int64, reflect.Uint64:
		return number("integer", "int64", f.Limit)
	case reflect.Float64:
		return number("number", "double", f.Limit)
	case reflect.Slice:
		s := typed("array")
		s.Items = c.of(t.Elem(), protocol.Field{Required: true, Limit: f.Each, Object: f.Object}, dir)
		if f.Limit != nil {
			s.MaxItems = f.Limit.Max
		}
		return s
	case reflect.Map:
		s := typed("object")
		s.AdditionalProperties = c.of(t.Elem(), protocol.Field{Limit: f.Each}, dir)
		if f.Limit != nil {
			s.MaxProperties = f.Limit.Max
			s.PropertyNames = text(t.Key(), protocol.Field{Required: true, Limit: protocol.LimitNamed(f.Limit.Keys)}, dir)
		}
		return s
	default:
		panic(fmt.Sprintf("openapi: %s is not a wire type", t))
	}
}

func freeForm(f protocol.Field) *schema {
	s := &schema{Description: "Any JSON."}
	if f.Object {
		s.Type.name, s.Description = "object", "Any JSON object."
	}
	if f.Limit != nil {
		s.MaxBytes = f.Limit.Max
		s.Description += fmt.Sprintf(" At most %d bytes without white space.", f.Limit.Max)
	}
	return s
}

func text(t reflect.Type, f protocol.Field, dir direction) *schema {
	s := typed("string")
	clearable := dir == inRequest && !f.Required && f.In == protocol.InBody
	for _, value := range protocol.EnumValues(t) {
		s.Enum = append(s.Enum, &value)
	}
	if s.Enum != nil {
		if clearable {
			s.Enum = append(s.Enum, new(""))
		}
		return s
	}
	if f.Required {
		s.MinLength = 1
	}
	if f.Limit == nil {
		return s
	}
	s.MaxLength, s.Pattern = f.Limit.Max, f.Limit.Pattern
	if s.Pattern != "" && clearable {
		s.Pattern += "|^$"
	}
	if f.Limit.Unit == protocol.Bytes {
		s.MaxBytes, s.Description = f.Limit.Max, fmt.Sprintf("At most %d bytes of UTF-8.", f.Limit.Max)
	}
	return s
}

func number(name, format string, limit *protocol.Limit) *schema {
	s := typed(name)
	s.Format = format
	if limit != nil {
		s.Minimum, s.Maximum = &limit.Min, &limit.Max
	}
	return s
}

func orNull(s *schema) *schema {
	if s.Ref != "" {
		return &schema{AnyOf: []*schema{s, typed("null")}}
	}
	s.Type.orNull = s.Type.name != ""
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	return s
}

// component refers to the schema of a struct's body fields, and adds it the first time.
func (c *schemas) component(t reflect.Type, dir direction) *schema {
	name := nameOf(t, dir)
	if c.claim(name, owner{t, dir}) {
		c.byName[name] = c.object(t, dir)
	}
	return refTo(name)
}

// claim reports whether the name is new.
func (c *schemas) claim(name string, by owner) bool {
	held, taken := c.owners[name]
	if taken && held != by {
		panic(fmt.Sprintf("openapi: %s and %s would both be named %s", held.t, by.t, name))
	}
	c.owners[name] = by
	return !taken
}

func refTo(name string) *schema { return &schema{Ref: "#/components/schemas/" + name} }

func (c *schemas) object(t reflect.Type, dir direction) *schema {
	s := typed("object")
	s.Properties = map[string]*schema{}
	for _, f := range protocol.Fields(t) {
		if f.In != protocol.InBody {
			continue
		}
		property := c.of(f.Type, f, dir)
		if dir == inRequest && f.Required || dir == inReply && !f.Omitted {
			s.Required = append(s.Required, f.Name)
		} else if dir == inRequest {
			property = orNull(property)
		}
		s.Properties[f.Name] = property
	}
	return s
}

// nameOf depends on nothing but the type and the direction, so that no new route renames a component.
// Page[Node] is NodePage, sdk.Skill is SdkSkill, and an Account in a request is AccountInput.
func nameOf(t reflect.Type, dir direction) string {
	name, argument, generic := strings.Cut(t.Name(), "[")
	if generic {
		name = strings.TrimSuffix(argument[strings.LastIndexByte(argument, '.')+1:], "]") + name
	}
	if t.PkgPath() != reflect.TypeFor[protocol.Empty]().PkgPath() {
		name = capital(path.Base(t.PkgPath())) + name
	}
	if dir == inRequest && !strings.HasSuffix(name, "Request") && !strings.HasSuffix(name, "Report") {
		name += "Input"
	}
	return name
}

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }
