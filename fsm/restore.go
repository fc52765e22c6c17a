package fsm

import (
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

// revLeap lifts a restored state's rev beyond the writes that came after its backup, which nobody can count.
const revLeap = 1_000_000_000

// RestoreBackup replaces the state with the staged backup, which takes Size bytes. It may be repeated.
//
// The whole restore goes through the log, so that it happens on every replica or on none. The Raft
// library's own would have the leader change its state before any follower has agreed.
type RestoreBackup struct {
	RestoreID string `cbor:"1,keyasint"`
	Size      int64  `cbor:"2,keyasint"`
	Force     bool   `cbor:"3,keyasint,omitempty"`
}

// It checks the budget itself, since it cannot be rolled back.
func (*RestoreBackup) alwaysFits() bool { return true }

func (c *RestoreBackup) apply(tx *txn) *protocol.Error {
	if tx.RestoreID() == c.RestoreID {
		return nil
	}
	if tx.staged(c.RestoreID) != c.Size {
		return errDisplaced()
	}
	if err := tx.CheckRestorable(c.Force); err != nil {
		return err
	}
	backup, err := ReadBackup(tx.stagedBackup(), tx.budget)
	if err != nil {
		return err
	}
	next := begin(backup)
	next.by = tx.by
	next.succeed(tx.State, "cluster.restore")
	next.meta.Ledger.RestoreID = c.RestoreID
	*tx.State = *next.State
	return nil
}

// RestoreID is that of the last restore, if there has been one.
func (s *State) RestoreID() string { return s.meta.Ledger.RestoreID }

// CheckRestorable refuses to replace data without force.
func (s *State) CheckRestorable(force bool) *protocol.Error {
	if force || s.Bytes() == 0 {
		return nil
	}
	return protocol.Errorf(protocol.InUse, "the cluster holds data, which the restore would replace").
		WithField("force").WithHint("take a backup, then restore with force")
}

// Recover does to the state what a restore of its own backup would.
func (m *Machine) Recover(now int64) {
	tx := begin(m.State())
	tx.by, tx.meta.Time = Actor{Name: "recover"}, max(tx.meta.Time, now)
	tx.succeed(m.State(), "cluster.recover")
	m.publish(tx.State, tx.tally.touched)
}

// succeed makes the transaction's state fit to follow current, whose history it need not share.
func (tx *txn) succeed(current *State, action string) {
	was, ledger := current.meta, tx.meta.Ledger
	// Those who follow a count must never see it go back.
	ledger.MessageSeq, ledger.CallSeq = max(ledger.MessageSeq, was.Ledger.MessageSeq), max(ledger.CallSeq, was.Ledger.CallSeq)
	was.Rev, was.Time = max(was.Rev, tx.Rev())+revLeap, max(was.Time, tx.now())
	was.Origins = slices.Clone(was.Origins)
	ledger.Horizons = map[Kind]int64{}
	for kind := range Kind(kindCount) {
		ledger.Horizons[kind], tx.tally.touched[kind] = was.Rev, true
	}
	tx.meta, tx.meta.Ledger = was, ledger

	tx.sessions.clear(tx)
	tx.messages.clear(tx)
	tx.holders.clear(tx)
	tx.parts.clear(tx)
	tx.retirees.clear(tx)
	for r := range current.retirees.all() {
		tx.retirees.put(tx, r)
	}
	tx.keepRevocations(current)
	tx.abandonCalls(current)
	tx.record(action, "")
}

func (tx *txn) keepRevocations(current *State) {
	for t := range current.tokens.all() {
		if t.Revoked {
			tx.tokens.put(tx, t)
		}
		if t.Cascaded {
			tx.endAccountsOf(t.ID)
		}
	}
	if tx.hasLastingAdmin() {
		return
	}
	// Every admin of the backup has been revoked since, so their successors stay.
	for t := range current.Tokens() {
		switch {
		case !t.lastingAdmin():
		case len(t.Hash) > 0:
			tx.tokens.put(tx, t)
		default:
			tx.tokens.remove(tx, t) // a built-in one is stored only to revoke it
		}
	}
}

// abandonCalls ends the pending calls of both states, so that those who wait for one get an answer.
func (tx *txn) abandonCalls(current *State) {
	for _, c := range slices.Collect(tx.PendingCalls()) {
		tx.endCall(*c, Ending{Abandoned: true})
	}
	for c := range current.PendingCalls() {
		if tx.Call(c.ID) != nil {
			continue
		}
		call := *c
		if tx.CallByKey(c.Owner, c.Key) != nil {
			call.Key = ""
		}
		tx.endCall(call, Ending{Abandoned: true})
	}
}

// Contents says in a few counts what a state holds.
func (s *State) Contents() protocol.Contents {
	return protocol.Contents{Rev: s.Rev(), Nodes: s.nodes.len(), Versions: s.versions.len(), ConfigEntries: s.config.len()}
}
