package protocol

// The ids, and names, of the three default credentials.
const (
	BuiltinAdmin      = "builtin-admin"
	BuiltinApp        = "builtin-app"
	BuiltinActivation = "builtin-activation"
)

// TokenRequest mints a token. Skills and Nodes are globs; with none, there is
// no limit. Skills limits what an APP token can see, or what the nodes that an
// ACTIVATION token activates can declare. Nodes limits which ids it can activate.
type TokenRequest struct {
	Name          string   `json:"name" check:"required,name"`
	Role          Role     `json:"role" check:"required"`
	Skills        []string `json:"skills" check:"globs" each:"glob"`
	Nodes         []string `json:"nodes" check:"globs" each:"glob"`
	RatePerSecond float64  `json:"ratePerSecond,omitzero" check:"count"`
	ExpiresAt     int64    `json:"expiresAt,omitzero" check:"time"`
}

// MintedToken holds a token, which is shown only here.
type MintedToken struct {
	TokenID string `json:"tokenId"`
	Token   string `json:"token"`
}

// Token describes a token, without the token itself.
type Token struct {
	TokenID string `json:"tokenId"`
	TokenRequest
	CreatedAt int64 `json:"createdAt,omitzero"`
	Rev       int64 `json:"rev"`
}

// RevokeTokenRequest revokes a token. Cascade also ends the accounts that it activated.
type RevokeTokenRequest struct {
	TokenID string `json:"-" path:"tokenId" check:"id"`
	Cascade bool   `json:"-" query:"cascade"`
}

// ListSessionsRequest lists every session, or one node's.
type ListSessionsRequest struct {
	Paging
	NodeID string `json:"-" query:"nodeId" check:"nodeId"`
}

// Session describes a session, without its token.
type Session struct {
	SessionID string `json:"sessionId"`
	NodeID    string `json:"nodeId"`
	CreatedAt int64  `json:"createdAt"`
	ExpiresAt int64  `json:"expiresAt"`
	Rev       int64  `json:"rev"`
}

// RevokeSessionRequest ends one session.
type RevokeSessionRequest struct {
	SessionID string `json:"-" path:"sessionId" check:"id"`
}
