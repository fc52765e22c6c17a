package cluster

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// The values kept beside the log: Raft's term and vote, and these. Each ends with a checksum.
const (
	keyIdentity = "skillcenter.identity"
	keyPeers    = "skillcenter.peers"
	keySnapshot = "skillcenter.snapshot"
	keyRaftTerm = "CurrentTerm"
)

// get gives raftboltdb.ErrKeyNotFound, which Raft knows by its text, for a key that was never set.
func (d *dataDir) get(key string) (value []byte, err error) {
	err = d.guard(func() error {
		stored, err := d.bolt.Get([]byte(key))
		if err != nil {
			return err
		}
		end := len(stored) - crc32.Size
		if end < 0 || crc32.ChecksumIEEE(stored[:end]) != binary.BigEndian.Uint32(stored[end:]) {
			return d.unreadable(logFile, fmt.Errorf("the checksum of %s is wrong", key))
		}
		value = stored[:end]
		return nil
	})
	return value, err
}

func (d *dataDir) set(key string, value []byte) error {
	stored := binary.BigEndian.AppendUint32(slices.Clip(value), crc32.ChecksumIEEE(value))
	return d.write(func() error { return d.bolt.Set([]byte(key), stored) })
}

// load leaves value as it is when the key was never saved.
func (d *dataDir) load(key string, value any) error {
	text, err := d.get(key)
	if err == nil {
		err = json.Unmarshal(text, value)
	}
	if err == nil || errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil
	}
	return d.unreadable(logFile, fmt.Errorf("read %s: %w", key, err))
}

func (d *dataDir) save(key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return d.set(key, text)
}

func (s *checkedLog) Get(key []byte) ([]byte, error) { return s.dir.get(string(key)) }
func (s *checkedLog) Set(key, value []byte) error    { return s.dir.set(string(key), value) }

func (s *checkedLog) GetUint64(key []byte) (value uint64, err error) {
	stored, err := s.Get(key)
	if err == nil {
		_, err = binary.Decode(stored, binary.BigEndian, &value)
	}
	return value, err
}

func (s *checkedLog) SetUint64(key []byte, value uint64) error {
	err := s.Set(key, binary.BigEndian.AppendUint64(nil, value))
	// Raft must not go on without its term on disk, and would panic at an error. Its loop ends here instead.
	if err != nil && string(key) == keyRaftTerm && s.running.Load() {
		runtime.Goexit()
	}
	return err
}
