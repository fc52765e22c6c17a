// Package plant holds the switches of the bugs that the fault suite must catch.
// Without the build tag "planted", On is the constant false, so a release has
// neither the switches nor the code behind them.
package plant

// Tag is the build tag, and Variable names the bug that such a build has.
const (
	Tag      = "planted"
	Variable = "SC_PLANTED_BUG"
)

// Bug is a fault that can be planted in the server.
type Bug string

// The bugs.
const (
	// StaleReads serves strong reads from the replica's own memory.
	StaleReads Bug = "stale-reads"
	// EarlyAck acknowledges a declaration before it is committed.
	EarlyAck Bug = "early-ack"
	// LostTable leaves the skills out of snapshots.
	LostTable Bug = "lost-table"
	// OldDeadlines makes a new leader count silence from when it started, though others heard the heartbeats.
	OldDeadlines Bug = "old-deadlines"
	// IgnoredCheckpoints makes a new leader count every node's silence from zero.
	IgnoredCheckpoints Bug = "ignored-checkpoints"
	// DroppedTombstone leaves deletions out of the change feed.
	DroppedTombstone Bug = "dropped-tombstone"
	// HiddenStaleness makes a replica that is cut off say that it is current.
	HiddenStaleness Bug = "hidden-staleness"
	// EarlyPuback acknowledges a message before it is committed.
	EarlyPuback Bug = "early-puback"
	// BlindRetry moves a lost call to another provider, though it is not idempotent.
	BlindRetry Bug = "blind-retry"
	// ClockInApply makes the state machine read its own replica's clock.
	ClockInApply Bug = "clock-in-apply"
	// NoSync makes Bolt acknowledge a write without syncing it.
	NoSync Bug = "no-sync"
)
