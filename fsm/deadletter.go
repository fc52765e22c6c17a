package fsm

import (
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxDeadLetters is how many of the newest are kept.
const maxDeadLetters = 1000

// DeadLetter is what is kept of a message that was never acknowledged.
type DeadLetter struct {
	Number    int64         `cbor:"1,keyasint"`
	NodeID    string        `cbor:"2,keyasint"`
	Publisher string        `cbor:"3,keyasint"`
	Fate      protocol.Fate `cbor:"4,keyasint"`
	Bytes     int64         `cbor:"5,keyasint"`
	QueuedAt  int64         `cbor:"6,keyasint"`
	DroppedAt int64         `cbor:"7,keyasint"`
}

// Key sorts the newest first.
func (d *DeadLetter) Key() string    { return numberKey(1<<63 - 1 - d.Number) }
func (d *DeadLetter) key() string    { return d.Key() }
func (*DeadLetter) index(*txn, bool) {}
func (*DeadLetter) free()            {}

// DeadLetters lists those that are kept, newest first.
func (s *State) DeadLetters() iter.Seq[*DeadLetter] { return s.deadLetters.all() }

// DeadLetterCount counts all that there have been.
func (s *State) DeadLetterCount() int64 { return s.meta.Ledger.DeadLetters }

func (tx *txn) dropMessage(m *Message, fate protocol.Fate) {
	tx.messages.remove(tx, m)
	tx.meta.Ledger.DeadLetters++
	number := tx.meta.Ledger.DeadLetters
	tx.deadLetters.put(tx, &DeadLetter{
		Number: number, NodeID: m.NodeID, Publisher: m.Publisher, Fate: fate, Bytes: m.Letter.Size(), QueuedAt: m.QueuedAt, DroppedAt: tx.now(),
	})
	if number > maxDeadLetters {
		tx.deadLetters.remove(tx, &DeadLetter{Number: number - maxDeadLetters})
	}
}
