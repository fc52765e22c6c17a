package bridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/protocol"
)

// ToolError is the reason of a skill's error that is the MCP server's own.
const ToolError protocol.Reason = "TOOL_ERROR"

const toolErrorCode = "MCP001"

type tool struct {
	name       string
	idempotent bool
}

// toolbox is what the server has listed.
type toolbox struct {
	listed   []protocol.JSON
	provided int
	// bySkill keeps withdrawn tools too, since a call to one may be on its way.
	bySkill sync.Map
}

func (b *toolbox) are(listed []protocol.JSON) bool {
	return slices.EqualFunc(b.listed, listed, func(x, y protocol.JSON) bool { return bytes.Equal(x, y) })
}

// declare makes these tools the node's only skills. It names no version, so the center gives every copy the same.
func (s *shift) declare(ctx context.Context, listed []protocol.JSON) error {
	s.tools.listed = listed
	skills := s.convert(listed)
	for {
		// A report is all or nothing, and its refusal names the first skill at fault.
		err := s.node.SetSkills(ctx, skills)
		if err == nil {
			s.tools.provided = len(skills)
			return nil
		}
		refusal, refused := errors.AsType[*protocol.Error](err)
		if !refused {
			return err
		}
		var i int
		if n, _ := fmt.Sscanf(refusal.Field, "skills[%d]", &i); n == 0 || i < 0 || i >= len(skills) {
			return err
		}
		s.skip(skills[i].SkillID, err)
		skills = slices.Delete(skills, i, i+1)
	}
}

func (s *shift) skip(name string, cause error) {
	s.cfg.Node.Logger.Warn("a tool is skipped", "tool", name, "cause", cause)
}

func (s *shift) convert(listed []protocol.JSON) (skills []protocol.Declaration) {
	taken := map[string]bool{}
	for i, text := range listed {
		d, name, err := skillfile.Tool(text, s.cfg.Prefix)
		if err == nil && taken[d.SkillID] {
			err = fmt.Errorf("an earlier tool has the id %s", d.SkillID)
		}
		if err != nil {
			s.skip(cmp.Or(name, fmt.Sprint("number ", i+1)), err)
			continue
		}
		// Left out, these would keep what an earlier list said.
		if d.Description = cmp.Or(d.Description, new("")); d.Annotations == nil {
			d.Annotations = protocol.JSON("{}")
		}
		s.tools.bySkill.Store(d.SkillID, tool{name, *d.Idempotent})
		taken[d.SkillID], skills = true, append(skills, d)
	}
	return skills
}

func (s *shift) handle(ctx context.Context, call *protocol.Invocation) (client.Reply, error) {
	known, has := s.tools.bySkill.Load(call.SkillID)
	if !has {
		return client.Reply{}, fmt.Errorf("the MCP server has no tool for the skill %s", protocol.Quote(call.SkillID))
	}
	if s.server.life.Err() != nil {
		return client.Reply{}, client.Retry(protocol.Errorf(protocol.NotReady, "the MCP server is down, and did not get the call"))
	}
	t := known.(tool)
	result, err := s.server.call(ctx, t.name, call.Arguments)
	switch {
	case errors.Is(err, errUnreachable):
		s.server.noteChange() // a list will tell whether it is down
		s.cfg.Node.Logger.Warn("a call got no answer", "tool", t.name, "call", call.CallID, "cause", err)
		lost := protocol.Errorf(protocol.ProviderLost, "the MCP server was lost during the call, which may have run")
		if t.idempotent {
			return client.Reply{}, client.Retry(lost)
		}
		return client.Reply{}, lost.WithHint("find out whether it did before you call again")
	case err != nil:
		return client.Reply{}, &protocol.Error{Code: toolErrorCode, Reason: ToolError, Message: err.Error()}
	case result.IsError:
		return client.Reply{Content: protocol.JSON(result.Content)}, &protocol.Error{Code: toolErrorCode, Reason: ToolError, Message: result.summary()}
	case result.ResultType != "" && result.ResultType != "complete":
		return client.Reply{}, fmt.Errorf("the tool's result is of the type %s, which a gateway call cannot carry", protocol.Quote(result.ResultType))
	}
	return client.Reply{Result: protocol.JSON(result.StructuredContent), Content: protocol.JSON(result.Content)}, nil
}
