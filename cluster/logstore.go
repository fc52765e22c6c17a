package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/hashicorp/raft"
)

// checkedLog stores a checksum with each entry, which Bolt does not. Damage is
// then found where it is read, and never replicated to a healthy disk.
type checkedLog struct {
	raft.LogStore
	damaged func(error)
}

func (s checkedLog) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s checkedLog) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		e := *entry
		e.Extensions = checksum(entry)
		sealed[i] = &e
	}
	return s.LogStore.StoreLogs(sealed)
}

func (s checkedLog) GetLog(index uint64, entry *raft.Log) error {
	err := s.LogStore.GetLog(index, entry)
	if errors.Is(err, raft.ErrLogNotFound) {
		return raft.ErrLogNotFound
	}
	if err == nil && (entry.Index != index || !bytes.Equal(entry.Extensions, checksum(entry))) {
		err = errors.New("wrong checksum")
	}
	if err != nil {
		err = fmt.Errorf("log entry %d is damaged: %w", index, err)
		s.damaged(err)
		return err
	}
	entry.Extensions = nil
	return nil
}

func checksum(entry *raft.Log) []byte {
	header := binary.BigEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	header = append(binary.BigEndian.AppendUint64(header, entry.Term), byte(entry.Type))
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.ChecksumIEEE(header), crc32.IEEETable, entry.Data))
}
