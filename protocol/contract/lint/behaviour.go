package lint

import (
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract/internal/schema"
)

// A declaration seldom says what a skill does to the world, so these rules also go by the words of its names.
const (
	readingVerbs  vocabulary = "get list search find query read fetch browse show view describe check count"
	listingVerbs  vocabulary = "list search query browse"
	mutatingVerbs vocabulary = "create add insert append update edit modify delete remove write send post publish upload submit push merge " +
		"move rename cancel pay charge transfer book deploy assign fork"
	cursorWords  vocabulary = "cursor after before continuation marker"
	pagingWords  vocabulary = "page pagination limit offset skip top max count rows size num"
	listWords    vocabulary = "items results records entries rows matches hits list data"
	batchWords   vocabulary = "batch bulk multiple many"
	batchNames   vocabulary = "ids items records entries files paths urls messages requests operations"
	outcomeWords vocabulary = "error errors failed failure failures rejected skipped"
	statusWords  vocabulary = "status success succeeded ok outcome"
)

func joined(p *schema.Place) string { return strings.Join(schema.Words(p.Name), "") }

func isCursor(p *schema.Place) bool {
	return cursorWords.in(p.Name) || vocabulary("pagetoken nexttoken nextpagetoken").has(joined(p))
}

func isKey(p *schema.Place) bool {
	return vocabulary("idempotency idempotence dedupe deduplication").in(p.Name) || vocabulary("requestid clienttoken").has(joined(p))
}

func isList(p *schema.Place) bool { return p.Kinds&^schema.Null == schema.Array }

// verb is the first word of the id that is a known verb.
func (s *subject) verb() string {
	words := schema.Words(s.SkillID)
	if i := slices.IndexFunc(words, func(w string) bool { return readingVerbs.has(w) || mutatingVerbs.has(w) }); i >= 0 {
		return words[i]
	}
	return ""
}

// hint reads one of MCP's annotations.
func (s *subject) hint(name string) (value, given bool) {
	var hints map[string]any
	if s.Annotations != nil && protocol.Unmarshal(s.Annotations, &hints) == nil {
		value, given = hints[name].(bool)
	}
	return value, given
}

func (s *subject) mutates() bool {
	if readOnly, given := s.hint("readOnlyHint"); given {
		return !readOnly
	}
	destructive, _ := s.hint("destructiveHint")
	return destructive || mutatingVerbs.has(s.verb())
}

func unstructuredOutput(s *subject, found report) {
	result := s.out
	if len(result.Members) == 1 && result.Members[0].Name == "result" { // how MCP servers wrap a bare value
		result = result.Members[0]
	}
	switch {
	case !s.callable():
	case s.OutputSchema == nil:
		found(outputField, "there is no output schema")
	case result.Kinds&^schema.Null == schema.String && slices.ContainsFunc(result.Forms, isProse):
		found(outputField+result.Path, "the result is bare text")
	case result.Kinds&schema.Object != 0 && len(result.Members)+len(result.Parts) == 0:
		found(outputField+result.Path, "the result has no declared properties")
	}
}

func isProse(f schema.Form) bool {
	return f.Kinds&schema.String != 0 && !slices.ContainsFunc(f.Nodes, func(n *schema.Node) bool { return n.Values != nil || n.FormatName != "" })
}

func unpagedList(s *subject, found report) {
	if !s.callable() || s.mutates() || s.batch() != nil ||
		slices.ContainsFunc(s.inputs, func(p *schema.Place) bool { return isCursor(p) || pagingWords.in(p.Name) }) {
		return
	}
	lists := listingVerbs.has(s.verb())
	if lists && s.OutputSchema == nil {
		found(inputField, "the name says that it lists, but it takes no cursor or page size")
	}
	for _, p := range append([]*schema.Place{s.out}, s.out.Members...) {
		if _, most := schema.Size(p.Nodes, schema.Array); isList(p) && most == nil && (lists || p == s.out || listWords.has(joined(p))) {
			found(outputField+p.Path, "is a list of any length, and the skill takes no cursor or page size")
			return
		}
	}
}

// batch is the parameter that lists things to be worked on one by one, if there is one.
func (s *subject) batch() *schema.Place {
	for _, p := range s.in.Members {
		if !isList(p) || !p.Required {
			continue
		}
		words := schema.Words(p.Name)
		ofRecords := slices.ContainsFunc(p.Parts, func(item *schema.Place) bool { return item.Kinds == schema.Object })
		named := s.verb() != "" && len(words) > 0 && batchNames.has(words[len(words)-1])
		if batchWords.in(s.SkillID) || named || ofRecords && strings.HasSuffix(p.Name, "s") && mutatingVerbs.has(s.verb()) {
			return p
		}
	}
	return nil
}

func noPartialResult(s *subject, found report) {
	reportsByItem := func(p *schema.Place) bool {
		inItem := p.Parent != nil && p.Parent.Parent != nil && p.Parent.Name == ""
		return outcomeWords.in(p.Name) && p.Kinds&(schema.Array|schema.Object) != 0 || inItem && (outcomeWords.in(p.Name) || statusWords.in(p.Name))
	}
	if p := s.batch(); p != nil && !slices.ContainsFunc(s.out.All(), reportsByItem) {
		found(inputField+p.Path, "is a batch, but the result cannot say which items failed")
	}
}

func notIdempotent(s *subject, found report) {
	hinted, _ := s.hint("idempotentHint")
	if s.callable() && s.mutates() && !valueOf(s.Idempotent) && !hinted && !slices.ContainsFunc(s.inputs, isKey) {
		found("idempotent", "the skill changes something, and a retry would do so twice")
	}
}
