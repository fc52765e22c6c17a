package fsm

import (
	"bytes"
	"io"
	"math"
	"slices"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// stagingLife is how long the parts of a backup wait for the next, or for their restore.
const stagingLife = 10 * time.Minute

// part is a piece of the one backup that is on its way through the log.
type part struct {
	RestoreID string `cbor:"1,keyasint"`
	Offset    int64  `cbor:"2,keyasint"`
	Data      []byte `cbor:"3,keyasint"`
	StagedAt  int64  `cbor:"4,keyasint"`
}

// key sorts the last first.
func (p *part) key() string    { return numberKey(math.MaxInt64 - p.Offset) }
func (*part) index(*txn, bool) {}
func (*part) free()            {}

// staged is how many bytes of that restore's backup are in the state.
func (s *State) staged(restoreID string) int64 {
	if last := s.parts.first(""); last != nil && last.RestoreID == restoreID {
		return last.Offset + int64(len(last.Data))
	}
	return 0
}

func (s *State) stagedBackup() io.Reader {
	var readers []io.Reader
	for p := range s.parts.all() {
		readers = append(readers, bytes.NewReader(p.Data))
	}
	slices.Reverse(readers)
	return io.MultiReader(readers...)
}

func (s *State) stagingAbandoned(now int64) bool {
	last := s.parts.first("")
	return last != nil && last.StagedAt+stagingLife.Milliseconds() <= now
}

func errDisplaced() *protocol.Error {
	return protocol.Errorf(protocol.InUse, "another restore has begun, or this one took too long; this one changed nothing").
		WithHint("run one restore at a time")
}

// StageBackup adds the next part of a backup, and may be repeated. A first part displaces any other backup.
type StageBackup struct {
	RestoreID string `cbor:"1,keyasint"`
	Offset    int64  `cbor:"2,keyasint"`
	Data      []byte `cbor:"3,keyasint"`
}

func (c *StageBackup) apply(tx *txn) *protocol.Error {
	switch have := tx.staged(c.RestoreID); {
	case c.Offset < have:
		return nil
	case c.Offset > have:
		return errDisplaced()
	case have == 0:
		tx.parts.clear(tx)
	}
	tx.parts.put(tx, &part{c.RestoreID, c.Offset, c.Data, tx.now()})
	return nil
}
