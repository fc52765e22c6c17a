package sdk_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skillcenter/skillcenter/api/sdk"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestOnlyWhatWouldDerailTheParserIsEscaped(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"识别 <b> & \u2028": "\"识别 <b> & \u2028\"",
		`{a{b}}`:          `"{a{b}}"`,
		`}{`:              `"\u007d\u007b"`,
		`{{x}`:            `"\u007b{x}"`,
		`C:\dir\`:         `"C:\\dir\u005c"`,
		`\"`:              `"\\\""`,
		`\\{`:             `"\\\\\u007b"`,
	} {
		if got, err := sdk.Marshal(text); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", text, got, err, want)
		}
	}
}

// splitLikeTheSDK finds a list's objects by counting every brace, and their strings by the character before each quote.
func splitLikeTheSDK(text string) (objects, quotes int) {
	depth := 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}':
			if depth--; depth <= 0 {
				objects++
			}
		case c == '"' && text[i-1] != '\\':
			quotes++
		}
	}
	return objects - depth, quotes
}

func checkReadable(t interface{ Fatalf(string, ...any) }, a, b string) {
	sent := []sdk.Category{{ID: a, Name: b}, {ID: b, Name: a}}
	text, err := sdk.Marshal(sent)
	var got []sdk.Category
	if err != nil || protocol.Unmarshal(text, &got) != nil || len(got) != 2 || got[0] != sent[0] || got[1] != sent[1] {
		t.Fatalf("a sound parser reads %s as %v (%v)", text, got, err)
	}
	if objects, quotes := splitLikeTheSDK(string(text)); objects != 2 || quotes != 20 {
		t.Fatalf("the SDK finds %d objects and %d quotes in %s", objects, quotes, text)
	}
}

func TestBothKindsOfParserReadAnyText(t *testing.T) {
	t.Parallel()
	texts := rapid.StringOf(rapid.SampledFrom([]rune("{}\\\"u0\n文")))
	rapid.Check(t, func(t *rapid.T) { checkReadable(t, texts.Draw(t, "a"), texts.Draw(t, "b")) })
}

func FuzzMarshal(f *testing.F) {
	f.Add(`}{\`, `"{\\`)
	f.Fuzz(func(t *testing.T, a, b string) {
		checkReadable(t, strings.ToValidUTF8(a, ""), strings.ToValidUTF8(b, ""))
	})
}
