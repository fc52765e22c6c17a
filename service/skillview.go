package service

import (
	"strings"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// aboutOf is a declaration's descriptive fields as a command has them.
func aboutOf(d *protocol.Declaration) fsm.About {
	a := fsm.About{
		Name: d.Name, Description: d.Description, Tags: d.Tags, Category: d.Category, SubCategory: d.SubCategory,
		SceneID: d.SceneID, Author: d.Author, License: d.License, DownloadURL: d.DownloadURL, Checksum: d.Checksum,
		DeclaredBy: d.DeclaredBy, Idempotent: d.Idempotent, TimeoutMs: d.TimeoutMs,
		Annotations: objectUpdate(d.Annotations), Metadata: objectUpdate(d.Metadata),
		Capabilities: each(d.Capabilities, func(c protocol.Capability) fsm.Capability { return fsm.Capability(c) }),
		Examples: each(d.Examples, func(e protocol.Example) fsm.Example {
			return fsm.Example{Name: e.Name, Arguments: e.Arguments, Expect: e.Expect}
		}),
		Adapters: each(d.Adapters, func(a protocol.Adapter) fsm.Adapter {
			return fsm.Adapter{
				From: a.From, RenameArguments: a.RenameArguments, SetArguments: a.SetArguments,
				DropArguments: a.DropArguments, RenameResult: a.RenameResult,
			}
		}),
	}
	if mark := d.Deprecation; mark != nil {
		a.Deprecation = &fsm.Deprecation{Message: mark.Message, Replacement: mark.Replacement, SunsetAt: mark.SunsetAt}
	}
	return a
}

// objectUpdate turns {} into the empty value that clears a field.
func objectUpdate(object protocol.JSON) []byte {
	if string(object) == "{}" {
		return []byte{}
	}
	return object
}

func valueOf[T any](p *T) (v T) {
	if p != nil {
		return *p
	}
	return v
}

// skillView is a version without its contract.
func (c *Call) skillView(v *fsm.Version) protocol.Skill {
	a := &v.About
	return protocol.Skill{
		SkillID: v.SkillID, Version: v.Version, Digest: valueOf(v.Contract).Digest,
		Name: valueOf(a.Name), Description: valueOf(a.Description), Tags: a.Tags,
		Category: valueOf(a.Category), SubCategory: valueOf(a.SubCategory), SceneID: valueOf(a.SceneID),
		Author: valueOf(a.Author), License: valueOf(a.License), DownloadURL: valueOf(a.DownloadURL), Checksum: valueOf(a.Checksum),
		DeclaredBy: valueOf(a.DeclaredBy), Idempotent: valueOf(a.Idempotent), TimeoutMs: valueOf(a.TimeoutMs),
		Annotations: a.Annotations, Metadata: a.Metadata, Deprecation: c.deprecationView(a.Deprecation),
		Capabilities: each(a.Capabilities, func(c fsm.Capability) protocol.Capability { return protocol.Capability(c) }),
		Examples: each(a.Examples, func(e fsm.Example) protocol.Example {
			return protocol.Example{Name: e.Name, Arguments: e.Arguments, Expect: e.Expect}
		}),
		Adapters: each(a.Adapters, func(a fsm.Adapter) protocol.Adapter {
			return protocol.Adapter{
				From: a.From, RenameArguments: a.RenameArguments, SetArguments: a.SetArguments,
				DropArguments: a.DropArguments, RenameResult: a.RenameResult,
			}
		}),
		CreatedAt: v.CreatedAt, UpdatedAt: v.UpdatedAt, Rev: v.Rev,
	}
}

func (c *Call) wholeSkill(v *fsm.Version) protocol.Skill {
	out, terms := c.skillView(v), valueOf(v.Contract)
	out.InputSchema, out.OutputSchema, out.Instructions = terms.InputSchema, terms.OutputSchema, terms.Instructions
	return out
}

func (c *Call) deprecationView(d *fsm.Deprecation) *protocol.Deprecation {
	if d == nil {
		return nil
	}
	out := protocol.Deprecation(*d)
	if skillID, _, _ := strings.Cut(d.Replacement, "@"); !c.who.sees(skillID) {
		out.Replacement = ""
	}
	return &out
}

func termsOf(stored *fsm.Contract) *contract.Contract {
	return &contract.Contract{InputSchema: stored.InputSchema, OutputSchema: stored.OutputSchema, Instructions: stored.Instructions}
}

func policyOf(s *fsm.Skill) protocol.Policy {
	return protocol.Policy{AllowedNodes: s.AllowedNodes, DefaultVersion: s.DefaultVersion}
}
