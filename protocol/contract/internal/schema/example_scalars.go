package schema

import (
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxExampleText is the longest string that is made up.
const maxExampleText = 1024

var wordSyntax = regexp.MustCompile(`\p{Lu}{2,}s\b|\p{Lu}?[\p{Ll}\p{Lo}]+|\p{Lu}+|\d+`)
var afterAcronym = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll}{2})`)

// Words splits a name of any style into lower-case words.
func Words(name string) []string {
	words := wordSyntax.FindAllString(afterAcronym.ReplaceAllString(name, "$1 $2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

var textByFormat = map[string]string{
	"date-time": "2025-01-15T09:30:00Z", "date": "2025-01-15", "time": "09:30:00Z", "duration": "PT15M",
	"email": "ada@example.com", "idn-email": "ada@example.com", "hostname": "example.com", "idn-hostname": "example.com",
	"ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "uuid": "3f2b8c1e-7a4d-4e9b-9c55-0d1e2f3a4b5c",
	"uri": "https://example.com/page", "url": "https://example.com/page", "iri": "https://example.com/page",
	"uri-reference": "/page", "iri-reference": "/page", "uri-template": "https://example.com/{id}",
	"json-pointer": "/items/0", "relative-json-pointer": "0/name", "regex": "^[a-z]+$", "byte": "aGVsbG8=",
}

// textByWord and numberByWord go by a name's last word.
var textByWord = map[string]string{
	"url": textByFormat["uri"], "uri": textByFormat["uri"], "link": textByFormat["uri"], "email": textByFormat["email"],
	"date": textByFormat["date"], "at": textByFormat["date-time"], "timestamp": textByFormat["date-time"], "since": textByFormat["date-time"],
	"host": "example.com", "domain": "example.com", "ip": textByFormat["ipv4"], "uuid": textByFormat["uuid"], "id": "a1b2c3",
	"path": "docs/notes.txt", "file": "notes.txt", "filename": "notes.txt", "dir": "docs", "directory": "docs", "branch": "main",
	"language": "en", "lang": "en", "locale": "en-GB", "country": "FR", "city": "Lisbon", "currency": "EUR", "timezone": "Europe/Lisbon",
	"color": "#3366cc", "version": "1.2.0", "query": "solar power", "text": "Hello, world.", "message": "Hello, world.",
}

var numberByWord = map[string]int64{
	"limit": 10, "size": 10, "count": 10, "results": 10, "offset": 0, "index": 0, "width": 800, "height": 600, "port": 8080,
	"year": 2025, "days": 7, "timeout": 30, "seconds": 30, "ms": 1000, "latitude": 38, "lat": 38, "longitude": -9, "lon": -9,
}

func byLastWord[T any](table map[string]T, name string) (value T, found bool) {
	if words := Words(name); len(words) > 0 {
		last := words[len(words)-1]
		if value, found = table[last]; !found {
			value, found = table[strings.TrimSuffix(last, "s")]
		}
	}
	return value, found
}

// texts never guesses against a format or a pattern that the validator would let pass unchecked.
func (m *maker) texts(nodes []*Node, w wish) (texts []any) {
	least, most := sizeRange(nodes, String)
	if least > maxExampleText {
		return nil
	}
	for _, n := range nodes {
		if text, known := textByFormat[n.FormatName]; known {
			texts = append(texts, text)
		}
	}
	var matches []any
	for _, n := range nodes {
		if _, is := n.Pattern.(unenforced); is {
			return texts
		} else if n.Pattern != nil {
			matches = append(matches, m.matches(n.Pattern.String(), least, w.nth)...)
		}
	}
	if texts != nil {
		return append(texts, matches...)
	}
	text, known := byLastWord(textByWord, w.name)
	if !known {
		text = strings.Join(append([]string{"example"}, Words(w.name)...), "-")
	}
	suffix := ""
	if w.nth > 0 {
		suffix = strconv.Itoa(w.nth + 1)
	}
	padded := []rune(text + strings.Repeat("x", max(0, least-len([]rune(text)))))
	fitted := string(padded[:max(0, min(len(padded), most-len(suffix)))]) + suffix
	return slices.Concat([]any{text + suffix}, matches, []any{fitted})
}

// numbers proposes a usual value, then the nearest that the bounds and the step allow.
func numbers(f form, w wish) (values []any) {
	usual, known := byLastWord(numberByWord, w.name)
	if !known {
		usual = 1
	}
	low, high := BoundOf(f.all, Lower), BoundOf(f.all, Upper)
	near := big.NewRat(usual, 1)
	if low.At != nil && near.Cmp(low.At) < 0 {
		near = low.At
	} else if high.At != nil && near.Cmp(high.At) > 0 {
		near = high.At
	}
	step := cmp.Or(append(Gather(f.all, func(n *Node) []*big.Rat { return []*big.Rat{n.MultipleOf} }), big.NewRat(1, 1))...)
	if f.kinds == Integer {
		step = new(big.Rat).SetInt(step.Num())
	}
	multiple := Bound{At: new(big.Rat).Quo(near, step)}.Whole(Lower).At
	for _, by := range []int{w.nth, w.nth + 1, -w.nth - 1, -w.nth, 2, 3, 4, 5} {
		at := new(big.Rat).Add(multiple, big.NewRat(int64(by), 1))
		values = append(values, json.Number(Decimal(at.Mul(at, step))))
	}
	if low.At != nil && high.At != nil {
		sum := new(big.Rat).Add(low.At, high.At)
		values = append(values, json.Number(Decimal(sum.Quo(sum, big.NewRat(2, 1)))))
	}
	return slices.DeleteFunc(values, func(v any) bool { return !isModest(v.(json.Number).String()) })
}
