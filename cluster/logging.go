package cluster

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/hashicorp/go-hclog"
)

const (
	// repeatAfter is how soon a warning may be repeated.
	repeatAfter = 30 * time.Second
	// maxWarningKinds bounds the memory of warnings; reaching it starts afresh.
	maxWarningKinds = 256
	// gossipKindLength is how much of a memberlist line tells its kind.
	gossipKindLength = 20
)

// warnings logs troubles that last, such as a peer being down, without flooding.
type warnings struct {
	log  *slog.Logger
	mu   sync.Mutex
	last map[string]time.Time

	// The libraries' goroutines may outlive their shutdown; muted keeps them from the caller's logger.
	muting sync.RWMutex
	muted  bool
}

func newWarnings(log *slog.Logger) *warnings {
	return &warnings{log: log, last: map[string]time.Time{}}
}

func (w *warnings) warn(msg string, args ...any) {
	if w.due(msg) {
		w.log.Warn(msg, args...)
	}
}

func (w *warnings) mute() {
	w.muting.Lock()
	defer w.muting.Unlock()
	w.muted = true
}

func (w *warnings) relay(level slog.Level, msg string, attrs ...slog.Attr) {
	w.muting.RLock()
	defer w.muting.RUnlock()
	if !w.muted {
		w.log.LogAttrs(context.Background(), level, msg, attrs...)
	}
}

func (w *warnings) due(kind string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if at, ok := w.last[kind]; ok && time.Since(at) < repeatAfter {
		return false
	}
	if len(w.last) >= maxWarningKinds {
		clear(w.last)
	}
	w.last[kind] = time.Now()
	return true
}

// forRaft passes on Raft's warnings and errors as warnings, and the rest at debug level.
func (w *warnings) forRaft() hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(raftSink{w})
	return logger
}

type raftSink struct{ *warnings }

func (s raftSink) Accept(_ string, from hclog.Level, msg string, args ...any) {
	level := slog.LevelDebug
	if from >= hclog.Warn && !routine(msg) {
		level = slog.LevelWarn
	}
	if !s.log.Enabled(context.Background(), level) || level == slog.LevelWarn && !s.due(msg) {
		return
	}
	attrs := make([]slog.Attr, 0, len(args)/2)
	for i := 0; i+1 < len(args); i += 2 {
		value := fmt.Sprint(args[i+1])
		if f, ok := args[i+1].(hclog.Format); ok && len(f) > 0 {
			value = fmt.Sprintf(fmt.Sprint(f[0]), f[1:]...)
		}
		attrs = append(attrs, slog.String(fmt.Sprint(args[i]), value))
	}
	s.relay(level, "raft: "+msg, attrs...)
}

// routine picks out what Raft warns of in the course of a healthy start or election.
func routine(msg string) bool {
	// A damaged entry or a failed snapshot is reported by this package itself.
	for _, prefix := range []string{
		"appendEntries rejected", "failed to get previous log", "failed to get log", "no known peers",
		"heartbeat timeout reached", "not part of stable configuration", "rejecting ", "failed to take snapshot",
	} {
		if strings.HasPrefix(msg, prefix) {
			return true
		}
	}
	return false
}

// forGossip does the same for memberlist.
func (w *warnings) forGossip() *log.Logger { return log.New(gossipSink{w}, "", 0) }

type gossipSink struct{ *warnings }

func (s gossipSink) Write(line []byte) (int, error) {
	level, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	text = strings.TrimPrefix(text, "memberlist: ")
	// Pings for a restarted replica's former gossip name are expected.
	if level == "[DEBUG]" || level == "[INFO]" || strings.HasPrefix(text, "Got ping for unexpected node") {
		s.relay(slog.LevelDebug, "gossip", slog.String("detail", text))
	} else if s.due(strings.TrimRightFunc(text[:min(len(text), gossipKindLength)], unicode.IsDigit)) {
		s.relay(slog.LevelWarn, "gossip", slog.String("detail", text))
	}
	return len(line), nil
}
