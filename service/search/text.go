package search

import (
	"bytes"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/fsm"
)

const (
	// maxText is how many bytes of a skill's text are indexed. The longest description of Chinese fits.
	maxText = 64 << 10
	// titleWeight is how many times a word counts in the id or the name, which say what a skill is.
	titleWeight = 2
)

// texts lists what is searched, with its weight. What matters most comes first, as maxText cuts the rest.
func texts(v *fsm.Version) iter.Seq2[string, uint32] {
	return func(yield func(string, uint32) bool) {
		room := maxText
		add := func(text string, weight uint32) {
			if text = text[:min(len(text), room)]; text != "" {
				if room -= len(text); !yield(text, weight) {
					room = 0
				}
			}
		}
		add(v.SkillID, titleWeight)
		if name := v.About.Name; name != nil && *name != v.SkillID {
			add(*name, titleWeight)
		}
		for _, tag := range v.About.Tags {
			add(tag, 1)
		}
		if v.About.Description != nil {
			add(*v.About.Description, 1)
		}
		for _, c := range v.About.Capabilities {
			add(c.CapabilityID+" "+c.Name+" "+c.Description, 1)
		}
		for _, e := range v.About.Examples {
			add(e.Name, 1)
			for _, value := range [][]byte{e.Arguments, e.Expect} {
				for in := jsontext.NewDecoder(bytes.NewBuffer(value)); room > 0; {
					token, err := in.ReadToken()
					if err != nil {
						break // its end: stored JSON is valid
					}
					if token.Kind() == '"' {
						add(token.String(), 1)
					}
				}
			}
		}
	}
}
