package api_test

import (
	"encoding/json"
	"math/big"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
)

// bound is one place in a request where a limit applies.
type bound struct {
	field string // as an error names it
	limit *protocol.Limit
	// of makes the enclosing value, with that place at size n.
	of func(n *big.Int) any
}

func (b bound) inside(prefix string, wrap func(any) any) bound {
	inner := b.of
	b.field, b.of = prefix+b.field, func(n *big.Int) any { return wrap(inner(n)) }
	return b
}

func boundsOf(t reflect.Type, limit, each *protocol.Limit) (bounds []bound) {
	if t = deref(t); limit != nil {
		bounds = append(bounds, bound{"", limit, func(n *big.Int) any { return sized(t, limit, each, n) }})
	}
	switch {
	case t == jsonType:
	case t.Kind() == reflect.Struct:
		for _, f := range protocol.Fields(t) {
			for _, b := range boundsOf(f.Type, f.Limit, f.Each) {
				bounds = append(bounds, b.inside("."+f.Name, func(v any) any { return merged(leastItem(t, f.Name), tree{f.Name: v}) }))
			}
		}
	case t.Kind() == reflect.Slice:
		for _, b := range boundsOf(t.Elem(), each, nil) {
			bounds = append(bounds, b.inside("[0]", func(v any) any { return []any{v} }))
		}
	case t.Kind() == reflect.Map:
		for _, b := range boundsOf(t.Elem(), each, nil) {
			bounds = append(bounds, b.inside("."+walkID, func(v any) any { return tree{walkID: v} }))
		}
		if limit != nil {
			for _, b := range boundsOf(t.Key(), protocol.LimitNamed(limit.Keys), nil) {
				bounds = append(bounds, b.inside("", func(key any) any { return tree{key.(string): walkID} }))
			}
		}
	}
	return bounds
}

// leastItem holds a field under test. Its ids are its own, so that one skill's contract does not bind the next.
func leastItem(t reflect.Type, field string) tree {
	item := sample(t, nil, nil, false).(tree)
	if item["skillId"] != nil {
		item["skillId"] = field
	}
	return item
}

// sized is a value of size n that has no other flaw.
func sized(t reflect.Type, limit, each *protocol.Limit, size *big.Int) any {
	n := int(size.Int64())
	switch {
	case limit.Unit == protocol.Number:
		return json.Number(size.String())
	case t == jsonType:
		return tree{"title": strings.Repeat("a", n-len(`{"title":""}`))}
	case t.Kind() == reflect.String:
		return sizedText(limit, n)
	case t.Kind() == reflect.Map:
		pairs := tree{}
		for i := range n {
			pairs["k"+strconv.Itoa(i)] = "v" + strconv.Itoa(i)
		}
		return pairs
	}
	items := make([]any, n)
	for i := range items {
		items[i] = distinct(sample(t.Elem(), each, nil, false), i)
	}
	return items
}

// distinct keeps the items of a list from being duplicates.
func distinct(value any, i int) any {
	switch value := value.(type) {
	case string:
		if value == walkID || value == walkNode || strings.HasSuffix(value, "/") {
			return value + strconv.Itoa(i)
		}
	case tree:
		for name, member := range value {
			value[name] = distinct(member, i)
		}
	}
	return value
}

func sizedText(limit *protocol.Limit, n int) string {
	fill := func(prefix, with string) string { return prefix + strings.Repeat(with, n-len(prefix)) }
	longNode := strings.Repeat("a", 64) + "-65535~"
	switch {
	case limit.Name == "nodeId":
		return fill(longNode, "a")
	case limit.Name == "scope":
		return fill("node:"+longNode, "a")
	case limit.Name == "version" || limit.Name == "range":
		return fill("1.0.0-", "a")
	case limit.Name == "digest":
		return fill("sha256:", "a")
	case limit.Name == "url":
		return fill("http://walk.invalid/", "a")
	case limit.Unit == protocol.Bytes:
		return strings.Repeat("é", n/2) + strings.Repeat("a", n%2)
	case limit.Pattern != "" || limit.Name == "credential":
		return fill("", "a")
	default:
		return fill("", "é") // one character, of two bytes
	}
}

// limitWalk tries the limits of one route.
type limitWalk struct {
	caller
	route api.Route
	doc   *document
}

// refusal also finds that of an item which fails on its own.
func (w limitWalk) refusal(r *reply) *protocol.Error {
	if w.route.Name == apply && r.Error == nil {
		if failed := dataOf[protocol.Applied](r).Failed; len(failed) > 0 {
			return failed[0].Error
		}
	}
	if w.route.Name == string(protocol.RouteBatch) && r.Error == nil {
		// A call that names no target, or two, is refused for that only after its limits have passed.
		if e := dataOf[protocol.BatchResult](r).Failed[0].Error; strings.HasPrefix(e.Field, "calls[") {
			return e
		}
		return nil
	}
	return refusalIn(w.route, r)
}

