package openapi

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// The names of the shared error responses.
const (
	envelopedError = "Error"
	bareError      = "BareError"
)

func (c *schemas) responses(route Route) map[string]response {
	failure := response{Ref: "#/components/responses/" + envelopedError}
	if route.Form == Bare || route.Form == Redirect {
		failure.Ref = "#/components/responses/" + bareError
	}
	status, success := "200", response{Description: "Success."}
	switch {
	case route.Download != "":
		success.Content, success.Headers = content{route.Download: {}}, commonHeaders()
	case route.Form == Enveloped:
		success.Content, success.Headers = jsonOf(c.successEnvelope(route.Reply)), commonHeaders()
		if route.Read {
			success.Headers[protocol.HeaderStale] = header{
				Description: "Set to true if the replica cannot prove that it is current.", Schema: typed("string"),
			}
		}
	case route.Form == Bare || route.Form == Probe:
		success.Content = jsonOf(c.of(route.Reply, protocol.Field{}, inReply))
	case route.Form == Redirect:
		status = "302"
		success.Headers = map[string]header{"Location": {Description: "Where to go.", Required: true, Schema: typed("string")}}
	}
	return map[string]response{status: success, "default": failure}
}

func commonHeaders() map[string]header {
	return map[string]header{
		protocol.HeaderProtocol:  {Description: "The protocol's major version.", Required: true, Schema: typed("string")},
		protocol.HeaderRequestID: {Description: "The request's own id, or one made for it.", Required: true, Schema: typed("string")},
	}
}

// envelope is protocol.Envelope with one status: it has the fields named, and not those of the other status.
func (c *schemas) envelope(status string, has, lacks []string) *schema {
	s := c.object(reflect.TypeFor[protocol.Envelope[protocol.JSON]](), inReply)
	s.Properties["status"].Const = status
	s.Required = append(s.Required, has...)
	for _, name := range lacks {
		delete(s.Properties, name)
	}
	return s
}

func (c *schemas) successEnvelope(data reflect.Type) *schema {
	name := nameOf(data, inReply) + "Envelope"
	if c.claim(name, owner{data, inReply}) {
		s := c.envelope(protocol.StatusSuccess, []string{"data", "rev"}, []string{"error"})
		s.Properties["data"] = c.component(data, inReply)
		c.byName[name] = s
	}
	return refTo(name)
}

// errorResponses also describes the error table. Its codes are not an enum, since later releases add to them.
func (c *schemas) errorResponses() map[string]response {
	var table strings.Builder
	table.WriteString("| Code | Reason | HTTP | Retryable | Meaning |\n|---|---|---|---|---|\n")
	for _, k := range protocol.ErrorKinds() {
		fmt.Fprintf(&table, "| %s | %s | %d | %t | %s |\n", k.Code, k.Reason, k.HTTP, k.RetryAfter > 0, k.Meaning)
	}
	errorType := reflect.TypeFor[protocol.Error]()
	bare := c.component(errorType, inReply)
	c.byName[nameOf(errorType, inReply)].Description = table.String()

	const name = "ErrorEnvelope"
	c.claim(name, owner{reflect.TypeFor[protocol.Envelope[protocol.Error]](), inReply})
	c.byName[name] = c.envelope(protocol.StatusError, []string{"error"}, []string{"data", "rev"})

	retryAfter := header{Description: "retry.afterMs, rounded up to seconds.", Schema: typed("integer")}
	headers := commonHeaders()
	headers["Retry-After"] = retryAfter
	const description = "A refusal or a failure. The Error schema lists each code with its HTTP status."
	return map[string]response{
		envelopedError: {Description: description, Headers: headers, Content: jsonOf(refTo(name))},
		bareError:      {Description: description, Headers: map[string]header{"Retry-After": retryAfter}, Content: jsonOf(bare)},
	}
}
