package api

import (
	"context"
	"reflect"
	"slices"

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
	// Bare is set on the older SDK's routes, which have no envelope, version header or read options.
	// One that is also a Redirect answers 302.
	Bare, Redirect bool
	// Upload and Download are the media types of a request's or a success's body that is not JSON.
	Upload, Download string
	// Request is the type of the parameters and body, and Reply that of the envelope's data.
	Request, Reply reflect.Type

	// run takes a request that has been authenticated to its encoded reply. A Download sends its own.
	run func(*exchange) ([]byte, error)
}

const read, write = true, false

// Routes is the route table.
func Routes() []Route {
	type call = service.Call
	return slices.Concat([]Route{
		row(protocol.RouteRegister, service.Open, write, (*call).Register, "Introduce a node"),
		row(protocol.RouteActivate, service.Open, write, (*call).Activate, "Turn a registration into an account"),
		row(protocol.RouteLogin, service.Open, write, (*call).Login, "Open a session"),
		row(protocol.RouteHeartbeat, service.Node, write, (*call).Heartbeat, "Say that a node is alive"),
		row(protocol.RouteLogout, service.Node, write, (*call).Logout, "End a session and take its node offline"),
		row(protocol.RouteUpdateNode, service.Node, write, (*call).UpdateNode, "Change a node's settings"),
		row(protocol.RouteDeleteNode, service.Departing, write, (*call).DeleteNode, "Delete a node and all that it reported"),
		row(protocol.RouteReportSkills, service.Node, write, (*call).ReportSkills, "Replace the skills that a node provides"),
		row(protocol.RouteApplySkills, service.Declarer, write, (*call).ApplySkills, "Declare, provide or withdraw skills one by one"),
		row(protocol.RouteReportKBs, service.Node, write, (*call).ReportKBs, "Replace the knowledge bases that a node holds"),
		row(protocol.RouteReportScenes, service.Node, write, (*call).ReportScenes, "Replace a node's scenes and routes"),
		row(protocol.RouteReportRoster, service.Node, write, (*call).ReportRoster, "Replace the whole roster, as its master"),
		row(protocol.RouteReportSummaries, service.Node, write, (*call).ReportSummaries, "Add or replace a node's summaries"),

		row(protocol.RouteResolve, service.App, read, (*call).Resolve, "Choose the node that should get a call"),
		row(protocol.RouteListSkills, service.App, read, (*call).ListSkills, "List the catalog"),
		row(protocol.RouteGetSkill, service.App, read, (*call).GetSkill, "Read a skill with its contract and providers"),
		row(protocol.RouteSkillDocs, service.App, read, (*call).SkillDocs, "Write a skill's reference page, in Markdown or HTML"),
		row(protocol.RouteListNodes, service.App, read, (*call).ListNodes, "List nodes"),
		row(protocol.RouteGetNode, service.App, read, (*call).GetNode, "Read a node with its skills"),
		row(protocol.RouteListKBs, service.App, read, (*call).ListKBs, "List knowledge bases"),
		row(protocol.RouteGetKB, service.App, read, (*call).GetKB, "Read a knowledge base with its addresses"),
		row(protocol.RouteListScenes, service.App, read, (*call).ListScenes, "List scenes"),
		row(protocol.RouteGetScene, service.App, read, (*call).GetScene, "Read a scene"),
		row(protocol.RouteListRoutes, service.App, read, (*call).ListRoutes, "List the HTTP routes that nodes serve"),
		row(protocol.RouteListAgents, service.App, read, (*call).ListAgents, "List the roster"),
		row(protocol.RouteGetAgent, service.App, read, (*call).GetAgent, "Read an agent"),
		row(protocol.RouteListSummaries, service.App, read, (*call).ListSummaries, "List summaries"),
		row(protocol.RouteClone, service.App, read, (*call).Clone, "Read every fact about a node, or what a type of node shares"),
		row(protocol.RouteChanges, service.App, read, (*call).Changes, "Follow the change feed"),
		row(protocol.RouteBrokers, service.App, read, (*call).Brokers, "List where to connect by MQTT"),

		row(protocol.RouteCall, service.App, write, (*call).Invoke, "Call a skill"),
		row(protocol.RouteGetCall, service.App, read, (*call).GetCall, "Read a call, or wait for it to end"),
		row(protocol.RouteBatch, service.App, write, (*call).InvokeBatch, "Make calls side by side"),

		row(protocol.RouteCluster, service.Inspector, read, (*call).Cluster, "Describe the replicas, even without a quorum"),
		row(protocol.RouteStateHash, service.Admin, read, (*call).StateHash, "Hash this replica's state"),
		row(protocol.RouteStats, service.Admin, read, (*call).Stats, "Count what the cluster holds"),
		row(protocol.RouteListSessions, service.Admin, read, (*call).ListSessions, "List sessions"),
		row(protocol.RouteRevokeSession, service.Admin, write, (*call).RevokeSession, "End a session"),
		row(protocol.RouteEditNode, service.Admin, write, (*call).EditNode, "Change or drain any node"),
		row(protocol.RouteEvictNode, service.Admin, write, (*call).EvictNode, "Delete any node"),
		row(protocol.RouteDeleteSkill, service.Admin, write, (*call).DeleteSkill, "Delete a skill or a version from the catalog"),
		row(protocol.RouteSetPolicy, service.Admin, write, (*call).SetPolicy, "Change a skill's policy"),
		row(protocol.RouteListConfig, service.Admin, read, (*call).ListConfig, "List config entries"),
		row(protocol.RouteGetConfig, service.Admin, read, (*call).GetConfig, "Read a config entry"),
		row(protocol.RouteSetConfig, service.Admin, write, (*call).SetConfig, "Write a config entry"),
		row(protocol.RouteDeleteConfig, service.Admin, write, (*call).DeleteConfig, "Delete a config entry"),
		row(protocol.RouteCreateToken, service.Admin, write, (*call).CreateToken, "Mint a token"),
		row(protocol.RouteListTokens, service.Admin, read, (*call).ListTokens, "List tokens"),
		row(protocol.RouteRevokeToken, service.Admin, write, (*call).RevokeToken, "Revoke a token"),
		row(protocol.RouteAudit, service.Admin, read, (*call).Audit, "List who did what, newest first"),
		row(protocol.RouteAuthReport, service.Admin, read, (*call).AuthReport, "Count the requests that audit mode let through"),
		row(protocol.RouteDeprecations, service.Admin, read, (*call).Deprecations, "Count who uses deprecated versions"),
		row(protocol.RouteInboxes, service.Admin, read, (*call).Inboxes, "List the inboxes that hold a message or have a subscriber"),
		row(protocol.RouteDeadLetters, service.Admin, read, (*call).DeadLetters, "List the newest messages that were never acknowledged"),
		row(protocol.RouteRemoveReplica, service.Admin, write, (*call).RemoveReplica, "Take a replica out of the cluster"),
	}, backupRoutes(), sdkRoutes())
}

type useCase[Req, Reply any] func(*service.Call, context.Context, *Req) (Reply, error)

func row[Req, Reply any](route protocol.Route[Req, Reply], tier service.Tier, isRead bool, use useCase[Req, Reply], summary string) Route {
	return Route{
		Name: string(route), Method: route.Method(), Path: route.Path(), Tier: tier, Read: isRead, Summary: summary,
		Request: reflect.TypeFor[Req](), Reply: reflect.TypeFor[Reply](), run: runner(use, success[Reply]),
	}
}

func runner[Req, Reply any](use useCase[Req, Reply], encode func(*exchange, *Reply) ([]byte, error)) func(*exchange) ([]byte, error) {
	return func(x *exchange) ([]byte, error) {
		var request Req
		if err := bind(x, &request); err != nil {
			return nil, err
		}
		x.conn.setWorking(true)
		defer x.conn.setWorking(false)
		reply, err := use(x.call, x.r.Context(), &request)
		if err != nil {
			return nil, err
		}
		return encode(x, &reply)
	}
}
