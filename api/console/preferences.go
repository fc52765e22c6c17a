package console

import (
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/language"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	english, chinese            = "en", "zh"
	languageCookie, themeCookie = "sc_language", "sc_theme"
	preferenceLife              = 365 * 24 * time.Hour
)

// phrase is English wording of the console's own, which zh.json translates.
type phrase string

var chinesePhrases = sync.OnceValue(func() (phrases map[phrase]string) {
	text, _ := files.ReadFile("zh.json")
	if err := protocol.Unmarshal(text, &phrases); err != nil {
		panic(err) // it is part of the program
	}
	return phrases
})

func (p phrase) in(lang string) string {
	if lang == chinese && chinesePhrases()[p] != "" {
		return chinesePhrases()[p]
	}
	return string(p)
}

// language is the one that was chosen, or else the first of the browser's that the console has.
func (v *visit) language() string {
	wanted, _, _ := language.ParseAcceptLanguage(v.Header.Get("Accept-Language"))
	names := []string{v.cookie(languageCookie)}
	for _, tag := range wanted {
		base, _, _ := strings.Cut(tag.String(), "-")
		names = append(names, base)
	}
	if at := slices.IndexFunc(names, func(name string) bool { return name == english || name == chinese }); at >= 0 {
		return names[at]
	}
	return english
}

func setPreferences(v *visit) (Reply, error) {
	if lang := v.text("language"); lang == english || lang == chinese {
		v.setCookie(languageCookie, lang, preferenceLife)
	}
	if theme := v.text("theme"); slices.Contains([]string{"auto", "light", "dark"}, theme) {
		v.setCookie(themeCookie, theme, preferenceLife)
	}
	return v.redirect(v.text("next")), nil
}
