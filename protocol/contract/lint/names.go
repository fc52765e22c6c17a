package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// minGroup is how many fields it takes to want an object.
const minGroup = 3

// vocabulary is a set of lower-case words.
type vocabulary string

func (v vocabulary) has(word string) bool { return strings.Contains(" "+string(v)+" ", " "+word+" ") }

func (v vocabulary) in(name string) bool { return slices.ContainsFunc(schema.Words(name), v.has) }

const (
	clearShortNames vocabulary = "id ip to by at on in of is as if up no os ok db x y z r g b a"
	clearAcronyms   vocabulary = "html http https xml css csv pdf png jpg svg sql dns ssl tls ssh tcp ftp smtp rgb cpu sdk sms gps mcp llm jwt pptx nth"
	abbreviations   vocabulary = "addr amt attr buf cfg cnt col cols ctx desc dest freq idx len opt opts pos qty req res resp sep usr val vals"
	addressWords    vocabulary = "street city zip zipcode postcode postal province country"
	// These start many names that have nothing else in common.
	loosePrefixes vocabulary = "is has can use with no include exclude enable disable show hide allow max min num new old get set"
)

var (
	camelCase = regexp.MustCompile(`^[a-z][a-z0-9]*[A-Z]`)
	snakeCase = regexp.MustCompile(`[a-z0-9]_[a-z]`)
	vowelless = regexp.MustCompile(`^[b-df-hj-np-tv-xz]{3,}$`)
	tooShort  = regexp.MustCompile(`^[a-z]{1,2}$`)
)

// mixedNaming blames the rarer style, once.
func mixedNaming(s *subject, found report) {
	var camel, snake []*schema.Place
	for _, p := range s.inputs {
		if snakeCase.MatchString(p.Name) {
			snake = append(snake, p)
		} else if camelCase.MatchString(p.Name) {
			camel = append(camel, p)
		}
	}
	switch {
	case camel == nil || snake == nil:
	case len(camel) <= len(snake):
		found(inputField+camel[0].Path, "is camelCase, but %s is snake_case", protocol.Quote(snake[0].Name))
	default:
		found(inputField+snake[0].Path, "is snake_case, but %s is camelCase", protocol.Quote(camel[0].Name))
	}
}

func crypticName(s *subject, found report) {
	for _, p := range s.inputs {
		words := schema.Words(p.Name)
		i := slices.IndexFunc(words, func(word string) bool {
			return abbreviations.has(word) || vowelless.MatchString(word) && !clearAcronyms.has(word) ||
				len(words) == 1 && tooShort.MatchString(word) && !clearShortNames.has(word)
		})
		if i >= 0 {
			found(inputField+p.Path, "%s is an abbreviation that an agent may misread", protocol.Quote(words[i]))
		}
	}
}

// flatGroup looks only at the parameters themselves: fields that are nested have their object. Switches are no group.
func flatGroup(s *subject, found report) {
	groups := map[string][]string{}
	for _, p := range s.in.Members {
		group := ""
		if words := schema.Words(p.Name); len(words) > 1 && !loosePrefixes.has(words[0]) {
			group = words[0]
		}
		if addressWords.in(p.Name) {
			group = "address"
		}
		if group != "" && p.Kinds&(schema.Object|schema.Boolean) == 0 {
			groups[group] = append(groups[group], protocol.Quote(p.Name))
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if names := groups[group]; len(names) >= minGroup {
			found(inputField, "%s all describe %s", strings.Join(names, ", "), protocol.Quote(group))
		}
	}
}
