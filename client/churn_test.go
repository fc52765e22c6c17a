package client_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// churn makes random writes to few ids, so that they collide.
type churn struct {
	*center
	random   *rand.Rand
	sessions map[int]string    // by port
	policies map[string]string // default versions, by skill
}

func send[Req, Reply any](c *center, route protocol.Route[Req, Reply], req Req, opts ...client.Option) Reply {
	c.t.Helper()
	reply, err := client.Do(c.t.Context(), c.admin, route, req, opts...)
	if err != nil {
		c.t.Fatalf("%s %+v: %v", route, req, err)
	}
	return reply
}

// enrol makes a node of the roster's owner that does nothing by itself, and returns its session.
func (c *center) enrol(port int, settings protocol.NodeSettings) string {
	ref := send(c, protocol.RouteRegister, protocol.RegisterRequest{SysID: "studio", Port: &port, NodeSettings: settings}).AccountRef
	account := send(c, protocol.RouteActivate, protocol.ActivateRequest{AccountRef: ref, ActivationCode: c.Credentials.ActivationCode}).AgentAccount
	return send(c, protocol.RouteLogin, account).SessionToken
}

func (w *churn) id(prefix string) string { return fmt.Sprint(prefix, w.random.IntN(4)) }
func (w *churn) version() string         { return fmt.Sprintf("%d.0.0", 1+w.random.IntN(2)) }

// some makes an item for some of the ids. The list is never nil.
func some[T any](w *churn, prefix string, item func(id string) T) []T {
	items := []T{}
	for _, i := range w.random.Perm(4)[:w.random.IntN(4)] {
		items = append(items, item(fmt.Sprint(prefix, i)))
	}
	return items
}

func (w *churn) step() {
	port := 1 + w.random.IntN(3)
	id := protocol.NodeID("studio", port, "")
	if w.sessions[port] == "" {
		w.sessions[port] = w.enrol(port, protocol.NodeSettings{})
	}
	session := client.Bearer(w.sessions[port])
	switch w.random.IntN(14) {
	case 0:
		send(w.center, protocol.RouteLogout, protocol.LogoutRequest{}, session)
		delete(w.sessions, port)
	case 1:
		send(w.center, protocol.RouteEvictNode, protocol.NodeRequest{NodeID: id})
		delete(w.sessions, port)
	case 2:
		req := protocol.DeleteSkillRequest{SkillID: w.id("skill"), Force: true}
		if w.random.IntN(2) == 0 {
			req.Version = w.version()
		} else {
			delete(w.policies, req.SkillID)
		}
		send(w.center, protocol.RouteDeleteSkill, req)
	case 3:
		skill, version := w.id("skill"), []string{"", "1", "2"}[w.random.IntN(3)]
		send(w.center, protocol.RouteSetPolicy, protocol.PolicyRequest{SkillID: skill, DefaultVersion: &version})
		w.policies[skill] = version
	case 4:
		w.setConfig(w.id("key"), fmt.Sprint(w.random.Uint64()))
	case 5:
		w.deleteConfig(w.id("key"))
	case 6:
		send(w.center, protocol.RouteEditNode, protocol.UpdateNodeRequest{NodeID: id, Draining: new(w.random.IntN(2) == 0)})
	default:
		w.report(id, session)
	}
}

func (w *churn) report(nodeID string, session client.Option) {
	switch w.random.IntN(4) {
	case 0:
		send(w.center, protocol.RouteReportSkills, protocol.SkillsReport{NodeID: nodeID, Skills: some(w, "skill", func(id string) protocol.Declaration {
			return protocol.Declaration{SkillID: id, Version: w.version(), Name: new(w.id("name")), Instructions: new("Do it.")}
		})}, session)
	case 1:
		send(w.center, protocol.RouteReportKBs, protocol.KBReport{NodeID: nodeID, KBs: some(w, "kb", func(id string) protocol.ReportedKB {
			return protocol.ReportedKB{KBInfo: protocol.KBInfo{KBID: id, Name: w.id("name")}, Address: protocol.Address{IndexPath: w.id("/index/")}}
		})}, session)
	case 2:
		send(w.center, protocol.RouteReportScenes, protocol.SceneReport{NodeID: nodeID, Scenes: some(w, "scene", func(id string) protocol.SceneInfo {
			return protocol.SceneInfo{SceneID: id, CapabilityBindings: []protocol.CapabilityBinding{{CapabilityID: "read", SkillID: w.id("skill")}}}
		})}, session)
	default:
		send(w.center, protocol.RouteReportRoster, protocol.RosterReport{NodeID: nodeID, Agents: some(w, "agent", func(id string) protocol.AgentInfo {
			return protocol.AgentInfo{AgentID: id, Name: w.id("name")}
		})}, session)
	}
}