func (w limitWalk) accepts(b bound, n *big.Int) {
	w.t.Helper()
	request := least(w.route, b.of(n).(tree))
	if w.route.Name == download && b.field == "version" { // a range or "latest", which its tag cannot say
		request["version"] = sizedText(protocol.LimitNamed("range"), int(n.Int64()))
	}
	if err := w.doc.allows(w.route, request); err != nil {
		w.t.Errorf("the document forbids %s of size %d on %s: %.300v", b.field, n, w.route.Name, err)
	}
	r := w.walk(w.route, request)
	switch e := w.refusal(r); {
	case e == nil && r.code < http.StatusBadRequest:
	case e != nil && slices.Contains(afterValidation, e.Reason):
	case e != nil && b.field == "minRev" && e.Reason == protocol.NotReady:
	case e != nil && b.field == "nodeId" && e.Reason == protocol.Forbidden: // well formed, but not the caller's
	case e != nil && b.field == "accountId" && e.Reason == protocol.Unauthenticated:
	case e != nil && b.limit.Name == "cursor" && e.Field == b.field && e.Details.Limit == 0: // forged, but not too long
	default:
		w.t.Errorf("with %s of size %d, %s, want it accepted", b.field, n, r)
	}
}

// afterValidation are the refusals of a valid request that names the wrong record.
var afterValidation = []protocol.Reason{protocol.NotFound, protocol.NoProvider, protocol.RevConflict}

func (w limitWalk) rejects(b bound, n *big.Int) {
	w.t.Helper()
	request := least(w.route, b.of(n).(tree))
	// JSON Schema cannot count bytes, and the validator rounds a number that does not fit in 64 bits.
	if b.limit.Unit != protocol.Bytes && n.IsInt64() && w.doc.allows(w.route, request) == nil {
		w.t.Errorf("the document allows %s of size %d on %s", b.field, n, w.route.Name)
	}
	r := w.walk(w.route, request)
	if b.limit.Name == "credential" {
		refuses(w.route, "a long "+b.field, r, protocol.TooLarge, "")
		return
	}
	if e := w.refusal(r); e == nil || e.Reason != protocol.InvalidField || e.Field != b.field || n.IsInt64() && e.Details.Limit != b.limit.Max {
		w.t.Errorf("with %s of size %d, %s, want that field and its limit named", b.field, n, r)
	}
}

func (w limitWalk) try(b bound) {
	w.t.Helper()
	most, one := big.NewInt(b.limit.Max), big.NewInt(1)
	w.rejects(b, new(big.Int).Add(most, one))
	if b.limit.Unit == protocol.Number {
		w.rejects(b, big.NewInt(b.limit.Min-1))
		w.accepts(b, big.NewInt(b.limit.Min))
	}
	switch {
	case b.limit.Name == "credential": // it is as long as the whole body may be, so the body's limit comes first
	case b.field == "minRev" && w.route.Name != string(protocol.RouteStats): // each would wait 2 s for that rev
	default:
		w.accepts(b, most)
	}
}

func TestEveryLimitAcceptsNAndRefusesOneMore(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	doc, tried := documentOf(admins[0]), map[string]bool{}
	host := admins[0].bearer(enrol(c, admins, "studio", skill(walkID)).session)
	for _, route := range api.Routes() {
		w := limitWalk{entitled(route, admins[0], host), route, doc}
		for _, f := range fieldsOf(route) {
			for _, b := range boundsOf(f.Type, f.Limit, f.Each) {
				w.try(b.inside(f.Name, func(v any) any { return tree{f.Name: v} }))
				tried[b.limit.Name] = true
			}
		}
	}
	for _, limit := range protocol.Limits() {
		if !tried[limit.Name] {
			t.Errorf("no route has a field with the limit %s", limit.Name)
		}
	}
}

func TestEveryRouteLimitsTheSizeAndDepthOfItsBody(t *testing.T) {
	t.Parallel()
	c, admins := start(t, 1)
	host := admins[0].bearer(enrol(c, admins, "studio").session)
	defer unchanged(admins[0])()
	for _, route := range api.Routes() {
		who := entitled(route, admins[0], host).on(route)
		line, _ := encode(t, route, least(route, nil))
		if route.Upload != "" { // not JSON, and bounded by the state's budget
			refuses(route, "a terabyte", who.dial().say(who.head(line, 1<<40)).reply(), protocol.TooLarge, "")
			continue
		}
		size := 4 << 20
		if opens(t, route) == nil {
			size = 32 << 10
		}
		// Each body breaks off at its end. So one within the limits is read to there, and changes nothing.
		deep := func(levels int) string { return `{"deep":` + strings.Repeat("[", levels-1) }
		refuses(route, "a full body", who.send(line, padded("{", size)), protocol.MalformedBody, "")
		refuses(route, "a byte more", who.dial().say(who.head(line, size+1)).reply(), protocol.TooLarge, "")
		refuses(route, "64 levels", who.send(line, deep(64)), protocol.MalformedBody, "deep")
		refuses(route, "a level more", who.send(line, deep(65)), protocol.InvalidField, "deep")
	}
}
