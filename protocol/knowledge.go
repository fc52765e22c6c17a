package protocol

// KBReport replaces the knowledge bases that a node reported before.
type KBReport struct {
	NodeID string       `json:"-" path:"nodeId" check:"nodeId"`
	KBs    []ReportedKB `json:"kbs" check:"required,items"`
}

// KBInfo describes a knowledge base.
type KBInfo struct {
	KBID           string      `json:"kbId" check:"required,id"`
	Name           string      `json:"name,omitzero" check:"name"`
	Description    string      `json:"description,omitzero" check:"description"`
	Tags           []string    `json:"tags" check:"tags" each:"tag"`
	DocumentCount  int64       `json:"documentCount" check:"rev"`
	EmbeddingModel string      `json:"embeddingModel,omitzero" check:"name"`
	Bindings       []KBBinding `json:"bindings" check:"items"`
}

// ReportedKB is a knowledge base, and where the reporting node keeps it.
type ReportedKB struct {
	KBInfo
	Address Address `json:"address,omitzero"`
}

// KBBinding ties a knowledge base to a skill, scene or agent.
type KBBinding struct {
	Type     BindingType `json:"type" check:"required"`
	TargetID string      `json:"targetId" check:"required,id"`
	Priority int         `json:"priority" check:"priority"`
}

// Address is where knowledge is queried while its node lives, and read when it does not.
type Address struct {
	Endpoint  string `json:"endpoint,omitzero" check:"path"`
	IndexPath string `json:"indexPath,omitzero" check:"path"`
	VFSPath   string `json:"vfsPath,omitzero" check:"path"`
}

// KB is a knowledge base as its latest report describes it, with every address, hot first.
type KB struct {
	KBInfo
	Addresses []KBAddress `json:"addresses"`
	Rev       int64       `json:"rev"`
}

// KBAddress is one node's address. A cold one has no Endpoint. The change feed has no Temperature.
type KBAddress struct {
	NodeID      string      `json:"nodeId"`
	Temperature Temperature `json:"temperature,omitzero"`
	Address
}

// ListKBsRequest filters knowledge bases. One is HOT if any of its addresses is.
type ListKBsRequest struct {
	Paging
	SkillID     string      `json:"-" query:"skillId" check:"id"`
	SceneID     string      `json:"-" query:"sceneId" check:"id"`
	AgentID     string      `json:"-" query:"agentId" check:"id"`
	Temperature Temperature `json:"-" query:"temperature"`
}

// GetKBRequest names one knowledge base.
type GetKBRequest struct {
	KBID string `json:"-" path:"kbId" check:"id"`
}

// SummaryReport adds or replaces summaries. A node keeps its newest hundred.
type SummaryReport struct {
	NodeID    string        `json:"-" path:"nodeId" check:"nodeId"`
	Summaries []SummaryInfo `json:"summaries" check:"required,items"`
}

// SummaryInfo is a short account of a context or task whose content stays elsewhere.
type SummaryInfo struct {
	SummaryID string      `json:"summaryId" check:"required,id"`
	Kind      SummaryKind `json:"kind,omitzero"`
	SceneID   string      `json:"sceneId,omitzero" check:"id"`
	AgentID   string      `json:"agentId,omitzero" check:"id"`
	Title     string      `json:"title,omitzero" check:"name"`
	Text      string      `json:"text,omitzero" check:"summary"`
	VFSPath   string      `json:"vfsPath,omitzero" check:"path"`
}

// Summary is a stored summary.
type Summary struct {
	SummaryInfo
	NodeID    string `json:"nodeId"`
	UpdatedAt int64  `json:"updatedAt"`
	Rev       int64  `json:"rev"`
}

// ListSummariesRequest filters summaries, which are sorted by node and then id.
type ListSummariesRequest struct {
	Paging
	NodeID  string      `json:"-" query:"nodeId" check:"nodeId"`
	Kind    SummaryKind `json:"-" query:"kind"`
	SceneID string      `json:"-" query:"sceneId" check:"id"`
	AgentID string      `json:"-" query:"agentId" check:"id"`
}
