package fsm

import (
	"fmt"
	"slices"

	"pgregory.net/rapid"

	"github.com/skillcenter/skillcenter/protocol"
)

// drawer draws commands over so few ids that they often meet.
type drawer struct {
	*rapid.T
	state *State
}

func pick[T any](d drawer, values ...T) T { return rapid.SampledFrom(values).Draw(d.T, "") }

func maybe[T any](d drawer, values ...T) *T {
	if pick(d, true, false) {
		return nil
	}
	return new(pick(d, values...))
}

// some is nil, empty, or items made from distinct ids.
func some[T any](d drawer, item func(id string) T) []T {
	if pick(d, 0, 1, 2, 3) == 0 {
		return nil
	}
	out := []T{}
	for _, id := range []string{"a", "a.b", "b"} {
		if pick(d, true, false) {
			out = append(out, item(id))
		}
	}
	return out
}

func (d drawer) id() string { return pick(d, "a", "a.b", "b") }
func (d drawer) identity() Identity {
	return Identity{SysID: pick(d, "n", "studio"), Port: pick(d, 1, 11)}
}
func (d drawer) node() string      { return d.identity().NodeID() }
func (d drawer) hash() []byte      { return []byte(pick(d, "x", "y")) }
func (d drawer) ifRev() *int64     { return pick(d, nil, nil, nil, new(int64(0)), new(d.state.Rev())) }
func (d drawer) row(id string) Row { return Row{id, pick(d, "1.0.0", "1.1.0", "2.0.0-rc.1")} }

func (d drawer) settings() Settings {
	return Settings{
		Endpoint: maybe(d, "", "http://a"), Ephemeral: maybe(d, true, false),
		Labels: pick(d, nil, map[string]string{}, map[string]string{"k": "v", "zone": "1", "x": ""}),
	}
}

func (d drawer) declaration(id string) Declaration {
	return Declaration{
		Row: d.row(id), Contract: maybe(d, Contract{Digest: "1"}, Contract{Digest: "1", Instructions: "reworded"}, Contract{Digest: "2"}),
		Lineage:    pick(d, nil, nil, nil, new(d.state.Skill(id).Lineage), new(int64(0))),
		VersionRev: pick(d, nil, nil, nil, nil, nil, new(d.state.Rev())),
		About: About{
			Name: maybe(d, "", "name"), Metadata: pick(d, nil, []byte{}, []byte(`{"a":1}`)), Deprecation: maybe(d, Deprecation{}, Deprecation{Message: "old"}),
			Capabilities: some(d, func(id string) Capability { return Capability{CapabilityID: id} }),
		},
	}
}

func (d drawer) pulses() []Pulse {
	var out []Pulse
	for p := range d.state.Pulses() {
		if pick(d, true, false) {
			out = append(out, Pulse{NodeID: p.NodeID, Rev: p.Rev - pick[int64](d, 0, 0, 1), SilenceMs: pick[int64](d, 1, 9)})
		}
	}
	return out
}

func (d drawer) claims() Command {
	return &ReportClaims{
		NodeID: d.node(),
		KBs: some(d, func(id string) Claim {
			return Claim{ID: id, KB: &KB{Name: d.id()}, Address: Address{IndexPath: pick(d, "", "/index")}}
		}),
		Scenes: some(d, func(id string) Claim {
			return Claim{ID: id, Scene: &Scene{MaxMembers: pick(d, 0, 2), Participants: some(d, func(id string) Participant { return Participant{ParticipantID: id} })}}
		}),
		Routes: some(d, func(id string) Route { return Route{Path: id, SkillID: d.id()} }),
	}
}

