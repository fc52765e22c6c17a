package protocol

import (
	"fmt"
	"net/url"
	"reflect"
	"strconv"
	"strings"
)

// SetParams fills a request's path and query fields, and removes from query
// the parameters that it used, so that those left over are unknown. An empty
// parameter counts as absent. The error is an *Error. Check must follow.
func SetParams[T any](request *T, path func(name string) string, query url.Values) error {
	v := reflect.ValueOf(request).Elem()
	for _, f := range Fields(v.Type()) {
		var texts []string
		switch f.In {
		case InBody:
			continue
		case InPath:
			texts = []string{path(f.Name)}
		case InQuery:
			texts = query[f.Name]
			delete(query, f.Name)
		}
		if len(texts) > 1 && f.Type.Kind() != reflect.Slice {
			return Invalid(f.Name, "is given more than once")
		}
		for _, text := range texts {
			if flaw := setParam(v.FieldByIndex(f.Index), f.Limit, text); flaw != nil {
				return flaw.under(f.Name).error()
			}
		}
	}
	return nil
}

func setParam(v reflect.Value, limit *Limit, text string) *flaw {
	if text == "" {
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return setParam(v.Elem(), limit, text)
	case reflect.Slice:
		items := []string{text}
		if EnumValues(v.Type().Elem()) != nil {
			items = strings.Split(text, ",")
		}
		for _, item := range items {
			v.Set(reflect.Append(v, reflect.ValueOf(item).Convert(v.Type().Elem())))
		}
	case reflect.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return &flaw{problem: "must be true or false"}
		}
		v.SetBool(b)
	case reflect.Int, reflect.Int64:
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return &flaw{problem: "must be a whole number"}
		}
		v.SetInt(n)
		return limit.checkNumber(float64(n)) // here, since Check takes 0 for absent
	default:
		v.SetString(text)
	}
	return nil
}

// Params is the reverse of SetParams: it fills the {names} in a route's path
// from the request, and adds the request's query fields to query.
func Params[T any](request *T, path string, query url.Values) string {
	v := reflect.ValueOf(request).Elem()
	for _, f := range Fields(v.Type()) {
		switch value := v.FieldByIndex(f.Index); {
		case f.In == InPath:
			path = strings.Replace(path, "{"+f.Name+"}", url.PathEscape(value.String()), 1)
		case f.In == InBody || value.IsZero():
		case value.Kind() == reflect.Slice:
			for _, item := range value.Seq2() {
				query.Add(f.Name, item.String())
			}
		default:
			query.Set(f.Name, fmt.Sprint(reflect.Indirect(value)))
		}
	}
	return path
}
