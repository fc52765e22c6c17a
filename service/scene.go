package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// ReportScenes replaces the node's scenes, its routes, or both. It counts the scenes.
func (c *Call) ReportScenes(ctx context.Context, req *protocol.SceneReport) (protocol.Count, error) {
	if req.Scenes == nil && req.Routes == nil {
		return protocol.Count{}, protocol.Missing("scenes").WithHint("send scenes, routes or both")
	}
	if err := cmp.Or(
		distinct("scenes", "sceneId", req.Scenes, func(s protocol.SceneInfo) string { return s.SceneID }),
		distinct("routes", "path", req.Routes, func(r protocol.RouteInfo) string { return string(r.Method) + " " + r.Path }),
	); err != nil {
		return protocol.Count{}, err
	}
	for i, s := range req.Scenes {
		list := fmt.Sprintf("scenes[%d].participants", i)
		if err := distinct(list, "participantId", s.Participants, func(p protocol.Participant) string { return string(p.Type) + " " + p.ParticipantID }); err != nil {
			return protocol.Count{}, err
		}
	}
	routes := each(req.Routes, func(r protocol.RouteInfo) fsm.Route {
		return fsm.Route{Method: r.Method, Path: r.Path, SkillID: r.SkillID, SceneID: r.SceneID}
	})
	return c.report(ctx, req.NodeID, len(req.Scenes), &fsm.ReportClaims{NodeID: req.NodeID, Scenes: each(req.Scenes, sceneClaim), Routes: routes})
}

func sceneClaim(s protocol.SceneInfo) fsm.Claim {
	return fsm.Claim{ID: s.SceneID, Scene: &fsm.Scene{
		Name: s.Name, Description: s.Description, GroupID: cmp.Or(s.SceneGroupID, s.SceneID), MaxMembers: s.MaxMembers,
		Participants:       each(s.Participants, func(p protocol.Participant) fsm.Participant { return fsm.Participant(p) }),
		CapabilityBindings: each(s.CapabilityBindings, func(b protocol.CapabilityBinding) fsm.CapabilityBinding { return fsm.CapabilityBinding(b) }),
		KBBindings:         each(s.KBBindings, func(b protocol.SceneKBBinding) fsm.SceneKBBinding { return fsm.SceneKBBinding(b) }),
	}}
}

// ListScenes lists the scenes that some node reports.
func (c *Call) ListScenes(_ context.Context, req *protocol.Paging) (protocol.Page[protocol.Scene], error) {
	return c.FindScenes(nil, req)
}

// FindScenes is ListScenes, narrowed by words in the id, name, description or group.
func (c *Call) FindScenes(words Words, req *protocol.Paging) (protocol.Page[protocol.Scene], error) {
	scenes := where(c.state.AllLatest(fsm.KindScene), func(s *fsm.Claim) bool { return words.In(s.ID, s.Scene.Name, s.Scene.Description, s.Scene.GroupID) })
	return page("scenes", *req, scenes, claimID, c.sceneView)
}

// AllScenes is ListScenes in one piece.
func (c *Call) AllScenes() []protocol.Scene {
	return collect(c.state.AllLatest(fsm.KindScene), c.sceneView)
}

// GetScene reads one scene.
func (c *Call) GetScene(_ context.Context, req *protocol.GetSceneRequest) (protocol.Scene, error) {
	latest := c.state.Latest(fsm.KindScene, req.SceneID)
	if latest == nil {
		return protocol.Scene{}, fsm.NoSuchScene(req.SceneID)
	}
	return c.sceneView(latest), nil
}

// SetMembership makes an agent join a scene or leave it, and returns the scene's group.
func (c *Call) SetMembership(ctx context.Context, req *protocol.Membership, member bool) (groupID string, err error) {
	result, err := c.propose(ctx, &fsm.SetMembership{SceneID: req.SceneID, AgentID: req.AgentID, Member: member})
	if err != nil {
		return "", err
	}
	return result.Claim.Scene.GroupID, nil
}

func (c *Call) sceneView(claim *fsm.Claim) protocol.Scene {
	s := claim.Scene
	return protocol.Scene{
		Rev:     c.state.RevOf(fsm.KindScene, claim.ID),
		NodeIDs: collect(c.state.ClaimsOn(fsm.KindScene, claim.ID), func(holder *fsm.Claim) string { return holder.NodeID }),
		SceneInfo: protocol.SceneInfo{
			SceneID: claim.ID, Name: s.Name, Description: s.Description, SceneGroupID: s.GroupID, MaxMembers: s.MaxMembers,
			Participants:       each(c.state.Members(claim), func(p fsm.Participant) protocol.Participant { return protocol.Participant(p) }),
			CapabilityBindings: c.bindingsView(s),
			KBBindings:         each(s.KBBindings, func(b fsm.SceneKBBinding) protocol.SceneKBBinding { return protocol.SceneKBBinding(b) }),
		},
	}
}

func (c *Call) bindingsView(scene *fsm.Scene) (out []protocol.CapabilityBinding) {
	for _, b := range scene.CapabilityBindings {
		if c.who.sees(b.SkillID) {
			out = append(out, protocol.CapabilityBinding(b))
		}
	}
	return out
}

// ListRoutes lists the HTTP routes that nodes serve.
func (c *Call) ListRoutes(_ context.Context, req *protocol.Paging) (protocol.Page[protocol.NodeRoute], error) {
	routes := where(c.state.Routes(""), func(r *fsm.Route) bool { return r.SkillID == "" || c.who.sees(r.SkillID) })
	return page("routes", *req, routes, (*fsm.Route).Key, routeView)
}

func routeView(r *fsm.Route) protocol.NodeRoute {
	return protocol.NodeRoute{
		NodeID: r.NodeID, Rev: r.Rev, RouteInfo: protocol.RouteInfo{Method: r.Method, Path: r.Path, SkillID: r.SkillID, SceneID: r.SceneID},
	}
}
