package peer

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// A frame is a label's length (2 bytes), a body's length (4 bytes), the label
// and the body. A request's label is its method; a reply's is its error, if any.
const frameHeader = 6

func writeFrame(w io.Writer, label string, body []byte) error {
	label = label[:min(len(label), math.MaxUint16)]
	if len(body) > maxMessageBytes {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(body), maxMessageBytes)
	}
	frame := make([]byte, 0, frameHeader+len(label)+len(body))
	frame = binary.BigEndian.AppendUint16(frame, uint16(len(label))) //nolint:gosec // bounded above
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(body)))  //nolint:gosec // bounded above
	_, err := w.Write(append(append(frame, label...), body...))
	return err
}

func readFrame(r io.Reader, limit int64) (label string, body []byte, err error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return "", nil, err
	}
	labelSize := int64(binary.BigEndian.Uint16(header[:]))
	bodySize := int64(binary.BigEndian.Uint32(header[2:]))
	if bodySize > limit {
		return "", nil, fmt.Errorf("a message of %d bytes is over the limit of %d", bodySize, limit)
	}
	rest := make([]byte, labelSize+bodySize)
	if _, err := io.ReadFull(r, rest); err != nil {
		return "", nil, err
	}
	return string(rest[:labelSize]), rest[labelSize:], nil
}
