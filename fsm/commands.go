package fsm

import (
	"fmt"
	"reflect"

	"github.com/fxamacker/cbor/v2"

	"github.com/skillcenter/skillcenter/protocol"
)

// Command is a change to the state.
type Command interface {
	// apply may leave things half done when it refuses: the transaction rolls them back.
	apply(tx *txn) *protocol.Error
}

// commands lists every command by its number.
var commands = []Command{
	1:  (*Register)(nil),
	2:  (*Activate)(nil),
	3:  (*Login)(nil),
	4:  (*Logout)(nil),
	5:  (*UpdateNode)(nil),
	6:  (*DeleteNode)(nil),
	7:  (*Revive)(nil),
	8:  (*Silence)(nil),
	9:  (*Sweep)(nil),
	10: (*ReportSkills)(nil),
	11: (*ApplySkills)(nil),
	12: (*DeleteSkill)(nil),
	13: (*SetPolicy)(nil),
	14: (*SetConfig)(nil),
	15: (*DeleteConfig)(nil),
	16: (*CreateToken)(nil),
	17: (*RevokeToken)(nil),
	18: (*RevokeSession)(nil),
	19: (*ReportClaims)(nil),
	20: (*ReportRoster)(nil),
	21: (*ReportSummaries)(nil),
	22: (*SetMembership)(nil),
	23: (*Enqueue)(nil),
	24: (*Dequeue)(nil),
	25: (*Hold)(nil),
	26: (*Release)(nil),
	27: (*StartCall)(nil),
	28: (*StepCalls)(nil),
	29: (*StageBackup)(nil),
	30: (*RestoreBackup)(nil),
	31: (*Retire)(nil),
}

// Result is what became of a command. If Err is set, it changed nothing.
type Result struct {
	Origin, Seq uint64
	Rev, Time   int64
	Err         *protocol.Error

	// Each command says which of these it sets.
	Deleted   bool
	Node      *Node
	Skill     *Skill
	Config    *Config
	Session   *Session
	Claim     *Claim
	Call      *Call
	Declared  []Declared
	Withdrawn []Row
	Refusals  []*protocol.Error
	// Outdated means that the command was decided on versions, or on a provider, that have changed since.
	Outdated bool
}

// As makes a command conditional on the actor's credential still being good when it applies.
func As(by Actor, cmd Command) Command { return &acted{by, cmd} }

type acted struct {
	by Actor
	Command
}

type storedCommand struct {
	Number int             `cbor:"1,keyasint"`
	By     Actor           `cbor:"2,keyasint,omitempty"`
	Fields cbor.RawMessage `cbor:"3,keyasint"`
}

// Encode makes the body of a Proposal.
func Encode(cmd Command) []byte {
	var stored storedCommand
	if a, ok := cmd.(*acted); ok {
		stored.By, cmd = a.by, a.Command
	}
	for number, known := range commands {
		if reflect.TypeOf(known) == reflect.TypeOf(cmd) {
			stored.Number, stored.Fields = number, encode(cmd)
			return encode(stored)
		}
	}
	panic(fmt.Sprintf("fsm: %T has no number", cmd))
}

func decodeCommand(body []byte) (Actor, Command, error) {
	var stored storedCommand
	if err := decoder.Unmarshal(body, &stored); err != nil {
		return Actor{}, nil, err
	}
	if stored.Number < 1 || stored.Number >= len(commands) {
		return Actor{}, nil, fmt.Errorf("number %d is from a later format than this release reads", stored.Number)
	}
	cmd := reflect.New(reflect.TypeOf(commands[stored.Number]).Elem()).Interface().(Command)
	return stored.By, cmd, decoder.Unmarshal(stored.Fields, cmd)
}
