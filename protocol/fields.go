package protocol

import (
	"reflect"
	"strings"
	"sync"
)

// Place is where in a request a field travels.
type Place string

// The places.
const (
	InBody  Place = "body"
	InPath  Place = "path"
	InQuery Place = "query"
)

// Field is what the tags say of one field of a wire type.
type Field struct {
	Name  string
	In    Place
	Index []int // for reflect.Value.FieldByIndex
	Type  reflect.Type
	// Required fields must be in a request. Omitted ones are left out of a reply when they are zero.
	Required, Omitted bool
	// Object is set on free-form JSON that must be an object.
	Object bool
	// Separately is set on a list whose items succeed or fail one by one, so that Check skips them.
	Separately bool
	// Limit applies to the field, and Each to its items. Either may be nil.
	Limit, Each *Limit
}

var (
	fieldCache sync.Map // reflect.Type → []Field
	jsonType   = reflect.TypeFor[JSON]()
	enumType   = reflect.TypeFor[Enum]()
)

// Fields lists the fields of a wire struct, those of embedded structs included. Do not change the result.
func Fields(t reflect.Type) []Field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]Field)
	}
	var fields []Field
	for _, f := range reflect.VisibleFields(t) {
		if !f.Anonymous && f.IsExported() {
			fields = append(fields, describe(f))
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func describe(sf reflect.StructField) Field {
	name, options, _ := strings.Cut(sf.Tag.Get("json"), ",")
	f := Field{Name: name, In: InBody, Index: sf.Index, Type: sf.Type, Omitted: options != ""}
	for _, place := range []Place{InPath, InQuery} {
		if name, ok := sf.Tag.Lookup(string(place)); ok {
			f.Name, f.In, f.Required = name, place, place == InPath
		}
	}
	for word := range strings.SplitSeq(sf.Tag.Get("check"), ",") {
		switch word {
		case "":
		case "required":
			f.Required = true
		case "object":
			f.Object = true
		case "separately":
			f.Separately = true
		default:
			f.Limit = LimitNamed(word)
		}
	}
	if each := sf.Tag.Get("each"); each != "" {
		f.Each = LimitNamed(each)
	}
	return f
}

// EnumValues lists the values of t if it is an Enum, or is nil.
func EnumValues(t reflect.Type) []string {
	if t.Kind() != reflect.String || t.NumMethod() == 0 || !t.Implements(enumType) {
		return nil
	}
	return reflect.Zero(t).Interface().(Enum).Values()
}
