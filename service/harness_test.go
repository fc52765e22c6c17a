package service_test

import (
	"errors"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// center is a real cluster, whose nodes stay live without heartbeats unless a test shortens the TTL.
type center struct {
	*replicatest.Cluster
	t testing.TB
	// admin and app call the first replica.
	admin, app user
}

// user makes single attempts at one replica, with one credential.
type user struct {
	t      testing.TB
	client *client.Client
	opts   []client.Option
}

type node struct {
	user
	id      string
	account protocol.Account
	session string
}

func start(t testing.TB, replicas int, tune ...func(*replica.Config)) *center {
	t.Helper()
	longTTL := func(cfg *replica.Config) { cfg.NodeTTL = time.Hour }
	c := &center{t: t, Cluster: replicatest.Start(t, replicas, append([]func(*replica.Config){longTTL}, tune...)...)}
	c.admin, c.app = c.adminAt(0), c.bearer(0, c.Credentials.AppToken)
	return c
}

func (c *center) user(at int, cfg client.Config) user {
	c.t.Helper()
	cfg.Addrs = c.URLs()[at : at+1]
	cl, err := client.New(cfg)
	if err != nil {
		c.t.Fatal(err)
	}
	return user{c.t, cl, []client.Option{client.Once()}}
}

func (c *center) adminAt(at int) user {
	return c.user(at, client.Config{AdminToken: c.Credentials.AdminToken})
}

func (c *center) nobody(at int) user { return c.user(at, client.Config{}) }

func (c *center) bearer(at int, token string) user { return c.nobody(at).with(client.Bearer(token)) }

func (u user) with(opts ...client.Option) user {
	u.opts = append(opts, u.opts...)
	return u
}

func try[Req, Reply any](u user, route protocol.Route[Req, Reply], req Req) (Reply, error) {
	return client.Do(u.t.Context(), u.client, route, req, u.opts...)
}

func do[Req, Reply any](u user, route protocol.Route[Req, Reply], req Req) Reply {
	u.t.Helper()
	reply, err := try(u, route, req)
	if err != nil {
		u.t.Fatalf("%s: %v", route, err)
	}
	return reply
}

func refused[Req, Reply any](u user, route protocol.Route[Req, Reply], req Req, want protocol.Reason) protocol.Error {
	u.t.Helper()
	_, err := try(u, route, req)
	refusal, ok := errors.AsType[*protocol.Error](err)
	if !ok || refusal.Reason != want {
		u.t.Fatalf("%s gave %v (%s), want %s", route, err, protocol.ReasonOf(err), want)
	}
	return *refusal
}

func fields(sysID string) protocol.RegisterRequest {
	return protocol.RegisterRequest{SysID: sysID, Port: new(1)}
}

// activation registers a node, and returns the request that would activate it.
func (c *center) activation(req protocol.RegisterRequest) protocol.ActivateRequest {
	c.t.Helper()
	return protocol.ActivateRequest{AccountRef: do(c.nobody(0), protocol.RouteRegister, req).AccountRef, ActivationCode: c.Credentials.ActivationCode}
}

func (c *center) activate(req protocol.ActivateRequest) node {
	c.t.Helper()
	return c.login(do(c.nobody(0), protocol.RouteActivate, req).AgentAccount)
}

func (c *center) login(account protocol.Account) node {
	c.t.Helper()
	session := do(c.nobody(0), protocol.RouteLogin, account).SessionToken
	return node{c.bearer(0, session), account.AccountID, account, session}
}

// node takes <sysID>-1 through the five steps.
func (c *center) node(sysID string, skills ...protocol.Declaration) node {
	c.t.Helper()
	n := c.activate(c.activation(fields(sysID)))
	if len(skills) > 0 {
		n.report(skills...)
	}
	return n
}

func (n node) report(skills ...protocol.Declaration) []protocol.SkillRef {
	n.t.Helper()
	return do(n.user, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: n.id, Skills: append([]protocol.Declaration{}, skills...)}).Skills
}

func (n node) logout() {
	n.t.Helper()
	do(n.user, protocol.RouteLogout, protocol.LogoutRequest{})
}

func (u user) apply(skills ...protocol.Declaration) protocol.Applied {
	u.t.Helper()
	return do(u, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: skills})
}

func (c *center) getNode(id string) protocol.Node {
	c.t.Helper()
	return do(c.app, protocol.RouteGetNode, protocol.NodeRequest{NodeID: id})
}

func (c *center) getSkill(id, version string) protocol.SkillDetail {
	c.t.Helper()
	return do(c.app, protocol.RouteGetSkill, protocol.GetSkillRequest{SkillID: id, Version: version})
}

func (c *center) hash() protocol.StateHash {
	c.t.Helper()
	return do(c.admin, protocol.RouteStateHash, protocol.Empty{})
}

func skill(id, version string) protocol.Declaration {
	return protocol.Declaration{SkillID: id, Version: version}
}

// text is a value as the wire has it, which is how tests compare and show them.
func text[T any](t testing.TB, v T) string {
	t.Helper()
	data, err := protocol.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if a, b := text(t, got), text(t, want); a != b {
		t.Errorf("%s:\n got %s\nwant %s", what, a, b)
	}
}

func idsOf[T any](items []T, id func(T) string) (ids []string) {
	for _, item := range items {
		ids = append(ids, id(item))
	}
	return ids
}
