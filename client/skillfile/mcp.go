package skillfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// Tool converts one MCP tool. The prefix may be empty. The name is the one to call the tool by.
func Tool(text protocol.JSON, prefix string) (_ protocol.Declaration, name string, err error) {
	roots, err := parseJSON(text)
	if err != nil {
		return protocol.Declaration{}, "", err
	}
	if len(roots) != 1 {
		return protocol.Declaration{}, "", errors.New("a tool must be one JSON object")
	}
	t := newTree()
	d := tool(t.at(roots[0], "a tool"))
	name, d.err = d.SkillID, t.takeError()
	if t.budget < 0 {
		return protocol.Declaration{}, name, errors.New("the tool is too large")
	}
	if err := d.finish(prefix); err != nil {
		return protocol.Declaration{}, name, err
	}
	return d.Declaration, name, nil
}

func isToolList(v value) bool {
	return v.has("jsonrpc", "result.tools") || v.has("tools") && !v.has("skills") && (!v.has("id") || !v.has("version") || slices.ContainsFunc(v.get("tools").oneOrMore(), hasToolSchema))
}

func hasToolSchema(v value) bool {
	return v.has("function.name") || v.has("name") && (v.has("inputSchema", "input_schema") || v.has("parameters.properties", "parameters.type"))
}

// isTool also knows a tool that takes nothing. A version or an id would make that another format.
func isTool(v value) bool {
	return hasToolSchema(v) || v.has("name") && v.has("description", "arguments", "parameters") && !v.has("id", "skillId", "version")
}

// toolList reads {tools}, alone or as the result of a JSON-RPC reply.
func (f *file) toolList(v value) {
	list := v.get("result.tools", "tools")
	switch {
	case list.present():
	case v.has("error"):
		f.note(flaw(v.node, "the JSON-RPC reply is an error: %s", protocol.Quote(v.get("error.message").text())))
	default:
		f.note(flaw(v.node, "the JSON-RPC reply has no result.tools"))
	}
	if v.get("result.nextCursor", "nextCursor").text() != "" {
		f.warnings = append(f.warnings, "it has a nextCursor, so the server has more tools than these")
	}
	for _, item := range list.items() {
		f.draft(item, tool)
	}
}

func tool(v value) (d draft) {
	if v.get("function").isObject() {
		v = v.get("function")
	}
	d.SkillID = v.get("name").text()
	d.Name = optional(cmp.Or(v.get("title", "annotations.title").word(), d.SkillID))
	d.Description = optional(v.get("description").text())
	d.Annotations = v.get("annotations").json(1)
	d.Idempotent = new(v.get("annotations.readOnlyHint").isTrue() || v.get("annotations.idempotentHint").isTrue())
	d.OutputSchema = v.get("outputSchema", "output_schema").json(1)
	if d.InputSchema = v.get("inputSchema", "input_schema", "parameters").json(1); d.InputSchema == nil {
		d.InputSchema = d.schemaOf(v.get("arguments").items())
	}
	return d
}

// schemaOf is the schema of Docker's list of arguments.
func (d *draft) schemaOf(arguments []value) protocol.JSON {
	type property struct {
		Type        protocol.JSON `json:"type,omitzero"`
		Description string        `json:"description,omitzero"`
		Items       protocol.JSON `json:"items,omitzero"`
	}
	schema := struct {
		Type       string              `json:"type"`
		Properties map[string]property `json:"properties,omitempty"`
		Required   []string            `json:"required,omitempty"`
	}{Type: "object", Properties: map[string]property{}}
	for _, a := range arguments {
		name := a.get("name").text()
		if _, twice := schema.Properties[name]; twice || name == "" {
			a.refuse("must have a name of its own")
		}
		schema.Properties[name] = property{d.typeOf(name, a.get("type")), a.get("desc", "description").text(), a.get("items").json(4)}
		if !a.get("optional").isTrue() && (!a.has("required") || a.get("required").isTrue()) {
			schema.Required = append(schema.Required, name)
		}
	}
	text, _ := protocol.Marshal(schema) // every part was parsed from valid text
	return text
}

// typeOf reads one type, a list, or "a|b".
func (d *draft) typeOf(argument string, v value) (text protocol.JSON) {
	var types []string
	for _, item := range v.oneOrMore() {
		for _, name := range strings.Fields(strings.ReplaceAll(strings.ToLower(item.text()), "|", " ")) {
			if !slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object", "null"}, name) {
				d.warnings = append(d.warnings, fmt.Sprintf("argument %s takes any value, since %s is not a JSON type", protocol.Quote(argument), protocol.Quote(name)))
				return nil
			}
			types = append(types, `"`+name+`"`)
		}
	}
	switch len(types) {
	case 0:
		return nil
	case 1:
		return protocol.JSON(types[0])
	}
	return protocol.JSON("[" + strings.Join(types, ",") + "]")
}
