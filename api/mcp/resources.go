package mcp

import (
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skillcenter/skillcenter/protocol"
)

const uriHead, uriTail, markdown = "skill://", "/SKILL.md", "text/markdown"

func uriOf(skillID string) string { return uriHead + skillID + uriTail }

type resourceList struct {
	complete
	sdk.Cacheable
	Resources  []json.RawMessage `json:"resources"`
	NextCursor string            `json:"nextCursor,omitempty"`
}

func (t *turn) listResources(cursor string) (_ *resourceList, err error) {
	out := &resourceList{complete: t.complete(), Cacheable: uncached()}
	out.Resources, out.NextCursor, err = page(t, cursor, func(id string) (sdk.Resource, bool) {
		s, _, _ := t.Call.Described(id) // it is in the catalog
		return sdk.Resource{
			URI: uriOf(id), Name: id, Title: s.Name, Description: s.Description, MIMEType: markdown, Size: int64(len(s.Instructions)),
		}, s.Instructions != ""
	})
	return out, err
}

type resourceText struct {
	complete
	sdk.Cacheable
	Contents []sdk.ResourceContents `json:"contents"`
}

func (t *turn) readResource(uri string) (*resourceText, error) {
	s, _, err := t.Call.Described(strings.TrimSuffix(strings.TrimPrefix(uri, uriHead), uriTail))
	if err != nil || uri != uriOf(s.SkillID) || s.Instructions == "" {
		return nil, resourceNotFound(uri)
	}
	return &resourceText{t.complete(), uncached(), []sdk.ResourceContents{{URI: uri, MIMEType: markdown, Text: s.Instructions}}}, nil
}

// resourceNotFound stands in for the SDK's, which quotes some URIs as Go does and JSON does not.
func resourceNotFound(uri string) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "there is no resource " + protocol.Quote(uri)}
}
