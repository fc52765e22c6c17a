package api

import (
	"maps"

	"github.com/skillcenter/skillcenter/api/console"
	"github.com/skillcenter/skillcenter/service"
)

// servePage is outside the route table, since a page has no envelope. A request is bounded and logged as any other.
func (x *exchange) servePage(page console.Page) error {
	x.route = &Route{Name: page.Method + " " + page.Path, Method: page.Method, Path: page.Path, Tier: service.Operator}
	if page.Open {
		x.route.Tier = service.Open
	}
	x.conn.setWorking(true)
	reply, err := page.Answer(x.server.service, console.Request{Request: x.r, Param: x.params.ByName, ReadBody: func() ([]byte, error) {
		x.conn.setWorking(false)
		defer x.conn.setWorking(true)
		return x.readBody()
	}})
	x.conn.setWorking(false)
	// After a POST something may have happened, so its reply cannot be refused.
	if refusal := x.hold(len(reply.Body)); refusal != nil && !x.bodyRead {
		return refusal
	}
	maps.Copy(x.w.Header(), reply.Header)
	x.send(reply.Status, reply.Body)
	return err
}
