package protocol

// ResolveRequest asks who should get a call. It names exactly one of SkillID, CapabilityID and AgentID.
type ResolveRequest struct {
	SkillID      string `json:"skillId,omitzero" check:"id"`
	CapabilityID string `json:"capabilityId,omitzero" check:"id"`
	AgentID      string `json:"agentId,omitzero" check:"id"`

	Version string `json:"version,omitzero" check:"range"`
	Digest  string `json:"digest,omitzero" check:"digest"`
	// SceneID uses that scene's capability bindings, highest priority first.
	SceneID string            `json:"sceneId,omitzero" check:"id"`
	Labels  map[string]string `json:"labels,omitzero" check:"labels" each:"name"`
	Exclude []string          `json:"exclude,omitzero" check:"items" each:"nodeId"`
	// AffinityKey gives the same node for the same key, on every replica.
	AffinityKey string `json:"affinityKey,omitzero" check:"path"`
	Explain     bool   `json:"explain,omitzero"`
}

// Resolution is the node that should get a call. Excluded is set only on request.
type Resolution struct {
	NodeID       string        `json:"nodeId"`
	Endpoint     string        `json:"endpoint,omitzero"`
	Inbox        string        `json:"inbox"`
	Status       NodeStatus    `json:"status"`
	AgentID      string        `json:"agentId,omitzero"`
	SkillID      string        `json:"skillId,omitzero"`
	Version      string        `json:"version,omitzero"`
	Digest       string        `json:"digest,omitzero"`
	Load         float64       `json:"load"`
	Deprecation  *Deprecation  `json:"deprecation,omitzero"`
	Alternatives []Alternative `json:"alternatives"`
	Excluded     []Exclusion   `json:"excluded,omitzero"`
}

// Alternative is another node that could take the call. SkillID is set in a resolve by capability.
type Alternative struct {
	NodeID   string `json:"nodeId"`
	Endpoint string `json:"endpoint,omitzero"`
	SkillID  string `json:"skillId,omitzero"`
	Version  string `json:"version"`
}

// Exclusion says why a provider was not a candidate.
type Exclusion struct {
	NodeID string `json:"nodeId"`
	Why    Why    `json:"why"`
}

// Why is a reason for an Exclusion. Later releases may add more.
type Why string

// The reasons for exclusion.
const (
	WhyOffline      Why = "OFFLINE"
	WhyDraining     Why = "DRAINING"
	WhyUnsubscribed Why = "UNSUBSCRIBED" // from its calls topic; only in the gateway
	WhyVersion      Why = "VERSION"
	WhyDigest       Why = "DIGEST"
	WhyLabels       Why = "LABELS"
	WhyExcluded     Why = "EXCLUDED" // by the request
	WhyPolicy       Why = "POLICY"   // not among the skill's allowedNodes
	WhyPriority     Why = "PRIORITY" // a scene binding of higher priority has a candidate
	WhyDisabled     Why = "DISABLED" // the agent is
)
