package protocol

// SkillRef names a version of a skill. In a withdrawal, no Version means every one.
type SkillRef struct {
	SkillID string `json:"skillId" check:"required,id"`
	Version string `json:"version,omitzero" check:"version"`
}

// Declaration is a skill as a request has it. If any of InputSchema,
// OutputSchema and Instructions is present, the three are the version's
// contract. The other fields describe it, and merge with those it has.
type Declaration struct {
	SkillID string `json:"skillId" check:"required,id"`
	Version string `json:"version,omitzero" check:"version"`

	InputSchema  JSON    `json:"inputSchema,omitzero" check:"object,schema"`
	OutputSchema JSON    `json:"outputSchema,omitzero" check:"object,schema"`
	Instructions *string `json:"instructions,omitzero" check:"instructions"`

	Name         *string      `json:"name,omitzero" check:"name"`
	Description  *string      `json:"description,omitzero" check:"description"`
	Tags         []string     `json:"tags,omitzero" check:"tags" each:"tag"`
	Category     *string      `json:"category,omitzero" check:"name"`
	SubCategory  *string      `json:"subCategory,omitzero" check:"name"`
	SceneID      *string      `json:"sceneId,omitzero" check:"id"`
	Author       *string      `json:"author,omitzero" check:"name"`
	License      *string      `json:"license,omitzero" check:"name"`
	DownloadURL  *string      `json:"downloadUrl,omitzero" check:"path"`
	Checksum     *string      `json:"checksum,omitzero" check:"name"`
	Capabilities []Capability `json:"capabilities,omitzero" check:"items"`
	DeclaredBy   *DeclaredBy  `json:"declaredBy,omitzero"`
	Idempotent   *bool        `json:"idempotent,omitzero"`
	TimeoutMs    *int64       `json:"timeoutMs,omitzero" check:"timeoutMs"`
	Examples     []Example    `json:"examples,omitzero" check:"items"`
	Annotations  JSON         `json:"annotations,omitzero" check:"object,schema"`
	Metadata     JSON         `json:"metadata,omitzero" check:"object,schema"`
	Deprecation  *Deprecation `json:"deprecation,omitzero"`
	Adapters     []Adapter    `json:"adapters,omitzero" check:"items"`
}

// Skill is one version in the catalog. Digest is empty until it has a contract.
type Skill struct {
	SkillID string `json:"skillId"`
	Version string `json:"version"`
	Digest  string `json:"digest,omitzero"`

	InputSchema  JSON   `json:"inputSchema,omitzero"`
	OutputSchema JSON   `json:"outputSchema,omitzero"`
	Instructions string `json:"instructions,omitzero"`

	Name         string       `json:"name,omitzero"`
	Description  string       `json:"description,omitzero"`
	Tags         []string     `json:"tags"`
	Category     string       `json:"category,omitzero"`
	SubCategory  string       `json:"subCategory,omitzero"`
	SceneID      string       `json:"sceneId,omitzero"`
	Author       string       `json:"author,omitzero"`
	License      string       `json:"license,omitzero"`
	DownloadURL  string       `json:"downloadUrl,omitzero"`
	Checksum     string       `json:"checksum,omitzero"`
	Capabilities []Capability `json:"capabilities"`
	DeclaredBy   DeclaredBy   `json:"declaredBy,omitzero"`
	Idempotent   bool         `json:"idempotent"`
	TimeoutMs    int64        `json:"timeoutMs,omitzero"`
	Examples     []Example    `json:"examples"`
	Annotations  JSON         `json:"annotations,omitzero"`
	Metadata     JSON         `json:"metadata,omitzero"`
	Deprecation  *Deprecation `json:"deprecation,omitzero"`
	Adapters     []Adapter    `json:"adapters"`

	CreatedAt int64 `json:"createdAt"`
	UpdatedAt int64 `json:"updatedAt"`
	Rev       int64 `json:"rev"`
}

// Capability is something that several skills may be able to do.
type Capability struct {
	CapabilityID string `json:"capabilityId" check:"required,id"`
	Name         string `json:"name,omitzero" check:"name"`
	Description  string `json:"description,omitzero" check:"description"`
}

// Example is a saved case of a skill.
type Example struct {
	Name      string `json:"name,omitzero" check:"description"`
	Arguments JSON   `json:"arguments,omitzero" check:"schema"`
	Expect    JSON   `json:"expect,omitzero" check:"schema"`
}

// Deprecation marks a version as on its way out. An empty one clears the mark.
type Deprecation struct {
	Message     string `json:"message,omitzero" check:"description"`
	Replacement string `json:"replacement,omitzero" check:"name"`
	SunsetAt    int64  `json:"sunsetAt,omitzero" check:"time"`
	// DeprecatedAt is set by the center.
	DeprecatedAt int64 `json:"deprecatedAt,omitzero" check:"time"`
}

