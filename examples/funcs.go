package examples

import (
	"context"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// Funcs run the example skills that have schemas. They count on the center to check arguments and fill in defaults.
func Funcs() client.Funcs {
	return client.Funcs{"text.count": client.Typed(count), "temperature.convert": client.Typed(convert), "text.slug": client.Typed(slug)}
}

type countArguments struct {
	Text          string  `json:"text"`
	MinWordLength float64 `json:"minWordLength"` // 3.0 is an integer too, to a schema
}

type counts struct {
	Characters int `json:"characters"`
	Words      int `json:"words"`
	Lines      int `json:"lines"`
}

func count(_ context.Context, in countArguments) (counts, error) {
	out := counts{Characters: utf8.RuneCountInString(in.Text)}
	for word := range strings.FieldsSeq(in.Text) {
		if utf8.RuneCountInString(word) >= int(in.MinWordLength) {
			out.Words++
		}
	}
	for range strings.Lines(in.Text) {
		out.Lines++
	}
	return out, nil
}

type convertArguments struct {
	Degrees float64 `json:"degrees"`
	From    string  `json:"from"`
	To      string  `json:"to"`
}

type temperature struct {
	Degrees float64 `json:"degrees"`
}

func convert(_ context.Context, in convertArguments) (temperature, error) {
	scales := map[string]struct{ absoluteZero, perKelvin float64 }{"kelvin": {0, 1}, "celsius": {-273.15, 1}, "fahrenheit": {-459.67, 1.8}}
	from, to := scales[in.From], scales[in.To]
	if in.Degrees < from.absoluteZero {
		return temperature{}, &protocol.Error{Code: "BIZ100", Reason: "TOO_COLD", Field: "degrees", Message: "that is below absolute zero"}
	}
	degrees := (in.Degrees-from.absoluteZero)/from.perKelvin*to.perKelvin + to.absoluteZero
	return temperature{math.Round(degrees*100) / 100}, nil
}

type slugArguments struct {
	Title     string `json:"title"`
	Separator string `json:"separator"`
}

type slugged struct {
	Slug string `json:"slug"`
}

func slug(_ context.Context, in slugArguments) (slugged, error) {
	words := strings.FieldsFunc(strings.ToLower(in.Title), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slugged{strings.Join(words, in.Separator)}, nil
}
