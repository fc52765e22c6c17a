package api

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/skillcenter/skillcenter/api/openapi"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

var openAPIDocument = sync.OnceValues(func() ([]byte, error) {
	var routes []openapi.Route
	for _, route := range Routes() {
		routes = append(routes, describe(route))
	}
	return openapi.Document(slices.Concat(routes, probeRoutes()))
})

func openAPI(x *exchange) error {
	document, err := openAPIDocument()
	if err != nil {
		return fmt.Errorf("encode the OpenAPI document: %w", err)
	}
	x.send(http.StatusOK, slices.Clip(document)) // send appends, which must not touch what requests share
	return nil
}

func describe(route Route) openapi.Route {
	out := openapi.Route{
		Method: route.Method, Path: route.Path, Summary: route.Summary, Tag: "sdk", Read: route.Read,
		Security: schemesOf(route), MaxBodyBytes: protocol.MaxBodyBytes, Request: route.Request, Reply: route.Reply,
		Upload: route.Upload, Download: route.Download,
	}
	switch {
	case route.Redirect:
		out.Form = openapi.Redirect
	case route.Bare:
		out.Form = openapi.Bare
	case strings.HasPrefix(route.Path, gatewayPrefix):
		out.Tag, out.VersionOptional, out.Keyed = "gateway", true, !route.Read
	default:
		out.Tag, _, _ = strings.Cut(strings.TrimPrefix(route.Path, protocolPrefix), "/")
	}
	if route.Tier == service.Open {
		out.MaxBodyBytes = protocol.MaxOpenBodyBytes
	}
	return out
}

func schemesOf(route Route) []openapi.Scheme {
	admin := openapi.AdminToken
	if route.Bare {
		admin = openapi.AdminBearer
	}
	switch route.Tier {
	case service.Open:
		return nil
	case service.Node, service.Departing:
		return []openapi.Scheme{openapi.Session}
	case service.Declarer:
		return []openapi.Scheme{openapi.Session, admin}
	case service.App, service.Public:
		return []openapi.Scheme{openapi.AppToken, openapi.Session, admin}
	case service.Admin, service.Inspector, service.Operator:
		return []openapi.Scheme{admin}
	default:
		panic(fmt.Sprintf("api: %s has a tier that the OpenAPI document does not know", route.Name))
	}
}

// probeRoutes describes what the router serves outside the route table.
func probeRoutes() []openapi.Route {
	type Probe struct {
		Status string `json:"status"`
	}
	probe := func(path, summary string, reply reflect.Type) openapi.Route {
		return openapi.Route{
			Method: http.MethodGet, Path: path, Summary: summary, Tag: "probe", Form: openapi.Probe,
			Request: reflect.TypeFor[protocol.Empty](), Reply: reply,
		}
	}
	return []openapi.Route{
		probe("/health", "Succeed while the process runs", reflect.TypeFor[Probe]()),
		probe("/ready", "Succeed once this replica knows a leader and has caught up", reflect.TypeFor[Probe]()),
		probe("/openapi.json", "Read this document", reflect.TypeFor[protocol.JSON]()),
	}
}
