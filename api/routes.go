package api

import (
	"context"
	"reflect"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// Route is one row of the route table.
type Route struct {
	// Name is the protocol's constant: Method, a space and Path.
	Name, Method, Path string
	Tier               service.Tier
	// Read is set on a route that changes nothing, and so takes protocol.ReadOptions.
	Read    bool
	Summary string
	// Request is the type of the parameters and body, and Reply that of the envelope's data.
	Request, Reply reflect.Type

	// run takes a request that has been authenticated to its encoded reply.
	run func(*exchange) ([]byte, error)
}

const read, write = true, false

// Routes is the route table.
func Routes() []Route {
	type call = service.Call
	return []Route{
		row(protocol.RouteRegister, service.Open, write, (*call).Register, "Introduce a node"),
		row(protocol.RouteActivate, service.Open, write, (*call).Activate, "Turn a registration into an account"),
		row(protocol.RouteLogin, service.Open, write, (*call).Login, "Open a session"),
		row(protocol.RouteHeartbeat, service.Node, write, (*call).Heartbeat, "Say that a node is alive"),
		row(protocol.RouteLogout, service.Node, write, (*call).Logout, "End a session and take its node offline"),
		row(protocol.RouteUpdateNode, service.Node, write, (*call).UpdateNode, "Change a node's settings"),
		row(protocol.RouteDeleteNode, service.Departing, write, (*call).DeleteNode, "Delete a node and all that it reported"),
		row(protocol.RouteReportSkills, service.Node, write, (*call).ReportSkills, "Replace the skills that a node provides"),
		row(protocol.RouteApplySkills, service.Declarer, write, (*call).ApplySkills, "Declare, provide or withdraw skills one by one"),

		row(protocol.RouteResolve, service.App, read, (*call).Resolve, "Choose the node that should get a call"),
		row(protocol.RouteListSkills, service.App, read, (*call).ListSkills, "List the catalog"),
		row(protocol.RouteGetSkill, service.App, read, (*call).GetSkill, "Read a skill with its contract and providers"),
		row(protocol.RouteListNodes, service.App, read, (*call).ListNodes, "List nodes"),
		row(protocol.RouteGetNode, service.App, read, (*call).GetNode, "Read a node with its skills"),

		row(protocol.RouteCluster, service.Inspector, read, (*call).Cluster, "Describe the replicas, even without a quorum"),
		row(protocol.RouteStateHash, service.Admin, read, (*call).StateHash, "Hash this replica's state"),
		row(protocol.RouteStats, service.Admin, read, (*call).Stats, "Count what the cluster holds"),
	}
}

func row[Req, Reply any](
	route protocol.Route[Req, Reply], tier service.Tier, isRead bool,
	useCase func(*service.Call, context.Context, *Req) (Reply, error), summary string,
) Route {
	return Route{
		Name: string(route), Method: route.Method(), Path: route.Path(), Tier: tier, Read: isRead, Summary: summary,
		Request: reflect.TypeFor[Req](), Reply: reflect.TypeFor[Reply](),
		run: func(x *exchange) ([]byte, error) {
			var request Req
			if err := bind(x, &request); err != nil {
				return nil, err
			}
			conn := connOf(x.r)
			conn.setWorking(true)
			defer conn.setWorking(false)
			reply, err := useCase(x.call, x.r.Context(), &request)
			if err != nil {
				return nil, err
			}
			return success(x, &reply)
		},
	}
}
