// Package report writes what a run found: for a terminal, as a page that needs
// no network, and as files that a program can read.
package report

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"

	"github.com/skillcenter/skillcenter/jepsen/history"
)

// Page is the name of the report in a run's folder.
const Page = "report.html"

//go:embed report.html
var pageTemplate string

// Report is a run that was judged.
type Report struct {
	// Command repeats the run.
	Command string
	Seed    uint64
	// NotRun lists what this machine could not do, and why.
	NotRun   []string
	Verdicts []history.Verdict
	History  history.History
}

// Result is the run's.
func (r *Report) Result() history.Result { return history.Worst(r.Verdicts) }

// Print writes the verdicts as text.
func (r *Report) Print(w io.Writer) {
	const shown = 3
	for _, v := range r.Verdicts {
		fmt.Fprintf(w, "%-11s  %-9s  %s\n", v.Checker, v.Result, v.Summary)
		for _, violation := range v.Violations[:min(shown, len(v.Violations))] {
			fmt.Fprintf(w, "%24s%s\n", "", violation)
		}
	}
	for _, what := range r.NotRun {
		fmt.Fprintln(w, "NOT RUN:", what)
	}
	fmt.Fprintf(w, "The run is %s: seed %d, %d operations, %d faults\n", r.Result(), r.Seed, len(r.History.Ops), len(r.History.Faults))
}

// Write puts the page, the history, the faults and the seed in a folder.
func (r *Report) Write(dir string) error {
	var page bytes.Buffer
	err := template.Must(template.New(Page).Parse(pageTemplate)).Execute(&page, struct {
		*Report
		Plots []plot
	}{r, plotsOf(r.History)})
	ops, opsErr := jsonLines(r.History.Ops)
	faults, faultsErr := jsonLines(r.History.Faults)
	files := map[string][]byte{Page: page.Bytes(), "history.jsonl": ops, "faults.jsonl": faults, "seed": fmt.Appendln(nil, r.Seed)}
	for _, v := range r.Verdicts {
		if len(v.Picture) > 0 {
			files[v.Checker+".html"] = v.Picture
		}
	}
	for name, data := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return errors.Join(err, opsErr, faultsErr)
}

func jsonLines[T any](values []T) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, v := range values {
		if err := encoder.Encode(v); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}
