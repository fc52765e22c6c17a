package console

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/contract/form"
	"github.com/skillcenter/skillcenter/service"
)

// trial is a resolve, and a call of what it found.
type trial struct {
	Resolution *protocol.Resolution
	// Unresolved says why there is no Resolution. A skill that nobody provides still has its form.
	Unresolved *protocol.Error
	Skill      *protocol.Skill
	Form       form.Form
	// Texts has one for each field. Raw, if it is not empty, is sent in their place.
	Texts []string
	Raw   string

	Outcome *outcome
	// Saved is the name of a case that was just saved, and Unsaved why one was not.
	Saved   string
	Unsaved *protocol.Error
}

// outcome is what came of a call.
type outcome struct {
	protocol.CallRecord
	Arguments protocol.JSON
	Took      time.Duration
	Warnings  []string
}

// target is the resolve that the parameters ask for. It names no skill, capability or agent if they do not.
func (v *visit) target() (protocol.ResolveRequest, error) {
	req := protocol.ResolveRequest{Version: v.text("version"), SceneID: v.text("sceneId"), AffinityKey: v.text("affinityKey"), Labels: map[string]string{}}
	switch id := v.text("id"); v.text("by") {
	case "capability":
		req.CapabilityID = id
	case "agent":
		req.AgentID = id
	default:
		req.SkillID = id
	}
	for label := range strings.SplitSeq(v.text("labels"), ",") {
		key, value, found := strings.Cut(label, "=")
		if key = strings.TrimSpace(key); found {
			req.Labels[key] = strings.TrimSpace(value)
		} else if key != "" {
			return req, protocol.Invalid("labels", "has %s, which is not key=value", protocol.Quote(key))
		}
	}
	return req, protocol.Check(&req)
}

func openTrial(v *visit) (Reply, error) {
	var t trial
	if v.text("id") == "" {
		return show(v, "try", "Try it", t)
	}
	req, err := v.target()
	id, version := req.SkillID, req.Version
	if req.Explain = true; err == nil {
		var found protocol.Resolution
		if found, err = v.call.Resolve(v.Context(), &req); err == nil {
			t.Resolution, id, version = &found, found.SkillID, found.Version
		}
	}
	t.Unresolved = service.Refusal(err)
	if input, err := t.load(v, id, version); err == nil {
		arguments, _ := input.Example()
		if at := slices.IndexFunc(t.Skill.Examples, func(e protocol.Example) bool { return e.Arguments != nil && e.Name == v.params.Get("case") }); at >= 0 {
			arguments = t.Skill.Examples[at].Arguments
		}
		t.fill(arguments)
	}
	return show(v, "try", "Try it", t)
}

func (t *trial) load(v *visit, id, version string) (*contract.Schema, error) {
	skill, err := v.skill(id, version)
	if err != nil {
		return nil, err
	}
	compiled, err := contract.OfSkill(&skill.Skill).Compile()
	if err != nil {
		return nil, err
	}
	t.Skill, t.Form = &skill.Skill, form.Of(compiled.Input)
	return compiled.Input, nil
}

// fill falls back on JSON for arguments that the fields cannot hold.
func (t *trial) fill(arguments protocol.JSON) {
	var whole bool
	if t.Texts, whole = t.Form.Texts(arguments); !whole {
		t.Raw = indented(arguments)
	}
}

// submitTrial makes a call or saves a case. Both are of the very version that the form was made from.
func submitTrial(v *visit) (Reply, error) {
	t := trial{Raw: v.lines("raw")}
	if _, err := t.load(v, v.text("id"), v.text("version")); err != nil {
		return Reply{}, err
	}
	for i := range t.Form {
		t.Texts = append(t.Texts, v.lines("field"+strconv.Itoa(i)))
	}
	if v.text("action") == "save" {
		t.save(v)
	} else {
		t.Outcome = new(outcome)
		t.Outcome.Error = service.Refusal(t.call(v))
	}
	return show(v, "try", "Try it", t)
}

func (t *trial) call(v *visit) (err error) {
	req := protocol.CallRequest{Arguments: protocol.JSON(t.Raw)}
	if strings.TrimSpace(t.Raw) == "" {
		if req.Arguments, err = t.Form.Arguments(t.Texts); err != nil {
			return err
		}
	}
	if req.ResolveRequest, err = v.target(); err != nil {
		return err
	}
	if err := checked("arguments", &req); err != nil {
		return err
	}
	began := time.Now()
	record, err := v.call.Invoke(v.Context(), &req)
	*t.Outcome = outcome{record, req.Arguments, time.Since(began).Round(100 * time.Microsecond), v.call.Warnings}
	return err
}

// save keeps the outcome on the page if it fails, so that the call need not be made again.
func (t *trial) save(v *visit) {
	example := protocol.Example{Name: v.text("name"), Arguments: protocol.JSON(v.text("arguments"))}
	result := protocol.JSON(v.text("result"))
	if v.params.Has("expect") && len(result) > 0 {
		example.Expect = result
	}
	t.fill(example.Arguments)
	err := checked("arguments", &protocol.Declaration{SkillID: t.Skill.SkillID, Examples: []protocol.Example{example}})
	if example.Name == "" {
		err = protocol.Missing("name")
	}
	if err == nil {
		err = v.call.SaveCase(v.Context(), protocol.SkillRef{SkillID: t.Skill.SkillID, Version: t.Skill.Version}, example)
	}
	if err == nil {
		_, err = t.load(v, t.Skill.SkillID, t.Skill.Version)
	}
	if t.Unsaved = service.Refusal(err); err != nil {
		t.Outcome = &outcome{CallRecord: protocol.CallRecord{Result: result}, Arguments: example.Arguments}
	} else {
		t.Saved = example.Name
	}
}
