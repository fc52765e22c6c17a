package service

import (
	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// What may wait for one subscriber. More is dropped.
	maxHeardMessages, maxHeardBytes = 4096, 4 << 20
	// maxGroups bounds a link's subscriptions, and the permissions that it remembers.
	maxGroups = 1024
)

// groupMessage travels between replicas.
type groupMessage struct {
	GroupID string     `cbor:"1,keyasint"`
	Letter  fsm.Letter `cbor:"2,keyasint"`
}

// groupState is a link's part in multicast.
type groupState struct {
	joined map[string]bool
	queue  []*groupMessage
	bytes  int64
	turn   bool

	// permitted holds for as long as the state gives these two channels: until a scene or the roster changes.
	permitted      map[string]bool
	scenes, roster <-chan struct{}
}

func (g *groupState) next() (Delivery, bool) {
	if len(g.queue) == 0 {
		return Delivery{}, false
	}
	m := g.queue[0]
	g.queue[0] = nil
	g.queue, g.bytes = g.queue[1:], g.bytes-m.Letter.Size()
	return Delivery{Message: messageOf(protocol.GroupTopicPrefix+m.GroupID, &m.Letter)}, true
}

// inGroup needs l.mu. The group "" stands for whichever the link is in.
func (l *Link) inGroup(groupID string) bool {
	if l.who.nodeID == "" || groupID == "" {
		return !l.who.limited()
	}
	g, state := &l.groups, l.s.cluster.State()
	if scenes, roster := state.Changed(fsm.KindScene), state.Changed(fsm.KindAgent); g.scenes != scenes || g.roster != roster || len(g.permitted) >= maxGroups {
		g.permitted, g.scenes, g.roster = map[string]bool{}, scenes, roster
	}
	in, known := g.permitted[groupID]
	if !known {
		in = state.InGroup(l.who.nodeID, groupID)
		g.permitted[groupID] = in
	}
	return in
}

// mayUseGroup refuses a node only from a current state, since its scene may have just been reported elsewhere.
func (l *Link) mayUseGroup(verb, groupID string, catchUp func() error) error {
	in := func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.inGroup(groupID)
	}
	if in() {
		return nil
	}
	if l.who.nodeID != "" {
		if err := catchUp(); err != nil || in() {
			return err
		}
	}
	return errDenied(verb, protocol.GroupTopicPrefix+groupID)
}

func (l *Link) joinGroup(groupID string, noLocal bool) error {
	if err := l.mayUseGroup("subscribe to", groupID, l.catchUp); err != nil {
		return err
	}
	t := l.s.links
	t.mu.Lock()
	defer t.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.groups.joined) >= maxGroups && !l.groups.joined[groupID] {
		return protocol.Errorf(protocol.QuotaExceeded, "a connection may subscribe to %d groups", maxGroups)
	}
	if l.groups.joined == nil {
		l.groups.joined = map[string]bool{}
	}
	if t.byGroup[groupID] == nil {
		t.byGroup[groupID] = map[*Link]bool{}
	}
	l.groups.joined[groupID], t.byGroup[groupID][l] = true, !noLocal
	return nil
}

func (l *Link) leaveGroup(groupID string) (was bool) {
	t := l.s.links
	t.mu.Lock()
	defer t.mu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	was = l.groups.joined[groupID]
	delete(l.groups.joined, groupID)
	if delete(t.byGroup[groupID], l); len(t.byGroup[groupID]) == 0 {
		delete(t.byGroup, groupID)
	}
	return was
}

func (l *Link) multicast(groupID string, message *protocol.Message) {
	m := &groupMessage{GroupID: groupID, Letter: letterOf(message)}
	l.s.multicasts.Send(m, int(m.Letter.Size()))
	l.s.links.fanOut(m, l)
}

// fanOut gives each subscriber one copy, if it is still in the group. from is nil for a message of another replica.
func (t *linkTable) fanOut(m *groupMessage, from *Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	named := t.byGroup[m.GroupID]
	for l, hearsOwn := range named {
		if hearsOwn || l != from {
			l.hear(m)
		}
	}
	for l, hearsOwn := range t.byGroup[""] {
		if _, heard := named[l]; !heard && (hearsOwn || l != from) {
			l.hear(m)
		}
	}
}

func (l *Link) hear(m *groupMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if g := &l.groups; len(g.queue) < maxHeardMessages && g.bytes < maxHeardBytes && l.inGroup(m.GroupID) {
		g.queue, g.bytes = append(g.queue, m), g.bytes+m.Letter.Size()
		l.Nudge()
	}
}
