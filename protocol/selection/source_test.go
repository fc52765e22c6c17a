package selection_test

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

// center is a Source that a test fills in. Like a limited token's, it hides a skill only in Skill.
type center struct {
	nodes    map[string]*selection.Node
	skills   map[string]*skill
	scenes   map[string][]protocol.CapabilityBinding
	agents   map[string]selection.Agent
	loads    map[string]float64
	hidden   string
	versions int // calls of Version
}

type skill struct {
	selection.Skill
	rows       [][2]string // node, version
	can        map[string]string
	deprecated map[string]*protocol.Deprecation
}

// newCenter takes rows like "node skill@version" or "node skill@version capability". The node "-" only declares.
func newCenter(rows ...string) *center {
	c := &center{nodes: map[string]*selection.Node{}, skills: map[string]*skill{}, loads: map[string]float64{}}
	for _, row := range rows {
		words := strings.Fields(row)
		nodeID := words[0]
		skillID, version, _ := strings.Cut(words[1], "@")
		if c.skills[skillID] == nil {
			c.skills[skillID] = &skill{can: map[string]string{}}
		}
		s := c.skills[skillID]
		s.Versions = append(s.Versions, version)
		if len(words) > 2 {
			s.can[version] = words[2]
		}
		if nodeID != "-" {
			s.rows = append(s.rows, [2]string{nodeID, version})
			c.nodes[nodeID] = &selection.Node{NodeID: nodeID, Endpoint: "http://" + nodeID, Status: protocol.Active, Weight: protocol.DefaultWeight}
		}
	}
	for _, s := range c.skills {
		slices.SortFunc(s.Versions, func(a, b string) int { return protocol.CompareVersions(b, a) })
		s.Versions = slices.Compact(s.Versions)
		slices.SortStableFunc(s.rows, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	}
	return c
}

func (c *center) Skill(id string) (selection.Skill, bool) {
	if s := c.skills[id]; s != nil && id != c.hidden {
		return s.Skill, true
	}
	return selection.Skill{}, false
}

func (c *center) Version(id, version string) selection.Version {
	c.versions++
	s := c.skills[id]
	return selection.Version{
		Digest: "digest of " + version, Deprecation: s.deprecated[version],
		Can: func(capabilityID string) bool { return s.can[version] == capabilityID },
	}
}

func (c *center) Providers(id string) iter.Seq2[selection.Node, string] {
	return func(yield func(selection.Node, string) bool) {
		for _, row := range c.skills[id].rows {
			if !yield(*c.nodes[row[0]], row[1]) {
				return
			}
		}
	}
}

func (c *center) Capable(capabilityID string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.skills)), func(id string) bool {
		return !slices.Contains(slices.Collect(maps.Values(c.skills[id].can)), capabilityID)
	})
}

func (c *center) Bindings(id string) ([]protocol.CapabilityBinding, bool) {
	bindings, known := c.scenes[id]
	return bindings, known
}

func (c *center) Agent(id string) (selection.Agent, bool) {
	agent, known := c.agents[id]
	return agent, known
}

func (c *center) Node(id string) (selection.Node, bool) {
	if node := c.nodes[id]; node != nil {
		return *node, true
	}
	return selection.Node{}, false
}

func (c *center) Load(id string) float64 { return c.loads[id] }
