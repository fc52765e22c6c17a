package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/blevesearch/bleve/v2/analysis"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// The usual parameters of BM25: how soon repeating a term stops helping, and how much length counts against a text.
	k1, b = 1.2, 0.75
	// maxQueryTerms is how many different terms of a query count.
	maxQueryTerms = 128
)

// corpus is an inverted index. It holds only exact counts, and a score is summed
// in the query's order, so no score depends on the order in which skills came and went.
type corpus struct {
	stop  analysis.TokenMap
	terms map[string]*term
	slots map[string]uint32 // by skill id, into docs
	docs  []doc
	free  []uint32 // slots of docs that were removed
	// length is the sum over docs.
	length int64
}

type doc struct {
	skill  *fsm.Skill // nil in a free slot
	terms  []*term
	length uint32
}

type term struct {
	text     string
	postings []posting
}

type posting struct{ slot, count uint32 }

type hit struct {
	skill *fsm.Skill
	score float64
}

func newCorpus() corpus {
	return corpus{stop: stopWords(), terms: map[string]*term{}, slots: map[string]uint32{}}
}

// refresh makes some skills as the state has them. No id may repeat.
func (c *corpus) refresh(state *fsm.State, ids []string) {
	c.remove(ids)
	a := &analyser{stop: c.stop, stems: map[string]string{}}
	for _, id := range ids {
		if skill := state.Skill(id); len(skill.Versions) > 0 {
			c.add(a, &skill, state.Version(id, protocol.Latest(skill.Versions)))
		}
	}
}

// remove takes many skills, so as to pass once over the postings of a term that they share.
func (c *corpus) remove(ids []string) {
	touched := map[*term]bool{}
	for _, id := range ids {
		slot, ok := c.slots[id]
		if !ok {
			continue
		}
		for _, t := range c.docs[slot].terms {
			touched[t] = true
		}
		c.length -= int64(c.docs[slot].length)
		c.docs[slot], c.free = doc{}, append(c.free, slot)
		delete(c.slots, id)
	}
	for t := range touched {
		t.postings = slices.DeleteFunc(t.postings, func(p posting) bool { return c.docs[p.slot].skill == nil })
		if len(t.postings) == 0 {
			delete(c.terms, t.text)
		}
	}
}

func (c *corpus) add(a *analyser, skill *fsm.Skill, latest *fsm.Version) {
	slot := uint32(len(c.docs))
	if last := len(c.free) - 1; last >= 0 {
		slot, c.free = c.free[last], c.free[:last]
	} else {
		c.docs = append(c.docs, doc{})
	}
	d := doc{skill: skill}
	for text, weight := range texts(latest) {
		a.terms(text, func(word string) {
			t := c.terms[word]
			if t == nil {
				t = &term{text: word}
				c.terms[word] = t
			}
			if n := len(t.postings); n == 0 || t.postings[n-1].slot != slot {
				t.postings, d.terms = append(t.postings, posting{slot: slot}), append(d.terms, t)
			}
			t.postings[len(t.postings)-1].count += weight
			d.length += weight
		})
	}
	c.docs[slot], c.slots[skill.ID] = d, slot
	c.length += int64(d.length)
}

func (c *corpus) queryTerms(query string) (words []string) {
	a := analyser{stop: c.stop, stems: map[string]string{}, query: true}
	a.terms(query, func(word string) {
		if len(words) < maxQueryTerms && !slices.Contains(words, word) {
			words = append(words, word)
		}
	})
	return words
}

// score finds the skills that have a term of the query, or have it as their id.
func (c *corpus) score(query string) []hit {
	scores := make([]float64, len(c.docs))
	total, found := float64(len(c.slots)), 0
	meanLength := float64(c.length) / total
	for _, word := range c.queryTerms(query) {
		t := c.terms[word]
		if t == nil {
			continue
		}
		having := float64(len(t.postings))
		rarity := math.Log(1 + (total-having+0.5)/(having+0.5))
		for _, p := range t.postings {
			// The conversion forbids a fused multiply-add, which only some processors would use.
			damping := float64(k1 * (1 - b + b*float64(c.docs[p.slot].length)/meanLength))
			scores[p.slot] += rarity * float64(p.count) / (float64(p.count) + damping)
		}
		found += len(t.postings)
	}
	if slot, ok := c.slots[strings.TrimSpace(query)]; ok {
		scores[slot] = math.Inf(1)
	}
	hits := make([]hit, 0, min(found, len(scores)))
	for slot, score := range scores {
		if score > 0 {
			hits = append(hits, hit{c.docs[slot].skill, score})
		}
	}
	return hits
}

// rank orders hits by score, then id.
func rank(hits []hit) []*fsm.Skill {
	slices.SortFunc(hits, func(x, y hit) int {
		if x.score != y.score {
			return cmp.Compare(y.score, x.score)
		}
		return strings.Compare(x.skill.ID, y.skill.ID)
	})
	skills := make([]*fsm.Skill, len(hits))
	for i, h := range hits {
		skills[i] = h.skill
	}
	return skills
}
