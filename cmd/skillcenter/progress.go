package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"time"
)

// redrawPause is the least time between two lines of progress.
const redrawPause = 100 * time.Millisecond

// progress is one line that is drawn over itself, and only on a terminal.
type progress struct {
	label string

	mu       sync.Mutex
	terminal io.Writer // nil if there is none
	drawn    time.Time // zero while the line is clear
}

func newProgress(w io.Writer, label string) *progress {
	p := &progress{label: label}
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			p.terminal = w
		}
	}
	return p
}

// show takes a total of 0 for one that is unknown.
func (p *progress) show(done, total int64, amount func(int64) string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal == nil || done != total && time.Since(p.drawn) < redrawPause {
		return
	}
	line := p.label + ": " + amount(done)
	if total > 0 {
		line += " of " + amount(total)
	}
	fmt.Fprint(p.terminal, "\r\x1b[K"+line)
	p.drawn = time.Now()
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.drawn.IsZero() {
		fmt.Fprint(p.terminal, "\r\x1b[K")
		p.drawn = time.Time{}
	}
}

func plainCount(n int64) string { return strconv.FormatInt(n, 10) }
