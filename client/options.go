package client

import (
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// Option changes one call.
type Option func(*options)

type options struct {
	read       protocol.ReadOptions
	bearer     string
	once       bool
	oneRound   bool
	repeatable bool
	meta       *Meta
	patience   time.Duration // zero: by the kind of request
}

func optionsOf(opts []Option) (o options) {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// Meta is what a reply says beside its data.
type Meta struct {
	// Rev is that of the replica that answered. Pass it to MinRev to read no older state.
	Rev int64
	// Stale is set if that replica is cut off, and no other gave a current answer.
	Stale     bool
	Warnings  []string
	RequestID string
	// Addr is the URL of the replica.
	Addr string
}

// Strong makes a read linearizable. It fails while there is no leader.
func Strong() Option { return func(o *options) { o.read.Consistency = protocol.Strong } }

// MinRev makes a read see at least the state at rev.
func MinRev(rev int64) Option { return func(o *options) { o.read.MinRev = rev } }

// Bearer sends a session token or app token in place of Config.AppToken.
func Bearer(token string) Option { return func(o *options) { o.bearer = token } }

// Once makes one attempt, at the first of Config.Addrs: no retry and no failover.
func Once() Option { return func(o *options) { o.once = true } }

// Into fills in meta, after a refusal too. After a walk it describes the last page.
func Into(meta *Meta) Option { return func(o *options) { o.meta = meta } }

// within is how long a replica may stay silent in the first round.
func within(patience time.Duration) Option { return func(o *options) { o.patience = patience } }

// repeatable vouches that a second copy of the request is harmless.
func repeatable() Option { return func(o *options) { o.repeatable = true } }

// inOneRound asks each replica once at most.
func inOneRound() Option { return func(o *options) { o.oneRound = true } }
