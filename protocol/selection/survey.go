package selection

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/skillcenter/skillcenter/protocol"
)

// stage is the first test that a provider failed. A later stage is closer to being a candidate.
type stage uint8

const (
	disabled stage = iota
	offline
	draining
	unwanted
	notAllowed
	wrongVersion
	wrongDigest
	wrongLabels
	unsubscribed
	outranked
	passed
)

func (s stage) why() protocol.Why {
	return [...]protocol.Why{
		disabled: protocol.WhyDisabled, offline: protocol.WhyOffline, draining: protocol.WhyDraining,
		unwanted: protocol.WhyExcluded, notAllowed: protocol.WhyPolicy, wrongVersion: protocol.WhyVersion,
		wrongDigest: protocol.WhyDigest, wrongLabels: protocol.WhyLabels, unsubscribed: protocol.WhyUnsubscribed, outranked: protocol.WhyPriority,
	}[s]
}

// row is a node that provides a version.
type row struct {
	nodeID, endpoint string
	status           protocol.NodeStatus
	offer            *offer
	weight           uint32
	reached          stage
}

func (r row) candidate() bool { return r.reached == passed }

// spareRows saves making room for each resolve.
var spareRows = sync.Pool{New: func() any { return new([]row) }}

// survey judges the providers in the scopes, and gives each node's best row, in order of node id.
func (q query) survey(rows []row, scopes []scope) ([]row, error) {
	found := false
	for next := 0; next < len(scopes) && (!found || q.Explain); {
		start := len(rows)
		for priority := scopes[next].priority; next < len(scopes) && scopes[next].priority == priority; next++ {
			var err error
			if rows, err = q.appendRows(rows, &scopes[next]); err != nil {
				return nil, err
			}
		}
		pool := rows[start:]
		if found {
			demote(pool, outranked, func(*offer) bool { return true })
		} else if slices.ContainsFunc(pool, func(r row) bool { return r.candidate() && !r.offer.lastResort() }) {
			demote(pool, wrongVersion, (*offer).lastResort)
		}
		found = found || slices.ContainsFunc(pool, row.candidate)
	}
	if len(scopes) > 1 {
		slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.nodeID, b.nodeID) })
	}
	return bestOfEachNode(rows), nil
}

// appendRows adds one scope's providers, of which the candidates are all in one line.
func (q query) appendRows(rows []row, s *scope) ([]row, error) {
	wanted, err := q.wish(s)
	if err != nil {
		return nil, err
	}
	start := len(rows)
	offers := map[string]*offer{}
	for node, version := range q.src.Providers(s.skillID) {
		o := offers[version]
		if o == nil {
			o = q.offer(s, wanted, version)
			offers[version] = o
		}
		reached := q.judge(&node, s.Policy.AllowedNodes, o.reached)
		o.runs = o.runs || reached == passed
		rows = append(rows, row{node.NodeID, node.Endpoint, node.Status, o, uint32(max(node.Weight, 1)), reached})
	}
	best := rank(s.Versions, offers)
	demote(rows[start:], wrongVersion, func(o *offer) bool { return o.tier != best.tier || o.line != best.line })
	return rows, nil
}

// judge says how far a node gets, given how far its version does.
func (q query) judge(node *Node, allowed []string, version stage) stage {
	_, excluded := slices.BinarySearch(q.unwanted, node.NodeID)
	switch {
	case !node.Status.Live():
		return offline
	case node.Draining:
		return draining
	case excluded:
		return unwanted
	case len(allowed) > 0 && !protocol.MatchesAny(allowed, node.NodeID):
		return notAllowed
	case version != passed:
		return version
	}
	for key, want := range q.Labels {
		if got, has := node.Labels[key]; !has || got != want {
			return wrongLabels
		}
	}
	if node.Unsubscribed {
		return unsubscribed
	}
	return passed
}

// demote leaves out the candidates whose offer loses.
func demote(rows []row, to stage, loses func(*offer) bool) {
	for i, r := range rows {
		if r.candidate() && loses(r.offer) {
			rows[i].reached = to
		}
	}
}

// bestOfEachNode keeps the row that got furthest, then that of the first skill, then the highest version.
func bestOfEachNode(rows []row) []row {
	kept := rows[:0]
	for _, r := range rows {
		if len(kept) == 0 || kept[len(kept)-1].nodeID != r.nodeID {
			kept = append(kept, r)
			continue
		}
		best := &kept[len(kept)-1]
		if cmp.Or(cmp.Compare(best.reached, r.reached), strings.Compare(r.offer.skillID, best.offer.skillID),
			cmp.Compare(r.offer.place, best.offer.place)) < 0 {
			*best = r
		}
	}
	return kept
}

func exclusions(rows []row) []protocol.Exclusion {
	excluded := []protocol.Exclusion{}
	for _, r := range rows {
		if !r.candidate() && len(excluded) < protocol.MaxExclusions {
			excluded = append(excluded, protocol.Exclusion{NodeID: r.nodeID, Why: r.reached.why()})
		}
	}
	return excluded
}
