package protocol

import "strings"

// Route is a method and a path, typed by its request and the data of its reply.
type Route[Request, Reply any] string

// Method is the HTTP method.
func (r Route[Request, Reply]) Method() string { return string(r)[:strings.IndexByte(string(r), ' ')] }

// Path has a {name} for each path field of the request.
func (r Route[Request, Reply]) Path() string { return string(r)[strings.IndexByte(string(r), ' ')+1:] }

// The node tier.
const (
	RouteRegister        Route[RegisterRequest, Registration]  = "POST /api/sc/node/register"
	RouteActivate        Route[ActivateRequest, Activation]    = "POST /api/sc/node/activate"
	RouteLogin           Route[LoginRequest, Login]            = "POST /api/sc/node/login"
	RouteHeartbeat       Route[HeartbeatRequest, HeartbeatAck] = "POST /api/sc/node/heartbeat"
	RouteLogout          Route[LogoutRequest, LogoutAck]       = "POST /api/sc/node/logout"
	RouteUpdateNode      Route[UpdateNodeRequest, Node]        = "PUT /api/sc/node/{nodeId}"
	RouteDeleteNode      Route[NodeRequest, Deleted]           = "DELETE /api/sc/node/{nodeId}"
	RouteReportSkills    Route[SkillsReport, Provided]         = "PUT /api/sc/node/{nodeId}/skills"
	RouteApplySkills     Route[ApplyRequest, Applied]          = "POST /api/sc/node/skills/apply"
	RouteReportKBs       Route[KBReport, Count]                = "PUT /api/sc/node/{nodeId}/kb"
	RouteReportScenes    Route[SceneReport, Count]             = "PUT /api/sc/node/{nodeId}/scene"
	RouteReportRoster    Route[RosterReport, Count]            = "PUT /api/sc/node/{nodeId}/roster"
	RouteReportSummaries Route[SummaryReport, Count]           = "PUT /api/sc/node/{nodeId}/summary"
)

// The app tier.
const (
	RouteResolve       Route[ResolveRequest, Resolution]          = "POST /api/sc/app/resolve"
	RouteListSkills    Route[ListSkillsRequest, Page[SkillEntry]] = "GET /api/sc/app/skills"
	RouteGetSkill      Route[GetSkillRequest, SkillDetail]        = "GET /api/sc/app/skills/{skillId}"
	RouteSkillDocs     Route[DocsRequest, Docs]                   = "GET /api/sc/app/skills/{skillId}/docs"
	RouteListNodes     Route[ListNodesRequest, Page[Node]]        = "GET /api/sc/app/nodes"
	RouteGetNode       Route[NodeRequest, Node]                   = "GET /api/sc/app/nodes/{nodeId}"
	RouteListKBs       Route[ListKBsRequest, Page[KB]]            = "GET /api/sc/app/kb"
	RouteGetKB         Route[GetKBRequest, KB]                    = "GET /api/sc/app/kb/{kbId}"
	RouteListScenes    Route[Paging, Page[Scene]]                 = "GET /api/sc/app/scenes"
	RouteGetScene      Route[GetSceneRequest, Scene]              = "GET /api/sc/app/scenes/{sceneId}"
	RouteListRoutes    Route[Paging, Page[NodeRoute]]             = "GET /api/sc/app/routes"
	RouteListAgents    Route[Paging, Page[Agent]]                 = "GET /api/sc/app/roster"
	RouteGetAgent      Route[GetAgentRequest, Agent]              = "GET /api/sc/app/roster/{agentId}"
	RouteListSummaries Route[ListSummariesRequest, Page[Summary]] = "GET /api/sc/app/summaries"
	RouteClone         Route[CloneRequest, Clone]                 = "POST /api/sc/app/clone"
	RouteChanges       Route[ChangesRequest, Changes]             = "GET /api/sc/app/changes"
	RouteBrokers       Route[Empty, Brokers]                      = "GET /api/sc/app/brokers"
)

// The gateway, which takes the app tier's credentials.
const (
	RouteCall    Route[CallRequest, CallRecord]    = "POST /gateway/calls"
	RouteGetCall Route[GetCallRequest, CallRecord] = "GET /gateway/calls/{callId}"
	RouteBatch   Route[BatchRequest, BatchResult]  = "POST /gateway/batch"
)

// The admin tier.
const (
	RouteCluster       Route[Empty, Cluster]                       = "GET /api/sc/admin/cluster"
	RouteStateHash     Route[Empty, StateHash]                     = "GET /api/sc/admin/state-hash"
	RouteStats         Route[Empty, Stats]                         = "GET /api/sc/admin/stats"
	RouteListSessions  Route[ListSessionsRequest, Page[Session]]   = "GET /api/sc/admin/sessions"
	RouteRevokeSession Route[RevokeSessionRequest, Deleted]        = "DELETE /api/sc/admin/sessions/{sessionId}"
	RouteEditNode      Route[UpdateNodeRequest, Node]              = "PUT /api/sc/admin/nodes/{nodeId}"
	RouteEvictNode     Route[NodeRequest, Deleted]                 = "DELETE /api/sc/admin/nodes/{nodeId}"
	RouteDeleteSkill   Route[DeleteSkillRequest, Deleted]          = "DELETE /api/sc/admin/skills/{skillId}"
	RouteSetPolicy     Route[PolicyRequest, SkillPolicy]           = "PUT /api/sc/admin/skills/{skillId}/policy"
	RouteListConfig    Route[ListConfigRequest, Page[ConfigEntry]] = "GET /api/sc/admin/config"
	RouteGetConfig     Route[ConfigKey, ConfigEntry]               = "GET /api/sc/admin/config/{scope}/{key}"
	RouteSetConfig     Route[SetConfigRequest, ConfigEntry]        = "PUT /api/sc/admin/config/{scope}/{key}"
	RouteDeleteConfig  Route[DeleteConfigRequest, Deleted]         = "DELETE /api/sc/admin/config/{scope}/{key}"
	RouteCreateToken   Route[TokenRequest, MintedToken]            = "POST /api/sc/admin/tokens"
	RouteListTokens    Route[Paging, Page[Token]]                  = "GET /api/sc/admin/tokens"
	RouteRevokeToken   Route[RevokeTokenRequest, Deleted]          = "DELETE /api/sc/admin/tokens/{tokenId}"
	RouteAudit         Route[Paging, Page[AuditEntry]]             = "GET /api/sc/admin/audit"
	RouteAuthReport    Route[Paging, Page[AuthReportEntry]]        = "GET /api/sc/admin/auth-report"
	RouteDeprecations  Route[Paging, Page[DeprecatedUse]]          = "GET /api/sc/admin/deprecations"
	RouteInboxes       Route[Paging, Page[Inbox]]                  = "GET /api/sc/admin/inboxes"
	RouteDeadLetters   Route[Paging, Page[DeadLetter]]             = "GET /api/sc/admin/dead-letters"
	RouteRemoveReplica Route[ReplicaRef, Deleted]                  = "DELETE /api/sc/admin/replicas/{replicaId}"
)

// These two carry a Backup in place of JSON, so client.Do cannot make them.
const (
	RouteBackup  Route[Empty, Backup]            = "GET /api/sc/admin/backup"
	RouteRestore Route[RestoreRequest, Contents] = "POST /api/sc/admin/restore"
)
