package protocol

// Cluster is the cluster as one replica sees it. LeaderID is empty while there is none.
type Cluster struct {
	ClusterID string    `json:"clusterId"`
	LeaderID  string    `json:"leaderId"`
	Term      uint64    `json:"term"`
	Replicas  []Replica `json:"replicas"`

	// The rest is about the replica that answered. SnapshotsInstalled counts
	// those that a leader has sent it since it started.
	ReplicaID          string `json:"replicaId"`
	LastLogIndex       uint64 `json:"lastLogIndex"`
	SnapshotsInstalled int    `json:"snapshotsInstalled"`
}

// Replica is one member of the cluster.
type Replica struct {
	ReplicaID string `json:"replicaId"`
	HTTPURL   string `json:"httpUrl"`
	Voter     bool   `json:"voter"`
	Leader    bool   `json:"leader"`
	Health    Health `json:"health"`
	Rev       int64  `json:"rev"`
}

// StateHash is equal on replicas that are at the same rev.
type StateHash struct {
	Rev  int64  `json:"rev"`
	Hash string `json:"hash"`
}

// Stats counts what the cluster holds.
type Stats struct {
	Nodes     NodeCounts      `json:"nodes"`
	Skills    SkillCounts     `json:"skills"`
	Sessions  int             `json:"sessions"`
	Knowledge KnowledgeCounts `json:"knowledge"`
	Scenes    int             `json:"scenes"`
	Agents    int             `json:"agents"`
	Queues    QueueCounts     `json:"queues"`
	Calls     CallCounts      `json:"calls"`
	// StateBytes is what counts against the state budget.
	StateBytes int64 `json:"stateBytes"`
}

// NodeCounts counts nodes by status.
type NodeCounts struct {
	Registered int `json:"REGISTERED"`
	Active     int `json:"ACTIVE"`
	Online     int `json:"ONLINE"`
	Offline    int `json:"OFFLINE"`
}

// SkillCounts counts distinct skills, all rows, and rows on live nodes.
type SkillCounts struct {
	Catalog       int `json:"catalog"`
	Residency     int `json:"residency"`
	LiveResidency int `json:"liveResidency"`
}

// KnowledgeCounts counts knowledge bases with and without a hot address.
type KnowledgeCounts struct {
	Hot  int `json:"hot"`
	Cold int `json:"cold"`
}

// DeleteSkillRequest deletes one version, or with none the skill and its policy.
// Force deletes it even from under live providers.
type DeleteSkillRequest struct {
	SkillID string `json:"-" path:"skillId" check:"id"`
	Version string `json:"-" query:"version" check:"version"`
	Force   bool   `json:"-" query:"force"`
}

// PolicyRequest changes a skill's policy. The skill need not be declared yet.
type PolicyRequest struct {
	SkillID        string   `json:"-" path:"skillId" check:"id"`
	AllowedNodes   []string `json:"allowedNodes,omitzero" check:"globs" each:"glob"`
	DefaultVersion *string  `json:"defaultVersion,omitzero" check:"range"`
	IfRev          *int64   `json:"ifRev,omitzero" check:"rev"`
}

// SkillPolicy is a policy with the rev of its skill.
type SkillPolicy struct {
	SkillID string `json:"skillId"`
	Policy
	Rev int64 `json:"rev"`
}

// GlobalScope is the widest scope of config. The others are type:<peerType> and node:<nodeId>.
const GlobalScope = "global"

// ConfigKey names one config entry.
type ConfigKey struct {
	Scope string `json:"-" path:"scope" check:"scope"`
	Key   string `json:"-" path:"key" check:"id"`
}

// SetConfigRequest writes a config entry. A new one needs a Value or a VFSPath.
type SetConfigRequest struct {
	ConfigKey
	Value   JSON    `json:"value,omitzero" check:"configValue"`
	VFSPath *string `json:"vfsPath,omitzero" check:"path"`
	IfRev   *int64  `json:"ifRev,omitzero" check:"rev"`
}

// DeleteConfigRequest deletes a config entry.
type DeleteConfigRequest struct {
	ConfigKey
	IfRev *int64 `json:"-" query:"ifRev" check:"rev"`
}

// ListConfigRequest lists every scope, or one.
type ListConfigRequest struct {
	Paging
	Scope string `json:"-" query:"scope" check:"scope"`
}

// ConfigEntry is a stored config entry.
type ConfigEntry struct {
	Scope     string `json:"scope"`
	Key       string `json:"key"`
	Value     JSON   `json:"value,omitzero"`
	VFSPath   string `json:"vfsPath,omitzero"`
	UpdatedAt int64  `json:"updatedAt"`
	Rev       int64  `json:"rev"`
}

// AuditEntry is an admin action, an activation or a change of contract. Lists are newest first.
type AuditEntry struct {
	Who    string `json:"who"`
	Action string `json:"action"`
	Target string `json:"target"`
	DoneAt int64  `json:"doneAt"`
	Rev    int64  `json:"rev"`
}

// AuthReportEntry counts requests from one source that audit mode let through.
type AuthReportEntry struct {
	Route      string `json:"route"`
	Source     string `json:"source"`
	Count      int64  `json:"count"`
	LastSeenAt int64  `json:"lastSeenAt"`
}

// DeprecatedUse counts one caller's resolves and calls of a deprecated version, or with Argument of one argument.
type DeprecatedUse struct {
	SkillID    string `json:"skillId"`
	Version    string `json:"version"`
	Argument   string `json:"argument,omitzero"`
	Caller     string `json:"caller"`
	Count      int64  `json:"count"`
	LastSeenAt int64  `json:"lastSeenAt"`
}
