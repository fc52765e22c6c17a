package protocol

import (
	"strings"
	"time"
)

// The limits of the MQTT plane. A message's size is that of its payload and properties.
const (
	MaxPayloadBytes   = 1 << 20
	MaxInboxMessages  = 10_000
	MaxInboxBytes     = 32 << 20
	MaxPublisherBytes = 64 << 20 // that one caller may have waiting, in all inboxes
	MaxMessageLife    = time.Hour
)

// The topics. A node's are NodeTopicPrefix, its id, a slash, and one of the three endings.
const (
	NodeTopicPrefix  = "ooder/node/"
	GroupTopicPrefix = "ooder/event/A2A/"
	// AllGroups subscribes to every group that the caller may hear.
	AllGroups = GroupTopicPrefix + "+"

	InboxTopic   = "inbox"
	CallsTopic   = "calls"
	ResultsTopic = "results"
)

// NodeTopics are a node's MQTT topics. The URLs are left for the caller.
func NodeTopics(nodeID string) MQTT {
	prefix := NodeTopicPrefix + nodeID + "/"
	return MQTT{Inbox: prefix + InboxTopic, Calls: prefix + CallsTopic, Results: prefix + ResultsTopic}
}

// Topic is a topic taken apart. It has GroupID, or NodeID and Ending; or nothing, if it is none of the protocol's.
type Topic struct{ NodeID, Ending, GroupID string }

// ParseTopic knows no wildcard.
func ParseTopic(topic string) Topic {
	if id, found := strings.CutPrefix(topic, GroupTopicPrefix); found && isID(id, maxID) {
		return Topic{GroupID: id}
	}
	rest, found := strings.CutPrefix(topic, NodeTopicPrefix)
	id, ending, _ := strings.Cut(rest, "/")
	if found && isNodeID(id) && (ending == InboxTopic || ending == CallsTopic || ending == ResultsTopic) {
		return Topic{NodeID: id, Ending: ending}
	}
	return Topic{}
}

// Message is what travels over MQTT. A client of version 3.1.1 has only Topic and Payload.
type Message struct {
	Topic   string
	Payload []byte

	ContentType, ResponseTopic string
	CorrelationData            []byte
	UserProperties             []UserProperty
	// IsText is the sender's word that the payload is UTF-8.
	IsText bool
	// Life is how long it may wait in an inbox, in whole seconds; on delivery, what is left.
	// Zero, or more than MaxMessageLife, stands for that.
	Life time.Duration
}

// UserProperty is a pair of the sender's own. A key may repeat.
type UserProperty struct{ Key, Value string }

// Brokers lists where the replicas take MQTT connections, as mqtt://host:port.
type Brokers struct {
	URLs []string `json:"urls"`
}

// Inbox is a node's queue. OldestAt is when its first message was queued.
type Inbox struct {
	NodeID   string  `json:"nodeId"`
	Depth    int     `json:"depth"`
	Bytes    int64   `json:"bytes"`
	OldestAt int64   `json:"oldestAt,omitzero"`
	Holder   *Holder `json:"holder,omitzero"`
}

// Holder is the subscriber that gets an inbox's messages.
type Holder struct {
	ReplicaID string `json:"replicaId"`
	ClientID  string `json:"clientId"`
	HeldAt    int64  `json:"heldAt"`
}

// DeadLetter describes a message that left an inbox without being acknowledged. Lists are newest first.
type DeadLetter struct {
	NodeID    string `json:"nodeId"`
	Publisher string `json:"publisher"`
	Reason    Fate   `json:"reason"`
	Bytes     int64  `json:"bytes"`
	QueuedAt  int64  `json:"queuedAt"`
	DroppedAt int64  `json:"droppedAt"`
}

// Fate is why a message is a dead letter. Later releases may add more.
type Fate string

// The fates.
const (
	FateExpired     Fate = "EXPIRED"
	FateNodeDeleted Fate = "NODE_DELETED"
	FateTooLarge    Fate = "TOO_LARGE" // for its subscriber's Maximum Packet Size
)

// QueueCounts counts the inboxes that are not empty, what they hold, and every dead letter there has been.
type QueueCounts struct {
	Inboxes     int   `json:"inboxes"`
	Messages    int   `json:"messages"`
	Bytes       int64 `json:"bytes"`
	DeadLetters int64 `json:"deadLetters"`
}
