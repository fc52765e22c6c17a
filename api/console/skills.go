package console

import (
	"cmp"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/contract/lint"
	"github.com/skillcenter/skillcenter/protocol/contract/reference"
	"github.com/skillcenter/skillcenter/service"
)

func listSkills(v *visit) (Reply, error) {
	req, err := listRequest[protocol.ListSkillsRequest](v)
	if err != nil {
		return Reply{}, err
	}
	req.Query = v.text("q")
	page, err := v.call.ListSkills(v.Context(), req)
	if err != nil {
		return Reply{}, err
	}
	return show(v, "skills", "Skills", page)
}

// skill reads the latest version in a range, which may be empty.
func (v *visit) skill(id, version string) (protocol.SkillDetail, error) {
	req := &protocol.GetSkillRequest{SkillID: id, Version: version}
	if err := protocol.Check(req); err != nil {
		return protocol.SkillDetail{}, err
	}
	return v.call.GetSkill(v.Context(), req)
}

// declarationOf relies on the two types having the same names in JSON.
func declarationOf(skill protocol.Skill) (d protocol.Declaration, err error) {
	text, err := protocol.Marshal(skill)
	if err == nil {
		err = protocol.Unmarshal(text, &d)
	}
	return d, err
}

// tab is one view of a version of a skill.
type tab[T any] struct {
	protocol.SkillDetail
	Tab     string
	Content T
}

func showTab[T any](v *visit, name string, content func(protocol.SkillDetail) (T, error)) (Reply, error) {
	skill, err := v.skill(v.Param("skillId"), v.text("version"))
	if err != nil {
		return Reply{}, err
	}
	d := tab[T]{SkillDetail: skill, Tab: name}
	if d.Content, err = content(skill); err != nil {
		return Reply{}, err
	}
	return show(v, "skill-"+name, phrase(skill.SkillID+" "+skill.Version), d)
}

func showDocs(v *visit) (Reply, error) {
	return showTab(v, "docs", func(s protocol.SkillDetail) ([]reference.Block, error) { return reference.Contract(s.Skill), nil })
}

func showProviders(v *visit) (Reply, error) {
	return showTab(v, "providers", func(s protocol.SkillDetail) (protocol.Page[protocol.Provider], error) {
		words := v.words()
		return pageOf(v, slices.DeleteFunc(s.Providers, func(p protocol.Provider) bool { return !words.In(p.NodeID, p.Version, string(p.Status)) })), nil
	})
}

func showLint(v *visit) (Reply, error) {
	return showTab(v, "lint", func(s protocol.SkillDetail) ([]lint.Finding, error) {
		d, err := declarationOf(s.Skill)
		if err != nil {
			return nil, err
		}
		return lint.Check(&d)
	})
}

// history is a page of versions, and how two of them differ.
type history struct {
	protocol.Page[protocol.Skill]
	From, To protocol.Skill
	Changes  []protocol.ContractChange
	Breaking bool
}

// showHistory compares the version on show with the one below it, unless others are asked for.
func showHistory(v *visit) (Reply, error) {
	return showTab(v, "history", func(s protocol.SkillDetail) (h history, err error) {
		below := s.Versions[min(slices.Index(s.Versions, s.Version)+1, len(s.Versions)-1)]
		listed := pageOf(v, s.Versions)
		var versions []protocol.Skill
		for _, version := range slices.Concat([]string{cmp.Or(v.text("from"), below), cmp.Or(v.text("to"), s.Version)}, listed.Items) {
			found, err := v.skill(s.SkillID, version)
			if err != nil {
				return h, err
			}
			versions = append(versions, found.Skill)
		}
		h = history{From: versions[0], To: versions[1], Page: protocol.Page[protocol.Skill]{Items: versions[2:], TotalCount: listed.TotalCount, NextCursor: listed.NextCursor}}
		h.Changes = contract.Changes(contract.OfSkill(&h.From), contract.OfSkill(&h.To))
		h.Breaking = contract.Breaks(h.Changes)
		return h, nil
	})
}

type uses = protocol.Page[protocol.DeprecatedUse]

func showDeprecatedUse(v *visit) (Reply, error) {
	return showTab(v, "deprecated", func(s protocol.SkillDetail) (uses, error) {
		req, err := listRequest[protocol.Paging](v)
		if err != nil {
			return uses{}, err
		}
		return v.call.FindDeprecations(v.Context(), s.SkillID, nil, req)
	})
}

func listDeprecatedUse(v *visit) (Reply, error) {
	return showList(v, "deprecated", "Deprecated use", func(words service.Words, req *protocol.Paging) (uses, error) {
		return v.call.FindDeprecations(v.Context(), "", words, req)
	})
}
