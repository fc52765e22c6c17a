// Package selection is resolve's choice: a pure function of a request and of
// what a Source holds. The server and the client's mirror both run it, so that
// they agree.
package selection

import (
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// Source is one unchanging state of the center. Resolve changes nothing that it returns.
type Source interface {
	// Skill is false for a skill that has no versions.
	Skill(skillID string) (Skill, bool)
	// Version is asked only for a skill's listed versions.
	Version(skillID, version string) Version
	// Providers lists a skill's rows, each a node and a version, in order of node id.
	Providers(skillID string) iter.Seq2[Node, string]
	// Capable lists, in order, the skills that have a version with the capability.
	Capable(capabilityID string) []string
	// Bindings are a scene's, in any order; false if there is no such scene.
	Bindings(sceneID string) ([]protocol.CapabilityBinding, bool)
	Agent(agentID string) (Agent, bool)
	Node(nodeID string) (Node, bool)
	// Load is from 0 to 1, and 0 if it is not known.
	Load(nodeID string) float64
}

// Skill is what selection needs of a skill. Versions are highest first.
type Skill struct {
	Versions []string
	Policy   protocol.Policy
}

// Version is what selection needs of one version.
type Version struct {
	Digest      string
	Deprecation *protocol.Deprecation
	// Can reports whether the version has a capability.
	Can func(capabilityID string) bool
}

// Node is what selection needs of a node.
type Node struct {
	NodeID, Endpoint string
	Status           protocol.NodeStatus
	Draining         bool
	// Unsubscribed is set only for a call through the gateway, on a node that could not receive it.
	Unsubscribed bool
	Weight       int
	Labels       map[string]string
}

// Agent is what selection needs of an agent.
type Agent struct {
	NodeID  string
	Enabled bool
}
