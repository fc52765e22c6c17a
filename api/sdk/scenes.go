package sdk

import (
	"context"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// Scene is a scene, flat. A MaxMembers of 0 is no limit.
type Scene struct {
	SceneID     string `json:"sceneId"`
	Name        string `json:"name"`
	Description string `json:"description"`
	MaxMembers  int    `json:"maxMembers"`
	MemberCount int    `json:"memberCount"`
}

// Outcome is what came of joining or leaving. It has SceneGroupID or Error.
type Outcome struct {
	Success      bool   `json:"success"`
	SceneGroupID string `json:"sceneGroupId,omitzero"`
	Error        string `json:"error,omitzero"`
}

func flatScene(s *protocol.Scene) Scene {
	return Scene{SceneID: s.SceneID, Name: s.Name, Description: s.Description, MaxMembers: s.MaxMembers, MemberCount: len(s.Participants)}
}

// Scenes lists every scene.
func Scenes(_ context.Context, c *service.Call, _ *protocol.Empty) (out []Scene, _ error) {
	for _, scene := range c.AllScenes() {
		out = append(out, flatScene(&scene))
	}
	return out, nil
}

// GetScene reads one scene.
func GetScene(ctx context.Context, c *service.Call, req *protocol.GetSceneRequest) (Scene, error) {
	scene, err := c.GetScene(ctx, req)
	return flatScene(&scene), err
}

// Join adds an agent to a scene.
func Join(ctx context.Context, c *service.Call, req *protocol.Membership) (Outcome, error) {
	return outcomeOf(c.SetMembership(ctx, req, true))
}

// Leave takes an agent out of a scene.
func Leave(ctx context.Context, c *service.Call, req *protocol.Membership) (Outcome, error) {
	return outcomeOf(c.SetMembership(ctx, req, false))
}

// outcomeOf leaves a failure of the cluster or the credential as an error: success false would say that nothing changed.
func outcomeOf(groupID string, err error) (Outcome, error) {
	switch protocol.ReasonOf(err) {
	case protocol.NotFound, protocol.InUse, protocol.QuotaExceeded:
		return Outcome{Error: err.Error()}, nil
	default:
		return Outcome{Success: err == nil, SceneGroupID: groupID}, err
	}
}
