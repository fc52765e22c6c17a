package sdk

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// Skill is one version, flat. An unset field is "".
type Skill struct {
	SkillID     string   `json:"skillId" check:"required,id"`
	Name        string   `json:"name" check:"name"`
	Description string   `json:"description" check:"description"`
	Version     string   `json:"version" check:"version"`
	SceneID     string   `json:"sceneId" check:"id"`
	Category    string   `json:"category" check:"name"`
	SubCategory string   `json:"subCategory" check:"name"`
	Tags        []string `json:"tags" check:"tags" each:"tag"`
	Author      string   `json:"author" check:"name"`
	License     string   `json:"license" check:"name"`
	DownloadURL string   `json:"downloadUrl" check:"path"`
	Checksum    string   `json:"checksum" check:"name"`
}

func flat(s *protocol.Skill) Skill {
	return Skill{
		SkillID: s.SkillID, Name: s.Name, Description: s.Description, Version: s.Version, SceneID: s.SceneID,
		Category: s.Category, SubCategory: s.SubCategory, Tags: s.Tags, Author: s.Author, License: s.License,
		DownloadURL: s.DownloadURL, Checksum: s.Checksum,
	}
}

// The requests that read.
type (
	// SkillRequest names a skill.
	SkillRequest struct {
		SkillID string `json:"-" path:"skillId" check:"id"`
	}
	// CapabilityRequest names a capability.
	CapabilityRequest struct {
		CapabilityID string `json:"-" path:"capabilityId" check:"id"`
	}
	// CategoryRequest names a category.
	CategoryRequest struct {
		Category string `json:"-" path:"category" check:"name"`
	}
	// SubCategoryRequest names a part of a category.
	SubCategoryRequest struct {
		CategoryRequest
		SubCategory string `json:"-" path:"subCategory" check:"name"`
	}
	// SearchRequest is a text to find. An empty one is in every skill.
	SearchRequest struct {
		Query string `json:"query" check:"path"`
	}
	// TagsRequest lists tags that a skill must all have.
	TagsRequest struct {
		Tags []string `json:"tags" check:"required,tags" each:"tag"`
	}
	// DownloadRequest names a version, or "latest".
	DownloadRequest struct {
		SkillRequest
		Version string `json:"-" path:"version" check:"name"`
	}
)

// Category counts the skills whose latest version is in it.
type Category struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	SkillCount int    `json:"skillCount"`
}

// Location is where a skill is downloaded from.
type Location struct {
	URL string `json:"downloadUrl"`
}

func matching(c *service.Call, keep func(*protocol.Skill) bool) (found []Skill, _ error) {
	for skill := range c.LatestSkills() {
		if keep(&skill) {
			found = append(found, flat(&skill))
		}
	}
	return found, nil
}

// Skills lists the latest version of every skill.
func Skills(_ context.Context, c *service.Call, _ *protocol.Empty) ([]Skill, error) {
	return matching(c, func(*protocol.Skill) bool { return true })
}

// SkillsOfScene lists the skills that name a scene.
func SkillsOfScene(_ context.Context, c *service.Call, req *protocol.GetSceneRequest) ([]Skill, error) {
	return matching(c, func(s *protocol.Skill) bool { return s.SceneID == req.SceneID })
}

// SkillsOfCategory lists the skills in a category.
func SkillsOfCategory(_ context.Context, c *service.Call, req *CategoryRequest) ([]Skill, error) {
	return matching(c, func(s *protocol.Skill) bool { return s.Category == req.Category })
}

// SkillsOfSubCategory lists the skills in a part of a category.
func SkillsOfSubCategory(_ context.Context, c *service.Call, req *SubCategoryRequest) ([]Skill, error) {
	return matching(c, func(s *protocol.Skill) bool { return s.Category == req.Category && s.SubCategory == req.SubCategory })
}

// SkillsOfCapability lists the skills that have a capability.
func SkillsOfCapability(_ context.Context, c *service.Call, req *CapabilityRequest) ([]Skill, error) {
	return matching(c, func(s *protocol.Skill) bool {
		return slices.ContainsFunc(s.Capabilities, func(can protocol.Capability) bool { return can.CapabilityID == req.CapabilityID })
	})
}

// Search lists the skills whose name or description holds the query, in any letter case.
func Search(_ context.Context, c *service.Call, req *SearchRequest) ([]Skill, error) {
	query := strings.ToLower(req.Query)
	return matching(c, func(s *protocol.Skill) bool {
		return strings.Contains(strings.ToLower(s.Name), query) || strings.Contains(strings.ToLower(s.Description), query)
	})
}

// SearchTags lists the skills that have all the tags.
func SearchTags(_ context.Context, c *service.Call, req *TagsRequest) ([]Skill, error) {
	return matching(c, func(s *protocol.Skill) bool {
		return !slices.ContainsFunc(req.Tags, func(tag string) bool { return !slices.Contains(s.Tags, tag) })
	})
}

// Categories lists by name those that have a skill.
func Categories(_ context.Context, c *service.Call, _ *protocol.Empty) (out []Category, _ error) {
	counts := map[string]int{}
	for skill := range c.LatestSkills() {
		counts[skill.Category]++
	}
	delete(counts, "")
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		out = append(out, Category{ID: name, Name: name, SkillCount: counts[name]})
	}
	return out, nil
}

// GetSkill reads a skill's latest version.
func GetSkill(ctx context.Context, c *service.Call, req *SkillRequest) (Skill, error) {
	found, err := c.GetSkill(ctx, &protocol.GetSkillRequest{SkillID: req.SkillID})
	return flat(&found.Skill), err
}

// Versions lists a skill's versions, highest first.
func Versions(ctx context.Context, c *service.Call, req *SkillRequest) ([]string, error) {
	found, err := c.GetSkill(ctx, &protocol.GetSkillRequest{SkillID: req.SkillID})
	return found.Versions, err
}

// Download finds a version's downloadUrl, in a form that is safe in a header.
func Download(ctx context.Context, c *service.Call, req *DownloadRequest) (Location, error) {
	wanted := protocol.GetSkillRequest{SkillID: req.SkillID, Version: req.Version}
	if req.Version == "latest" {
		wanted.Version = ""
	}
	if err := protocol.Check(&wanted); err != nil {
		return Location{}, err
	}
	found, err := c.GetSkill(ctx, &wanted)
	if err != nil {
		return Location{}, err
	}
	target, err := url.Parse(found.DownloadURL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return Location{}, protocol.Errorf(protocol.NotFound, "%s@%s has no downloadUrl that is an http or https URL", found.SkillID, found.Version)
	}
	return Location{target.String()}, nil
}
