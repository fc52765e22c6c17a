package api_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
)

// The walks make their requests by reflection. Every id in them is walkID, so that records refer to each other.
const (
	walkID   = "walk"
	walkNode = "studio-1" // of the sysId that may write the roster
)

const download = "GET /download/{skillId}/{version}"

// tree is a request as free-form JSON, with its path and query fields beside those of its body.
type tree = map[string]any

var jsonType = reflect.TypeFor[protocol.JSON]()

func routeNamed[Name ~string](t testing.TB, name Name) api.Route {
	t.Helper()
	routes := api.Routes()
	i := slices.IndexFunc(routes, func(route api.Route) bool { return route.Name == string(name) })
	if i < 0 {
		t.Fatalf("there is no route %s", name)
	}
	return routes[i]
}

// enveloped goes by the path, so that a row with the wrong flags is noticed.
func enveloped(route api.Route) bool {
	return strings.HasPrefix(route.Path, "/api/sc/") || strings.HasPrefix(route.Path, "/gateway/")
}

func fieldsOf(route api.Route) []protocol.Field {
	if route.Read && enveloped(route) {
		return slices.Concat(protocol.Fields(route.Request), protocol.Fields(reflect.TypeFor[protocol.ReadOptions]()))
	}
	return protocol.Fields(route.Request)
}

func deref(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// sample is a valid value. Its objects have every body field if whole is set, and else those required.
func sample(t reflect.Type, limit, each *protocol.Limit, whole bool) any {
	switch t = deref(t); {
	case t == jsonType:
		return tree{"type": "object"}
	case protocol.EnumValues(t) != nil:
		return protocol.EnumValues(t)[0]
	case t.Kind() == reflect.Struct:
		object := tree{}
		for _, f := range protocol.Fields(t) {
			if f.Required || whole && f.In == protocol.InBody && f.Name != "ifRev" {
				object[f.Name] = sample(f.Type, f.Limit, f.Each, whole)
			}
		}
		return object
	case t.Kind() == reflect.Slice:
		return []any{sample(t.Elem(), each, nil, whole)}
	case t.Kind() == reflect.Map:
		return tree{walkID: sample(t.Elem(), each, nil, whole)}
	case t.Kind() == reflect.Bool:
		return true
	case t.Kind() == reflect.String:
		return sampleText(limit)
	case limit != nil && limit.Name == "time":
		return limit.Max
	default:
		return 1
	}
}

func sampleText(limit *protocol.Limit) string {
	if limit == nil {
		return walkID
	}
	switch limit.Name {
	case "nodeId":
		return walkNode
	case "scope":
		return protocol.GlobalScope
	case "version", "range":
		return "1.0.0"
	case "url", "path":
		return "http://walk.invalid/"
	}
	return walkID
}

func whole(t reflect.Type) tree { return sample(t, nil, nil, true).(tree) }

// least is a small valid request that has the given fields.
func least(route api.Route, given tree) tree {
	request := sample(route.Request, nil, nil, false).(tree)
	oneOf := func(names ...string) {
		if !slices.ContainsFunc(names, func(name string) bool { return given[name] != nil }) {
			request[names[0]] = whole(route.Request)[names[0]]
		}
	}
	// These are the rules that tags cannot state.
	switch route.Name {
	case string(protocol.RouteResolve), string(protocol.RouteCall):
		oneOf("skillId", "capabilityId", "agentId")
	case string(protocol.RouteClone):
		oneOf("nodeId", "peerType")
	case string(protocol.RouteSetConfig):
		oneOf("value", "vfsPath")
	case string(protocol.RouteReportScenes):
		oneOf("scenes", "routes")
	case download:
		request["version"] = "latest"
	case string(protocol.RouteRestore):
		request["force"] = true
	case string(protocol.RouteApplySkills):
		request["skills"] = []any{}
	case string(protocol.RouteCreateToken):
		request["role"] = protocol.RoleActivation // the one that takes every field
	case string(protocol.RouteRegister):
		if id, ok := given["nodeId"].(string); ok {
			sysID, instance, _ := strings.Cut(id, "-65535~")
			if len(instance) == len(sysID) { // the longest id, which the other fields must make
				request = tree{"sysId": sysID, "port": 65535, "instance": instance}
			}
		}
	}
	return merged(request, given)
}

func merged(base, over tree) tree {
	out := maps.Clone(base)
	maps.Copy(out, over)
	return out
}

// encode puts each field where it travels. The line always ends in a query, which may be empty.
func encode(t testing.TB, route api.Route, request tree) (line, body string) {
	t.Helper()
	path, query, object := route.Path, url.Values{}, tree{}
	for _, f := range fieldsOf(route) {
		value, given := request[f.Name]
		switch list, isList := value.([]any); {
		case !given:
		case f.In == protocol.InBody:
			object[f.Name] = value
		case f.In == protocol.InPath:
			path = strings.Replace(path, "{"+f.Name+"}", url.PathEscape(fmt.Sprint(value)), 1)
		case isList:
			for _, item := range list {
				query.Add(f.Name, fmt.Sprint(item))
			}
		default:
			query.Set(f.Name, fmt.Sprint(value))
		}
	}
	text, err := json.Marshal(object)
	if err != nil {
		t.Fatal(err)
	}
	return route.Method + " " + path + "?" + query.Encode(), string(text)
}

// on leaves out the version header where a route's clients send none.
func (c caller) on(route api.Route) caller {
	if enveloped(route) {
		return c
	}
	return c.with(protocol.HeaderProtocol, "")
}

func (c caller) walk(route api.Route, request tree) *reply {
	c.t.Helper()
	return c.on(route).send(encode(c.t, route, request))
}

// refusalIn is the error of a reply, in the form that its route's clients expect, or nil.
func refusalIn(route api.Route, r *reply) *protocol.Error {
	if enveloped(route) {
		return r.Error
	}
	var bare protocol.Error
	if r.code < 400 || protocol.Unmarshal([]byte(r.text), &bare) != nil {
		return nil
	}
	return &bare
}

// entitled picks, of an admin and a node, one who may use the route.
func entitled(route api.Route, admin, host caller) caller {
	switch {
	case strings.HasPrefix(route.Path, "/api/sc/node/"):
		return host
	case enveloped(route):
		return admin
	default:
		return admin.bearer(admin.header.Get(protocol.HeaderAdminToken))
	}
}
