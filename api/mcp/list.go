package mcp

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillcenter/skillcenter/protocol"
)

// A page ends at either limit, but holds at least one item.
const (
	maxPageItems = 250
	maxPageBytes = 1 << 20
	cursorMark   = "after:"
)

// page lists the skills for which view has an item. A cursor is the last id given out, so it means the same on every replica.
func page[T any](t *turn, cursor string, view func(skillID string) (T, bool)) (items []json.RawMessage, next string, err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	last, marked := strings.CutPrefix(string(decoded), cursorMark)
	if cursor != "" && (err != nil || !marked) {
		return nil, "", invalidParams("cursor is not one that this list gave out")
	}
	items, size := []json.RawMessage{}, 0
	for id := range t.Call.SkillIDs(last) {
		item, listed := view(id)
		if !listed {
			continue
		}
		text, err := protocol.Marshal(item)
		if err != nil {
			return nil, "", t.refusal(err)
		}
		if size += len(text); len(items) == maxPageItems || size > maxPageBytes && len(items) > 0 {
			return items, base64.RawURLEncoding.EncodeToString([]byte(cursorMark + last)), nil
		}
		items, last = append(items, text), id
	}
	return items, "", nil
}

type toolList struct {
	complete
	sdk.Cacheable
	Tools      []json.RawMessage `json:"tools"`
	NextCursor string            `json:"nextCursor,omitempty"`
}

type tool struct {
	Name         string        `json:"name"`
	Title        string        `json:"title,omitzero"`
	Description  string        `json:"description,omitzero"`
	InputSchema  protocol.JSON `json:"inputSchema"`
	OutputSchema protocol.JSON `json:"outputSchema,omitzero"`
	Annotations  protocol.JSON `json:"annotations,omitzero"`
	Meta         struct {
		SkillID string `json:"skillcenter/skillId"`
		Version string `json:"skillcenter/version"`
	} `json:"_meta"`
}

func (t *turn) listTools(cursor string) (_ *toolList, err error) {
	out := &toolList{complete: t.complete(), Cacheable: uncached()}
	if t.Search {
		return out, json.Unmarshal(searchTools, &out.Tools)
	}
	out.Tools, out.NextCursor, err = page(t, cursor, func(id string) (tool, bool) {
		skill, callable := t.Call.Offered(id)
		if !callable {
			return tool{}, false
		}
		return t.toolOf(&skill), true
	})
	return out, err
}

// toolOf changes only what would make a client refuse the whole page.
func (t *turn) toolOf(s *protocol.Skill) tool {
	out := tool{Name: ToolName(s.SkillID), Description: s.Description, InputSchema: s.InputSchema}
	out.Meta.SkillID, out.Meta.Version = s.SkillID, s.Version
	if s.Name != out.Name {
		out.Title = s.Name
	}
	if members, typed := objectSchema(s.InputSchema); !typed { // it is absent, or has a list of types
		members["type"] = protocol.JSON(`"object"`)
		out.InputSchema, _ = protocol.Marshal(members) // they were just decoded
	}
	if _, typed := objectSchema(s.OutputSchema); typed || t.modern && len(s.OutputSchema) > 0 {
		out.OutputSchema = s.OutputSchema
	}
	if protocol.Unmarshal(s.Annotations, &sdk.ToolAnnotations{}) == nil {
		out.Annotations = s.Annotations
	}
	return out
}

// objectSchema reports whether a schema's type is exactly "object".
func objectSchema(schema protocol.JSON) (members map[string]protocol.JSON, typed bool) {
	members = map[string]protocol.JSON{}
	return members, protocol.Unmarshal(schema, &members) == nil && string(members["type"]) == `"object"`
}