func (d drawer) makers() []func() Command {
	word := func(id string) string { return id }
	return []func() Command{
		func() Command { return &Register{d.identity(), d.settings()} },
		func() Command { return &Activate{d.identity(), d.settings(), d.hash(), d.hash(), pick(d, true, false)} },
		func() Command { return &Login{d.node(), d.hash(), numberHash(d.state.Rev())} },
		func() Command { return &Logout{d.node()} },
		func() Command { return &UpdateNode{d.node(), d.settings(), maybe(d, true, false), d.ifRev()} },
		func() Command { return &DeleteNode{d.node(), pick(d, false, true)} },
		func() Command { return &Revive{NodeID: d.node()} },
		func() Command { return &Silence{pick[uint64](d, 1, 1, 2), d.pulses(), d.pulses()} },
		func() Command { return &Sweep{pick(d, 0, 2, 100)} },
		func() Command { return &ReportSkills{d.node(), some(d, d.declaration), d.ifRev()} },
		func() Command {
			return &ApplySkills{d.node(), some(d, d.declaration), pick(d, true, false), some(d, d.row), pick(d, false, false, true)}
		},
		func() Command {
			return &DeleteSkill{pick(d, d.row(d.id()), Row{SkillID: d.id()}), pick(d, true, false)}
		},
		func() Command {
			return &SetPolicy{d.id(), pick(d, nil, []string{}, []string{"n-*"}), maybe(d, "", "1"), d.ifRev()}
		},
		func() Command {
			return &SetConfig{"global", d.id(), pick(d, nil, d.hash()), maybe(d, "", "/v"), d.ifRev()}
		},
		func() Command { return &DeleteConfig{ConfigID("global", d.id()), d.ifRev()} },
		func() Command {
			return &CreateToken{Token{ID: d.id(), Hash: d.hash(), Role: pick(d, protocol.RoleAdmin, protocol.RoleActivation), Skills: some(d, word)}}
		},
		func() Command { return &RevokeToken{pick(d, d.id(), protocol.BuiltinAdmin), pick(d, true, false)} },
		func() Command { return &RevokeSession{d.sessionID()} },
		d.claims,
		func() Command {
			agents := some(d, func(id string) Agent { return Agent{ID: id, Name: d.id(), SkillIDs: some(d, word)} })
			return &ReportRoster{d.node(), "studio", agents, maybe[int64](d, 1, 2)}
		},
		func() Command {
			return &ReportSummaries{d.node(), some(d, func(id string) SummaryText { return SummaryText{SummaryID: id, Text: d.id()} })}
		},
		func() Command { return &SetMembership{d.id(), d.id(), pick(d, true, false)} },
		func() Command {
			postings := some(d, func(id string) Posting {
				return Posting{d.node(), Letter{Payload: []byte(id)}, pick[int64](d, 1, 3_600_000)}
			})
			return &Enqueue{postings, pick(d, true, false)}
		},
		func() Command { return &Dequeue{d.node(), some(d, d.seq), some(d, d.seq)} },
		func() Command { return &Hold{Holder{Lease: d.lease(""), ReplicaID: d.id()}} },
		func() Command { return &Release{some(d, d.lease)} },
		func() Command { return starting(fmt.Sprint(d.state.Rev()), pick(d, "", "k"), d.attempt()) },
		func() Command { return &StepCalls{some(d, d.step)} },
		func() Command { return &StageBackup{d.id(), pick[int64](d, 0, 0, 1), snapshotOf(d.T, d.state)} },
		func() Command {
			id := d.id()
			if last := d.state.parts.first(""); last != nil {
				id = last.RestoreID
			}
			return &RestoreBackup{id, d.state.staged(id), pick(d, true, true, false)}
		},
		func() Command { return &Retire{d.id(), some(d, word)} },
	}
}

func (d drawer) attempt() Attempt {
	h := pick(d, append(slices.Collect(d.state.Holders()), &Holder{})...)
	return Attempt{NodeID: h.Lease.NodeID, ClientID: h.ClientID, RenameResult: map[string]string{"a": "b", "c": "d"}}
}

func (d drawer) step(string) Step {
	c := pick(d, append(slices.Collect(d.state.calls.all()), &Call{})...)
	return Step{CallID: c.ID, Attempt: c.Attempts, Waiting: pick(d, true, false), End: maybe(d, Ending{Result: d.hash()}), Next: maybe(d, d.attempt())}
}

func (d drawer) seq(string) int64 { return d.state.meta.Ledger.MessageSeq - pick[int64](d, 0, 1, 2) }

func (d drawer) lease(string) Lease {
	return Lease{d.node(), pick(d, "calls", "inbox"), pick[uint64](d, 1, 2)}
}

func numberHash(n int64) []byte { return []byte(numberKey(n)) }

func (d drawer) sessionID() string {
	return pick(d, append(slices.Collect(d.state.sessions.all()), &Session{ID: "gone"})...).ID
}

func (d drawer) command() Command {
	makers := d.makers()
	// Activations are drawn more often, since most other commands need a node.
	cmd := pick(d, append(makers, makers[1], makers[1])...)()
	return As(pick(d, Actor{}, Actor{}, Actor{Admin: true}, Actor{TokenID: d.id()}, Actor{SessionID: d.sessionID()}), cmd)
}
