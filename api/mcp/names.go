package mcp

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	maxNameLength = 64
	// hashedMark starts every name that is not an id. No id starts with it, so none can pose as such a name.
	hashedMark = "_"
	// A long id keeps its head, which names the server, and more of its tail, which names the tool.
	headLength, tailLength, hashLength = 11, 24, 26
)

// ToolName is the name that a skill has as a tool. It depends on the id alone.
func ToolName(skillID string) string {
	readable := strings.ReplaceAll(skillID, ".", "_") // the one character of an id that clients refuse
	if readable == skillID && len(skillID) <= maxNameLength {
		return skillID
	}
	if len(readable) > headLength+len("-")+tailLength {
		readable = readable[:headLength] + "-" + readable[len(readable)-tailLength:]
	}
	sum := sha256.Sum256([]byte(skillID))
	return hashedMark + readable + "_" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}

func (t *turn) skillNamed(name string) (skillID string, err error) {
	if rest, hashed := strings.CutPrefix(name, hashedMark); hashed && len(rest) > hashLength {
		skillID, err = t.Call.FindID(t.ctx, func(id string) bool { return startsLike(id, rest) && ToolName(id) == name })
	} else if protocol.CheckID("name", name) == nil {
		skillID = name
	}
	if skillID == "" && err == nil {
		err = protocol.Errorf(protocol.NotFound, "there is no tool %s", protocol.Quote(name)).WithHint("list the tools again")
	}
	return skillID, err
}

// startsLike spares most ids of the catalog from being hashed.
func startsLike(id, readable string) bool {
	for i := range min(len(id), headLength) {
		if id[i] != readable[i] && id[i] != '.' {
			return false
		}
	}
	return true
}
