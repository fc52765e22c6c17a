package fsm

import (
	"iter"
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// Letter is a message as it was published.
type Letter struct {
	Payload         []byte     `cbor:"1,keyasint,omitempty"`
	ContentType     string     `cbor:"2,keyasint,omitempty"`
	ResponseTopic   string     `cbor:"3,keyasint,omitempty"`
	CorrelationData []byte     `cbor:"4,keyasint,omitempty"`
	Properties      []Property `cbor:"5,keyasint,omitempty"`
	IsText          bool       `cbor:"6,keyasint,omitempty"`
}

// Property is a pair of the sender's own.
type Property struct {
	Key   string `cbor:"1,keyasint"`
	Value string `cbor:"2,keyasint"`
}

// propertyBytes is what a Property takes in a packet beside its text, so that empty ones count too.
const propertyBytes = 5

// Size is what counts against the quotas.
func (l *Letter) Size() int64 {
	size := len(l.Payload) + len(l.ContentType) + len(l.ResponseTopic) + len(l.CorrelationData)
	for _, p := range l.Properties {
		size += propertyBytes + len(p.Key) + len(p.Value)
	}
	return int64(size)
}

// Message is a letter in a node's inbox. Seq counts the messages of all inboxes.
type Message struct {
	NodeID    string `cbor:"1,keyasint"`
	Seq       int64  `cbor:"2,keyasint"`
	Publisher string `cbor:"3,keyasint"`
	Letter    Letter `cbor:"4,keyasint"`
	QueuedAt  int64  `cbor:"5,keyasint"`
	ExpiresAt int64  `cbor:"6,keyasint"`
}

// Backlog is what waits in one inbox, or from one publisher.
type Backlog struct {
	Messages int
	Bytes    int64
}

func messageKey(nodeID string, seq int64) string { return joinKey(nodeID, numberKey(seq)) }

func (m *Message) key() string { return messageKey(m.NodeID, m.Seq) }

func (m *Message) index(tx *txn, present bool) {
	tx.arrivals.set(tx, numberKey(m.Seq), m, present)
	tx.schedule(chore{at: m.ExpiresAt, nodeID: m.NodeID, seq: m.Seq}, present)
	change := Backlog{1, m.Letter.Size()}
	if !present {
		change = Backlog{-1, -change.Bytes}
	}
	change.addTo(tx, &tx.inboxes, m.NodeID)
	change.addTo(tx, &tx.publishers, m.Publisher)
}

func (b Backlog) addTo(tx *txn, t *tree[Backlog], key string) {
	old := t.get(key)
	t.set(tx, key, Backlog{old.Messages + b.Messages, old.Bytes + b.Bytes}, old.Messages+b.Messages > 0)
}

// Backlog is what waits in a node's inbox.
func (s *State) Backlog(nodeID string) Backlog { return s.inboxes.get(nodeID) }

// Backlogs lists by node the inboxes that are not empty.
func (s *State) Backlogs() iter.Seq[Backlog] { return s.inboxes.under("") }

// NextMessage is the first in a node's inbox whose Seq is higher, or nil.
func (s *State) NextMessage(nodeID string, after int64) *Message {
	if m := s.messages.first(messageKey(nodeID, after+1)); m != nil && m.NodeID == nodeID {
		return m
	}
	return nil
}

// Arrivals lists in order the waiting messages of all inboxes whose Seq is higher.
func (s *State) Arrivals(after int64) iter.Seq2[string, *Message] {
	return s.arrivals.from(numberKey(after + 1))
}

// Posting is a letter on its way to an inbox.
type Posting struct {
	NodeID string `cbor:"1,keyasint"`
	Letter Letter `cbor:"2,keyasint"`
	LifeMs int64  `cbor:"3,keyasint"`
}

// Enqueue queues the actor's letters one by one. It sets Result.Refusals, which has a nil for each that was queued.
type Enqueue struct {
	Postings []Posting `cbor:"1,keyasint"`
	// StopAtRefusal is for a publisher that will send the rest again, and must not have them overtake.
	StopAtRefusal bool `cbor:"2,keyasint,omitempty"`
}

// Each letter is checked against the budget by itself.
func (*Enqueue) alwaysFits() bool { return true }

func (c *Enqueue) apply(tx *txn) *protocol.Error {
	var refusal *protocol.Error
	for _, p := range c.Postings {
		if refusal == nil || !c.StopAtRefusal {
			refusal = tx.attempt(tx.budget, func() *protocol.Error { return tx.enqueue(p) })
		}
		tx.result.Refusals = append(tx.result.Refusals, refusal)
	}
	return nil
}

// CheckRoom gives the reason, if there is one, why the inbox would not take the publisher's letter.
func (s *State) CheckRoom(publisher string, p *Posting) *protocol.Error {
	switch size, inbox := p.Letter.Size(), s.Backlog(p.NodeID); {
	case s.Node(p.NodeID) == nil:
		return NoSuchNode(p.NodeID)
	case inbox.Messages >= protocol.MaxInboxMessages || inbox.Bytes+size > protocol.MaxInboxBytes:
		return protocol.Errorf(protocol.QuotaExceeded, "the inbox of %s is full: it takes %d messages or %d bytes", p.NodeID, protocol.MaxInboxMessages, protocol.MaxInboxBytes)
	case s.publishers.get(publisher).Bytes+size > protocol.MaxPublisherBytes:
		return protocol.Errorf(protocol.QuotaExceeded, "one publisher may have at most %d bytes waiting", protocol.MaxPublisherBytes)
	}
	return nil
}

func (tx *txn) enqueue(p Posting) *protocol.Error {
	if err := tx.CheckRoom(tx.by.Name, &p); err != nil {
		return err
	}
	tx.meta.Ledger.MessageSeq++
	tx.messages.put(tx, &Message{
		NodeID: p.NodeID, Seq: tx.meta.Ledger.MessageSeq, Publisher: tx.by.Name, Letter: p.Letter, QueuedAt: tx.now(), ExpiresAt: tx.now() + p.LifeMs,
	})
	return nil
}

// Dequeue takes messages out of an inbox, by Seq: those that were acknowledged, and those that its subscriber cannot take.
type Dequeue struct {
	NodeID       string  `cbor:"1,keyasint"`
	Acknowledged []int64 `cbor:"2,keyasint,omitempty"`
	TooLarge     []int64 `cbor:"3,keyasint,omitempty"`
}

func (c *Dequeue) apply(tx *txn) *protocol.Error {
	for _, seq := range c.Acknowledged {
		tx.messages.remove(tx, &Message{NodeID: c.NodeID, Seq: seq})
	}
	for _, seq := range c.TooLarge {
		if m := tx.messages.get(messageKey(c.NodeID, seq)); m != nil {
			tx.dropMessage(m, protocol.FateTooLarge)
		}
	}
	return nil
}

func (tx *txn) dropInbox(nodeID string) {
	for _, m := range slices.Collect(tx.messages.under(nodePrefix(nodeID))) {
		tx.dropMessage(m, protocol.FateNodeDeleted)
	}
	for _, h := range slices.Collect(tx.holders.under(nodePrefix(nodeID))) {
		tx.holders.remove(tx, h)
	}
}
