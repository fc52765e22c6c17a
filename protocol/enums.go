package protocol

// Enum is a string type with a fixed set of values, which are read in any letter case.
type Enum interface{ Values() []string }

// Consistency is how current a read must be.
type Consistency string

// Strong makes a read linearizable.
const Strong Consistency = "strong"

// Values implements Enum.
func (Consistency) Values() []string { return []string{"strong"} }

// NodeStatus is where a node is in its life.
type NodeStatus string

// The statuses.
const (
	Registered NodeStatus = "REGISTERED"
	Active     NodeStatus = "ACTIVE"
	Online     NodeStatus = "ONLINE"
	Offline    NodeStatus = "OFFLINE"
)

// Values implements Enum.
func (NodeStatus) Values() []string { return []string{"REGISTERED", "ACTIVE", "ONLINE", "OFFLINE"} }

// Live reports whether a node with this status can get calls.
func (s NodeStatus) Live() bool { return s == Active || s == Online }

// DeclaredBy says how a skill is defined: CODE or DECLARATIVE.
type DeclaredBy string

// Values implements Enum.
func (DeclaredBy) Values() []string { return []string{"CODE", "DECLARATIVE"} }

// Outcome is what a declaration did to the catalog.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "CREATED"
	Updated   Outcome = "UPDATED"
	Unchanged Outcome = "UNCHANGED"
)

// Values implements Enum.
func (Outcome) Values() []string { return []string{"CREATED", "UPDATED", "UNCHANGED"} }

// BindingType is what a knowledge base is bound to.
type BindingType string

// The binding types.
const (
	BindSkill BindingType = "SKILL"
	BindScene BindingType = "SCENE"
	BindAgent BindingType = "AGENT"
)

// Values implements Enum.
func (BindingType) Values() []string { return []string{"SKILL", "SCENE", "AGENT"} }

// Temperature says whether the node behind a knowledge address is live.
type Temperature string

// The temperatures.
const (
	Hot  Temperature = "HOT"
	Cold Temperature = "COLD"
)

// Values implements Enum.
func (Temperature) Values() []string { return []string{"HOT", "COLD"} }

// ParticipantType is who takes part in a scene: USER, AGENT, SUPER_AGENT or NODE.
type ParticipantType string

// The types that the center treats apart. Those who join a scene by themselves are agents.
const (
	AgentParticipant ParticipantType = "AGENT"
	NodeParticipant  ParticipantType = "NODE"
	UserParticipant  ParticipantType = "USER"
)

// Values implements Enum.
func (ParticipantType) Values() []string { return []string{"USER", "AGENT", "SUPER_AGENT", "NODE"} }

// SummaryKind is what a summary is of: CONTEXT or TASK.
type SummaryKind string

// Values implements Enum.
func (SummaryKind) Values() []string { return []string{"CONTEXT", "TASK"} }

// HTTPMethod is the method of a route that a node serves.
type HTTPMethod string

// Values implements Enum.
func (HTTPMethod) Values() []string {
	return []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
}

// Kind is a kind of record in the change feed.
type Kind string

// The kinds. Change.Value is a NodeRecord, SkillRecord, KB, Scene, Agent or ConfigEntry.
const (
	KindNode   Kind = "NODE"
	KindSkill  Kind = "SKILL"
	KindKB     Kind = "KB"
	KindScene  Kind = "SCENE"
	KindAgent  Kind = "AGENT"
	KindConfig Kind = "CONFIG"
)

// Values implements Enum.
func (Kind) Values() []string { return []string{"NODE", "SKILL", "KB", "SCENE", "AGENT", "CONFIG"} }

// Role is what a token is for.
type Role string

// The roles.
const (
	RoleApp        Role = "APP"
	RoleActivation Role = "ACTIVATION"
	RoleAdmin      Role = "ADMIN"
)

// Values implements Enum.
func (Role) Values() []string { return []string{"APP", "ACTIVATION", "ADMIN"} }

// Health is what gossip says of a replica.
type Health string

// The states of health.
const (
	Alive  Health = "ALIVE"
	Failed Health = "FAILED"
)

// Values implements Enum.
func (Health) Values() []string { return []string{"ALIVE", "FAILED"} }
