package protocol

// ChangesRequest reads the change feed. With no Cursor it walks the current
// state. A cursor remembers its kinds, and is refused with others.
type ChangesRequest struct {
	Paging
	Kinds  []Kind `json:"-" query:"kinds" check:"tags"`
	WaitMs int64  `json:"-" query:"waitMs" check:"waitMs"`
}

// Changes is a page of the feed, in rev order. Whoever has applied every item
// holds the center's state whenever HasMore is false.
type Changes struct {
	Items      []Change `json:"items"`
	NextCursor string   `json:"nextCursor"`
	HasMore    bool     `json:"hasMore"`
}

// Change is a record's latest value, or its deletion. Kind says what type
// Value has. The ID of a config entry is scope/key.
type Change struct {
	Kind    Kind   `json:"kind"`
	ID      string `json:"id"`
	Rev     int64  `json:"rev"`
	Deleted bool   `json:"deleted"`
	Value   JSON   `json:"value,omitzero"`
}

// CloneRequest names exactly one of a node and a type of node.
type CloneRequest struct {
	NodeID   string `json:"nodeId,omitzero" check:"nodeId"`
	PeerType string `json:"peerType,omitzero" check:"shortId"`
}

// Clone is every fact about a node at one rev, or what the nodes of a type
// share. The latter has no Node and names none: its paths and topics hold
// {nodeId}, and its knowledge bases have no addresses.
type Clone struct {
	Bootstrap Bootstrap   `json:"bootstrap"`
	Node      *Node       `json:"node,omitzero"`
	Skills    []Skill     `json:"skills"`
	KBs       []KB        `json:"kbs"`
	Scenes    []Scene     `json:"scenes"`
	Routes    []NodeRoute `json:"routes"`
	Agents    []Agent     `json:"agents"`
	Summaries []Summary   `json:"summaries"`
	// Config is each key's value in the narrowest scope that has it. ConfigEntries are those entries whole.
	Config        map[string]JSON `json:"config"`
	ConfigEntries []ConfigEntry   `json:"configEntries"`
}
