package sdk

import (
	"context"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// Metadata changes the fields that it has, in the version that it names or else the latest.
type Metadata struct {
	SkillRequest
	Version     string   `json:"version,omitzero" check:"version"`
	Name        *string  `json:"name,omitzero" check:"name"`
	Description *string  `json:"description,omitzero" check:"description"`
	SceneID     *string  `json:"sceneId,omitzero" check:"id"`
	Category    *string  `json:"category,omitzero" check:"name"`
	SubCategory *string  `json:"subCategory,omitzero" check:"name"`
	Tags        []string `json:"tags,omitzero" check:"tags" each:"tag"`
	Author      *string  `json:"author,omitzero" check:"name"`
	License     *string  `json:"license,omitzero" check:"name"`
	DownloadURL *string  `json:"downloadUrl,omitzero" check:"path"`
	Checksum    *string  `json:"checksum,omitzero" check:"name"`
}

// Publish declares a skill. The client sends every field, so an empty one clears nothing.
func Publish(ctx context.Context, c *service.Call, s *Skill) (Skill, error) {
	set := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	stored, err := c.DeclareSkill(ctx, &protocol.Declaration{
		SkillID: s.SkillID, Version: s.Version, Name: set(s.Name), Description: set(s.Description), SceneID: set(s.SceneID),
		Category: set(s.Category), SubCategory: set(s.SubCategory), Tags: append([]string(nil), s.Tags...),
		Author: set(s.Author), License: set(s.License), DownloadURL: set(s.DownloadURL), Checksum: set(s.Checksum),
	})
	return flat(&stored), err
}

// Describe merges metadata into a skill that exists.
func Describe(ctx context.Context, c *service.Call, m *Metadata) (Skill, error) {
	stored, err := c.DescribeSkill(ctx, &protocol.Declaration{
		SkillID: m.SkillID, Version: m.Version, Name: m.Name, Description: m.Description, SceneID: m.SceneID,
		Category: m.Category, SubCategory: m.SubCategory, Tags: m.Tags,
		Author: m.Author, License: m.License, DownloadURL: m.DownloadURL, Checksum: m.Checksum,
	})
	return flat(&stored), err
}

// Delete deletes a skill that no live node provides.
func Delete(ctx context.Context, c *service.Call, req *SkillRequest) (protocol.Empty, error) {
	_, err := c.DeleteSkill(ctx, &protocol.DeleteSkillRequest{SkillID: req.SkillID})
	return protocol.Empty{}, err
}
