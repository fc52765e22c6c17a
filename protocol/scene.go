package protocol

// SceneReport replaces the scenes and routes that a node reported before. A nil list is left as it is.
type SceneReport struct {
	NodeID string      `json:"-" path:"nodeId" check:"nodeId"`
	Scenes []SceneInfo `json:"scenes,omitzero" check:"items"`
	Routes []RouteInfo `json:"routes,omitzero" check:"items"`
}

// SceneInfo describes a scene. SceneGroupID defaults to SceneID, and no MaxMembers means no limit.
type SceneInfo struct {
	SceneID            string              `json:"sceneId" check:"required,id"`
	Name               string              `json:"name,omitzero" check:"name"`
	Description        string              `json:"description,omitzero" check:"description"`
	SceneGroupID       string              `json:"sceneGroupId,omitzero" check:"id"`
	MaxMembers         int                 `json:"maxMembers,omitzero" check:"count"`
	Participants       []Participant       `json:"participants" check:"items"`
	CapabilityBindings []CapabilityBinding `json:"capabilityBindings" check:"items"`
	KBBindings         []SceneKBBinding    `json:"kbBindings" check:"items"`
}

// Participant is a member of a scene.
type Participant struct {
	ParticipantID string          `json:"participantId" check:"required,nodeId"`
	Type          ParticipantType `json:"type,omitzero"`
	Role          string          `json:"role,omitzero" check:"name"`
}

// CapabilityBinding says which skill serves a capability in a scene. Version is a range.
type CapabilityBinding struct {
	CapabilityID string `json:"capabilityId" check:"required,id"`
	SkillID      string `json:"skillId" check:"required,id"`
	Version      string `json:"version,omitzero" check:"range"`
	Priority     int    `json:"priority" check:"priority"`
}

// SceneKBBinding is a knowledge base that a scene uses.
type SceneKBBinding struct {
	KBID     string `json:"kbId" check:"required,id"`
	Layer    string `json:"layer,omitzero" check:"name"`
	Priority int    `json:"priority" check:"priority"`
}

// Scene is a scene as its latest report describes it. Participants include
// agents that joined by themselves. NodeIDs are the nodes that report it.
type Scene struct {
	SceneInfo
	NodeIDs []string `json:"nodeIds"`
	Rev     int64    `json:"rev"`
}

// GetSceneRequest names one scene.
type GetSceneRequest struct {
	SceneID string `json:"-" path:"sceneId" check:"id"`
}

// Membership is an agent joining or leaving a scene.
type Membership struct {
	SceneID string `json:"-" path:"sceneId" check:"id"`
	AgentID string `json:"agentId" check:"required,id"`
}

// RouteInfo is an HTTP route that a node serves.
type RouteInfo struct {
	Method  HTTPMethod `json:"method,omitzero"`
	Path    string     `json:"path" check:"required,path"`
	SkillID string     `json:"skillId,omitzero" check:"id"`
	SceneID string     `json:"sceneId,omitzero" check:"id"`
}

// NodeRoute is a stored route. Lists sort by node, path and method.
type NodeRoute struct {
	RouteInfo
	NodeID string `json:"nodeId"`
	Rev    int64  `json:"rev"`
}

// RosterReport replaces the whole roster. SourceRev is its master's own counter, which may not go down.
type RosterReport struct {
	NodeID    string      `json:"-" path:"nodeId" check:"nodeId"`
	Agents    []AgentInfo `json:"agents" check:"required,items"`
	SourceRev *int64      `json:"sourceRev,omitzero" check:"rev"`
}

// AgentInfo describes an agent. NodeID defaults to the reporter, and Enabled to true.
type AgentInfo struct {
	AgentID   string   `json:"agentId" check:"required,id"`
	Name      string   `json:"name,omitzero" check:"name"`
	AgentType string   `json:"agentType,omitzero" check:"name"`
	Role      string   `json:"role,omitzero" check:"name"`
	NodeID    string   `json:"nodeId,omitzero" check:"nodeId"`
	Enabled   *bool    `json:"enabled,omitzero"`
	SkillIDs  []string `json:"skillIds" check:"items" each:"id"`
	LLM       LLM      `json:"llm,omitzero"`
}

// LLM is the model that an agent uses.
type LLM struct {
	Provider    string   `json:"provider,omitzero" check:"name"`
	Model       string   `json:"model,omitzero" check:"name"`
	Temperature *float64 `json:"temperature,omitzero" check:"llmTemperature"`
	MaxTokens   int      `json:"maxTokens,omitzero" check:"count"`
}

// Agent is a stored agent: NodeID and Enabled are always set. AccountID is its AgentID.
type Agent struct {
	AgentInfo
	AccountID string `json:"accountId"`
	Rev       int64  `json:"rev"`
}

// GetAgentRequest names one agent.
type GetAgentRequest struct {
	AgentID string `json:"-" path:"agentId" check:"id"`
}
