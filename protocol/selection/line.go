package selection

import (
	"github.com/skillcenter/skillcenter/protocol"
)

// tier is how well a version suits a request. Only the best tier with a candidate is used.
type tier uint8

const (
	asked         tier = iota // by the ranges, or by defaultVersion if there are none
	anyRelease                // with no range
	tolerated                 // a pre-release inside the ranges or defaultVersion
	anyPrerelease             // with no range
)

// offer is what is decided once about a version, however many nodes provide it.
type offer struct {
	skillID, version, line string
	place                  int // among the skill's versions; 0 is the highest
	tier                   tier
	reached                stage
	runs                   bool // on a node that passes every test
}

func (o *offer) lastResort() bool { return o.tier >= tolerated }

// wish is the ranges that a version should be in. It must be, unless they are only the skill's default.
type wish struct {
	ranges    []protocol.Range
	isDefault bool
}

func (q query) wish(s *scope) (wish, error) {
	texts := [...]string{q.Version, s.bound}
	w := wish{isDefault: q.Version == "" && s.bound == ""}
	if w.isDefault {
		texts[0] = s.Policy.DefaultVersion
	}
	for _, text := range texts {
		if text == "" {
			continue
		}
		r, err := protocol.ParseRange(text)
		if err != nil {
			return wish{}, protocol.Errorf(protocol.Internal, "skill %s: %v", protocol.Quote(s.skillID), err)
		}
		w.ranges = append(w.ranges, r)
	}
	return w, nil
}

// tier is false for a version that cannot be used. A pre-release is asked for
// if one range names it and the other tolerates it.
func (w wish) tier(version string) (tier, bool) {
	prerelease := protocol.Prerelease(version)
	named, inside := false, len(w.ranges) > 0
	for _, r := range w.ranges {
		if r.Contains(version) {
			named = true
		} else if !prerelease || !r.Tolerates(version) {
			inside = false
		}
	}
	switch {
	case inside && named:
		return asked, true
	case inside:
		return tolerated, true
	case prerelease:
		return anyPrerelease, w.isDefault
	}
	return anyRelease, w.isDefault
}

func (q query) offer(s *scope, wanted wish, version string) *offer {
	t, usable := wanted.tier(version)
	o := &offer{skillID: s.skillID, version: version, line: protocol.Line(version), tier: t, reached: passed}
	switch {
	case !usable || !q.capable(s, version):
		o.reached = wrongVersion
	case q.Digest != "" && q.src.Version(s.skillID, version).Digest != q.Digest:
		o.reached = wrongDigest
	}
	return o
}

// rank gives each offer its place among versions, which are highest first, and
// returns one that is in the tier and line to use: the highest line of those
// that were asked for, else the lowest. It is the zero offer if none runs.
func rank(versions []string, offers map[string]*offer) (best offer) {
	for place, left := 0, len(offers); place < len(versions) && left > 0; place++ {
		o := offers[versions[place]]
		if o == nil {
			continue
		}
		o.place = place
		left--
		lowestWins := o.tier == anyRelease || o.tier == anyPrerelease
		if o.runs && (!best.runs || o.tier < best.tier || o.tier == best.tier && lowestWins) {
			best = *o
		}
	}
	return best
}
