package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// maxDecisions is how often a request's versions are decided again because others declared first.
const maxDecisions = 64

// declaration is one skill of a request, on its way to the catalog.
type declaration struct {
	fsm.Declaration
	path        string // in the request
	unversioned bool
	// invalid is set if it can never be declared, and err if it was not this time.
	invalid, err *protocol.Error
	outcome      protocol.Outcome
}

func (d *declaration) fail(err *protocol.Error) {
	located := *err
	located.Field = strings.Trim(d.path+"."+err.Field, ".")
	d.err = &located
}

func (c *Call) prepare(skills []protocol.Declaration) []declaration {
	out := make([]declaration, len(skills))
	for i := range skills {
		out[i] = c.prepareAt(fmt.Sprintf("skills[%d]", i), &skills[i])
	}
	return out
}

func (c *Call) prepareAt(path string, skill *protocol.Declaration) declaration {
	d := declaration{path: path}
	if errors.As(protocol.CheckAt(path, skill), &d.invalid) {
		return d
	}
	terms, err := contract.Of(skill)
	if terms != nil {
		err = c.vet(skill.SkillID, terms)
	}
	if errors.As(err, &d.invalid) {
		d.fail(d.invalid)
		d.invalid = d.err
		return d
	}
	d.Row, d.About, d.unversioned = fsm.Row{SkillID: skill.SkillID, Version: skill.Version}, aboutOf(skill), skill.Version == ""
	if terms != nil {
		d.Contract = &fsm.Contract{
			Digest: terms.Digest(), InputSchema: terms.InputSchema, OutputSchema: terms.OutputSchema, Instructions: terms.Instructions,
		}
	}
	return d
}

func (c *Call) vet(skillID string, terms *contract.Contract) error {
	compiled, err := terms.Compile()
	for _, warning := range valueOf(compiled).Warnings {
		c.warn("%s: %s", skillID, warning)
	}
	return err
}

// declare numbers the declarations and commits those that it can, until the
// versions that it decided on are the ones that the command finds. If whole is
// set, one failure fails them all.
func (c *Call) declare(ctx context.Context, all []declaration, whole bool, command func([]fsm.Declaration) fsm.Command) (fsm.Result, error) {
	synced := false
	for attempt := 1; ; attempt++ {
		// A refusal that rests on this replica's memory stands only if that is current.
		if refused := decide(c.state, all); refused && !synced {
			if err := c.sync(ctx); err != nil {
				return fsm.Result{}, err
			}
			synced = true
			continue
		}
		var sent []*declaration
		for i := range all {
			if all[i].err == nil {
				sent = append(sent, &all[i])
			} else if whole {
				return fsm.Result{}, all[i].err
			}
		}
		result, err := c.propose(ctx, command(each(sent, func(d *declaration) fsm.Declaration { return d.Declaration })))
		if result.Outdated && attempt < maxDecisions {
			continue
		}
		for i, declared := range result.Declared {
			if sent[i].outcome = declared.Outcome; declared.Err != nil {
				sent[i].fail(declared.Err)
				if whole {
					err = sent[i].err
				}
			}
		}
		return result, err
	}
}

// ReportSkills declares skills and makes them the node's only rows, all or nothing.
func (c *Call) ReportSkills(ctx context.Context, req *protocol.SkillsReport) (out protocol.Provided, err error) {
	nodeID, err := c.ownNode(req.NodeID)
	if err != nil {
		return out, err
	}
	all := c.prepare(req.Skills)
	if _, err := c.declare(ctx, all, true, func(ds []fsm.Declaration) fsm.Command {
		return &fsm.ReportSkills{NodeID: nodeID, Declarations: ds, IfRev: req.IfRev}
	}); err != nil {
		return out, err
	}
	out.Skills = each(all, func(d declaration) protocol.SkillRef { return protocol.SkillRef(d.Row) })
	return out, nil
}

// ApplySkills declares skills one by one, and may change the caller's rows.
func (c *Call) ApplySkills(ctx context.Context, req *protocol.ApplyRequest) (out protocol.Applied, err error) {
	if req.Skills == nil && req.Withdraw == nil {
		return out, protocol.Missing("skills").WithHint("send skills to declare, or withdraw")
	}
	nodeID := c.who.nodeID
	if req.Provide || len(req.Withdraw) > 0 || req.NodeID != "" {
		if nodeID, err = c.ownNode(req.NodeID); err != nil {
			return out, err
		}
	}
	withdraw := each(req.Withdraw, func(r protocol.SkillRef) fsm.Row { return fsm.Row(r) })
	all := c.prepare(req.Skills)
	result, err := c.declare(ctx, all, false, func(ds []fsm.Declaration) fsm.Command {
		return &fsm.ApplySkills{NodeID: nodeID, Declarations: ds, Provide: req.Provide, Withdraw: withdraw, DryRun: req.DryRun}
	})
	if err != nil {
		return out, err
	}
	for i, d := range all {
		if d.err != nil {
			out.Failed = append(out.Failed, protocol.FailedSkill{Index: i, SkillID: req.Skills[i].SkillID, Error: d.err})
		} else {
			out.Succeeded = append(out.Succeeded, protocol.AppliedSkill{SkillID: d.Row.SkillID, Version: d.Row.Version, Outcome: d.outcome})
		}
	}
	out.Withdrawn = each(result.Withdrawn, func(r fsm.Row) protocol.SkillRef { return protocol.SkillRef(r) })
	return out, nil
}
