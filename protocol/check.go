package protocol

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Check validates a request against its tags, and returns the first problem as
// an *Error. It also normalises: enums get their proper case, versions their
// normal form, and free-form JSON loses its white space, or is nil if it was null.
func Check[T any](request *T) error { return CheckAt("", request) }

// CheckAt is Check for a part of a request, which errors name by the given path.
func CheckAt[T any](path string, part *T) error {
	if f := checkStruct(reflect.ValueOf(part).Elem()); f != nil {
		return f.under(path).error()
	}
	return nil
}

// CheckID refuses a value that is not a valid id.
func CheckID(field, value string) error {
	if f := checkValue(reflect.ValueOf(&value).Elem(), &Field{Required: true, Limit: LimitNamed("id")}); f != nil {
		return f.under(field).error()
	}
	return nil
}

// flaw is a problem on its way up from a value, gathering its path, so that valid input builds no strings.
type flaw struct {
	path    string
	problem string // empty if the value is missing
	hint    string
	limit   int64
}

func (f *flaw) under(parent string) *flaw {
	if parent != "" && f.path != "" && f.path[0] != '[' {
		parent += "."
	}
	f.path = parent + f.path
	return f
}

func (f *flaw) error() *Error {
	if f.problem == "" {
		return Missing(f.path)
	}
	return Invalid(f.path, "%s", f.problem).WithHint(f.hint).WithDetails(Details{Limit: f.limit})
}

func checkStruct(v reflect.Value) *flaw {
	fields := Fields(v.Type())
	for i := range fields {
		if f := checkValue(v.FieldByIndex(fields[i].Index), &fields[i]); f != nil {
			return f.under(fields[i].Name)
		}
	}
	return nil
}

func checkValue(v reflect.Value, field *Field) *flaw {
	if v.Type() == jsonType && JSON(v.Bytes()).Kind() == 'n' && JSON(v.Bytes()).IsValid() {
		v.SetZero()
	}
	switch {
	case v.Kind() == reflect.Struct:
		return checkStruct(v)
	case !v.IsZero():
		return checkPresent(v, field)
	case field.Required:
		return &flaw{}
	}
	return nil
}

func checkPresent(v reflect.Value, field *Field) *flaw {
	switch v.Kind() {
	case reflect.Pointer:
		if v.Elem().Kind() == reflect.Struct && v.Elem().IsZero() {
			return nil // {} clears
		}
		return checkPresent(v.Elem(), field)
	case reflect.Struct:
		return checkStruct(v)
	case reflect.String:
		return checkString(v, field.Limit)
	case reflect.Int, reflect.Int64:
		return field.Limit.checkNumber(float64(v.Int()))
	case reflect.Float64:
		return field.Limit.checkNumber(v.Float())
	case reflect.Map:
		return checkMap(v.Interface().(map[string]string), field)
	case reflect.Slice:
		if v.Type() == jsonType {
			return checkJSON(v.Addr().Interface().(*JSON), field)
		}
		return checkList(v, field)
	default:
		return nil
	}
}

func checkString(v reflect.Value, limit *Limit) *flaw {
	s := v.String()
	if s == "" {
		return nil
	}
	if values := EnumValues(v.Type()); values != nil {
		i := slices.IndexFunc(values, func(value string) bool { return strings.EqualFold(value, s) })
		if i < 0 {
			return &flaw{problem: Quote(s) + " is not a known value", hint: "use one of " + strings.Join(values, ", ")}
		}
		v.SetString(values[i])
		return nil
	}
	if f := limit.checkText(s); f != nil || limit == nil || limit.Name != "version" {
		return f
	}
	normal, _ := NormalVersion(s) // checkText has read it
	v.SetString(normal)
	return limit.checkSize(len(normal))
}

func checkJSON(value *JSON, field *Field) *flaw {
	if err := value.Compact(jsontext.AllowDuplicateNames(false), jsontext.AllowInvalidUTF8(false)); err != nil {
		return &flaw{problem: "is not valid JSON"}
	}
	if field.Object && value.Kind() != '{' {
		return &flaw{problem: "must be an object"}
	}
	return field.Limit.checkSize(len(*value))
}

func checkList(v reflect.Value, field *Field) *flaw {
	if f := field.Limit.checkSize(v.Len()); f != nil || field.Separately {
		return f
	}
	item := Field{Required: true, Limit: field.Each, Object: field.Object}
	for i := range v.Len() {
		if f := checkValue(v.Index(i), &item); f != nil {
			if f.path == "" {
				f.problem = cmp.Or(f.problem, "is empty")
			}
			return f.under("[" + strconv.Itoa(i) + "]")
		}
	}
	return nil
}

func checkMap(m map[string]string, field *Field) *flaw {
	if f := field.Limit.checkSize(len(m)); f != nil {
		return f
	}
	keys := LimitNamed(field.Limit.Keys)
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key == "" {
			return &flaw{problem: "has an empty key"}
		}
		if f := keys.checkText(key); f != nil {
			f.problem = "has the key " + Quote(key) + ", which " + f.problem
			return f
		}
		if f := field.Each.checkText(m[key]); f != nil {
			return f.under(memberName(key))
		}
	}
	return nil
}

// memberName writes a user's key as one step of a field's path.
func memberName(key string) string {
	if isID(strings.TrimPrefix(key, "$"), maxShortID) {
		return key
	}
	return "[" + Quote(key) + "]"
}

func (l *Limit) checkText(s string) *flaw {
	if !utf8.ValidString(s) {
		return &flaw{problem: "is not valid UTF-8"}
	}
	if l == nil {
		return nil
	}
	size := len(s)
	if l.Unit == Characters {
		size = utf8.RuneCountInString(s)
	}
	if f := l.checkSize(size); f != nil || l.form == nil {
		return f
	}
	if problem, hint := l.form(s); problem != "" {
		return &flaw{problem: Quote(s) + " " + problem, hint: hint}
	}
	return nil
}

func (l *Limit) checkSize(n int) *flaw {
	if l == nil || int64(n) <= l.Max {
		return nil
	}
	return &flaw{
		problem: "has " + strconv.Itoa(n) + " " + string(l.Unit) + ", and the limit is " + strconv.FormatInt(l.Max, 10),
		limit:   l.Max,
	}
}

func (l *Limit) checkNumber(n float64) *flaw {
	if l == nil || float64(l.Min) <= n && n <= float64(l.Max) {
		return nil
	}
	return &flaw{
		problem: "is " + strconv.FormatFloat(n, 'g', 15, 64) + ", and must be from " +
			strconv.FormatInt(l.Min, 10) + " to " + strconv.FormatInt(l.Max, 10),
		limit: l.Max,
	}
}
