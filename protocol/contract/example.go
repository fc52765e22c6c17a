package contract

import (
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// Example is a small value that passes Check, and the same one each time. It is false if none was found.
func (s *Schema) Example() (protocol.JSON, bool) {
	value, found := schema.Example(s.root)
	if !found {
		return nil, false
	}
	return protocol.JSON(schema.Text(value)), true
}

// Outline lists the places in the schema's values, for the lint and reference packages.
func (s *Schema) Outline() schema.Outline { return schema.OutlineOf(s.root) }
