package skillfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// maxJSONValues bounds the memory that one file's tree takes.
const maxJSONValues = 1 << 20

// jsonParser builds the tree that the YAML parser would, which refuses some valid JSON.
type jsonParser struct {
	*jsontext.Decoder
	text                 []byte
	offset, line, values int
}

// parseJSON lists a file's values, of which JSON Lines has several.
func parseJSON(text []byte) (roots []*yaml.Node, err error) {
	p := jsonParser{Decoder: jsontext.NewDecoder(bytes.NewBuffer(text)), text: text, line: 1}
	for {
		root, err := p.value()
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return nil, lineError{p.lineAt(syntax.ByteOffset), fmt.Errorf("not valid JSON: %w", syntax.Err)}
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
}

// lineAt counts on from the last offset that it was given.
func (p *jsonParser) lineAt(offset int64) int {
	end := min(max(int(offset), p.offset), len(p.text))
	p.line += bytes.Count(p.text[p.offset:end], []byte("\n"))
	p.offset = end
	return p.line
}

func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.lineAt(p.InputOffset()), Value: token.String()}
	if p.values++; p.values > maxJSONValues {
		return nil, flaw(n, "the file has over %d names and values", maxJSONValues)
	}
	switch token.Kind() {
	case '{':
		n.Kind = yaml.MappingNode
		return n, p.fill(n)
	case '[':
		n.Kind = yaml.SequenceNode
		return n, p.fill(n)
	case '"':
		n.Tag = "!!str"
	case '0':
		n.Tag = "!!float"
	}
	return n, nil // true, false and null read as they do in YAML
}

func (p *jsonParser) fill(n *yaml.Node) error {
	for p.PeekKind() != '}' && p.PeekKind() != ']' {
		part, err := p.value()
		if err != nil {
			return err
		}
		n.Content = append(n.Content, part)
	}
	_, err := p.ReadToken()
	return err
}
