package fsm

import (
	"bytes"
	"slices"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

// stage sends a backup in small parts, each twice.
func (r *rig) stage(id string, backup []byte, force bool) *RestoreBackup {
	r.t.Helper()
	restore := &RestoreBackup{RestoreID: id, Force: force}
	for data := range slices.Chunk(backup, 1000) {
		r.do(&StageBackup{id, restore.Size, data})
		r.do(&StageBackup{id, restore.Size, data})
		restore.Size += int64(len(data))
	}
	return restore
}

func TestRestoreAndRecoveryKeepEveryTableButThoseThatTheyDrop(t *testing.T) {
	t.Parallel()
	old := everything(t).State()
	into, survivor := newRig(t), restored(t, snapshotOf(t, old))
	into.do(into.stage("r", snapshotOf(t, old), false))
	survivor.Recover(testEpoch)

	for _, s := range []*State{into.State(), survivor.State()} {
		for i, table := range s.tables() {
			got, want := slices.Collect(table.encoded()), slices.Collect(old.tables()[i].encoded())
			switch table {
			case &s.sessions, &s.messages, &s.holders, &s.parts:
				want = nil
			case &s.retirees:
				if s == into.State() {
					want = nil
				}
			case &s.audit:
				got = got[1:]
			case &s.calls, &s.outcomes:
				continue
			}
			if !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("table %d has %d records, and differs from the %d wanted", i, len(got), len(want))
			}
		}
		for c := range old.calls.all() {
			if c.Work == nil && (!same(s.Call(c.ID), c) || !same(s.Ending(c.ID), old.Ending(c.ID))) || c.Work != nil && (!s.Call(c.ID).Failed || !s.Ending(c.ID).Abandoned) {
				t.Errorf("call %s became %+v", c.ID, s.Call(c.ID))
			}
		}
		equal(t, "rev is above the backup's, and is the horizon", s.Rev() > old.Rev() && s.Horizon(KindConfig) == s.Rev(), true)
		equal(t, "the indexes", derived(s), derived(restored(t, snapshotOf(t, s)).State()))
	}
}

func TestRestoreIsRefusedWholeOrAppliedOnce(t *testing.T) {
	t.Parallel()
	backup, r := snapshotOf(t, everything(t).State()), newRig(t)
	r.activate("present", Settings{})
	r.refuse(r.stage("unforced", backup, false), protocol.InUse)
	r.refuse(r.stage("cut", backup[:len(backup)-1], true), protocol.MalformedBody)
	displaced, restore := r.stage("first", backup, true), r.stage("second", backup, true)
	r.refuse(displaced, protocol.InUse)
	r.refuse(&StageBackup{"first", 1000, backup}, protocol.InUse)
	r.budget = 100
	r.refuse(restore, protocol.QuotaExceeded)
	r.budget = 1 << 30
	late := r.proposal(&SetConfig{Scope: "global", Key: "late", Value: []byte("1")})
	r.append(late)
	watching := r.State().Changed(KindAgent)
	r.do(restore)
	equal(t, "a watcher woke", closed(watching), true)
	equal(t, "the results of a write repeated across the restore", len(r.append(late)), 0)
	r.activate("later", Settings{})
	r.do(restore)
	equal(t, "the node from before", r.status("present-1"), "")
	equal(t, "the node from after", r.status("later-1"), protocol.Active)
}

func TestAbandonedStagingIsSwept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	restore := r.stage("r", snapshotOf(t, r.State()), true)
	r.pass(stagingLife - 1e6)
	r.sweep()
	equal(t, "the bytes staged", r.State().staged("r"), restore.Size)
	r.pass(1e6)
	r.sweep()
	r.refuse(restore, protocol.InUse)
}

func TestRestoreUndoesNoRevocationAndLeavesAnAdmin(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mint := func(id string, role protocol.Role) { r.do(&CreateToken{Token{ID: id, Hash: []byte(id), Role: role}}) }
	mint("leaked", protocol.RoleActivation)
	mint("kept", protocol.RoleApp)
	r.do(As(Actor{TokenID: "leaked"}, &Activate{Identity: Identity{SysID: "intruder", Port: 1}, CredentialHash: []byte("c")}))
	backup := snapshotOf(t, r.State())
	mint("successor", protocol.RoleAdmin)
	mint("newer", protocol.RoleApp)
	r.do(&RevokeToken{"leaked", true})
	r.do(&RevokeToken{TokenID: protocol.BuiltinAdmin})
	r.do(&Retire{"sc9", []string{"sc9@disk"}})
	r.do(r.stage("r", backup, true))

	var ids []string
	for token := range r.State().Tokens() {
		ids = append(ids, token.ID)
	}
	if want := []string{protocol.BuiltinActivation, protocol.BuiltinApp, "kept", "successor"}; !slices.Equal(ids, want) {
		t.Errorf("the tokens are %q, want %q", ids, want)
	}
	equal(t, "the intruder can log in", r.State().HasCredential("intruder-1", []byte("c")), false)
	equal(t, "the removed replica is barred", r.State().Retired("sc9@disk"), true)
}
