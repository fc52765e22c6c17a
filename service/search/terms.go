package search

import (
	"strings"
	"unicode"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxWord is how many characters of a word count.
const maxWord = 64

func stopWords() analysis.TokenMap {
	words := analysis.NewTokenMap()
	if err := words.LoadBytes(en.EnglishStopWords); err != nil {
		panic(err) // it reads from memory
	}
	return words
}

// analyser turns text into terms. It serves one query or one batch of skills.
type analyser struct {
	stop analysis.TokenMap
	// stems saves stemming a word twice, which is most of the cost of indexing.
	stems map[string]string
	// query leaves out the single characters of a Chinese word, which would find unrelated words.
	query bool
}

func (a *analyser) terms(text string, emit func(string)) {
	for rest := []rune(norm.NFKC.String(text)); len(rest) > 0; {
		n := 1
		switch {
		case unspaced(rest[0]):
			for n < len(rest) && unspaced(rest[n]) {
				n++
			}
			a.pairs(rest[:n], emit)
		case inWord(rest[0]):
			for n < len(rest) && (inWord(rest[n]) || apostrophe(rest[n]) && n+1 < len(rest) && inWord(rest[n+1])) {
				n++
			}
			a.parts(rest[:min(n, maxWord)], emit)
		}
		rest = rest[n:]
	}
}

// unspaced reports whether r is of a script in which spaces do not mark off words.
func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.Is(unicode.Mc, r) || unicode.Is(unicode.Mn, r)) &&
		!unspaced(r) && !unicode.Is(unicode.Variation_Selector, r)
}

func apostrophe(r rune) bool { return r == '\'' || r == '’' }

// pairs emits each character and each two neighbours, which finds words without a dictionary.
func (a *analyser) pairs(run []rune, emit func(string)) {
	for i := range run {
		if !a.query || len(run) == 1 {
			emit(string(run[i]))
		}
		if i > 0 {
			emit(string(run[i-1 : i+1]))
		}
	}
}

// parts emits the parts of a word and the whole, so that both "hub" and "github" find GitHub.
func (a *analyser) parts(word []rune, emit func(string)) {
	start := 0
	for i := 1; i < len(word); i++ {
		if startsPart(word, i) {
			a.stem(word[start:i], emit)
			start = i
		}
	}
	if start > 0 && !pluralEnding(word, start) {
		a.stem(word[start:], emit)
	}
	a.stem(word, emit)
}

// startsPart finds the seams in readFile, HTTPServer, base64 and PDFs.
func startsPart(word []rune, i int) bool {
	before, r := word[i-1], word[i]
	switch {
	case apostrophe(before) || apostrophe(r):
		return false
	case unicode.IsDigit(before) != unicode.IsDigit(r) || pluralEnding(word, i):
		return true
	case unicode.IsUpper(before):
		return unicode.IsUpper(r) && i+1 < len(word) && unicode.IsLower(word[i+1]) && !pluralEnding(word, i+1)
	}
	return unicode.IsUpper(r)
}

// pluralEnding reports whether word[i] is the s that ends a plural acronym.
func pluralEnding(word []rune, i int) bool {
	return i >= 2 && i == len(word)-1 && word[i] == 's' && unicode.IsUpper(word[i-1]) && unicode.IsUpper(word[i-2])
}

func (a *analyser) stem(runes []rune, emit func(string)) {
	word := string(runes)
	stem, known := a.stems[word]
	if !known {
		if lower := strings.ReplaceAll(strings.ToLower(word), "’", "'"); !a.stop[lower] {
			env := snowballstem.NewEnv(lower)
			english.Stem(env)
			stem = env.Current()
		}
		a.stems[word] = stem
	}
	if stem != "" {
		emit(stem)
	}
}
