package fsm

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"

	"github.com/skillcenter/skillcenter/internal/plant"
	"github.com/skillcenter/skillcenter/protocol"
)

// A snapshot is snapshotMagic, the format in two bytes, frames, and the SHA-256
// of all that. A frame is a byte that says what it holds, a length in four
// bytes, that much CBOR, and a CRC-32C of the frame.
const (
	snapshotMagic = "skillcenter state\n"
	endFrame      = 0
	metaFrame     = 1
	firstTable    = 2 // the frame of each record of the first table, and so on
	frameHeader   = 5
	maxFrameBytes = 64 << 20
)

type storedTable interface {
	encoded() iter.Seq[[]byte]
	load(tx *txn, data []byte) error
}

func (t *table[R]) encoded() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for r := range t.all() {
			if !yield(encode(r)) {
				return
			}
		}
	}
}

func (t *table[R]) load(tx *txn, data []byte) error {
	var r, none R
	if err := decoder.Unmarshal(data, &r); err != nil {
		return err
	}
	if record(r) == record(none) {
		return errors.New("a record is empty")
	}
	t.put(tx, r)
	tx.undo = tx.undo[:0]
	return nil
}

func writeFrame(w io.Writer, what int, data []byte) error {
	frame := make([]byte, 0, frameHeader+len(data)+crc32.Size)
	frame = append(binary.BigEndian.AppendUint32(append(frame, byte(what)), uint32(len(data))), data...)
	_, err := w.Write(binary.BigEndian.AppendUint32(frame, crc32.Checksum(frame, castagnoli)))
	return err
}

func readFrame(r io.Reader, buf *bytes.Buffer) (what int, data []byte, err error) {
	buf.Reset()
	if _, err := io.CopyN(buf, r, frameHeader); err != nil {
		return 0, nil, err
	}
	size := int64(binary.BigEndian.Uint32(buf.Bytes()[1:]))
	if size > maxFrameBytes {
		return 0, nil, errors.New("a record is too long")
	}
	if _, err := io.CopyN(buf, r, size+crc32.Size); err != nil {
		return 0, nil, err
	}
	frame, sum := buf.Bytes()[:frameHeader+size], buf.Bytes()[frameHeader+size:]
	if crc32.Checksum(frame, castagnoli) != binary.BigEndian.Uint32(sum) {
		return 0, nil, errors.New("a record's checksum is wrong")
	}
	return int(frame[0]), frame[frameHeader:], nil
}

func (s *State) writeFrames(w io.Writer, m meta) error {
	if err := writeFrame(w, metaFrame, encode(m)); err != nil {
		return err
	}
	for i, t := range s.tables() {
		if plant.On(plant.LostTable) && t == &s.skills {
			continue
		}
		for data := range t.encoded() {
			if err := writeFrame(w, firstTable+i, data); err != nil {
				return err
			}
		}
	}
	return writeFrame(w, endFrame, nil)
}

// WriteSnapshot writes the whole state. Equal states give equal bytes.
func (s *State) WriteSnapshot(w io.Writer) error {
	sum := sha256.New()
	out := bufio.NewWriter(io.MultiWriter(w, sum))
	_, _ = out.Write(binary.BigEndian.AppendUint16([]byte(snapshotMagic), uint16(s.Format()))) // Flush has the error
	if err := s.writeFrames(out, s.meta); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := w.Write(sum.Sum(nil))
	return err
}

// Hash covers every record, so a command that changes none leaves it as it is.
func (s *State) Hash() string {
	sum := sha256.New()
	_ = s.writeFrames(sum, meta{Ledger: s.meta.Ledger}) // a hash takes every write
	return hex.EncodeToString(sum.Sum(nil))
}

// Restore replaces the state with a snapshot's, or fails and leaves it as it is.
func (m *Machine) Restore(r io.Reader) error {
	state, err := readSnapshot(r)
	if err != nil {
		return err
	}
	var everything [kindCount]bool
	for kind := range everything {
		everything[kind] = true
	}
	m.publish(state, everything)
	return nil
}

// ReadBackup reads a snapshot that is to be restored, and must be whole and within the budget.
func ReadBackup(r io.Reader, budget int64) (*State, *protocol.Error) {
	state, err := readSnapshot(r)
	switch {
	case err != nil:
		return nil, protocol.Errorf(protocol.MalformedBody, "the backup cannot be read: %v", err).WithHint("nothing was changed; use another copy")
	case state.Bytes() > budget:
		return nil, protocol.Errorf(protocol.QuotaExceeded, "the backup holds %d bytes of state, and the budget is %d", state.Bytes(), budget).
			WithHint("raise --state-budget").WithDetails(protocol.Details{Limit: budget})
	}
	return state, nil
}

func readSnapshot(r io.Reader) (*State, error) {
	in, sum := bufio.NewReader(r), sha256.New()
	summed := io.TeeReader(in, sum)
	head := make([]byte, len(snapshotMagic)+2)
	if _, err := io.ReadFull(summed, head); err != nil || !bytes.HasPrefix(head, []byte(snapshotMagic)) {
		return nil, errors.New("it does not begin as skillcenter's do")
	}
	if err := checkFormat(int(binary.BigEndian.Uint16(head[len(snapshotMagic):]))); err != nil {
		return nil, err
	}
	tx := begin(&State{shelf: new(shelf)})
	if err := tx.loadFrames(summed); err != nil {
		return nil, err
	}
	if tail, err := io.ReadAll(io.LimitReader(in, sha256.Size+1)); err != nil || !bytes.Equal(tail, sum.Sum(nil)) {
		return nil, errors.New("its checksum is wrong")
	}
	return tx.State, nil
}

func (tx *txn) loadFrames(r io.Reader) error {
	var buf bytes.Buffer
	tables := tx.tables()
	for {
		what, data, err := readFrame(r, &buf)
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("it is cut short")
		case err != nil:
		case what == endFrame:
			return checkFormat(tx.meta.Format)
		case what == metaFrame:
			err = decoder.Unmarshal(data, &tx.meta)
		case what-firstTable < len(tables):
			err = tables[what-firstTable].load(tx, data)
		default:
			err = fmt.Errorf("there is no table %d", what-firstTable)
		}
		if err != nil {
			return err
		}
	}
}