// Adapter says how callers of the versions in From can use this one.
type Adapter struct {
	From            string            `json:"from" check:"required,range"`
	RenameArguments map[string]string `json:"renameArguments,omitempty" check:"renames" each:"name"`
	SetArguments    JSON              `json:"setArguments,omitzero" check:"object,schema"`
	DropArguments   []string          `json:"dropArguments,omitempty" check:"items" each:"name"`
	RenameResult    map[string]string `json:"renameResult,omitempty" check:"renames" each:"name"`
}

// ContractChange is one difference between two contracts.
type ContractChange struct {
	Path     string `json:"path"`
	Kind     string `json:"kind"`
	Breaking bool   `json:"breaking"`
	Message  string `json:"message"`
}

// Problem is one way in which a value breaks a schema. Path is a JSON pointer into the value.
type Problem struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

// SkillsReport declares skills and makes them the node's only rows. IfRev is the node's.
type SkillsReport struct {
	NodeID string        `json:"-" path:"nodeId" check:"nodeId"`
	Skills []Declaration `json:"skills" check:"required,items"`
	IfRev  *int64        `json:"ifRev,omitzero" check:"rev"`
}

// Provided lists the versions that a report's skills turned out to be, in its order.
type Provided struct {
	Skills []SkillRef `json:"skills"`
}

// ApplyRequest declares skills one by one. Provide and Withdraw change the
// caller's rows. NodeID is needed for those only without a session, in audit mode.
type ApplyRequest struct {
	Skills   []Declaration `json:"skills,omitzero" check:"separately,items"`
	Provide  bool          `json:"provide,omitzero"`
	Withdraw []SkillRef    `json:"withdraw,omitzero" check:"items"`
	DryRun   bool          `json:"dryRun,omitzero"`
	NodeID   string        `json:"nodeId,omitzero" check:"nodeId"`
}

// Applied says what became of each declaration, and which rows were withdrawn.
type Applied struct {
	Succeeded []AppliedSkill `json:"succeeded"`
	Failed    []FailedSkill  `json:"failed"`
	Withdrawn []SkillRef     `json:"withdrawn"`
}

// AppliedSkill is a declaration that succeeded.
type AppliedSkill struct {
	SkillID string  `json:"skillId"`
	Version string  `json:"version"`
	Outcome Outcome `json:"outcome"`
}

// FailedSkill is a declaration that changed nothing.
type FailedSkill struct {
	Index   int    `json:"index"`
	SkillID string `json:"skillId"`
	Error   *Error `json:"error"`
}

// ListSkillsRequest filters the catalog. Every filter, and every tag, must match.
type ListSkillsRequest struct {
	Paging
	Query        string   `json:"-" query:"q" check:"path"`
	Tags         []string `json:"-" query:"tag" check:"tags" each:"tag"`
	Category     string   `json:"-" query:"category" check:"name"`
	SceneID      string   `json:"-" query:"sceneId" check:"id"`
	CapabilityID string   `json:"-" query:"capabilityId" check:"id"`
	NodeID       string   `json:"-" query:"nodeId" check:"nodeId"`
	Live         *bool    `json:"-" query:"live"`
}

// SkillEntry is a skill's latest version without its contract. Versions are highest first.
type SkillEntry struct {
	Skill
	Versions      []string `json:"versions"`
	LiveProviders int      `json:"liveProviders"`
}

// GetSkillRequest asks for the latest version, or the latest within a range.
type GetSkillRequest struct {
	SkillID string `json:"-" path:"skillId" check:"id"`
	Version string `json:"-" query:"version" check:"range"`
}

// SkillDetail is one whole version, with the providers of every version.
type SkillDetail struct {
	Skill
	Versions  []string   `json:"versions"`
	Providers []Provider `json:"providers"`
	Policy    Policy     `json:"policy"`
}

// Provider is one row of residency.
type Provider struct {
	NodeID  string     `json:"nodeId"`
	Version string     `json:"version"`
	Status  NodeStatus `json:"status"`
}

// Policy is an operator's rules for one skill. No AllowedNodes allows all.
type Policy struct {
	AllowedNodes   []string `json:"allowedNodes"`
	DefaultVersion string   `json:"defaultVersion,omitzero"`
}

// SkillRecord is all that is stored of a skill. Versions are highest first.
type SkillRecord struct {
	SkillID  string  `json:"skillId"`
	Policy   Policy  `json:"policy"`
	Versions []Skill `json:"versions"`
}
