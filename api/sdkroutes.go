package api

import (
	"context"
	"strings"

	"github.com/skillcenter/skillcenter/api/sdk"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// sdkRoutes is the part of the route table that the older SDK uses.
func sdkRoutes() []Route {
	download := bare("GET /download/{skillId}/{version}", service.App, read, sdk.Download, "Redirect to the download of a version, or of the latest")
	download.Redirect = true
	download.run = runner(onCall(sdk.Download), func(x *exchange, to *sdk.Location) ([]byte, error) {
		x.setHeader("Location", to.URL)
		return sdk.Marshal(to)
	})
	return []Route{
		bare("GET /api/v1/skills", service.App, read, sdk.Skills, "List every skill"),
		bare("GET /api/v1/skills/scene/{sceneId}", service.App, read, sdk.SkillsOfScene, "List the skills of a scene"),
		bare("GET /api/v1/skills/category/{category}", service.App, read, sdk.SkillsOfCategory, "List the skills of a category"),
		bare("GET /api/v1/skills/category/{category}/{subCategory}", service.App, read, sdk.SkillsOfSubCategory, "List the skills of a subcategory"),
		bare("GET /api/v1/skills/capability/{capabilityId}", service.App, read, sdk.SkillsOfCapability, "List the skills with a capability"),
		bare("POST /api/v1/skills/search", service.App, read, sdk.Search, "Find skills by name or description"),
		bare("POST /api/v1/skills/tags/search", service.App, read, sdk.SearchTags, "Find skills by tags"),
		bare("GET /api/v1/skills/{skillId}", service.App, read, sdk.GetSkill, "Read a skill"),
		bare("GET /api/v1/skills/{skillId}/manifest", service.App, read, sdk.GetSkill, "Read a skill as its manifest"),
		bare("GET /api/v1/skills/{skillId}/versions", service.App, read, sdk.Versions, "List a skill's versions"),
		bare("POST /api/v1/skills", service.Declarer, write, sdk.Publish, "Publish a skill"),
		bare("PUT /api/v1/skills/{skillId}/metadata", service.Declarer, write, sdk.Describe, "Change a skill's description"),
		bare("DELETE /api/v1/skills/{skillId}", service.Operator, write, sdk.Delete, "Delete a skill"),
		bare("GET /api/v1/categories", service.App, read, sdk.Categories, "List categories"),
		bare("GET /api/v1/scenes", service.App, read, sdk.Scenes, "List every scene"),
		bare("GET /api/v1/scenes/{sceneId}", service.App, read, sdk.GetScene, "Read a scene"),
		bare("POST /api/v1/scenes/{sceneId}/join", service.Declarer, write, sdk.Join, "Add an agent to a scene"),
		bare("POST /api/v1/scenes/{sceneId}/leave", service.Declarer, write, sdk.Leave, "Take an agent out of a scene"),
		download,
	}
}

func isBare(path string) bool {
	return strings.HasPrefix(path, "/api/v1/") || strings.HasPrefix(path, "/download/")
}

// yields reports whether a route's id can be the fixed word of another, which then wins.
func yields(path string) bool { return strings.HasPrefix(path, "/api/v1/skills/{") }

type translation[Req, Reply any] func(context.Context, *service.Call, *Req) (Reply, error)

func onCall[Req, Reply any](t translation[Req, Reply]) useCase[Req, Reply] {
	return func(c *service.Call, ctx context.Context, req *Req) (Reply, error) { return t(ctx, c, req) }
}

func bare[Req, Reply any](name string, tier service.Tier, isRead bool, t translation[Req, Reply], summary string) Route {
	route := row(protocol.Route[Req, Reply](name), tier, isRead, onCall(t), summary)
	route.Bare = true
	route.run = runner(onCall(t), func(_ *exchange, reply *Reply) ([]byte, error) { return sdk.Marshal(reply) })
	return route
}
