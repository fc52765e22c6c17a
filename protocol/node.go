package protocol

// NodeSettings are the fields of a node that can change after it registers.
type NodeSettings struct {
	Endpoint  *string           `json:"endpoint,omitzero" check:"url"`
	Name      *string           `json:"name,omitzero" check:"name"`
	PeerType  *string           `json:"peerType,omitzero" check:"shortId"`
	Version   *string           `json:"version,omitzero" check:"name"`
	Labels    map[string]string `json:"labels,omitzero" check:"labels" each:"name"`
	Weight    *int              `json:"weight,omitzero" check:"weight"`
	Ephemeral *bool             `json:"ephemeral,omitzero"`
}

// RegisterRequest introduces a node. NodeID, if set, must be the one that the other fields make.
type RegisterRequest struct {
	SysID    string `json:"sysId" check:"required,shortId"`
	Port     *int   `json:"port" check:"required,port"`
	Instance string `json:"instance,omitzero" check:"shortId"`
	NodeID   string `json:"nodeId,omitzero" check:"nodeId"`
	NodeSettings
}

// Registration holds the reference that activation takes. It is good for ten minutes.
type Registration struct {
	NodeID     string     `json:"nodeId"`
	AccountRef string     `json:"accountRef"`
	Status     NodeStatus `json:"status"`
}

// ActivateRequest turns a registration into an account. Takeover displaces a live node of the same id.
type ActivateRequest struct {
	AccountRef     string `json:"accountRef" check:"required,credential"`
	ActivationCode string `json:"activationCode" check:"required,credential"`
	Takeover       bool   `json:"takeover,omitzero"`
}

// Activation holds a node's credential, which is shown only here.
type Activation struct {
	AgentAccount Account   `json:"agentAccount"`
	Bootstrap    Bootstrap `json:"bootstrap"`
}

// Account is what a node logs in with. AccountID is its node id.
type Account struct {
	AccountID  string `json:"accountId" check:"required,nodeId"`
	Credential string `json:"credential" check:"required,credential"`
}

// LoginRequest opens a session.
type LoginRequest = Account

// Bootstrap tells a node how to talk to the cluster.
type Bootstrap struct {
	Protocol            string   `json:"protocol"`
	HeartbeatIntervalMs int64    `json:"heartbeatIntervalMs"`
	TTLMs               int64    `json:"ttlMs"`
	Paths               Paths    `json:"paths"`
	ReplicaURLs         []string `json:"replicaUrls"`
	MQTT                MQTT     `json:"mqtt"`
}

// Paths are where a node sends its heartbeats and reports.
type Paths struct {
	Heartbeat string `json:"heartbeat"`
	Skills    string `json:"skills"`
	KB        string `json:"kb"`
	Scene     string `json:"scene"`
	Roster    string `json:"roster"`
	Summary   string `json:"summary"`
}

// MQTT names the brokers and a node's topics.
type MQTT struct {
	URLs    []string `json:"urls"`
	Inbox   string   `json:"inbox"`
	Calls   string   `json:"calls"`
	Results string   `json:"results"`
}

// Login is a new session.
type Login struct {
	SessionToken string `json:"sessionToken"`
	ExpiresAt    int64  `json:"expiresAt"`
	NodeID       string `json:"nodeId"`
}

// HeartbeatRequest says that a node is alive. NodeID is needed only without a session, in audit mode.
type HeartbeatRequest struct {
	NodeID      string   `json:"nodeId,omitzero" check:"nodeId"`
	Load        *float64 `json:"load,omitzero" check:"load"`
	ActiveTasks *int     `json:"activeTasks,omitzero" check:"count"`
}

// HeartbeatAck means that the node stays live for a TTL from when it sent the heartbeat.
type HeartbeatAck struct {
	Status          NodeStatus `json:"status"`
	NextHeartbeatMs int64      `json:"nextHeartbeatMs"`
}

// LogoutRequest ends a session. NodeID is needed only without one, in audit mode.
type LogoutRequest struct {
	NodeID string `json:"nodeId,omitzero" check:"nodeId"`
}

// LogoutAck confirms a logout. Deleted is set if the node was ephemeral.
type LogoutAck struct {
	NodeID  string     `json:"nodeId"`
	Status  NodeStatus `json:"status"`
	Deleted bool       `json:"deleted"`
}

// NodeRequest names one node.
type NodeRequest struct {
	NodeID string `json:"-" path:"nodeId" check:"nodeId"`
}

// UpdateNodeRequest changes a node's settings.
type UpdateNodeRequest struct {
	NodeID string `json:"-" path:"nodeId" check:"nodeId"`
	NodeSettings
	Draining *bool  `json:"draining,omitzero"`
	IfRev    *int64 `json:"ifRev,omitzero" check:"rev"`
}

// ListNodesRequest filters the node table.
type ListNodesRequest struct {
	Paging
	Status   NodeStatus `json:"-" query:"status"`
	PeerType string     `json:"-" query:"peerType" check:"shortId"`
	SysID    string     `json:"-" query:"sysId" check:"shortId"`
}

// NodeRecord is what is stored of a node. Skills is nil in lists.
type NodeRecord struct {
	NodeID       string            `json:"nodeId"`
	SysID        string            `json:"sysId"`
	Port         int               `json:"port"`
	Instance     string            `json:"instance,omitzero"`
	Endpoint     string            `json:"endpoint,omitzero"`
	Name         string            `json:"name,omitzero"`
	PeerType     string            `json:"peerType,omitzero"`
	Version      string            `json:"version,omitzero"`
	Labels       map[string]string `json:"labels"`
	Weight       int               `json:"weight"`
	Ephemeral    bool              `json:"ephemeral"`
	Status       NodeStatus        `json:"status"`
	Draining     bool              `json:"draining"`
	RegisteredAt int64             `json:"registeredAt"`
	ActivatedAt  int64             `json:"activatedAt,omitzero"`
	OfflineAt    int64             `json:"offlineAt,omitzero"`
	Rev          int64             `json:"rev"`
	Skills       []SkillRef        `json:"skills,omitzero"`
}

// Node is a record with what its heartbeats say.
type Node struct {
	NodeRecord
	Load            float64 `json:"load"`
	ActiveTasks     int     `json:"activeTasks"`
	LastHeartbeatAt int64   `json:"lastHeartbeatAt,omitzero"`
}
