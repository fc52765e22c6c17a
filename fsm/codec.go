package fsm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

var (
	// The encoding is canonical, so that equal records have equal bytes.
	encoder = must(cbor.CoreDetEncOptions().UserBufferEncMode())
	// A field from a later release is an error: to ignore it would be to diverge.
	decoder = must(cbor.DecOptions{
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField, UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: 1 << 24,
	}.DecMode())
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode[T any](v T) []byte { return must(encoder.Marshal(v)) }

// scratch holds buffers for encodings that are looked at and not kept.
var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func withEncoding[T, R any](v T, look func([]byte) R) R {
	buffer := scratch.Get().(*bytes.Buffer)
	defer scratch.Put(buffer)
	buffer.Reset()
	return look(must(buffer, encoder.MarshalToBuffer(v, buffer)).Bytes())
}

func storedSize[T any](v T) int64 {
	return withEncoding(v, func(data []byte) int64 { return int64(len(data)) })
}

// same reports whether two values would be stored alike.
func same[T any](a, b T) bool {
	return withEncoding(a, func(x []byte) bool {
		return withEncoding(b, func(y []byte) bool { return bytes.Equal(x, y) })
	})
}

// Proposal is a command with its id: the origin, which is one run of one
// replica, and a number that the origin counts up.
type Proposal struct {
	Origin uint64 `cbor:"1,keyasint"`
	Seq    uint64 `cbor:"2,keyasint"`
	// Floor is the lowest Seq that the origin still waits for.
	Floor uint64 `cbor:"3,keyasint"`
	// SeenRev is the origin's rev before it first sent the command.
	SeenRev int64  `cbor:"4,keyasint"`
	Body    []byte `cbor:"5,keyasint"`
}

// Entry is one entry of the log. Time and Budget are the leader's.
type Entry struct {
	Format    int        `cbor:"-"`
	Time      int64      `cbor:"1,keyasint"`
	Budget    int64      `cbor:"2,keyasint"`
	Proposals []Proposal `cbor:"3,keyasint"`
}

// Encode gives the format in two bytes, the rest in CBOR, and a CRC-32C of both.
func (e Entry) Encode() []byte {
	return withEncoding(e, func(body []byte) []byte {
		data := append(binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(body)+crc32.Size), uint16(e.Format)), body...)
		return binary.BigEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
	})
}

func decodeEntry(data []byte) (e Entry, err error) {
	end := len(data) - crc32.Size
	if end < 2 || crc32.Checksum(data[:end], castagnoli) != binary.BigEndian.Uint32(data[end:]) {
		return e, errors.New("the entry is damaged: its checksum is wrong")
	}
	if err := checkFormat(int(binary.BigEndian.Uint16(data))); err != nil {
		return e, err
	}
	return e, decoder.Unmarshal(data[2:end], &e)
}

// ErrLaterFormat tells data that is sound, but from a later release, from data that is damaged.
var ErrLaterFormat = errors.New("run a newer one")

func checkFormat(format int) error {
	if format < 1 || format > Format {
		return fmt.Errorf("it is in format %d, and this release reads up to format %d: %w", format, Format, ErrLaterFormat)
	}
	return nil
}
