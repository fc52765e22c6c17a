package schema

import (
	"regexp/syntax"
	"slices"
	"unicode"
)

// matches proposes strings for a pattern, with its repeats taken more and more often.
func (m *maker) matches(pattern string, least, nth int) (texts []any) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	for _, repeats := range []int{3, 1, 0, least, least - 1, least / 2} {
		s := speller{maker: m, repeats: repeats, nth: nth}
		// The second charge is for the validator, which will run the pattern over the text.
		if s.spell(re) && m.spend(len(s.text)*sizeOf(re)/64) {
			texts = append(texts, string(s.text))
		}
	}
	return texts
}

type speller struct {
	*maker
	repeats, nth int
	text         []rune
}

// spell ignores anchors and word boundaries. It is false if the text grows too long.
func (s *speller) spell(re *syntax.Regexp) bool {
	parts, times := re.Sub, 1
	switch re.Op {
	case syntax.OpLiteral:
		s.text = append(s.text, re.Rune...)
	case syntax.OpCharClass:
		s.text = append(s.text, s.oneOf(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.text = append(s.text, s.oneOf([]rune{'a', 'z'}))
	case syntax.OpAlternate:
		parts = from(parts, s.nth)[:1]
	case syntax.OpQuest:
		times = 0
	case syntax.OpStar:
		times = s.repeats
	case syntax.OpPlus:
		times = max(s.repeats, 1)
	case syntax.OpRepeat:
		if times = max(s.repeats, re.Min); re.Max >= 0 {
			times = min(times, re.Max)
		}
	}
	for range times {
		if slices.ContainsFunc(parts, func(part *syntax.Regexp) bool { return !s.spell(part) }) {
			return false
		}
	}
	return s.spend(1) && len(s.text) <= maxExampleText
}

// oneOf takes a class as pairs of ends. It prefers letters and digits, and varies them along the text.
func (s *speller) oneOf(class []rune) rune {
	for _, liked := range [][2]rune{{'a', 'z'}, {'A', 'Z'}, {'1', '9'}, {'!', '~'}, {'¡', unicode.MaxRune}, {0, unicode.MaxRune}} {
		for ends := range slices.Chunk(class, 2) {
			if low, high := max(ends[0], liked[0]), min(ends[1], liked[1]); low <= high {
				return low + rune(len(s.text)+s.nth)%(high-low+1)
			}
		}
	}
	return unicode.ReplacementChar
}
