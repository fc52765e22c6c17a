package fsm

import (
	"iter"

	"github.com/skillcenter/skillcenter/protocol"
)

// Config is one entry of the scoped configuration.
type Config struct {
	Scope     string `cbor:"1,keyasint"`
	Key       string `cbor:"2,keyasint"`
	Value     []byte `cbor:"3,keyasint,omitempty"`
	VFSPath   string `cbor:"4,keyasint,omitempty"`
	UpdatedAt int64  `cbor:"5,keyasint"`
	Rev       int64  `cbor:"6,keyasint"`
}

// ConfigID is an entry's id in the change feed.
func ConfigID(scope, key string) string { return scope + "/" + key }

func (c *Config) key() string    { return ConfigID(c.Scope, c.Key) }
func (*Config) index(*txn, bool) {}

// Config is the entry with a ConfigID, or nil.
func (s *State) Config(id string) *Config { return s.config.get(id) }

// Configs lists by id the entries of a scope, or of all if it is empty.
func (s *State) Configs(scope string) iter.Seq[*Config] {
	if scope == "" {
		return s.config.all()
	}
	return s.config.under(ConfigID(scope, ""))
}

// SetConfig writes an entry: nil leaves a field as it is. It sets Result.Config.
type SetConfig struct {
	Scope   string  `cbor:"1,keyasint"`
	Key     string  `cbor:"2,keyasint"`
	Value   []byte  `cbor:"3,keyasint,omitempty"`
	VFSPath *string `cbor:"4,keyasint,omitzero"`
	IfRev   *int64  `cbor:"5,keyasint,omitzero"`
}

func (c *SetConfig) apply(tx *txn) *protocol.Error {
	next := Config{Scope: c.Scope, Key: c.Key}
	old := tx.Config(next.key())
	assign(&next, old)
	if err := checkRev(c.IfRev, next.Rev); err != nil {
		return err
	}
	mergeList(&next.Value, c.Value)
	assign(&next.VFSPath, c.VFSPath)
	if len(next.Value) == 0 && next.VFSPath == "" {
		return protocol.Missing("value").WithHint("an entry needs a value or a vfsPath")
	}
	if tx.result.Config = old; old != nil && same(old, &next) {
		return nil
	}
	next.UpdatedAt, next.Rev = tx.now(), tx.Rev()
	tx.config.put(tx, &next)
	tx.touch(KindConfig, next.key())
	tx.record("config.set", next.key())
	tx.result.Config = &next
	return nil
}

// DeleteConfig deletes the entry with a ConfigID. It sets Result.Deleted.
type DeleteConfig struct {
	ID    string `cbor:"1,keyasint"`
	IfRev *int64 `cbor:"2,keyasint,omitzero"`
}

func (c *DeleteConfig) apply(tx *txn) *protocol.Error {
	if err := checkRev(c.IfRev, tx.RevOf(KindConfig, c.ID)); err != nil {
		return err
	}
	if old := tx.Config(c.ID); old != nil {
		tx.config.remove(tx, old)
		tx.bury(KindConfig, c.ID)
		tx.record("config.delete", c.ID)
		tx.result.Deleted = true
	}
	return nil
}
