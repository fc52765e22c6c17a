package fsm

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// How long a node is kept: when only registered, when ephemeral and offline, and when offline.
const (
	registeredLife = 10 * time.Minute
	ephemeralLife  = 5 * time.Minute
	offlineLife    = 72 * time.Hour
)

// Identity is the fields that make a node's id.
type Identity struct {
	SysID    string `cbor:"1,keyasint"`
	Port     int    `cbor:"2,keyasint"`
	Instance string `cbor:"3,keyasint,omitempty"`
}

// NodeID is the id that they make.
func (i Identity) NodeID() string { return protocol.NodeID(i.SysID, i.Port, i.Instance) }

// Node is a process that hosts skills.
type Node struct {
	ID       string   `cbor:"1,keyasint"`
	Identity Identity `cbor:"2,keyasint"`

	Endpoint  string            `cbor:"3,keyasint,omitempty"`
	Name      string            `cbor:"4,keyasint,omitempty"`
	PeerType  string            `cbor:"5,keyasint,omitempty"`
	Version   string            `cbor:"6,keyasint,omitempty"`
	Labels    map[string]string `cbor:"7,keyasint,omitempty"`
	Weight    int               `cbor:"8,keyasint"`
	Ephemeral bool              `cbor:"9,keyasint,omitempty"`

	Status       protocol.NodeStatus `cbor:"10,keyasint"`
	Draining     bool                `cbor:"11,keyasint,omitempty"`
	RegisteredAt int64               `cbor:"12,keyasint"`
	ActivatedAt  int64               `cbor:"13,keyasint,omitempty"`
	OfflineAt    int64               `cbor:"14,keyasint,omitempty"`
	Rev          int64               `cbor:"15,keyasint"`
	// Rows are the versions that it provides, sorted and distinct.
	Rows []Row `cbor:"16,keyasint,omitempty"`
	// HoldsKnowledge keeps an offline node for its cold addresses. It changes without Rev.
	HoldsKnowledge bool `cbor:"17,keyasint,omitempty"`
}

// Row names one version of a skill.
type Row struct {
	SkillID string `cbor:"1,keyasint"`
	Version string `cbor:"2,keyasint,omitempty"`
}

// covers reports whether other is this version, or any of the skill's if r names none.
func (r Row) covers(other Row) bool {
	return r.SkillID == other.SkillID && (r.Version == "" || r.Version == other.Version)
}

// Compare orders rows by skill, then by the text of the version.
func (r Row) Compare(other Row) int {
	return cmp.Or(cmp.Compare(r.SkillID, other.SkillID), cmp.Compare(r.Version, other.Version))
}

func sortedRows(rows []Row) []Row {
	slices.SortFunc(rows, Row.Compare)
	return slices.Compact(rows)
}

// Residency is a node that provides a version.
type Residency struct {
	Node    *Node
	Version string
}

// Settings is an update of a node: nil leaves a field as it is.
type Settings struct {
	Endpoint  *string           `cbor:"1,keyasint,omitzero"`
	Name      *string           `cbor:"2,keyasint,omitzero"`
	PeerType  *string           `cbor:"3,keyasint,omitzero"`
	Version   *string           `cbor:"4,keyasint,omitzero"`
	Labels    map[string]string `cbor:"5,keyasint,omitzero"`
	Weight    *int              `cbor:"6,keyasint,omitzero"`
	Ephemeral *bool             `cbor:"7,keyasint,omitzero"`
}

func (n *Node) set(s Settings) {
	assign(&n.Endpoint, s.Endpoint)
	assign(&n.Name, s.Name)
	assign(&n.PeerType, s.PeerType)
	assign(&n.Version, s.Version)
	assign(&n.Weight, s.Weight)
	assign(&n.Ephemeral, s.Ephemeral)
	if s.Labels != nil {
		n.Labels = s.Labels
	}
}

func (n *Node) key() string { return n.ID }

func (n *Node) index(tx *txn, present bool) {
	for _, r := range n.Rows {
		tx.providers.set(tx, joinKey(r.SkillID, n.ID, r.Version), Residency{n, r.Version}, present)
		tx.outdate(r.SkillID)
	}
	switch {
	case n.Status == protocol.Registered:
		if present {
			tx.tally.registered++
		} else {
			tx.tally.registered--
		}
		tx.schedule(chore{at: n.RegisteredAt + registeredLife.Milliseconds(), nodeID: n.ID}, present)
	case n.Status.Live():
	case n.Ephemeral:
		tx.schedule(chore{at: n.OfflineAt + ephemeralLife.Milliseconds(), nodeID: n.ID}, present)
	case !n.HoldsKnowledge:
		tx.schedule(chore{at: n.OfflineAt + offlineLife.Milliseconds(), nodeID: n.ID}, present)
	}
}

// Node is nil if there is none.
func (s *State) Node(id string) *Node { return s.nodes.get(id) }

// Nodes lists every node by id.
func (s *State) Nodes() iter.Seq[*Node] { return s.nodes.all() }

// Providers lists a skill's rows by node id.
func (s *State) Providers(skillID string) iter.Seq[Residency] {
	return s.providers.under(skillID + "\x00")
}

// NoSuchNode is the error for a node that is not in the table.
func NoSuchNode(id string) *protocol.Error {
	return protocol.Errorf(protocol.NotFound, "there is no node %s", id)
}

// editNode gives a copy of a node to change and pass to saveNode.
func (tx *txn) editNode(id string) (Node, *protocol.Error) {
	if n := tx.Node(id); n != nil {
		return *n, nil
	}
	return Node{}, NoSuchNode(id)
}

// saveNode stores n with a new rev, unless it is as it was. It returns what is stored.
func (tx *txn) saveNode(n Node) *Node {
	if old := tx.Node(n.ID); old != nil && same(old, &n) {
		return old
	}
	n.Rev = tx.Rev()
	tx.nodes.put(tx, &n)
	if n.Status != protocol.Registered {
		tx.touch(KindNode, n.ID)
	}
	return &n
}

// deleteNode takes with it all that the node reported but the roster, which belongs to its master's sysId.
func (tx *txn) deleteNode(n *Node) {
	tx.endAccount(n.ID)
	tx.pulses.remove(tx, &Pulse{NodeID: n.ID})
	tx.replaceClaims(n.ID, KindKB, nil)
	tx.replaceClaims(n.ID, KindScene, nil)
	tx.replaceRoutes(n.ID, nil)
	tx.dropInbox(n.ID)
	for _, s := range slices.Collect(tx.Summaries(n.ID)) {
		tx.summaries.remove(tx, s)
	}
	tx.nodes.remove(tx, n)
	if n.Status != protocol.Registered {
		tx.bury(KindNode, n.ID)
	}
}
