package fsm

// State is the replicated state at one rev.
type State struct {
	meta  meta
	tally tally

	nodes     table[*Node]
	pulses    table[*Pulse]
	accounts  table[*account]
	sessions  table[*Session]
	skills    table[*Skill]
	versions  table[*Version]
	marks     table[*Mark]
	audit     table[*AuditEntry]
	tokens    table[*Token]
	config    table[*Config]
	claims    table[*Claim]
	joins     table[*join]
	routes    table[*Route]
	agents    table[*Agent]
	summaries table[*Summary]

	messages    table[*Message]
	deadLetters table[*DeadLetter]
	holders     table[*Holder]
	calls       table[*Call]
	outcomes    table[*outcome]
	parts       table[*part]
	retirees    table[*retiree]

	// Indexes are not stored: each record's index method derives them.
	providers      tree[Residency] // skill, node, version
	capable        tree[string]    // capability, skill, version → skill
	sessionsByNode index[*Session] // node, rev
	claimsByNode   index[*Claim]   // node, kind, id
	claimsByRev    index[*Claim]   // kind, id, rev
	latestClaims   index[*Claim]   // kind, id
	feed           index[*Mark]    // rev, kind, id
	tombstones     index[*Mark]    // the same, for deletions alone
	due            tree[chore]     // time, what
	groups         index[*Claim]   // group, scene, node
	arrivals       index[*Message] // seq
	inboxes        tree[Backlog]   // node
	publishers     tree[Backlog]   // caller
	callsByKey     index[*Call]    // owner, key
	callEvents     index[*Call]    // seq
	pending        index[*Call]    // node, seq
	unkeyed        index[*Call]    // seq, once ended
	keysByOwner    tree[Backlog]   // owner
	workByOwner    tree[Backlog]   // owner
	evictable      index[*outcome] // keyed, seq

	shelf *shelf

	generation uint64
	superseded chan struct{}
	changed    [kindCount]chan struct{}
}

// tables lists what a snapshot holds. A table's place here is its number: add only at the end.
func (s *State) tables() []storedTable {
	return []storedTable{
		&s.nodes, &s.pulses, &s.accounts, &s.sessions, &s.skills, &s.versions, &s.marks, &s.audit,
		&s.tokens, &s.config, &s.claims, &s.joins, &s.routes, &s.agents, &s.summaries,
		&s.messages, &s.deadLetters, &s.holders, &s.calls, &s.outcomes, &s.parts, &s.retirees,
	}
}

// meta is what is stored outside the tables.
type meta struct {
	Format int   `cbor:"1,keyasint"`
	Rev    int64 `cbor:"2,keyasint,omitempty"`
	// Time is the latest that a leader has stamped on a command.
	Time    int64    `cbor:"3,keyasint,omitempty"`
	Origins []origin `cbor:"4,keyasint,omitempty"`
	// ForgottenRev is the last rev of any origin that has been dropped.
	ForgottenRev int64  `cbor:"5,keyasint,omitempty"`
	Ledger       ledger `cbor:"6,keyasint"`
}

// ledger is the part of meta that commands write, and that a refusal rolls back.
type ledger struct {
	// Horizons holds, for each kind, the rev of the newest collected tombstone, or of a later restore.
	// It is replaced, never changed in place.
	Horizons        map[Kind]int64 `cbor:"1,keyasint,omitempty"`
	AuditSeq        int64          `cbor:"2,keyasint,omitempty"`
	RosterSourceRev int64          `cbor:"3,keyasint,omitempty"`
	MessageSeq      int64          `cbor:"4,keyasint,omitempty"`
	DeadLetters     int64          `cbor:"5,keyasint,omitempty"`
	CallSeq         int64          `cbor:"6,keyasint,omitempty"`
	RestoreID       string         `cbor:"7,keyasint,omitempty"`
}

// tally is derived from the tables.
type tally struct {
	bytes        int64
	registered   int
	outcomeBytes int64
	unkeyedBytes int64           // of outcomeBytes
	touched      [kindCount]bool // by the current entry
}

func emptyState() *State {
	s := &State{meta: meta{Format: Format}, shelf: new(shelf), superseded: make(chan struct{})}
	for kind := range s.changed {
		s.changed[kind] = make(chan struct{})
	}
	return s
}

// Rev counts the commands applied, refused ones included.
func (s *State) Rev() int64 { return s.meta.Rev }

// Format is the format in which the cluster writes.
func (s *State) Format() int { return s.meta.Format }

// Bytes is the stored size of the records that count against the budget.
func (s *State) Bytes() int64 { return s.tally.bytes }
