package main

import (
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/skillcenter/skillcenter/protocol"
)

// maxCell bounds free text in a table. --json has it whole.
const maxCell = 60

func escape(text string, as func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if protocol.Steers(r) {
			out.WriteString(as(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// printable is text on one line that a terminal only displays.
func printable(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// brief is the start of free text, for a table.
func brief(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if utf8.RuneCountInString(text) > maxCell {
		return string([]rune(text)[:maxCell-1]) + "…"
	}
	return text
}

// shellWord is text as one word of a POSIX shell.
func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// jsonText is JSON that a terminal only displays. It is one line, unless the options indent it.
func jsonText[T any](value T, opts ...json.Options) (string, error) {
	text, err := json.Marshal(value, json.Deterministic(true), json.JoinOptions(opts...))
	// JSON itself escapes only what is below a space, so a newline here is layout.
	return escape(string(text), func(r rune) string {
		if r == '\n' {
			return "\n"
		}
		return fmt.Sprintf(`\u%04x`, r)
	}), err
}

func printJSON[T any](w io.Writer, value T) error {
	text, err := jsonText(value, jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintln(w, text)
	}
	return err
}

// printOutcome prints a write's reply, or one sentence about it.
func printOutcome[T any](l look, reply T, sentence string) error {
	if l.asJSON {
		return printJSON(l.stdout, reply)
	}
	_, err := fmt.Fprintln(l.stdout, printable(sentence))
	return err
}

// timeText is empty for a time that is not set.
func timeText(ms int64) string {
	if ms == 0 {
		return ""
	}
	return time.UnixMilli(ms).UTC().Format(time.RFC3339)
}

// table lines up rows of cells.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		if cells[i] = printable(cell); cell == "" {
			cells[i] = "-"
		}
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// field is a row of a name and a value, left out if there is no value.
func (t table) field(name, value string) {
	if value != "" {
		t.row(name, value)
	}
}

// printList prints a whole list or, if the walk fails, nothing.
func printList[T any](w io.Writer, asJSON bool, walk iter.Seq2[T, error], header []string, cells func(T) []string) error {
	var list struct {
		Items []T `json:"items"`
	}
	for item, err := range walk {
		if err != nil {
			return err
		}
		list.Items = append(list.Items, item)
	}
	if asJSON {
		return printJSON(w, list)
	}
	t := newTable(w)
	t.row(header...)
	for _, item := range list.Items {
		t.row(cells(item)...)
	}
	return t.Flush()
}

func warn(w io.Writer, warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", printable(warning))
	}
}
