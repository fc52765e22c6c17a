// Package sdk is the face that the older Java SDK's marketplace client knows:
// flat records, in bare JSON that its parser can read. It translates, and leaves
// every decision to the service.
package sdk

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Marshal encodes a reply for a parser that decodes no escapes, counts the braces
// inside strings, and takes any quote after a backslash for part of the string.
// Only what would derail it is escaped, since it shows an escape as it stands.
func Marshal[T any](reply T) ([]byte, error) {
	text, err := json.Marshal(reply, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	out := make([]byte, 0, len(text))
	for {
		start := bytes.IndexByte(text, '"') + 1
		if start == 0 {
			return append(out, text...), nil
		}
		end := start
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		out = append(appendString(append(out, text[:start]...), text[start:end]), '"')
		text = text[end+1:]
	}
}

// appendString takes what stands between the quotes of an encoded string.
func appendString(out, s []byte) []byte {
	var unmatched []int // in order: some closing braces, then some opening ones
	for i, c := range s {
		switch last := len(unmatched) - 1; {
		case c == '}' && last >= 0 && s[unmatched[last]] == '{':
			unmatched = unmatched[:last]
		case c == '{' || c == '}':
			unmatched = append(unmatched, i)
		}
	}
	from := 0
	for _, i := range unmatched {
		escape := `\u007b`
		if s[i] == '}' {
			escape = `\u007d`
		}
		out, from = append(append(out, s[from:i]...), escape...), i+1
	}
	if rest, found := bytes.CutSuffix(s[from:], []byte(`\\`)); found {
		return append(append(out, rest...), `\u005c`...)
	}
	return append(out, s[from:]...)
}
